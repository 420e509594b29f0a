package pools

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/text"
	"github.com/krm-harness/krm-harness/internal/workload"
)

// The bounds on imagined nodes: of one sort, and in all.
const mostOfASort, mostImagined = 8, 240

// Imagine returns the inventory with the most welcoming nodes that some pool might make for the needs, and names those pools.
// That is a pool with no node to show their size, or one whose next node may differ from those it has.
// If there is none, it returns nil.
func (c *Cluster) Imagine(needs []Need) (inv *inventory.Inventory, pools string) {
	var nodes []*inventory.Node
	var names []string
	seen, zones := map[string]bool{}, c.zones()
	for _, p := range c.pools {
		before := len(nodes)
		for _, need := range needs {
			for _, node := range c.candidates(p, need, zones) {
				key := fmt.Sprint(p.Name, node.Labels, node.Allocatable)
				for i := 0; i < min(need.Pods+1, mostOfASort) && !seen[key] && len(nodes) < mostImagined; i++ {
					nodes = append(nodes, node.Twin(fmt.Sprintf("imagined-node-%d", len(nodes))))
				}
				seen[key] = true
			}
		}
		if len(nodes) > before {
			names = append(names, p.String())
		}
	}
	if len(nodes) == 0 {
		return nil, ""
	}
	return c.inv.WithOthers(nodes), text.List(names)
}

// zones returns the labels that say which zone a node is in, for each zone. Storage drivers have their own.
func (c *Cluster) zones() (zones []map[string]string) {
	seen := map[string]bool{}
	for _, node := range c.inv.Nodes {
		if zone := node.Zone(); !seen[zone] && (zone != c.lost || c.lost == "") {
			set := maps.Clone(node.Labels)
			maps.DeleteFunc(set, func(key, value string) bool { return value != zone && key != corev1.LabelTopologyRegion })
			seen[zone], zones = true, append(zones, set)
		}
	}
	return zones
}

// candidates returns a node for each zone and each of the pod's terms that the pool might make for it.
func (c *Cluster) candidates(p *pool, need Need, zones []map[string]string) (nodes []*inventory.Node) {
	served, serves := map[string]bool{}, need.serves()
	if p.Autoscaler == v1alpha1.ClusterAutoscaler && len(p.nodes) > 0 {
		// Its next node may be like any of those that it has, in their zones and with all their labels.
		return slices.DeleteFunc(sortsOf(p.nodes, []Need{need}, (*inventory.Node).Twin), func(node *inventory.Node) bool {
			return !p.heeds(need) || !p.holds(p.room, node) || c.lost != "" && node.Zone() == c.lost ||
				p.answers(need) && serves(p.twin(node, "twin"))
		})
	}
	for _, node := range p.nodes {
		if serves(node) && p.makes(node) && serves(p.twin(node, "twin")) {
			// The limits, and not the size, are then what the pods lack.
			if served[node.Zone()] = true; !p.holds(p.room, node) {
				return nil
			}
		}
	}
	allocatable := p.largest(need)
	if allocatable == nil || !p.heeds(need) || need.Pod.Spec.NodeName != "" {
		return nil
	}
	filter := workload.NewNodeFilter(need.Pod)
	for _, term := range workload.NodeTerms(need.Pod) {
		for _, zone := range zones {
			node := &inventory.Node{Name: "imagined", Labels: p.labelsFor(need.Pod, term, zone), Allocatable: allocatable, Taints: p.Taints}
			if !served[node.Zone()] && (node.Zone() != c.lost || c.lost == "") && allows(p.Requirements, node.Labels) && filter.CanUse(node) {
				nodes = append(nodes, node)
			}
		}
	}
	return nodes
}

// largest returns the most that a new node can offer within the pool's limits, or nil if that is too little for the pod.
func (p *pool) largest(need Need) inventory.Amounts {
	const plenty = 1 << 50
	most := inventory.Amounts{corev1.ResourceCPU: plenty, corev1.ResourceMemory: plenty, corev1.ResourceEphemeralStorage: plenty}
	for name := range need.Requests {
		most[name] = plenty
	}
	// A NodePool that names its instance types, and has a node of each, makes no larger one.
	known := func(r corev1.NodeSelectorRequirement) bool {
		return r.Key == corev1.LabelInstanceTypeStable && r.Operator == corev1.NodeSelectorOpIn && !slices.ContainsFunc(r.Values,
			func(value string) bool {
				return !slices.ContainsFunc(p.nodes, func(node *inventory.Node) bool { return node.Labels[r.Key] == value })
			})
	}
	if slices.ContainsFunc(p.Requirements, known) {
		for name := range most {
			most[name] = 0
			for _, node := range p.nodes {
				most[name] = max(most[name], node.Allocatable[name])
			}
		}
	}
	for name, left := range p.room {
		if most[name] = min(most[name], left); left <= 0 && (name == nodeCount || name == corev1.ResourceCPU || name == corev1.ResourceMemory) {
			return nil
		}
	}
	for name, amount := range need.Requests {
		if amount > most[name] {
			return nil
		}
	}
	return most
}

// labelsFor gives a node the pool's labels and then, as far as the pool can set them, those that a pod asks for.
func (p *pool) labelsFor(pod *corev1.Pod, term corev1.NodeSelectorTerm, zone map[string]string) map[string]string {
	set := map[string]string{corev1.LabelOSStable: string(corev1.Linux), corev1.LabelHostname: "imagined"}
	maps.Copy(set, zone)
	ask := func(key string, values ...string) {
		if key == corev1.LabelHostname || slices.Contains(values, set[key]) || !p.gives(key, "") {
			return
		}
		if i := slices.IndexFunc(values, func(value string) bool { return allows(p.Requirements, map[string]string{key: value}) }); i >= 0 {
			set[key] = values[i]
		}
	}
	for _, r := range p.Requirements {
		if r.Operator == corev1.NodeSelectorOpIn && len(r.Values) > 0 {
			set[r.Key] = cmp.Or(set[r.Key], r.Values[0])
		}
	}
	for key, value := range pod.Spec.NodeSelector {
		ask(key, value)
	}
	for _, r := range term.MatchExpressions {
		switch r.Operator {
		case corev1.NodeSelectorOpIn:
			ask(r.Key, r.Values...)
		case corev1.NodeSelectorOpExists, corev1.NodeSelectorOpGt:
			ask(r.Key, cmp.Or(set[r.Key], "1000000"))
		case corev1.NodeSelectorOpLt:
			ask(r.Key, "0")
		}
	}
	if maps.Copy(set, inventory.Labels(p.Labels).Map()); p.Autoscaler == v1alpha1.Karpenter {
		set[nodePoolLabel] = p.Name
	}
	return set
}
