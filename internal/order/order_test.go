package order

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// object is written as Kind/name, and then KEY=VALUE for each annotation.
type object string

func (o object) id() string   { return strings.Fields(string(o))[0] }
func (o object) Name() string { return strings.Split(o.id(), "/")[1] }
func (o object) Is(kinds ...string) bool {
	return slices.Contains(kinds, strings.Split(o.id(), "/")[0])
}
func (o object) Annotation(key string) string {
	short := strings.NewReplacer("helm=", HelmHook+"=", "weight=", HelmWeight+"=", "argo=", ArgoHook+"=", "wave=", ArgoWave+"=")
	for _, field := range strings.Fields(short.Replace(string(o))) {
		if value, found := strings.CutPrefix(field, key+"="); found {
			return value
		}
	}
	return ""
}

func TestStages(t *testing.T) {
	for _, c := range []struct {
		name             string
		objects          []object
		install, upgrade string
	}{
		{"ordinary objects go together", []object{"Deployment/b", "Service/a"}, "Deployment/b Service/a", ""},
		{
			"Helm runs only the hooks of the event",
			[]object{"Deployment/web", "Job/up helm=pre-upgrade", "Job/in helm=pre-install", "Job/gone helm=pre-delete",
				"Job/after helm=post-upgrade"},
			"Job/in; Deployment/web", "Job/up; Deployment/web; Job/after",
		},
		{
			"Helm's hooks run one at a time, by weight and then by name",
			[]object{"Job/b helm=test", "Job/c helm=test weight=-2", "Job/a helm=test", "Job/d helm=test weight=10", "Job/e helm=test weight=9"},
			"Job/c; Job/a; Job/b; Job/e; Job/d", "",
		},
		{
			"a hook follows the account and the role of its name",
			[]object{"Job/m helm=test", "RoleBinding/m helm=test", "ServiceAccount/m helm=test"},
			"ServiceAccount/m; RoleBinding/m; Job/m", "",
		},
		{
			"a hook of two phases runs in both",
			[]object{"Job/twice helm=pre-install,post-install", "Service/s"}, "Job/twice; Service/s; Job/twice", "Service/s",
		},
		{
			"Argo CD's phases come before its waves",
			[]object{"Job/post argo=PostSync wave=-5", "Service/late wave=1", "Job/sync argo=Sync", "Service/s", "Job/p argo=PreSync wave=3",
				"Job/q argo=PreSync wave=3", "Secret/early wave=-1", "Job/skipped argo=Skip"},
			"Job/p Job/q; Secret/early; Job/sync Service/s; Service/late; Job/post", "",
		},
		{"Argo CD's hook wins over Helm's", []object{"Service/s", "Job/j helm=pre-upgrade argo=PostSync"}, "Service/s; Job/j", ""},
		{
			"a hook that a render translated is still Helm's",
			[]object{"Service/s", "Job/j helm=pre-upgrade argo=Sync wave=7 " + Translated + "=true"}, "Service/s", "Job/j; Service/s",
		},
		{
			"limits and policies come before any hook",
			[]object{"Job/j argo=PreSync wave=-9", "LimitRange/l wave=4", "NetworkPolicy/n", "Deployment/generated", "Namespace/ns"},
			"LimitRange/l NetworkPolicy/n Deployment/generated Namespace/ns; Job/j", "",
		},
		{"a weight orders only hooks", []object{"Job/j weight=1", "Service/s wave=soon"}, "Job/j Service/s", ""},
		{"a hook that no host knows is skipped", []object{"Job/j helm=pre-instal", "Service/s"}, "Service/s", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			if c.upgrade == "" {
				c.upgrade = c.install
			}
			for event, want := range map[Event]string{Install: c.install, Upgrade: c.upgrade} {
				var got []string
				for _, stage := range Stages(c.objects, event, func(o object) bool { return o.Name() == "generated" }) {
					var ids []string
					for _, o := range stage.Objects {
						ids = append(ids, o.id())
					}
					got = append(got, strings.Join(ids, " "))
				}
				if diff := cmp.Diff(strings.Split(want, "; "), got); diff != "" {
					t.Errorf("event %d (-want +got):\n%s", event, diff)
				}
			}
		})
	}
}

func TestWhatAHostDeletes(t *testing.T) {
	for o, want := range map[object][2]bool{
		"Job/plain": {false, false},
		"Job/no-hook helm.sh/hook-delete-policy=hook-succeeded":                             {false, false},
		"Job/kept helm=pre-install":                                                         {false, true},
		"Job/helm helm=test helm.sh/hook-delete-policy=before-hook-creation,hook-succeeded": {true, true},
		"Job/argo argo=Sync argocd.argoproj.io/hook-delete-policy=HookSucceeded":            {true, true},
		"Job/forced " + ArgoOptions + "=Replace=true,Force=true":                            {false, true},
		"Job/flux " + FluxForce + "=Enabled":                                                {false, true},
	} {
		if got := [2]bool{DeletedOnSuccess(o), IsReplaced(o)}; got != want {
			t.Errorf("%s: deleted on success, and replaced = %v, want %v", o, got, want)
		}
	}
}
