package filter

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	operator "k8s.io/apimachinery/pkg/selection"

	"github.com/krm-harness/krm-harness/internal/admission/note"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/prove/model"
	"github.com/krm-harness/krm-harness/internal/workload"
)

// Term selects pods for an affinity, an anti-affinity or a spread.
type Term struct {
	TopologyKey string
	selector    labels.Selector
	namespaces  []string
	// namespaceSelector is nil when only the namespaces count.
	namespaceSelector labels.Selector
	// keys are the labels that the term looks at.
	keys []string
}

func keysOf(selector labels.Selector) []string {
	requirements, _ := selector.Requirements()
	var keys []string
	for _, r := range requirements {
		keys = append(keys, r.Key())
	}
	return keys
}

// CompileTerms merges the owner's values of matchLabelKeys and mismatchLabelKeys into the selectors.
func CompileTerms(terms []corev1.PodAffinityTerm, namespace string, owner labels.Labels) []Term {
	var compiled []Term
	for _, t := range terms {
		selector := model.Selector(t.LabelSelector)
		merge := func(op operator.Operator, keys []string) {
			for _, key := range keys {
				if r, err := labels.NewRequirement(key, op, []string{owner.Get(key)}); err == nil && owner.Has(key) {
					selector = selector.Add(*r)
				}
			}
		}
		merge(operator.In, t.MatchLabelKeys)
		merge(operator.NotIn, t.MismatchLabelKeys)
		c := Term{TopologyKey: t.TopologyKey, selector: selector, namespaces: t.Namespaces}
		c.keys = slices.Concat(keysOf(selector), t.MatchLabelKeys, t.MismatchLabelKeys)
		if t.NamespaceSelector != nil {
			c.namespaceSelector = model.Selector(t.NamespaceSelector)
		} else if len(t.Namespaces) == 0 {
			c.namespaces = []string{namespace}
		}
		compiled = append(compiled, c)
	}
	return compiled
}

// Selected returns the run's revisions and the inventory's pods that a term selects, as far as their namespaces' labels are known.
func (s *Set) Selected(t Term) ([]*model.Revision, []*inventory.Pod) {
	return s.matchingRevisions(nil, t), s.matchingResidents(nil, t)
}

// matches reports whether a term selects a pod, with a note on the workload, if there is one, where that is not sure.
func (s *Set) matches(w *model.Workload, t Term, namespace string, set labels.Labels) bool {
	if slices.Contains(t.namespaces, namespace) {
		return t.selector.Matches(set)
	}
	if t.namespaceSelector == nil || !t.selector.Matches(set) {
		return false
	}
	namespaceLabels, known := s.model.Server.NamespaceLabels(namespace)
	if !known && slices.ContainsFunc(keysOf(t.namespaceSelector), func(key string) bool { return key != corev1.LabelMetadataName }) {
		s.doubt(note.NamespaceLabels, w, namespace)
	}
	return t.namespaceSelector.Matches(namespaceLabels)
}

func (s *Set) doubt(d *note.Doubt, w *model.Workload, values ...any) {
	if w != nil && w.HasPods() {
		s.model.Notes.Doubt(d, w.Object, values...)
	}
}

func (s *Set) noteOrdinals(w *model.Workload, t Term) {
	numbers := func(other *model.Workload) bool {
		return (other.Kind == workload.StatefulSet || other.Finishes()) &&
			(t.namespaceSelector != nil || slices.Contains(t.namespaces, other.Namespace))
	}
	for _, key := range t.keys {
		if slices.Contains(model.OrdinalLabels, key) && slices.ContainsFunc(s.model.Workloads, numbers) {
			s.doubt(note.OrdinalLabel, w, key)
		}
	}
}

// matchingRevisions returns the run's revisions that a term selects.
func (s *Set) matchingRevisions(w *model.Workload, t Term) []*model.Revision {
	s.noteOrdinals(w, t)
	var matching []*model.Revision
	for _, r := range s.revisions.Matching(t.selector) {
		if r.Workload.HasPods() && s.matches(w, t, r.Workload.Namespace, r.Labels) {
			matching = append(matching, r)
		}
	}
	return matching
}

// matchingResidents returns the inventory's bound pods that a term selects and that are not the run's, whether they stay or not.
func (s *Set) matchingResidents(w *model.Workload, t Term) []*inventory.Pod {
	candidates := s.model.Inventory.Pods
	if t.namespaceSelector == nil && len(t.namespaces) == 1 {
		candidates = s.model.PodsIn(t.namespaces[0], t.selector)
	}
	var matching []*inventory.Pod
	for _, pod := range candidates {
		if len(pod.Nodes) > 0 && !s.model.Owns(pod) && s.matches(w, t, pod.Namespace, inventory.Labels(pod.Labels)) {
			matching = append(matching, pod)
		}
	}
	return matching
}
