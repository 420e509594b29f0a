package refs

import (
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
)

// Index finds the things that a selector matches, without trying each.
type Index[T any] struct {
	things []T
	labels []labels.Set
	// having holds, for a label's key and value, positions in things.
	having map[[2]string][]int
}

// NewIndex indexes things by their labels.
func NewIndex[T any](things []T, labelsOf func(T) labels.Set) *Index[T] {
	index := &Index[T]{things: things, having: map[[2]string][]int{}}
	for i, thing := range things {
		index.labels = append(index.labels, labelsOf(thing))
		for key, value := range index.labels[i] {
			index.having[[2]string{key, value}] = append(index.having[[2]string{key, value}], i)
		}
	}
	return index
}

// Matching returns the things that a selector matches, in their order.
func (x *Index[T]) Matching(selector labels.Selector) []T {
	requirements, selectable := selector.Requirements()
	if !selectable {
		return nil
	}
	var matched []T
	for _, i := range x.candidates(requirements) {
		if selector.Matches(x.labels[i]) {
			matched = append(matched, x.things[i])
		}
	}
	return matched
}

// candidates returns the positions that meet the narrowest of the requirements which name their values.
func (x *Index[T]) candidates(requirements labels.Requirements) []int {
	var narrowest [][]int
	fewest := len(x.things)
	for _, r := range requirements {
		if !slices.Contains([]selection.Operator{selection.Equals, selection.DoubleEquals, selection.In}, r.Operator()) {
			continue
		}
		var buckets [][]int
		count := 0
		for value := range r.Values() {
			bucket := x.having[[2]string{r.Key(), value}]
			buckets, count = append(buckets, bucket), count+len(bucket)
		}
		if count <= fewest {
			narrowest, fewest = buckets, count
		}
	}
	positions := slices.Concat(narrowest...)
	if narrowest == nil {
		for i := range x.things {
			positions = append(positions, i)
		}
	}
	slices.Sort(positions)
	return positions
}
