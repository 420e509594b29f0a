package inventory

import "slices"

// RemovePods takes groups of pods off their nodes, as if they had gone.
func (inv *Inventory) RemovePods(groups []*Pod) {
	gone := map[*Pod]bool{}
	for _, group := range groups {
		gone[group] = true
	}
	isGone := func(pod *Pod) bool { return gone[pod] }
	inv.Pods = slices.DeleteFunc(inv.Pods, isGone)
	for _, node := range inv.Nodes {
		node.Pods = slices.DeleteFunc(node.Pods, isGone)
	}
}
