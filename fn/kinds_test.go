package fn_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/krm-harness/krm-harness/fn"
	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/kinds"
	"github.com/krm-harness/krm-harness/internal/testutil"
)

// tableKinds returns each custom kind of the table, and a made-up one for each entry of a whole group.
func tableKinds() (all []*kinds.Info) {
	for _, entry := range kinds.Entries() {
		names := kinds.Names(entry)
		if len(names) == 0 && strings.Contains(entry.Group, ".") {
			names = []string{"Sample"}
		}
		for _, name := range names {
			if info := kinds.Lookup(strings.Replace(entry.Group, "*", "sample", 1), name); !info.Builtin && !slices.Contains(all, info) {
				all = append(all, info)
			}
		}
	}
	return all
}

func sampleOf(info *kinds.Info, namespace string) string {
	return fmt.Sprintf("{apiVersion: %s/v1, kind: %s, metadata: {name: sample, namespace: %q}, spec: {}}\n", info.Group, info.Kind, namespace)
}

func reports(t *testing.T, report *v1alpha1.Report, err error, rule string) bool {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	return slices.ContainsFunc(report.Findings, func(f v1alpha1.Finding) bool { return f.Rule == rule })
}

func TestRenderProveAndCheckAgreeOnEachKind(t *testing.T) {
	const model = "{apiVersion: krm-harness.dev/v1alpha1, kind: StatusModel, metadata: {name: m}, spec: {forbid: [exposure]}}"
	base, config, cluster := plainBase(t), testutil.Read(t, isolationFile("qualification.yaml")), fn.Paths(isolationFile("cluster.yaml"))
	for _, info := range tableKinds() {
		name, sample := info.Kind+"."+info.Group, sampleOf(info, "shop")
		result, err := fn.Render(t.Context(), fn.RenderOptions{Config: inline(config), Base: []fn.Source{inline(base + sample)},
			Inventory: cluster})
		if err != nil {
			t.Fatal(name, err)
		}
		rendered := func(rule string) bool { return reports(t, &result.Report.Report, nil, rule) }
		if rendered("kind-unknown") || rendered("scope-assumed") && info.Scope != "" {
			t.Errorf("%s: render does not know it", name)
		}

		proof, err := fn.Prove(t.Context(), fn.ProveOptions{Manifests: []fn.Source{inline(base + sample)}, Inventory: cluster})
		if err != nil {
			t.Fatal(name, err)
		}
		if verdict := proof.Scenarios.Install.Verdict; rendered("unmanaged-pods") != (verdict != v1alpha1.Fits) {
			t.Errorf("%s: render takes it to make pods: %t, and the proof is %s", name, rendered("unmanaged-pods"), verdict)
		}

		report, err := fn.Check(t.Context(), fn.CheckOptions{State: []fn.Source{inline(sample)}, Model: new(inline(model)), Complete: true})
		if exposed := reports(t, report, err, "forbidden-feature"); exposed != rendered("route-exposed") || exposed != info.Route {
			t.Errorf("%s: a route to render: %t, to check: %t", name, rendered("route-exposed"), exposed)
		}

		// The server drops the namespace of a cluster-scoped object.
		stored := []fn.Source{inline(sampleOf(info, ""))}
		if !rendered("cluster-scoped") {
			stored = []fn.Source{inline(sampleOf(info, "elsewhere"))}
		}
		report, err = fn.Check(t.Context(), fn.CheckOptions{State: stored, Expect: []fn.Source{inline(sample)}, Complete: true})
		if found := !reports(t, report, err, "object-missing"); found != rendered("cluster-scoped") || found != info.ClusterScoped() {
			t.Errorf("%s: cluster-scoped to render: %t, to check: %t", name, rendered("cluster-scoped"), found)
		}
	}
}

func TestACatalogIsReadInEachFormOrRefusedWithItsPlace(t *testing.T) {
	const head = "apiVersion: krm-harness.dev/v1alpha1\nkind: KindCatalog\nmetadata: {name: c}\nspec:\n  kinds:\n  "
	for catalog, want := range map[string]string{
		head + "- {group: billing.example, reaches: it bills}":                          "it bills",
		"- group: '*.example'\n  kind: Subscription\n  scope: cluster":                  "cluster-scoped",
		"- group: billing.example\n  pods: {template: spec.template, replicas: spec.n}": "unmanaged-pods",
		head + "- {group: billing.example, scop: cluster}":                              "spec.kinds[0].scop",
		head + "- {group: billing.example/v1}":                                          "not an API group",
		head + "- {group: a.example, hosts: ['spec.rules[0].host']}":                    "not a path",
		head + "- {group: a.example, effects: [{at: a, matches: '(', warns: b}]}":       "RE2",
		"{apiVersion: v1, kind: ConfigMap, metadata: {name: c}}":                        "holds no KindCatalog",
	} {
		result, err := fn.Render(t.Context(), fn.RenderOptions{
			Config: fn.Source{Path: isolationFile("qualification.yaml")}, Base: fn.Paths(isolationFile("unlisted-kind.yaml")),
			Inventory: fn.Paths(isolationFile("cluster.yaml")), Kinds: fn.Paths(testutil.Write(t, t.TempDir(), "kinds.yaml", catalog)),
		})
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprintf("%+v", errorsOf(result))
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", catalog, got, want)
		}
	}
}
