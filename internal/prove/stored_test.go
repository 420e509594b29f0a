package prove

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/labels"
	"pgregory.net/rapid"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/prove/casegen"
	"github.com/krm-harness/krm-harness/internal/prove/provetest"
	"github.com/krm-harness/krm-harness/internal/testutil"
)

func reduced(t provetest.Failer, exports, selector string) string {
	t.Helper()
	parsed, err := labels.Parse(selector)
	if err != nil {
		t.Fatalf("%v", err)
	}
	stored, err := readInventory(t, source(exports)).Stored(parsed)
	if err != nil {
		t.Fatalf("%v", err)
	}
	data, err := inventory.Marshal(stored)
	if err != nil {
		t.Fatalf("%v", err)
	}
	return string(data)
}

func TestProofsFromAnInventoryEqualThoseFromItsExports(t *testing.T) {
	testutil.Property(t, func(t *rapid.T) {
		c := casegen.New(rapid.Uint64().Draw(t, "seed")*0x9e3779b97f4a7c15, casegen.Options{Nodes: 4, Workloads: 3, Replicas: 3, NodeNames: true})
		exports, manifests := c.Inventory+c.Policies, c.Workloads
		want, wantFindings := prove(t, exports, manifests)
		got, gotFindings := prove(t, reduced(t, exports, ""), manifests)
		if diff := cmp.Diff(want, got) + cmp.Diff(wantFindings, gotFindings); diff != "" {
			t.Fatalf("(-exports +inventory):\n%s", diff)
		}
	})
}

func TestASelectorLeavesAVerdictAloneOrMakesItUnknown(t *testing.T) {
	testutil.Property(t, func(t *rapid.T) {
		c := casegen.New(rapid.Uint64().Draw(t, "seed")*0x9e3779b97f4a7c15, casegen.Options{Nodes: 4, Workloads: 2, Replicas: 3, NodeNames: true})
		whole, _ := prove(t, c.Inventory, c.Manifests())
		part, _ := prove(t, reduced(t, c.Inventory, c.Name+".test/rank in (0,1)"), c.Manifests())
		for _, pair := range [][2]v1alpha1.Scenario{{whole.Scenarios.Install, part.Scenarios.Install},
			{whole.Scenarios.Rollout, part.Scenarios.Rollout}} {
			if got := pair[1].Verdict; got != v1alpha1.FitUnknown && got != pair[0].Verdict {
				t.Fatalf("got %s from some nodes and %s from all\n%s\n%s", verdicts(part), verdicts(whole), c.Inventory, c.Manifests())
			}
		}
	})
}

func TestNodesThatASelectorLeftOut(t *testing.T) {
	cluster := node("n1", "2", "pool: a, zone: z", "") + node("n2", "9", "pool: b, zone: z", "")
	some := func(more string) string { return reduced(t, cluster+more, "pool=a") }
	const confined = "nodeSelector: {pool: a}"
	runVerdictCases(t, []verdictCase{
		{"cannot spoil a plain fit", some(""), deployment("web", "1", "", ""), bothFit, "only the nodes that match pool=a"},
		{"may have the missing room", some(""), deployment("web", "3", "", ""), bothUnknown, "its pods may go there"},
		{"do not help a pod that selects the others", some(""), deployment("web", "3", "", confined), neitherFits, ""},
		{"do not help a pinned pod", some(""), deployment("web", "3", "", pinned("n1")), neitherFits, ""},
		{"may be domains of a spread", some(""), deployment("web", "1", "", spreads(constraint(hostname, "web", ""))), bothUnknown, "domains"},
		{"may get a DaemonSet's pods", some(""), controller("DaemonSet", "agent", "1", "", ""), bothUnknown, "run there too"},
		{"may hold a pod that repels a zone", some(resident("r", "n2", "1", "", affinity("podAntiAffinity", "zone", "web", ""))),
			deployment("web", "1", "", confined), bothUnknown, "repels it by zone"},
		{"may hold pods that use the quota", some(resident("r", "n2", "1", "", "")),
			deployment("web", "1", "", confined) + quota(`hard: {pods: "2"}`), bothUnknown, "count against"},
	})
}
