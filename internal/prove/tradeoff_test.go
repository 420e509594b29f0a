package prove

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/testutil"
)

// sized returns a Deployment whose pods request millicores and Gi. The nodes of these tests have 64Gi.
func sized(name string, replicas, cpu, memory int, pod ...string) string {
	return strings.Replace(deployment(name, fmt.Sprintf("%dm", cpu), fmt.Sprintf("replicas: %d", replicas), strings.Join(pod, ", ")), "requests: {", fmt.Sprintf("requests: {memory: %dGi, ", memory), 1)
}

// mixture returns Deployments of everyday shapes that take up to a percentage of so many nodes of 4 CPUs.
func mixture(seed uint64, nodes, percent int) string {
	random := rand.New(rand.NewPCG(seed, 1))
	pick := func(values ...int) int { return values[random.IntN(len(values))] }
	cpuLeft, memoryLeft := nodes*4000*percent/100, nodes*64*percent/100
	return repeat(10*nodes, func(name string) string {
		replicas, cpu, memory := pick(1, 2, 2, 3, 4, 6), pick(50, 100, 200, 250, 500, 1000), pick(1, 1, 2, 4, 8, 16)
		if replicas*cpu > cpuLeft || replicas*memory > memoryLeft {
			return ""
		}
		cpuLeft, memoryLeft = cpuLeft-replicas*cpu, memoryLeft-replicas*memory
		return sized(name, replicas, cpu, memory)
	})
}

func TestCPUAndMemoryTogether(t *testing.T) {
	victim := sized("victim", 1, 1000, 16)
	runVerdictCases(t, []verdictCase{
		{"pods that fill memory spend their CPU there", nodes(10, "4"), victim + repeat(20, func(name string) string { return sized(name, 4, 330, 5) }), bothFit, ""},
		{"some fill the CPU of half the nodes, and others the memory of the rest", nodes(10, "4"),
			victim + repeat(10, func(name string) string { return sized(name+"c", 4, 400, 0) + sized(name+"m", 5, 10, 5) }), bothAtRisk, "5 insufficient cpu, 5 insufficient memory"},
		{"a spread's emptiest node has none of its own pods", nodes(8, "4"), sized("victim", 8, 2000, 16, spreads(constraint(hostname, "victim", ""))) +
			repeat(10, func(name string) string { return sized(name, 8, 200, 1, spreads(constraint(hostname, name, ""))) }), "fits at-risk", ""},
	})
}

func TestHalfFullClustersGetAnAnswer(t *testing.T) {
	seen := map[v1alpha1.Fit]int{}
	for seed := range 12 {
		size := []int{6, 10, 20}[seed%3]
		proof, _ := prove(t, nodes(size, "4"), mixture(uint64(seed), size, 45+2*seed))
		seen[proof.Scenarios.Rollout.Verdict]++
	}
	if seen[v1alpha1.FitUnknown] > 1 || seen[v1alpha1.Fits] < 3 || seen[v1alpha1.AtRisk] < 3 {
		t.Errorf("got the verdicts %v, want some of fits and at-risk and at most one unknown", seen)
	}
}

func TestTheCertificateForTwoResourcesAgreesWithTheSearch(t *testing.T) {
	seen := map[bool]int{}
	testutil.Property(t, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 1))
		exports := nodes(2, "4") + node("other", []string{"2", "4", "5"}[random.IntN(3)], "", "")
		// Each Deployment brings the run nearer to the edge, where a bound that is too kind would show.
		for i, manifests := 0, ""; i < 6; i++ {
			name := fmt.Sprint("w", i)
			apart := []string{"", "", spreads(constraint(hostname, name, ""))}[random.IntN(3)]
			manifests += sized(name, 1+random.IntN(3), 250*random.IntN(9), 4*random.IntN(10), apart)
			c, _ := newCluster(readInventory(t, source(exports)), readManifests(t, source(manifests)), Options{})
			m := newModel(c, c.remains)
			certified := len(m.uncertain(m.units, install)) == 0
			if seen[certified]++; !certified {
				return
			}
			if got := searchAlone(m, install); got != v1alpha1.Fits {
				t.Fatalf("certified, but the search says %s\n%s%s", got, exports, manifests)
			}
		}
	})
	if seen[true] < 20 || seen[false] < 20 {
		t.Errorf("%d runs were certified and %d were not, too few to show anything", seen[true], seen[false])
	}
}
