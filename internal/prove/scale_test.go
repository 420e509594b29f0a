package prove

import (
	"math/rand/v2"
	"testing"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
)

func TestLargeRunsGetAnAnswer(t *testing.T) {
	each := func(count int, cpu, spec string, pod func(name string) string) string {
		return repeat(count, func(name string) string { return deployment(name, cpu, spec, pod(name)) })
	}
	plain := func(string) string { return "" }
	byHost := func(name string) string { return spreads(constraint(hostname, name, "")) }
	rendered := func(name string) string {
		return pinned("n1", "n2") + ", " + spreads(constraint(hostname, name, "minDomains: 2, "+perRevision))
	}
	tainted := node("control", "4", "", "taints: [{key: control, effect: NoSchedule}]")
	runVerdictCases(t, []verdictCase{
		{"50 Deployments of 10, spread over 100 nodes", nodes(100, "4"), each(50, "250m", "replicas: 10", byHost), bothFit, ""},
		{"with a tainted node among them", nodes(100, "4") + tainted, each(50, "250m", "replicas: 10", byHost), bothFit, ""},
		{"at 80 percent of the cluster", nodes(100, "4"), each(50, "640m", "replicas: 10", byHost), bothFit, ""},
		{"at more than all of it", nodes(100, "4"), each(50, "900m", "replicas: 10", byHost), neitherFits, "50 cpu too little"},
		{"spread over zones as well", nodes(100, "4"), each(50, "100m", "replicas: 10", func(name string) string {
			return spreads(constraint(hostname, name, ""), constraint("zone", name, ""))
		}), bothFit, ""},
		{"kept apart by anti-affinity", nodes(100, "4"),
			each(50, "250m", "replicas: 10", func(name string) string { return affinity("podAntiAffinity", hostname, name, "") }), bothFit, ""},
		{"each following the first by zone", nodes(100, "8"),
			each(20, "250m", "replicas: 10", func(string) string { return affinity("podAffinity", "zone", "w0", "") }), bothFit, ""},
		{"more replicas than nodes", nodes(5, "64"), each(20, "250m", "replicas: 12", byHost), bothFit, ""},
		{"beside DaemonSets", nodes(100, "4"), each(50, "250m", "replicas: 10", plain) + controller("DaemonSet", "agent", "0", "", "") +
			controller("DaemonSet", "logs", "0", "", ""), bothFit, ""},
		{"which can fill a zone that another needs", nodes(100, "4"), each(50, "250m", "replicas: 10", plain) +
			deployment("zoned", "1", "replicas: 3, "+noSurge, affinity("podAntiAffinity", "zone", "zoned", "")), bothAtRisk, ""},
		{"one of which cannot surge", nodes(100, "8"), each(50, "250m", "replicas: 10", plain) +
			deployment("zoned", "1", "replicas: 3", affinity("podAntiAffinity", "zone", "zoned", "")), onlyInstall, "can take only 3"},
		{"rendered, with a quota equal to the peak", nodes(100, "8"),
			each(20, "100m", "replicas: 2", rendered) + quota(`hard: {pods: "60", requests.cpu: "6"}`), bothFit, ""},
		{"rendered, when one node could not hold it all", nodes(100, "4"), each(12, "150m", "replicas: 4", rendered), bothFit, ""},
		{"rendered, and too large", nodes(100, "2"), each(20, "150m", "replicas: 2", rendered), neitherFits, "on n1, n2"},
		{"one pod that small ones can crowd out", nodes(20, "4"),
			each(30, "500m", "replicas: 2", plain) + deployment("large", "3500m", recreate, ""), bothAtRisk, "3500m cpu"},
	})
}

func TestPodsThatKeepApartDoNotFillANodeTogether(t *testing.T) {
	apart := func(name string) string {
		return deployment(name, "1", "replicas: 9", affinity("podAntiAffinity", hostname, name, ""))
	}
	runVerdictCases(t, []verdictCase{{"a node has room for one of each", nodes(10, "4"), apart("a") + apart("b") + apart("c") + apart("d"),
		bothFit, ""}})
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
		{"pods that fill memory spend their CPU there", nodes(10, "4"),
			victim + repeat(20, func(name string) string { return sized(name, 4, 330, 5) }), bothFit, ""},
		{"some fill the CPU of half the nodes, and others the memory of the rest", nodes(10, "4"),
			victim + repeat(10, func(name string) string {
				return sized(name+"c", 4, 400, 0) +
					sized(name+"m", 5, 10, 5)
			}), bothAtRisk, "5 insufficient cpu, 5 insufficient memory"},
		{"a spread's emptiest node has none of its own pods", nodes(8, "4"),
			sized("victim", 8, 2000, 16, spreads(constraint(hostname, "victim", ""))) +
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

func BenchmarkProve(b *testing.B) {
	inv := readInventory(b, source(nodes(100, "4")))
	objects := readManifests(b, source(repeat(50, func(name string) string {
		return deployment(name, "250m", "replicas: 10", spreads(constraint(hostname, name, "")))
	})))
	for b.Loop() {
		Prove(inv, objects, Options{})
	}
}
