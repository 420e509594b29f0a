package render

import (
	"iter"

	"k8s.io/apimachinery/pkg/labels"
)

// labelIndex finds the label sets that a selector matches without trying them all.
type labelIndex struct {
	all    []labels.Set
	byPair map[[2]string][]int
}

func indexLabels(all []labels.Set) labelIndex {
	index := labelIndex{all, map[[2]string][]int{}}
	for i, set := range all {
		index.byPair[[2]string{}] = append(index.byPair[[2]string{}], i)
		for key, value := range set {
			index.byPair[[2]string{key, value}] = append(index.byPair[[2]string{key, value}], i)
		}
	}
	return index
}

// matching yields the indexes of the sets that a selector matches, in order.
func (x labelIndex) matching(selector labels.Selector) iter.Seq[int] {
	candidates := x.byPair[[2]string{}]
	requirements, _ := selector.Requirements()
	for _, r := range requirements {
		if value, exact := selector.RequiresExactMatch(r.Key()); exact && len(x.byPair[[2]string{r.Key(), value}]) < len(candidates) {
			candidates = x.byPair[[2]string{r.Key(), value}]
		}
	}
	return func(yield func(int) bool) {
		for _, i := range candidates {
			if selector.Matches(x.all[i]) && !yield(i) {
				return
			}
		}
	}
}
