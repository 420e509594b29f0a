package model

import "slices"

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
