package inventory

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
)

// leaving are the taints with which the autoscalers mark a node that they are about to remove.
var leaving = []string{"karpenter.sh/disrupted", "karpenter.sh/disruption", "ToBeDeletedByClusterAutoscaler"}

// InOrder reports whether the node is Ready, and neither cordoned, under pressure nor being deleted.
func (n *Node) InOrder() bool {
	return len(n.stored.Conditions) == 0 &&
		!slices.ContainsFunc(n.Taints, func(t corev1.Taint) bool { return slices.Contains(leaving, t.Key) })
}

// IsAdded reports whether the node is none of the cluster's own.
func (n *Node) IsAdded() bool { return n.Name != n.stored.Name }

// Zone returns the node's zone, or "".
func (n *Node) Zone() string {
	return cmp.Or(n.Labels[corev1.LabelTopologyZone], n.Labels[corev1.LabelFailureDomainBetaZone])
}

// IsDaemons reports whether the pods are a DaemonSet's, so that a new node gets one too.
func (p *Pod) IsDaemons() bool { return strings.HasPrefix(p.Owner, "DaemonSet/") && !p.Deleting }

// Twin returns a new node like this one, with only its DaemonSets' pods.
func (n *Node) Twin(name string) *Node {
	twin := *n
	twin.Name, twin.Labels = name, maps.Clone(n.Labels)
	for key, value := range n.Labels {
		if key == corev1.LabelHostname || value == n.Name {
			twin.Labels[key] = name
		}
	}
	twin.Pods = slices.DeleteFunc(slices.Clone(n.Pods), func(p *Pod) bool { return !p.IsDaemons() })
	return &twin
}

// WithNodes returns the inventory with twins of some of its nodes.
func (inv *Inventory) WithNodes(added []v1alpha1.AddedNodes) *Inventory {
	var twins []*Node
	last := map[string]int{}
	for _, a := range added {
		for count := 0; count < a.Count; {
			last[a.Like]++
			if name := a.Like + "-added-" + strconv.Itoa(last[a.Like]); inv.Node(name) == nil {
				twins, count = append(twins, inv.Node(a.Like).Twin(name)), count+1
			}
		}
	}
	return inv.WithOthers(twins)
}

// WithOthers returns the inventory with more nodes. A twin has the storage drivers of the node that it is like.
func (inv *Inventory) WithOthers(nodes []*Node) *Inventory {
	if len(nodes) == 0 {
		return inv
	}
	grown := *inv
	grown.Nodes, grown.Storage.CSINodes = slices.Concat(inv.Nodes, nodes), slices.Clone(inv.Storage.CSINodes)
	for _, node := range nodes {
		if like := inv.Storage.CSINode(node.stored.Name); like != nil {
			grown.Storage.CSINodes = append(grown.Storage.CSINodes, v1alpha1.InventoryCSINode{Name: node.Name, Drivers: like.Drivers})
		}
	}
	slices.SortFunc(grown.Nodes, func(a, b *Node) int { return cmp.Compare(a.Name, b.Name) })
	slices.SortFunc(grown.Storage.CSINodes, func(a, b v1alpha1.InventoryCSINode) int { return cmp.Compare(a.Name, b.Name) })
	grown.renumber()
	return &grown
}
