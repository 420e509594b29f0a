package render_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/krm-harness/krm-harness/fn"
	"github.com/krm-harness/krm-harness/fn/v1alpha1"
)

func initConfig(t *testing.T, base, inventory string, set ...string) (v1alpha1.QualificationSpec, *fn.InitResult) {
	t.Helper()
	result, err := fn.Init(t.Context(), fn.InitOptions{
		Base: []fn.Source{source("base.yaml", base)}, Inventory: []fn.Source{source("nodes.yaml", inventory)}, Set: set,
	})
	if err != nil || result.Config == nil {
		t.Fatalf("got %+v, %v", result, err)
	}
	var q v1alpha1.Qualification
	if err := yaml.UnmarshalStrict(result.Config, &q); err != nil {
		t.Fatalf("%v\n%s", err, result.Config)
	}
	return q.Spec, result
}

func alike(count int, allocatable string) (nodes string) {
	for i := range count {
		nodes += node(fmt.Sprintf("a%02d", i), "zone: a", "", allocatable)
	}
	return nodes
}

func apart(key string) string {
	return "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: " + key +
		", labelSelector: {matchLabels: {app: web}}}]}}"
}

const (
	recreate = "strategy: {type: Recreate}"
	oneCPU   = "resources: {limits: {cpu: 1, memory: 1Gi}}"
	oneGPU   = "resources: {limits: {cpu: 1, memory: 1Gi, nvidia.com/gpu: 1}}"
	onGPUs   = "tolerations: [{key: nvidia.com/gpu, operator: Exists}]"
)

func gpuNode(name string) string {
	return node(name, "", "taints: [{key: nvidia.com/gpu, effect: NoSchedule}]", "cpu: 8, nvidia.com/gpu: 1")
}

func TestCountFindsTheFewNodesThatFit(t *testing.T) {
	const host = "kubernetes.io/hostname"
	for _, c := range []struct {
		name, base, inventory string
		want                  int
	}{
		{"small replicas share a node", deployment("web", "replicas: 3", "", ""), alike(9, "cpu: 8"), 1},
		{"anti-affine replicas have one each", deployment("web", "replicas: 3, "+recreate, apart(host), ""), alike(9, "cpu: 8"), 3},
		{"and one more for the surge", deployment("web", "replicas: 3", apart(host), ""), alike(9, "cpu: 8"), 4},
		{"a large run on a large cluster", deployment("web", "replicas: 23, "+recreate, "", oneCPU), alike(60, "cpu: 1100m"), 23},
		{"zones under a key of their own", deployment("web", "replicas: 2, "+recreate, apart("zone"), ""),
			alike(9, "cpu: 8") + node("b", "zone: b", "", "cpu: 1"), 2},
		{"a GPU for the pod and one for its surge", web + deployment("train", "", onGPUs, oneGPU),
			alike(30, "cpu: 8") + gpuNode("g1") + gpuNode("g2") + gpuNode("g3"), 3},
	} {
		t.Run(c.name, func(t *testing.T) {
			nodes := fmt.Sprintf("nodes: {count: %d, tolerate: [nvidia.com/gpu]}", c.want)
			report := render(t, config("run", "qual", fenced+nodes), c.base, c.inventory).Report
			if !report.OK || report.Scenarios.Install.Verdict != v1alpha1.Fits || report.Scenarios.Rollout.Verdict != v1alpha1.Fits {
				t.Errorf("the render does not fit: %+v", report.Findings)
			}
		})
	}
}

func TestCountFindsNodesThatTheRankingWouldMiss(t *testing.T) {
	base := deployment("web", "replicas: 2, "+recreate, apart("zone"), "")
	report := render(t, config("run", "qual", "nodes: {count: 2}"), base, alike(5, "cpu: 8")+node("b", "zone: b", "", "cpu: 1")).Report
	if !report.OK || report.NodeNames[1] != "b" {
		t.Errorf("got %v: %+v", report.NodeNames, report.Findings)
	}
}

func TestNodesThatDidNotFitLeaveNoTraceInTheRun(t *testing.T) {
	base, nodes := deployment("web", "replicas: 2, "+recreate, apart("zone"), ""), alike(5, "cpu: 8")+node("b", "zone: b", "", "cpu: 1")
	searched := render(t, config("run", "qual", "nodes: {count: 2}"), base, nodes)
	named := render(t, config("run", "qual", "nodes: {names: ["+strings.Join(searched.Report.NodeNames, ", ")+"]}"), base, nodes)
	if diff := cmp.Diff(string(named.Manifests), string(searched.Manifests)); diff != "" || !named.Report.OK {
		t.Errorf("%+v (-named +searched):\n%s", named.Report.Findings, diff)
	}
}

func TestTheRunIDDecidesAmongNodesOfAboutTheSameRoom(t *testing.T) {
	inventory := alike(8, "cpu: 8") + resident("other", "", "a00", "100m") + resident("other", "", "a01", "7")
	chosen := map[string]bool{}
	for i := range 12 {
		id := fmt.Sprint("pr-", i)
		counted := render(t, config(id, "qual", "nodes: {count: 1}"), web, inventory).Report.NodeNames
		chosen[counted[0]] = true
	}
	if len(chosen) < 4 || chosen["a01"] {
		t.Errorf("twelve runs took %v", chosen)
	}
}

func TestASecondPushStaysWhereItsPodsAre(t *testing.T) {
	for _, name := range []string{"a02", "a05"} {
		inventory := alike(8, "cpu: 8") + resident("qual-pr-7", "krm-harness.dev/qualification-run: pr-7", name, "100m")
		report := render(t, config("pr-7", "qual-pr-7", "nodes: {count: 1}"), web, inventory).Report
		if !cmp.Equal(report.NodeNames, []string{name}) {
			t.Errorf("got %+v, want %s", report, name)
		}
	}
}

func TestATaintedPoolIsUsedOnlyWhenTolerated(t *testing.T) {
	train, inventory := deployment("train", recreate, onGPUs, oneGPU), threeNodes+gpuNode("g1")
	runCases(t, []renderCase{
		{name: "without", spec: "nodes: {names: [g1]}", base: train, inventory: inventory,
			findings: []string{"node-ineligible spec.nodes.names[0]"}},
		{name: "with", spec: "nodes: {count: 1, tolerate: [nvidia.com/gpu]}", base: train, inventory: inventory,
			want: map[string]string{"Deployment/train POD.TERMS": pins("g1")}},
	})
	for inventory, want := range map[string][]string{gpuNode("g1"): {"nvidia.com/gpu"}, inventory: nil} {
		if spec, _ := initConfig(t, train, inventory); !cmp.Equal(spec.Nodes.Tolerate, want) {
			t.Errorf("init tolerates %v, want %v, for %s", spec.Nodes.Tolerate, want, inventory)
		}
	}
}

func TestInitNeverOmitsWhatMakesPods(t *testing.T) {
	base := web + object("postgresql.cnpg.io/v1", "Cluster", "shop/db", "spec: {instances: 1}") +
		object("helm.toolkit.fluxcd.io/v2", "HelmRelease", "shop/chart", "spec: {}") +
		object("example.com/v1", "Engine", "shop/motor", "spec: {image: motor, replicas: 2}") +
		object(networking, "Ingress", "shop/door", "spec: {}")
	spec, result := initConfig(t, base, threeNodes)
	if diff := cmp.Diff([]string{"Ingress/shop/door"}, spec.Omit); diff != "" {
		t.Errorf("omit (-want +got):\n%s", diff)
	}
	// An installer and an unknown operator could make pods anywhere, so only the user may allow them.
	refused := map[string]bool{}
	for _, f := range render(t, strings.Replace(string(result.Config), "sourceSha: REPLACE_ME", "sourceSha: "+strings.Repeat("c", 40), 1),
		base, threeNodes).Report.Findings {
		if f.Severity == v1alpha1.SeverityError {
			refused[f.Resource.Name] = true
		}
	}
	if diff := cmp.Diff(map[string]bool{"chart": true, "db": true, "motor": true}, refused); diff != "" {
		t.Errorf("a render refuses (-want +got):\n%s\n%s", diff, result.Config)
	}
}
