package prove

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sort"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/krm-harness/krm-harness/internal/testutil"
)

// edgeRun returns a few workloads, most of them Deployments that keep their pods apart.
func edgeRun(random *rand.Rand) string {
	pick := func(values ...string) string { return values[random.IntN(len(values))] }
	count := 2 + random.IntN(2)
	return repeat(count, func(name string) string {
		cpu, replicas := pick("250m", "500m", "1", "1500m"), fmt.Sprintf("replicas: %d", 1+random.IntN(6-count))
		key, whom, revision := pick(hostname, hostname, hostname, "zone"), pick(name, name, name, name, "w0"), pick("", perRevision)
		spread := strings.Replace(constraint(key, whom, pick("", "", "minDomains: 2, ", "minDomains: 3, ")+revision), "maxSkew: 1", pick("maxSkew: 1", "maxSkew: 1", "maxSkew: 2"), 1)
		pod := pick(spreads(spread), spreads(spread), spreads(spread), "", pinned("n1", "n2")+", "+spreads(spread),
			spreads(constraint(hostname, name, revision), constraint("zone", name, pick("", perRevision))),
			affinity("podAntiAffinity", key, whom, revision), affinity("podAffinity", key, whom, revision))
		switch random.IntN(12) {
		case 0:
			return controller("DaemonSet", name, cpu, pick("", "updateStrategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}"), "")
		case 1:
			return controller("StatefulSet", name, cpu, replicas+pick("", ", updateStrategy: {rollingUpdate: {partition: 1}}"), strings.ReplaceAll(pod, "pod-template-hash", "controller-revision-hash"))
		case 2:
			return job(name, cpu, "parallelism: 2")
		}
		return deployment(name, cpu, replicas+", "+pick("", "", "", recreate, noSurge, "strategy: {rollingUpdate: {maxSurge: 2, maxUnavailable: 1}}"), pod)
	})
}

// TestCountingHoldsAtItsEdge sizes the nodes so that a counting argument only just applies. A bound
// that is a little too kind is wrong only there, which a cluster drawn at random seldom is.
func TestCountingHoldsAtItsEdge(t *testing.T) {
	const grain, largest, budget = 250, 64, 2_000_000
	seen := map[string]int{}
	testutil.Property(t, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 1))
		manifests := edgeRun(random)
		objects, count, lead := readManifests(t, source(manifests)), 2+random.IntN(2), []int{0, 0, 2, largest}[random.IntN(4)]
		exports := func(size int) string {
			all := node("n1", fmt.Sprintf("%dm", size*grain), "zone: a", "")
			for n := 2; n <= count; n++ {
				all += node(fmt.Sprint("n", n), fmt.Sprintf("%dm", (size+lead)*grain), "zone: b", "")
			}
			return all
		}
		at := func(size int) *model {
			c, _ := newCluster(readInventory(t, source(exports(size))), objects, Options{})
			return newModel(c, c.remains)
		}
		searched := func(m *model, p phase) *evidence {
			e := &evidence{}
			x := search{state: newState(m), units: m.units, goal: p, found: e, until: budget, kinds: m.nodeKinds(m.units, m.contended())}
			x.run()
			return e
		}
		for _, p := range phases {
			certified := func(size int) bool {
				m := at(size)
				return !slices.ContainsFunc(phases[:p+1], func(p phase) bool { return len(m.uncertain(m.units, p)) > 0 })
			}
			if size := sort.Search(largest, certified); size < largest {
				if seen["certificate"]++; searched(at(size), p).failure != nil {
					t.Fatalf("%s: certified, but an order fails\n%s%s", p, exports(size), manifests)
				}
			}
			if size := sort.Search(largest, func(size int) bool { m := at(size); return m.shortfall(m.units, p) == nil }) - 1; size >= 0 {
				if seen["shortfall"]++; searched(at(size), p).success != nil {
					t.Fatalf("%s: counting finds a shortfall, but an order succeeds\n%s%s", p, exports(size), manifests)
				}
			}
		}
	})
	if seen["certificate"] < 20 || seen["shortfall"] < 20 {
		t.Errorf("the cases had %v, too few to show anything", seen)
	}
}
