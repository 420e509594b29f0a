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
	job        = provetest.Job
	affinity   = provetest.Affinity
	constraint = provetest.Constraint
	spreads    = provetest.Spreads
	pinned     = provetest.Pinned
	sized      = provetest.Sized
)

const (
	hostname    = provetest.Hostname
	recreate    = provetest.Recreate
	noSurge     = provetest.NoSurge
	perRevision = provetest.PerRevision
)

// edgeCase is a few workloads, most of which keep their pods apart, and what the cluster has beside its nodes.
type edgeCase struct {
	*rand.Rand
	nodes              int
	volumes, running   bool
	manifests, exports string
}

func (c *edgeCase) pick(values ...string) string { return values[c.IntN(len(values))] }

func newEdgeCase(seed uint64, volumes, running bool) *edgeCase {
	c := &edgeCase{Rand: rand.New(rand.NewPCG(seed, 1)), volumes: volumes, running: running}
	c.nodes = 2 + c.IntN(2)
	if volumes {
		c.nodes++
		c.exports = provetest.Object("storage.k8s.io/v1", "StorageClass", "disk",
			"provisioner: x, volumeBindingMode: "+c.pick("WaitForFirstConsumer", "WaitForFirstConsumer", "Immediate"))
	}
	if volumes && !running && c.IntN(3) == 0 {
		c.useLocalVolumes()
	}
	count := 2 + c.IntN(2)
	for i := range count {
		c.addWorkload(fmt.Sprint("w", i), 1+c.IntN(min(6-count, 7-c.nodes)))
	}
	return c
}

func (c *edgeCase) useLocalVolumes() {
	c.exports = strings.Replace(c.exports, "provisioner: x", "provisioner: kubernetes.io/no-provisioner", 1)
	for i := range 3 + c.IntN(4) {
		c.exports += provetest.Object("v1", "PersistentVolume", fmt.Sprint("pv", i), fmt.Sprintf(
			"spec: {storageClassName: disk, accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, local: {path: /d}, nodeAffinity: "+
				"{required: {nodeSelectorTerms: [{matchExpressions: [{key: %s, operator: In, values: [n%d]}]}]}}}", hostname, 1+c.IntN(c.nodes)))
	}
}

func (c *edgeCase) constraints(name string) string {
	key, whom, revision := c.pick(hostname, hostname, hostname, zone), c.pick(name, name, name, name, "w0"), c.pick("", perRevision)
	spread := constraint(key, whom, c.pick("", "", "nodeTaintsPolicy: Honor, ", "minDomains: 2, ", "minDomains: 3, ")+revision)
	spread = strings.Replace(spread, "maxSkew: 1", c.pick("maxSkew: 1", "maxSkew: 1", "maxSkew: 2"), 1)
	return c.pick(spreads(spread), spreads(spread), spreads(spread), "", "", pinned("n1", "n2")+", "+spreads(spread),
		spreads(constraint(hostname, name, revision), constraint(zone, name, c.pick("", perRevision))),
		affinity("podAntiAffinity", key, whom, revision), affinity("podAffinity", key, whom, revision))
}

func (c *edgeCase) addWorkload(name string, replicas int) {
	const claim = "spec: {storageClassName: disk, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}"
	cpu, kind, spec, pod := c.pick("250m", "500m", "1", "1500m"), "Deployment", fmt.Sprintf("replicas: %d, ", replicas), c.constraints(name)
	switch roll := c.IntN(12); {
	case roll == 0:
		kind, spec, pod = "DaemonSet", c.pick("", "updateStrategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}"), ""
	case roll == 1:
		c.manifests += job(name, cpu, "parallelism: 2")
		return
	case roll == 2 || c.volumes && roll < 8:
		kind, pod = "StatefulSet", strings.ReplaceAll(pod, "pod-template-hash", "controller-revision-hash")
		if spec += c.pick("", "", "podManagementPolicy: Parallel, ", "updateStrategy: {rollingUpdate: {partition: 1}}, "); c.volumes {
			spec += "volumeClaimTemplates: [{metadata: {name: data}, " + claim + "}]"
		}
	case c.volumes && roll < 10:
		c.manifests += provetest.Object("v1", "PersistentVolumeClaim", name, claim)
		spec, pod = c.pick("", recreate, noSurge), "volumes: [{name: v, persistentVolumeClaim: {claimName: "+name+"}}], "+pod
		replicas = 1
	default:
		spec += c.pick("", "", "", recreate, noSurge, "strategy: {rollingUpdate: {maxSurge: 2, maxUnavailable: 1}}")
	}
	workload := controller(kind, name, cpu, spec, pod)
	if c.manifests += workload; !c.running {
		return
	}
	if c.IntN(3) == 0 {
		c.exports += workload
	} else {
		cpu = c.pick("250m", "500m", "1", "1500m")
	}
	c.addRunning(kind, name, cpu, strings.ReplaceAll(pod, perRevision, ""), replicas+[]int{0, 0, 0, -1, 1}[c.IntN(5)])
}

// addRunning puts pods anywhere, as a cluster with a history may have them.
func (c *edgeCase) addRunning(kind, name, cpu, pod string, pods int) {
	const metadata = `labels: {app: %s, apps.kubernetes.io/pod-index: "%d"}, ownerReferences: [{kind: %s, name: %s, controller: true}]`
	owner, on := name, c.Perm(c.nodes)
	if kind == "Deployment" {
		kind, owner = "ReplicaSet", name+"-hash"
	}
	for i := range min(pods, c.nodes) {
		if kind != "DaemonSet" {
			on[i] = c.IntN(c.nodes)
		}
		c.exports += provetest.Resident(fmt.Sprint(name, "-", i), fmt.Sprint("n", on[i]+1), cpu, fmt.Sprintf(metadata, name, i, kind, owner), pod)
	}
}

const zone = "topology.kubernetes.io/zone"

// holdsAtItsEdge sizes the nodes so that a counting argument only just applies. A bound
// that is a little too kind is wrong only there, which a cluster drawn at random seldom is.
func (seen tally) holdsAtItsEdge(t *rapid.T, c *edgeCase, start model.Start, name string) {
	const grain, largest, budget = 250, 32, 300_000
	objects, lead, firstZone := provetest.ReadManifests(t, provetest.Source(c.manifests)), []int{0, 0, 2, largest}[c.IntN(4)], 1+c.IntN(2)
	exports := func(size int) string {
		all := c.exports + node("n1", fmt.Sprintf("%dm", size*grain), zone+": a", "")
		for n := 2; n <= c.nodes; n++ {
			all += node(fmt.Sprint("n", n), fmt.Sprintf("%dm", (size+lead)*grain), zone+": "+string("ab"[min(1, (n-1)/firstZone)]), "")
		}
		return all
	}
	at := func(size int) (*sim.World, sim.Scenario) {
		cluster, findings := model.NewCluster(provetest.ReadInventory(t, provetest.Source(exports(size))), objects, "")
		if cluster == nil {
			t.Fatalf("%v\n%s", findings, c.manifests)
		}
		world := sim.NewWorld(model.New(cluster, model.Options{Start: start}))
		return world, scenarioOf(world, name)
	}
	if world, _ := at(0); isDoubted(world) {
		return
	}
	if size := sort.Search(largest, func(size int) bool { return certified(at(size)) }); size < largest {
		world, scenario := at(size)
		if seen["certificate"]++; searched(world, scenario, budget).Failure != nil {
			t.Fatalf("%s: certified, but an order fails\n%s\n# manifests\n%s", name, exports(size), c.manifests)
		}
	}
	if size := sort.Search(largest, func(size int) bool { return shortfallOf(at(size)) == nil }) - 1; size >= 0 {
		world, scenario := at(size)
		if seen["shortfall"]++; searched(world, scenario, budget).Success != nil {
			t.Fatalf("%s: counting finds a shortfall, but an order succeeds\n%s\n# manifests\n%s", name, exports(size), c.manifests)
		}
	}
}

func TestCountingHoldsAtItsEdge(t *testing.T) {
	for start, names := range [][]string{model.Empty: {"install", "rollout", "drain"}, model.ToUpgrade: {"upgrade"},
		model.AsRunning: {"drain"}} {
		t.Run(strings.Join(names, " and "), func(t *testing.T) {
			seen := tally{}
			testutil.Property(t, func(t *rapid.T) {
				seed := rapid.Uint64().Draw(t, "seed") * 0x9e3779b97f4a7c15
				for i, name := range names {
					c := newEdgeCase(seed+uint64(i), (seed>>40+uint64(i))%2 == 0, start != int(model.Empty))
					seen.holdsAtItsEdge(t, c, model.Start(start), name)
				}
			})
			if seen["certificate"] < 10 || seen["shortfall"] == 0 && start != int(model.AsRunning) {
				t.Errorf("the cases had %v, too few to show anything", seen)
			}
		})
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
