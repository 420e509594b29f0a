package model

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/krm-harness/krm-harness/internal/admission/note"
	"github.com/krm-harness/krm-harness/internal/workload"
)

// NoteOmitted notes why a workload depends on nodes that a selector left out.
func (m *Model) NoteOmitted(w *Workload, why string) {
	m.Notes.Doubt(note.NodesLeftOut, w.Object, m.Inventory.Selector, why)
}

// noteOmittedNodes finds the constraints whose outcome depends on such nodes.
func (m *Model) noteOmittedNodes() {
	if m.Inventory.Selector == "" {
		return
	}
	wide := func(t corev1.PodAffinityTerm) bool { return t.TopologyKey != corev1.LabelHostname }
	for _, w := range m.Workloads {
		affinity, anti := workload.AffinityTerms(w.Pod.Spec.Affinity)
		spreads, roams := HardSpreads(w.Pod), !m.confined(w.Pod)
		switch {
		case w.IsDaemon() && roams:
			m.NoteOmitted(w, "it may run there too")
		case w.Size == 0:
		case len(affinity) > 0 || slices.ContainsFunc(anti, wide):
			m.NoteOmitted(w, "pods there may match its affinity terms")
		case roams && len(spreads) > 0 || slices.ContainsFunc(spreads, IgnoresAffinity):
			m.NoteOmitted(w, "they may be domains of its topology spread")
		case roams:
			m.Roaming.Doubt(note.NodesLeftOut, w.Object, m.Inventory.Selector, "its pods may go there")
		}
	}
}

// confined reports whether a pod can only go to nodes that the inventory has.
func (m *Model) confined(pod *corev1.Pod) bool {
	if pod.Spec.NodeName != "" {
		return m.Inventory.Node(pod.Spec.NodeName) != nil
	}
	requirements, err := labels.ParseToRequirements(m.Inventory.Selector)
	return err == nil && !slices.ContainsFunc(workload.NodeTerms(pod), func(t corev1.NodeSelectorTerm) bool {
		demands := slices.Clone(t.MatchExpressions)
		for key, value := range pod.Spec.NodeSelector {
			demands = append(demands, corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{value}})
		}
		named := allows(t.MatchFields, "metadata.name", func(name string) bool { return m.Inventory.Node(name) != nil })
		return !named && slices.ContainsFunc(requirements, func(r labels.Requirement) bool {
			return !allows(demands, r.Key(), func(value string) bool { return r.Matches(labels.Set{r.Key(): value}) })
		})
	})
}

// allows reports whether one of the demands holds a key to values that are all good.
func allows(demands []corev1.NodeSelectorRequirement, key string, good func(string) bool) bool {
	return slices.ContainsFunc(demands, func(d corev1.NodeSelectorRequirement) bool {
		return d.Key == key && d.Operator == corev1.NodeSelectorOpIn &&
			!slices.ContainsFunc(d.Values, func(value string) bool { return !good(value) })
	})
}
