package model

import (
	"cmp"
	"slices"

	"github.com/krm-harness/krm-harness/internal/inventory"
)

// NonEmpty removes the groups that have no node.
func NonEmpty(groups [][]int32) [][]int32 {
	return slices.DeleteFunc(groups, func(nodes []int32) bool { return len(nodes) == 0 })
}

// Keep returns the nodes that pass a test.
func Keep(nodes []int32, test func(n int32) bool) []int32 {
	return slices.DeleteFunc(slices.Clone(nodes), func(n int32) bool { return !test(n) })
}

// Intersect returns the nodes that are in both of two sorted lists.
func Intersect(a, b []int32) []int32 {
	if len(a) > len(b) {
		a, b = b, a
	}
	return Keep(a, func(n int32) bool { _, found := slices.BinarySearch(b, n); return found })
}

// NodeIndex returns the node of a name, or Anywhere.
func (m *Model) NodeIndex(name string) int32 {
	n, found := slices.BinarySearchFunc(m.Inventory.Nodes, name, func(n *inventory.Node, name string) int { return cmp.Compare(n.Name, name) })
	if !found {
		return Anywhere
	}
	return int32(n)
}
