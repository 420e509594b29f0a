package model

import (
	"k8s.io/apimachinery/pkg/labels"

	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/refs"
)

// PodsIn returns the inventory's pods in a namespace that a selector matches.
func (c *Cluster) PodsIn(namespace string, selector labels.Selector) []*inventory.Pod {
	if c.labelled[namespace] == nil {
		c.labelled[namespace] = refs.NewIndex(c.Inventory.PodsIn(namespace),
			func(pod *inventory.Pod) labels.Set { return inventory.Labels(pod.Labels).Map() })
	}
	return c.labelled[namespace].Matching(selector)
}

// IndexRevisions returns the revisions by their labels.
func (m *Model) IndexRevisions() *refs.Index[*Revision] {
	return refs.NewIndex(m.Revisions, func(r *Revision) labels.Set { return r.Labels })
}
