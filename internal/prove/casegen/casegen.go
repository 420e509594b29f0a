// Package casegen makes clusters and workloads from a seed, for the tests of the
// proof: small ones near the edge of fitting, and ones like those that people run.
package casegen

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Case is one cluster and one run, each as a stream of JSON objects.
type Case struct {
	// Name is also the namespace of the run.
	Name string
	// Inventory is in an order in which it can be created.
	Inventory string
	// Policies are the manifests that make no pods, and Workloads the rest, in a random order.
	Policies, Workloads string
	// Next is all the manifests of an upgrade, if one was asked for.
	Next string
	// Live is what someone adds to the cluster between the install and the upgrade.
	Live string
}

// Manifests returns all of the run.
func (c Case) Manifests() string { return c.Policies + c.Workloads }

// Options bounds a case.
type Options struct {
	// Nodes, Workloads and Replicas are the most of each.
	Nodes, Workloads, Replicas int
	// NodeNames allows pods with a nodeName, which only a real kubelet would judge.
	NodeNames bool
	// Spread makes most workloads Deployments with a hard spread of their own pods over the nodes, as render does.
	Spread bool
	// Volumes adds storage classes, volumes and claims.
	Volumes bool
	// Upgrade adds the next manifests.
	Upgrade bool
	// Drain adds PodDisruptionBudgets, and leaves out bare Pods, which nothing would replace.
	Drain bool
	// Hooks makes some Jobs hooks, and puts some of the other workloads in waves.
	Hooks bool
	// Surroundings marks some pods for a sidecar, and gives some workloads an autoscaler that is only in the cluster.
	Surroundings bool
}

// simpler reports whether a workload goes without constraints, so that a volume, an upgrade or a drain is what decides.
func (g *generator) simpler() bool { return (g.Volumes || g.Upgrade || g.Drain) && g.chance(55) }

type generator struct {
	*rand.Rand
	Options
	name  string
	nodes []string
	apps  []string
	zones map[string]string
	// pods and milliCPU add up the run's replicas, so that a quota can be set near them.
	pods, milliCPU int
}

// New returns the small case of a seed. Every name and topology key has the case's name in
// it, and every pod selects the case's nodes, so that many cases can share one control plane.
func New(seed uint64, options Options) Case {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 0)), Options: options, name: fmt.Sprintf("case-%d", seed), zones: map[string]string{}}
	for i := range g.between(min(2, g.Nodes), g.Nodes) {
		g.nodes = append(g.nodes, fmt.Sprintf("%s-n%d", g.name, i))
	}
	for i := range g.between(1, g.Workloads) {
		g.apps = append(g.apps, string(rune('a'+i)))
	}
	inventory := g.cluster()
	var workloads []any
	for _, i := range g.Perm(len(g.apps)) {
		workloads = append(workloads, g.workload(g.apps[i]))
	}
	var live []any
	if g.Surroundings {
		live = g.surround(workloads)
	}
	if g.Hooks {
		workloads = g.stage(workloads)
	}
	policies := g.policies()
	if g.Volumes {
		storage := g.storage(workloads)
		inventory, policies = append(inventory, storage.inventory...), append(policies, storage.manifests...)
	}
	if g.Drain {
		policies = append(policies, g.budgets()...)
	}
	c := Case{Name: g.name, Inventory: stream(inventory), Policies: stream(policies), Workloads: stream(workloads), Live: stream(live)}
	if g.Upgrade {
		c.Next = c.Policies + stream(g.upgrade(workloads))
	}
	return c
}

func stream(objects []any) string {
	var out strings.Builder
	for _, object := range objects {
		if err := json.NewEncoder(&out).Encode(object); err != nil {
			panic(err)
		}
	}
	return out.String()
}

func (g *generator) between(low, high int) int { return low + g.IntN(high-low+1) }

func (g *generator) chance(percent int) bool { return g.IntN(100) < percent }

func pick[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g *generator) key(name string) string { return g.name + ".test/" + name }

func (g *generator) otherNamespace() string { return g.name + "-other" }

func typeOf(apiVersion, kind string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: apiVersion, Kind: kind}
}

func (g *generator) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: name, Namespace: g.name}
}

const gpu = "example.com/gpu"

func count(n int) resource.Quantity { return *resource.NewQuantity(int64(n), resource.DecimalSI) }

func cpu(milli int) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceCPU: *resource.NewMilliQuantity(int64(milli), resource.DecimalSI)}
}

func (g *generator) cluster() []any {
	namespaceLabels := map[string]string{g.key("team"): "run"}
	if g.chance(10) {
		namespaceLabels["pod-security.kubernetes.io/enforce"] = "baseline"
	}
	objects := []any{
		corev1.Namespace{TypeMeta: typeOf("v1", "Namespace"), ObjectMeta: metav1.ObjectMeta{Name: g.name, Labels: namespaceLabels}},
		corev1.Namespace{TypeMeta: typeOf("v1", "Namespace"),
			ObjectMeta: metav1.ObjectMeta{Name: g.otherNamespace(), Labels: map[string]string{g.key("team"): "other"}}},
		nodev1.RuntimeClass{
			TypeMeta: typeOf("node.k8s.io/v1", "RuntimeClass"), ObjectMeta: metav1.ObjectMeta{Name: g.name}, Handler: "vm",
			Overhead: &nodev1.Overhead{PodFixed: cpu(250)}, Scheduling: &nodev1.Scheduling{Tolerations: []corev1.Toleration{dedicated}},
		},
	}
	// Nodes of one size are those that the search merges.
	usual := pick(g, 1000, 2000, 2000, 3000, 4000)
	for i, name := range g.nodes {
		objects = append(objects, g.node(i, name, pick(g, usual, usual, usual, 1000, 3000)))
	}
	for i := range g.IntN(3) {
		objects = append(objects, g.resident(i))
	}
	return objects
}

var dedicated = corev1.Toleration{Key: "dedicated", Operator: corev1.TolerationOpExists}

func (g *generator) node(index int, name string, milliCPU int) corev1.Node {
	labels := map[string]string{g.key("pool"): "all", g.key("host"): name, g.key("rank"): fmt.Sprint(index)}
	// A storage driver labels each node with its topology.
	if g.chance(95) || g.Volumes {
		labels[g.key("zone")] = pick(g, "x", "y", string(rune('x'+index%3)))
		g.zones[name] = labels[g.key("zone")]
	}
	allocatable := cpu(milliCPU)
	allocatable[corev1.ResourceMemory] = resource.MustParse(pick(g, "4Gi", "4Gi", "4Gi", "2Gi"))
	allocatable[corev1.ResourcePods] = count(pick(g, 110, 110, 110, 110, 110, 3))
	allocatable[gpu] = count(pick(g, 2, 2, 2, 1, 0))
	node := corev1.Node{
		TypeMeta: typeOf("v1", "Node"), ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels},
		Status: corev1.NodeStatus{Capacity: allocatable, Allocatable: allocatable,
			Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
	}
	// The node controller would add the taints of a cordon and of a node that is not Ready.
	switch roll := g.IntN(100); {
	case roll < 10:
		node.Spec.Taints = []corev1.Taint{{Key: dedicated.Key, Value: "batch",
			Effect: pick(g, corev1.TaintEffectNoSchedule, corev1.TaintEffectNoExecute, corev1.TaintEffectPreferNoSchedule)}}
	case roll < 14:
		node.Spec = corev1.NodeSpec{Unschedulable: true,
			Taints: []corev1.Taint{{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}}}
	case roll < 17:
		node.Status.Conditions[0].Status = corev1.ConditionFalse
		node.Spec.Taints = []corev1.Taint{{Key: corev1.TaintNodeNotReady, Effect: corev1.TaintEffectNoSchedule}}
	}
	return node
}

func (g *generator) resident(index int) corev1.Pod {
	pod := corev1.Pod{
		TypeMeta: typeOf("v1", "Pod"),
		ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprintf("resident-%d", index), Namespace: g.otherNamespace(),
			Labels: map[string]string{"app": "resident", "tier": g.tier()}},
		Spec:   corev1.PodSpec{NodeName: pick(g, g.nodes...), Containers: []corev1.Container{container("app", pick(g, 100, 250, 500, 1000))}},
		Status: corev1.PodStatus{Phase: pick(g, corev1.PodRunning, corev1.PodRunning, corev1.PodRunning, corev1.PodSucceeded)},
	}
	switch {
	case g.chance(40):
		pod.Namespace = g.name
	case g.chance(30):
		pod.Spec.Containers[0].Ports = g.ports()
	}
	if g.chance(15) {
		term := corev1.PodAffinityTerm{TopologyKey: g.topologyKey(), LabelSelector: selectorOf("app", pick(g, g.apps...)),
			Namespaces: []string{g.name}}
		pod.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: antiAffinity(term)}
	}
	return pod
}

func (g *generator) policies() []any {
	var objects []any
	if g.chance(12) {
		item := pick(g,
			corev1.LimitRangeItem{Type: corev1.LimitTypeContainer, Default: cpu(pick(g, 500, 1000))},
			corev1.LimitRangeItem{Type: corev1.LimitTypeContainer, Max: cpu(1000), Min: cpu(pick(g, 100, 200))},
			corev1.LimitRangeItem{Type: corev1.LimitTypeContainer, Default: cpu(1000), MaxLimitRequestRatio: cpu(4000)},
			corev1.LimitRangeItem{Type: corev1.LimitTypePod, Min: cpu(200)},
		)
		objects = append(objects, corev1.LimitRange{TypeMeta: typeOf("v1", "LimitRange"), ObjectMeta: g.meta("limits"),
			Spec: corev1.LimitRangeSpec{Limits: []corev1.LimitRangeItem{item}}})
	}
	if g.chance(25) {
		spec := corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{corev1.ResourcePods: count(g.pods + g.between(0, 2))}}
		if g.chance(40) {
			spec.Hard = corev1.ResourceList{corev1.ResourceRequestsCPU: cpu(g.milliCPU + pick(g, 0, 250, 500, 1000))[corev1.ResourceCPU]}
		}
		if g.chance(25) {
			spec.Scopes = []corev1.ResourceQuotaScope{pick(g, corev1.ResourceQuotaScopeNotBestEffort, corev1.ResourceQuotaScopeNotTerminating,
				corev1.ResourceQuotaScopeTerminating)}
		}
		objects = append(objects, corev1.ResourceQuota{TypeMeta: typeOf("v1", "ResourceQuota"), ObjectMeta: g.meta("quota"), Spec: spec})
	}
	return objects
}
