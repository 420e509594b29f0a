package prove

import (
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	operator "k8s.io/apimachinery/pkg/selection"

	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/workload"
)

// term selects pods for an affinity, an anti-affinity or a spread.
type term struct {
	topologyKey string
	selector    labels.Selector
	namespaces  []string
	// namespaceSelector is nil when only the namespaces count.
	namespaceSelector labels.Selector
	// keys are the labels that the term looks at.
	keys []string
}

// selectorOf is for selectors that have been validated.
func selectorOf(s *metav1.LabelSelector) labels.Selector {
	selector, err := metav1.LabelSelectorAsSelector(s)
	if err != nil {
		return labels.Nothing()
	}
	return selector
}

func keysOf(selector labels.Selector) []string {
	requirements, _ := selector.Requirements()
	var keys []string
	for _, r := range requirements {
		keys = append(keys, r.Key())
	}
	return keys
}

// compileTerms merges the owner's values of matchLabelKeys and mismatchLabelKeys into the selectors.
func compileTerms(terms []corev1.PodAffinityTerm, namespace string, owner labels.Labels) []term {
	var compiled []term
	for _, t := range terms {
		selector := selectorOf(t.LabelSelector)
		merge := func(op operator.Operator, keys []string) {
			for _, key := range keys {
				if r, err := labels.NewRequirement(key, op, []string{owner.Get(key)}); err == nil && owner.Has(key) {
					selector = selector.Add(*r)
				}
			}
		}
		merge(operator.In, t.MatchLabelKeys)
		merge(operator.NotIn, t.MismatchLabelKeys)
		c := term{topologyKey: t.TopologyKey, selector: selector, namespaces: t.Namespaces}
		c.keys = slices.Concat(keysOf(selector), t.MatchLabelKeys, t.MismatchLabelKeys)
		if t.NamespaceSelector != nil {
			c.namespaceSelector = selectorOf(t.NamespaceSelector)
		} else if len(t.Namespaces) == 0 {
			c.namespaces = []string{namespace}
		}
		compiled = append(compiled, c)
	}
	return compiled
}

// matches reports whether a term selects a pod. Where that cannot be told, the doubt is the unit's.
func (m *model) matches(u *unit, t term, namespace string, set labels.Labels) bool {
	if slices.Contains(t.namespaces, namespace) {
		return t.selector.Matches(set)
	}
	if t.namespaceSelector == nil || !t.selector.Matches(set) {
		return false
	}
	namespaceLabels, known := m.namespaceSet(namespace)
	if !known && slices.ContainsFunc(keysOf(t.namespaceSelector), func(key string) bool { return key != corev1.LabelMetadataName }) {
		m.doubt(u, fmt.Sprintf("an affinity term selects namespaces by label, and the labels of namespace %s are not known", namespace),
			"add the output of `kubectl get namespaces -o json` to the inventory", true)
	}
	return t.namespaceSelector.Matches(namespaceLabels)
}

// ordinalLabels differ between the pods of one StatefulSet or Job, so no class can stand for them.
var ordinalLabels = []string{appsv1.StatefulSetPodNameLabel, appsv1.PodIndexLabel, batchv1.JobCompletionIndexAnnotation}

func (m *model) doubtOrdinals(u *unit, t term) {
	for _, key := range t.keys {
		if slices.Contains(ordinalLabels, key) && slices.ContainsFunc(m.units, func(w *unit) bool {
			return (w.Kind == workload.StatefulSet || w.Finishes()) && (t.namespaceSelector != nil || slices.Contains(t.namespaces, w.Namespace))
		}) {
			m.doubt(u, "a constraint selects pods by "+key+", which is not modelled", "", true)
		}
	}
}

// matchingClasses returns the run's classes that a term selects.
func (m *model) matchingClasses(u *unit, t term) []*class {
	m.doubtOrdinals(u, t)
	candidates := m.classes
	for _, key := range t.keys {
		if value, exact := t.selector.RequiresExactMatch(key); exact && len(m.byLabel[label{key, value}]) < len(candidates) {
			candidates = m.byLabel[label{key, value}]
		}
	}
	var matching []*class
	for _, c := range candidates {
		if c.unit.size > 0 && m.matches(u, t, c.unit.Namespace, c.labels) {
			matching = append(matching, c)
		}
	}
	return matching
}

// matchingResidents returns the inventory's bound pods that a term selects, whether they stay or not.
func (m *model) matchingResidents(u *unit, t term) []*inventory.Pod {
	candidates := m.inv.Pods
	if t.namespaceSelector == nil && len(t.namespaces) == 1 {
		candidates = m.inv.PodsIn(t.namespaces[0])
	}
	var matching []*inventory.Pod
	for _, pod := range candidates {
		if len(pod.Nodes) > 0 && !m.own[pod] && m.matches(u, t, pod.Namespace, inventory.Labels(pod.Labels)) {
			matching = append(matching, pod)
		}
	}
	return matching
}
