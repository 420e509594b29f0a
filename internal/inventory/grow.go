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

// InOrder reports whether the node is Ready, and neither cordoned, under pressure nor being deleted.
func (n *Node) InOrder() bool { return len(n.stored.Conditions) == 0 }

// WithNodes returns the inventory with more nodes, each like one that it has but with only its DaemonSets' pods.
func (inv *Inventory) WithNodes(added []v1alpha1.AddedNodes) *Inventory {
	if len(added) == 0 {
		return inv
	}
	grown := *inv
	grown.Nodes, grown.Storage.CSINodes = slices.Clone(inv.Nodes), slices.Clone(inv.Storage.CSINodes)
	for _, a := range added {
		for count, i := 0, 1; count < a.Count; i++ {
			if name := a.Like + "-added-" + strconv.Itoa(i); inv.Node(name) == nil {
				grown.addTwin(inv.Node(a.Like), inv.Storage.CSINode(a.Like), name)
				count++
			}
		}
	}
	slices.SortFunc(grown.Nodes, func(a, b *Node) int { return cmp.Compare(a.Name, b.Name) })
	slices.SortFunc(grown.Storage.CSINodes, func(a, b v1alpha1.InventoryCSINode) int { return cmp.Compare(a.Name, b.Name) })
	grown.renumber()
	return &grown
}

func (inv *Inventory) addTwin(like *Node, drivers *v1alpha1.InventoryCSINode, name string) {
	twin := *like
	twin.Name, twin.Labels = name, maps.Clone(like.Labels)
	for key, value := range like.Labels {
		if key == corev1.LabelHostname || value == like.Name {
			twin.Labels[key] = name
		}
	}
	twin.Pods = slices.DeleteFunc(slices.Clone(like.Pods),
		func(p *Pod) bool { return !strings.HasPrefix(p.Owner, "DaemonSet/") || p.Deleting })
	inv.Nodes = append(inv.Nodes, &twin)
	if drivers != nil {
		inv.Storage.CSINodes = append(inv.Storage.CSINodes, v1alpha1.InventoryCSINode{Name: name, Drivers: drivers.Drivers})
	}
}
