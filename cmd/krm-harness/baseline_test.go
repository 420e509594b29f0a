package main

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/testutil"
)

// onFirstNode is a Deployment that can use only n1, which has 4 CPUs.
func onFirstNode(name, cpu string) string {
	return fmt.Sprintf(`---
apiVersion: apps/v1
kind: Deployment
metadata: {name: %[1]s, namespace: shop}
spec:
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec:
      nodeSelector: {kubernetes.io/hostname: n1}
      containers: [{name: app, image: app, resources: {requests: {cpu: %[2]q}}}]
`, name, cpu)
}

func TestABaselineExcusesOnlyItsOwnFaults(t *testing.T) {
	const unfollowed = `---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: far, namespace: argocd}
spec: {source: {repoURL: "https://git.example/other.git", path: app}, destination: {namespace: far}}
`
	old, small := onFirstNode("old", "9"), onFirstNode("web", "1")+onFirstNode("api", "2")
	short := func(cpu string) string {
		return onFirstNode("a", "2") + onFirstNode("b", "2") + onFirstNode("web", cpu)
	}
	object := func(kind, metadata string) string {
		return fmt.Sprintf("---\n{apiVersion: v1, kind: %s, metadata: {%s}}\n", kind, metadata)
	}
	with := func(field string) string {
		return strings.Replace(onFirstNode("web", "1"), "      containers:", "      "+field+"\n      containers:", 1)
	}
	const (
		named    = "name: x, namespace: shop"
		external = "---\n{apiVersion: external-secrets.io/v1, kind: ExternalSecret, metadata: {" + named + "}}"
		account  = "---\n{apiVersion: v1, kind: ServiceAccount, metadata: {" + named + "}, imagePullSecrets: [{name: x}]}\n"
		class    = "---\n{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: fast}, provisioner: csi.example}"
		claim    = "---\n{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {" + named + "}, spec: {storageClassName: fast}}"
	)
	reader, web := strings.Replace(onFirstNode("web", "1"), "image: app,", "image: app, envFrom: [{secretRef: {name: x}}],", 1),
		[]string{"Deployment/shop/web"}
	for _, c := range []struct {
		name, before, after string
		code                int
		worse               []string
	}{
		{"an old fault passes", old + small, old + small, 0, nil},
		{"an old fault hides no new one", old + small, old + small + onFirstNode("new", "5"), 1, []string{"Deployment/shop/new"}},
		{"a workload that is squeezed out counts", old + small, old + onFirstNode("web", "3") + onFirstNode("api", "2"), 1,
			[]string{"Deployment/shop/api", "Deployment/shop/web"}},
		{"an old shortage hides no workload that outgrows the nodes", short("100m"), short("64"), 1, []string{"Deployment/shop/web"}},
		{"nor one that deepens it", short("100m"), short("1"), 1, []string{"Deployment/shop/web"}},
		{"and lets one ask for less", short("100m"), short("50m"), 0, nil},
		{"to remove what a pod reads is worse", reader + object("Secret", named), reader, 3, web},
		{"unless it is marked to stay", reader + object("Secret", named+", annotations: {helm.sh/resource-policy: keep}"), reader, 0, nil},
		{"or a controller's object takes its place", reader + object("Secret", named), reader + external, 0, nil},
		{"or the pod reads it no more", reader + object("Secret", named), small, 0, nil},
		{"or to remove its account", with("serviceAccountName: x") + object("ServiceAccount", named), with("serviceAccountName: x"), 3, web},
		{"and so is to remove its namespace", reader + object("Namespace", "name: shop"), reader, 3, web},
		{"or the ExternalSecret that makes it", reader + external, reader, 3, web},
		{"or to put one that only merges in its place", reader + object("Secret", named),
			reader + strings.TrimSuffix(external, "}") + ", spec: {target: {name: x, creationPolicy: Merge}}}", 3, web},
		{"or an account's pull Secret", small + account + object("Secret", named), small + account, 3, []string{"ServiceAccount/shop/x"}},
		{"or the class of a new claim", small + class, small + claim, 3, []string{"PersistentVolumeClaim/shop/x"}},
		{"an old doubt passes", with("schedulerName: other"), with("schedulerName: other"), 0, nil},
		{"and hides no new one", with("schedulerName: other"), with("schedulerName: other\n      hostname: Not_One"), 3, web},
		{"a broken baseline excuses nothing", old + "\t: [", old + small, 1, []string{"Deployment/shop/old"}},
		{"a broken baseline does not stop its mend", "\t: [", small, 0, nil},
		{"an application that cannot be built is worse once", small, small + unfollowed, 3, []string{"Application/argocd/far"}},
		{"and is then an old fault", small + unfollowed, small + unfollowed, 0, nil},
	} {
		t.Run(c.name, func(t *testing.T) {
			dir := t.TempDir()
			got := execute(t, "", "prove", "--inventory", placementFile("roomy", "inventory.yaml"), "--scenario", "install", "--format", "json",
				"--baseline", testutil.Write(t, dir, "before.yaml", c.before), testutil.Write(t, dir, "after.yaml", c.after))
			var report struct{ Baseline v1alpha1.Comparison }
			if err := json.Unmarshal([]byte(got.stdout), &report); err != nil || got.code != c.code {
				t.Fatalf("got %+v, want exit %d", got, c.code)
			}
			var worse []string
			for _, change := range report.Baseline.Worse {
				worse = append(worse, change.Workload)
			}
			if diff := cmp.Diff(c.worse, worse); diff != "" {
				t.Errorf("worse (-want +got):\n%s", diff)
			}
		})
	}
}

func TestAChangeIsJudgedAsItsHostWouldApplyIt(t *testing.T) {
	const (
		shop    = "---\n{apiVersion: v1, kind: Namespace, metadata: {name: shop}}\n"
		quota   = "---\n{apiVersion: v1, kind: ResourceQuota, metadata: {name: q, namespace: shop}, spec: {hard: {requests.cpu: 1}}}\n"
		setting = "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: c, namespace: default}}\n"
	)
	web, larger := onFirstNode("web", "1"), onFirstNode("web", "2")
	cluster := testutil.Write(t, t.TempDir(), "cluster.yaml", shop+quota+onFirstNode("theirs", "0"))
	repository := func(prune bool, objects string) string {
		dir := t.TempDir()
		testutil.Write(t, dir, "app/objects.yaml", objects)
		return testutil.Write(t, dir, "cluster/app.yaml", fmt.Sprintf(`{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization,
 metadata: {name: app, namespace: flux-system},
 spec: {prune: %t, path: ./app, sourceRef: {kind: GitRepository, name: flux-system}}}`, prune))
	}
	for _, c := range []struct {
		name          string
		prune         bool
		before, after string
		code          int
		says          string
	}{
		{"a pruned quota binds no more", true, web + quota, larger, 0, ""},
		{"one that is left does", false, web + quota, larger, 1, "ResourceQuota q allows 1"},
		{"a new namespace that nothing makes", true, web, strings.Replace(web, "shop", "shpo", 1), 3, "namespace shpo is in neither"},
		{"one that the change makes", true, web, strings.ReplaceAll(shop+web, "shop", "new"), 0, ""},
		{"a pruned namespace with another's workload", true, shop + setting, setting, 3, "deletes Deployment/theirs"},
		{"one that is left", false, shop + setting, setting, 0, ""},
	} {
		got := execute(t, "", "prove", "--inventory", placementFile("roomy", "inventory.yaml"), "--inventory", cluster, "--scenario", "install",
			"--baseline", repository(c.prune, c.before), repository(c.prune, c.after))
		if got.code != c.code || !strings.Contains(got.stdout, c.says) {
			t.Errorf("%s: got %+v, want exit %d and %q", c.name, got, c.code, c.says)
		}
	}
}
