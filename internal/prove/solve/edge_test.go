package solve

import (
	"fmt"
	"math/rand/v2"
	"sort"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/krm-harness/krm-harness/internal/prove/model"
	"github.com/krm-harness/krm-harness/internal/prove/provetest"
	"github.com/krm-harness/krm-harness/internal/prove/sim"
	"github.com/krm-harness/krm-harness/internal/testutil"
)

var (
	node       = provetest.Node
	nodes      = provetest.Nodes
	controller = provetest.Controller
	deployment = provetest.Deployment
	job        = provetest.Job
	affinity   = provetest.Affinity
	constraint = provetest.Constraint
	spreads    = provetest.Spreads
	pinned     = provetest.Pinned
	repeat     = provetest.Repeat
	sized      = provetest.Sized
)

const (
	hostname    = provetest.Hostname
	recreate    = provetest.Recreate
	noSurge     = provetest.NoSurge
	perRevision = provetest.PerRevision
)

// edgeRun returns a few workloads, most of them Deployments that keep their pods apart.
func edgeRun(random *rand.Rand) string {
	pick := func(values ...string) string { return values[random.IntN(len(values))] }
	count := 2 + random.IntN(2)
	return repeat(count, func(name string) string {
		cpu, replicas := pick("250m", "500m", "1", "1500m"), fmt.Sprintf("replicas: %d", 1+random.IntN(6-count))
		key, whom, revision := pick(hostname, hostname, hostname, "zone"), pick(name, name, name, name, "w0"), pick("", perRevision)
		spread := strings.Replace(constraint(key, whom, pick("", "", "minDomains: 2, ", "minDomains: 3, ")+revision), "maxSkew: 1",
			pick("maxSkew: 1", "maxSkew: 1", "maxSkew: 2"), 1)
		pod := pick(spreads(spread), spreads(spread), spreads(spread), "", pinned("n1", "n2")+", "+spreads(spread),
			spreads(constraint(hostname, name, revision), constraint("zone", name, pick("", perRevision))),
			affinity("podAntiAffinity", key, whom, revision), affinity("podAffinity", key, whom, revision))
		switch random.IntN(12) {
		case 0:
			return controller("DaemonSet", name, cpu, pick("", "updateStrategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}"), "")
		case 1:
			return controller("StatefulSet", name, cpu, replicas+pick("", ", updateStrategy: {rollingUpdate: {partition: 1}}"),
				strings.ReplaceAll(pod, "pod-template-hash", "controller-revision-hash"))
		case 2:
			return job(name, cpu, "parallelism: 2")
		}
		return deployment(name, cpu, replicas+", "+pick("", "", "", recreate, noSurge,
			"strategy: {rollingUpdate: {maxSurge: 2, maxUnavailable: 1}}"), pod)
	})
}

// TestCountingHoldsAtItsEdge sizes the nodes so that a counting argument only just applies. A bound
// that is a little too kind is wrong only there, which a cluster drawn at random seldom is.
func TestCountingHoldsAtItsEdge(t *testing.T) {
	const grain, largest, budget = 250, 64, 1_000_000
	seen := map[string]int{}
	testutil.Property(t, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 1))
		manifests, count, lead := edgeRun(random), 2+random.IntN(2), []int{0, 0, 2, largest}[random.IntN(4)]
		objects := provetest.ReadManifests(t, provetest.Source(manifests))
		exports := func(size int) string {
			all := node("n1", fmt.Sprintf("%dm", size*grain), "zone: a", "")
			for n := 2; n <= count; n++ {
				all += node(fmt.Sprint("n", n), fmt.Sprintf("%dm", (size+lead)*grain), "zone: b", "")
			}
			return all
		}
		for _, name := range []string{"install", "rollout", "drain"} {
			at := func(size int) (*sim.World, sim.Scenario) {
				c, _ := model.NewCluster(provetest.ReadInventory(t, provetest.Source(exports(size))), objects, "")
				world := sim.NewWorld(model.New(c, model.Options{}))
				return world, scenarioOf(world, name)
			}
			if size := sort.Search(largest, func(size int) bool { return certified(at(size)) }); size < largest {
				world, scenario := at(size)
				if seen["certificate"]++; searched(world, scenario, budget).Failure != nil {
					t.Fatalf("%s: certified, but an order fails\n%s%s", name, exports(size), manifests)
				}
			}
			if size := sort.Search(largest, func(size int) bool { return shortfallOf(at(size)) == nil }) - 1; size >= 0 {
				world, scenario := at(size)
				if seen["shortfall"]++; searched(world, scenario, budget).Success != nil {
					t.Fatalf("%s: counting finds a shortfall, but an order succeeds\n%s%s", name, exports(size), manifests)
				}
			}
		}
	})
	if seen["certificate"] < 20 || seen["shortfall"] < 20 {
		t.Errorf("the cases had %v, too few to show anything", seen)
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
			world := worldOf(t, exports, manifests, model.Options{})
			install := scenarioOf(world, "install")
			holds := certified(world, install)
			if seen[holds]++; !holds {
				return
			}
			if searched(world, install, SearchSteps/10).Failure != nil {
				t.Fatalf("certified, but an order fails\n%s%s", exports, manifests)
			}
		}
	})
	if seen[true] < 20 || seen[false] < 20 {
		t.Errorf("%d runs were certified and %d were not, too few to show anything", seen[true], seen[false])
	}
}
