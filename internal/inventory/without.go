package inventory

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// renumber replaces the nodes and pods by copies, in which each pod knows its nodes by their present positions.
func (inv *Inventory) renumber() {
	copies := make(map[*Pod]*Pod, len(inv.Pods))
	inv.Pods = slices.Clone(inv.Pods)
	for i, pod := range inv.Pods {
		inv.Pods[i] = new(*pod)
		inv.Pods[i].Nodes, copies[pod] = nil, inv.Pods[i]
	}
	for i, node := range inv.Nodes {
		inv.Nodes[i] = new(*node)
		inv.Nodes[i].Pods = make([]*Pod, len(node.Pods))
		for j, pod := range node.Pods {
			inv.Nodes[i].Pods[j] = copies[pod]
			copies[pod].Nodes = append(copies[pod].Nodes, int32(i))
		}
	}
}

func (inv *Inventory) clone() *Inventory {
	copied := *inv
	copied.Nodes = slices.Clone(inv.Nodes)
	copied.renumber()
	return &copied
}

// WithoutPods returns the inventory as it would be if some groups of pods had gone.
func (inv *Inventory) WithoutPods(gone func(*Pod) bool) *Inventory {
	rest := inv.clone()
	rest.Pods = slices.DeleteFunc(rest.Pods, gone)
	for _, node := range rest.Nodes {
		node.Pods = slices.DeleteFunc(node.Pods, gone)
	}
	return rest
}

// WithoutQuotaUse returns the inventory with nothing used of a namespace's quotas, so that a proof adds up what is there.
func (inv *Inventory) WithoutQuotaUse(namespace string) *Inventory {
	rest := *inv
	rest.Quotas = slices.Clone(inv.Quotas)
	for i, quota := range rest.Quotas {
		if quota.Namespace == namespace && quota.Used != nil {
			rest.Quotas[i].Used = corev1.ResourceList{}
		}
	}
	return &rest
}
