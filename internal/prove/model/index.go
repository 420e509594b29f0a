package model

import (
	"k8s.io/apimachinery/pkg/labels"

	"github.com/krm-harness/krm-harness/internal/inventory"
)

// Index finds, without a look at them all, the things whose labels a selector may match.
type Index[T any] struct {
	all     []T
	byLabel map[[2]string][]T
}

// Add enters a thing.
func (x *Index[T]) Add(thing T, set map[string]string) {
	if x.all = append(x.all, thing); x.byLabel == nil {
		x.byLabel = map[[2]string][]T{}
	}
	for key, value := range set {
		x.byLabel[[2]string{key, value}] = append(x.byLabel[[2]string{key, value}], thing)
	}
}

// Candidates returns all that the selector matches and perhaps others, in the order of their entry.
func (x *Index[T]) Candidates(selector labels.Selector) []T {
	candidates := x.all
	requirements, _ := selector.Requirements()
	for _, r := range requirements {
		if value, exact := selector.RequiresExactMatch(r.Key()); exact && len(x.byLabel[[2]string{r.Key(), value}]) < len(candidates) {
			candidates = x.byLabel[[2]string{r.Key(), value}]
		}
	}
	return candidates
}

// PodsIn returns the candidates for a selector among the inventory's pods in a namespace.
func (c *Cluster) PodsIn(namespace string, selector labels.Selector) []*inventory.Pod {
	if c.labelled[namespace] == nil {
		c.labelled[namespace] = &Index[*inventory.Pod]{}
		for _, pod := range c.Inventory.PodsIn(namespace) {
			c.labelled[namespace].Add(pod, inventory.Labels(pod.Labels).Map())
		}
	}
	return c.labelled[namespace].Candidates(selector)
}
