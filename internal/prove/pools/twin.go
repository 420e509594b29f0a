package pools

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/inventory"
)

// wellKnown reports whether a label is one that the kubelet, the cloud or Karpenter gives a node.
func wellKnown(key string) bool {
	domain, _, prefixed := strings.Cut(key, "/")
	return prefixed && (strings.Contains(domain, "karpenter") || strings.HasPrefix(domain, "topology.") || slices.Contains([]string{
		"kubernetes.io", "beta.kubernetes.io", "node.kubernetes.io", "failure-domain.beta.kubernetes.io", "eks.amazonaws.com",
		"kubernetes.azure.com",
	}, domain))
}

func (p *pool) requires(key string) bool {
	return slices.ContainsFunc(p.Requirements, func(r corev1.NodeSelectorRequirement) bool { return r.Key == key })
}

// gives reports whether a new node gets a label that one of the pool's has, which somebody may have set by hand.
// The inventory does not show a node group's template, so that is taken to have what all its nodes share.
func (p *pool) gives(key, value string) bool {
	if p.Autoscaler == v1alpha1.Karpenter {
		return wellKnown(key) || p.requires(key) || inventory.Labels(p.Labels).Has(key)
	}
	return wellKnown(key) || !slices.ContainsFunc(p.nodes, func(node *inventory.Node) bool { return node.Labels[key] != value })
}

// twin returns the node that the pool would make like one of its own.
func (p *pool) twin(like *inventory.Node, name string) *inventory.Node {
	twin := like.Twin(name)
	maps.DeleteFunc(twin.Labels, func(key, value string) bool { return value != name && !p.gives(key, value) })
	return twin
}

// With returns the inventory with the nodes that Grow has chosen.
func (c *Cluster) With(added []v1alpha1.AddedNodes) *inventory.Inventory {
	var twins []*inventory.Node
	for _, a := range added {
		like := c.inv.Node(a.Like)
		for i, count := 1, 0; count < a.Count; i++ {
			if name := a.Like + "-new-" + strconv.Itoa(i); c.inv.Node(name) == nil {
				twins, count = append(twins, c.poolOf(like).twin(like, name)), count+1
			}
		}
	}
	return c.inv.WithOthers(twins)
}

// spansZones reports whether the pool is a node group with nodes in several zones. The cloud then picks a new node's.
func (p *pool) spansZones() bool {
	return p.Autoscaler == v1alpha1.ClusterAutoscaler &&
		slices.ContainsFunc(p.nodes, func(node *inventory.Node) bool { return node.Zone() != p.nodes[0].Zone() })
}

// Idle says why pools whose nodes would take some of the needs add none.
func (c *Cluster) Idle(needs []Need) (reasons []string) {
	for _, p := range slices.Concat(c.pools, c.stalled) {
		heeded := slices.DeleteFunc(slices.Clone(needs), func(need Need) bool { return !p.heeds(need) })
		switch sorts := sortsOf(p.nodes, needs, (*inventory.Node).Twin); {
		case len(sorts) == 0:
		case p.Stalled:
			reasons = append(reasons, p.String()+" adds no node: it is not healthy, or is backing off")
		case !slices.ContainsFunc(sorts, func(node *inventory.Node) bool { return p.holds(p.room, node) }):
			reasons = append(reasons, p.String()+" adds no further node: it is at its limit")
		case len(heeded) == 0 && p.Autoscaler == v1alpha1.ClusterAutoscaler:
			reasons = append(reasons, p.String()+" adds no node for a pod whose priority is below -10")
		}
	}
	return reasons
}

func (p *pool) String() string {
	if p.Autoscaler == v1alpha1.Karpenter {
		return "NodePool " + p.Name
	}
	return "node group " + p.Name
}
