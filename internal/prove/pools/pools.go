// Package pools says which nodes an autoscaler can add: Karpenter to a NodePool, and the cluster autoscaler to a node group.
package pools

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/prove/model"
	"github.com/krm-harness/krm-harness/internal/text"
	"github.com/krm-harness/krm-harness/internal/workload"
)

// Need is some pods that may have no place.
type Need struct {
	Pod      *corev1.Pod
	Requests inventory.Amounts
	Pods     int
	// zonal is set if it matters to them which zone a node is in.
	zonal bool
}

// NeedOf returns the pods of a revision as a need.
func NeedOf(m *model.Model, r *model.Revision) Need {
	need := Need{Pod: r.Workload.Pod, Requests: inventory.Amounts{}, Pods: r.Workload.Size + r.Workload.Surge}
	for i, name := range m.Resources {
		if r.Request[i] > 0 && !m.IsAttachLimit(i) {
			need.Requests[name] = r.Request[i]
		}
	}
	wide := func(key string) bool { return key != corev1.LabelHostname }
	attract, repel := workload.AffinityTerms(need.Pod.Spec.Affinity)
	keys := slices.Collect(maps.Keys(need.Pod.Spec.NodeSelector))
	for _, term := range workload.NodeTerms(need.Pod) {
		for _, requirement := range term.MatchExpressions {
			keys = append(keys, requirement.Key)
		}
	}
	need.zonal = slices.ContainsFunc(keys, func(key string) bool { return strings.Contains(key, "zone") }) ||
		slices.ContainsFunc(slices.Concat(attract, repel), func(t corev1.PodAffinityTerm) bool { return wide(t.TopologyKey) }) ||
		slices.ContainsFunc(model.HardSpreads(need.Pod), func(c corev1.TopologySpreadConstraint) bool { return wide(c.TopologyKey) }) ||
		slices.ContainsFunc(r.ClaimsOf(0), func(c *model.Claim) bool {
			return slices.ContainsFunc(c.Choices(), func(v *model.Volume) bool { return len(v.Nodes) < len(m.Free) })
		})
	return need
}

// serves returns whether a new node like one that exists would take one of the pods.
func (n Need) serves() func(*inventory.Node) bool {
	filter := workload.NewNodeFilter(n.Pod)
	return func(node *inventory.Node) bool {
		for name, amount := range n.Requests {
			for _, pod := range node.Pods {
				if pod.IsDaemons() {
					amount = inventory.Add(amount, pod.Usage("requests."+name))
				}
			}
			if amount > node.Allocatable[name] {
				return false
			}
		}
		return n.Pod.Spec.NodeName == "" && filter.CanUse(node)
	}
}

// Cluster is the pools that can grow.
type Cluster struct {
	inv *inventory.Inventory
	// pools are those that add nodes now, and stalled the others.
	pools, stalled []*pool
	// lost is a zone in which none can, or "".
	lost string
	// labels remembers what labelIn returned.
	labels map[string]string
}

// pool is a NodePool or a node group, with its nodes.
type pool struct {
	v1alpha1.InventoryPool
	nodes []*inventory.Node
	// room is what its limits leave. A node group's is in nodes.
	room inventory.Amounts
	// overhead is, by resource, a node's capacity over its allocatable. Limits count the first, and the inventory has the second.
	overhead map[corev1.ResourceName]float64
}

const (
	nodePoolLabel = "karpenter.sh/nodepool"
	nodeCount     = corev1.ResourceName("nodes")
	// leastPriority is the cluster autoscaler's default cut-off.
	leastPriority = -10
)

// groupLabels name a node's group, though not by the cloud's name for it.
var groupLabels = []string{"eks.amazonaws.com/nodegroup", "cloud.google.com/gke-nodepool", "kubernetes.azure.com/agentpool", "agentpool",
	"alpha.eksctl.io/nodegroup-name", "kops.k8s.io/instancegroup"}

// Of returns the pools of an inventory. The nodes that were added to it count against their limits.
func Of(inv *inventory.Inventory, lostZone string) *Cluster {
	c := &Cluster{inv: inv, lost: lostZone, labels: map[string]string{}}
	for _, spec := range inv.Pools {
		c.pools = append(c.pools, &pool{InventoryPool: spec})
	}
	for _, node := range inv.Nodes {
		if p := c.poolOf(node); p != nil {
			p.nodes = append(p.nodes, node)
		}
	}
	for _, p := range c.pools {
		if p.measure(); p.Stalled {
			c.stalled = append(c.stalled, p)
		}
	}
	c.pools = slices.DeleteFunc(c.pools, func(p *pool) bool { return p.Stalled })
	return c
}

// poolOf returns a node's pool, or nil. A cloud names a group after its label's value and, on GKE and AKS, names its nodes after the group.
// Where several groups have that value in their names, as with one in each zone, the node's name or zone must tell which it is.
func (c *Cluster) poolOf(node *inventory.Node) *pool {
	var named, labelled []*pool
	value := ""
	for _, key := range groupLabels {
		value = cmp.Or(value, node.Labels[key])
	}
	for _, p := range c.pools {
		group := p.Name[strings.LastIndex(p.Name, "/")+1:]
		switch {
		case p.Autoscaler == v1alpha1.Karpenter:
			if node.Labels[nodePoolLabel] == p.Name {
				return p
			}
		case node.Labels[nodePoolLabel] != "" || p.Size == 0:
		case strings.HasPrefix(node.Name, strings.TrimSuffix(group, "grp")) &&
			(strings.HasSuffix(group, "-grp") || strings.HasSuffix(group, "-vmss")):
			named = append(named, p)
		case value != "" && c.labelIn(group) == value:
			labelled = append(labelled, p)
		}
	}
	if len(labelled) > 1 {
		labelled = slices.DeleteFunc(labelled, func(p *pool) bool { return node.Zone() == "" || !strings.Contains(p.Name, node.Zone()) })
	}
	for _, found := range [][]*pool{named, labelled} {
		if len(found) == 1 {
			return found[0]
		}
	}
	return nil
}

// labelIn returns the longest value of a node's group label that stands as whole words in a group's name.
func (c *Cluster) labelIn(group string) string {
	if longest, known := c.labels[group]; known {
		return longest
	}
	longest, words := "", "-"+strings.ReplaceAll(group, ".", "-")+"-"
	for _, node := range c.inv.Nodes {
		for _, key := range groupLabels {
			if value := node.Labels[key]; len(value) > len(longest) && strings.Contains(words, "-"+strings.ReplaceAll(value, ".", "-")+"-") {
				longest = value
			}
		}
	}
	c.labels[group] = longest
	return longest
}

func amountsOf(written string) inventory.Amounts {
	// The inventory has read them once.
	list, _ := inventory.ParseResources(written)
	return inventory.AmountsOf(list)
}

func (p *pool) measure() {
	existing := slices.DeleteFunc(slices.Clone(p.nodes), (*inventory.Node).IsAdded)
	p.room, p.overhead = amountsOf(p.Limits), map[corev1.ResourceName]float64{}
	used := amountsOf(p.Used)
	if p.Autoscaler == v1alpha1.ClusterAutoscaler {
		p.room, used = inventory.Amounts{nodeCount: int64(p.Max)}, inventory.Amounts{nodeCount: int64(p.Size)}
	}
	for name := range p.room {
		var sum int64
		for _, node := range existing {
			sum = inventory.Add(sum, p.size(node, name))
		}
		if p.room[name] -= max(sum, used[name]); sum > 0 && name != nodeCount && name != corev1.ResourceCPU {
			// A kubelet keeps back less than a third.
			p.overhead[name] = min(1.5, float64(used[name])/float64(sum))
		}
	}
	for _, node := range p.nodes {
		if node.IsAdded() {
			p.take(p.room, node)
		}
	}
}

// size is what a node counts for against a limit.
func (p *pool) size(node *inventory.Node, name corev1.ResourceName) int64 {
	const core = 1000
	switch name {
	case nodeCount:
		return 1
	case corev1.ResourceCPU:
		return (node.Allocatable[name] + core - 1) / core * core
	}
	return int64(math.Round(float64(node.Allocatable[name]) * max(1, p.overhead[name])))
}

// holds reports whether some room has a place for one more node.
func (p *pool) holds(room inventory.Amounts, node *inventory.Node) bool {
	for name, left := range room {
		if left < p.size(node, name) {
			return false
		}
	}
	return true
}

func (p *pool) take(room inventory.Amounts, node *inventory.Node) {
	for name := range room {
		room[name] -= p.size(node, name)
	}
}

// heeds reports whether the pool's autoscaler adds a node for a pod. Karpenter has no cut-off, and does not understand matchFields.
func (p *pool) heeds(need Need) bool {
	if p.Autoscaler == v1alpha1.ClusterAutoscaler {
		return need.Pod.Spec.Priority == nil || *need.Pod.Spec.Priority >= leastPriority
	}
	return !slices.ContainsFunc(workload.NodeTerms(need.Pod), func(t corev1.NodeSelectorTerm) bool { return len(t.MatchFields) > 0 })
}

// answers reports whether the node that the pool adds for a pod is sure to be one like those that would take it.
func (p *pool) answers(need Need) bool { return p.heeds(need) && (!need.zonal || !p.spansZones()) }

// GrowsFor reports whether each pool whose nodes a pod can use adds one for that pod's own sake.
func (c *Cluster) GrowsFor(need Need) bool {
	serves := need.serves()
	return !slices.ContainsFunc(c.pools, func(p *pool) bool { return !p.answers(need) && slices.ContainsFunc(p.nodes, serves) })
}

// makes reports whether the pool would make a node like this one now. Its template may have changed since.
func (p *pool) makes(node *inventory.Node) bool {
	template := &corev1.Pod{Spec: corev1.PodSpec{NodeSelector: inventory.Labels(p.Labels).Map()}}
	return workload.NewNodeFilter(template).Selects(node) && allows(p.Requirements, node.Labels) &&
		!slices.ContainsFunc(p.Taints, func(t corev1.Taint) bool {
			return !slices.ContainsFunc(node.Taints, func(has corev1.Taint) bool { return has.ToString() == t.ToString() })
		})
}

// allows reports whether the labels meet those of the requirements that are about one of them.
func allows(requirements []corev1.NodeSelectorRequirement, set map[string]string) bool {
	about := slices.DeleteFunc(slices.Clone(requirements), func(r corev1.NodeSelectorRequirement) bool { return set[r.Key] == "" })
	selector := nodeaffinity.NewLazyErrorNodeSelector(&corev1.NodeSelector{
		NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: about}},
	})
	// A requirement that cannot be read allows nothing.
	matches, _ := selector.Match(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: set}})
	return len(about) == 0 || matches
}

// Sorts returns the first few of these: for each zone and each need, the largest node in order whose twin would serve it.
func Sorts(nodes []*inventory.Node, needs []Need) []*inventory.Node {
	const few = 6
	sorts := sortsOf(nodes, needs, (*inventory.Node).Twin)
	return sorts[:min(len(sorts), few)]
}

func sortsOf(nodes []*inventory.Node, needs []Need, twinOf func(*inventory.Node, string) *inventory.Node) (sorts []*inventory.Node) {
	// Beyond these, the needs of a large cluster mostly repeat each other.
	const mostNeeds = 200
	var tests []func(*inventory.Node) bool
	for _, need := range needs[:min(len(needs), mostNeeds)] {
		tests = append(tests, need.serves())
	}
	largestFirst := slices.SortedStableFunc(slices.Values(nodes), func(a, b *inventory.Node) int {
		return cmp.Or(cmp.Compare(b.Allocatable[corev1.ResourceCPU], a.Allocatable[corev1.ResourceCPU]),
			cmp.Compare(b.Allocatable[corev1.ResourceMemory], a.Allocatable[corev1.ResourceMemory]))
	})
	served := map[string][]bool{}
	for _, node := range largestFirst {
		if served[node.Zone()] == nil {
			served[node.Zone()] = make([]bool, len(tests))
		}
		// A pod that selects a node by its name would not take its twin.
		twin, first := twinOf(node, node.Name+"-twin"), false
		for i, test := range tests {
			if !served[node.Zone()][i] && node.InOrder() && !node.IsAdded() && test(twin) {
				served[node.Zone()][i], first = true, true
			}
		}
		if first {
			sorts = append(sorts, node)
		}
	}
	return sorts
}

// Words says which nodes are added, and in which zones.
func Words(inv *inventory.Inventory, added []v1alpha1.AddedNodes) string {
	var parts []string
	for _, a := range added {
		part := fmt.Sprintf("%s like %s", text.Count(a.Count, "node"), a.Like)
		if zone := inv.Node(a.Like).Zone(); zone != "" {
			part += " in zone " + zone
		}
		parts = append(parts, part)
	}
	return text.List(parts)
}
