package prove

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/krm-harness/krm-harness/internal/workload"
)

func (m *model) doubtOmitted(u *unit, why string) {
	m.doubts = append(m.doubts, m.omittedDoubt(u, why))
}

func (m *model) omittedDoubt(u *unit, why string) doubt {
	return doubt{mayHelp: true, problem: problem{
		u.Object, fmt.Sprintf("the inventory leaves out the nodes that do not match %s, and %s", m.inv.Selector, why),
		"write the inventory without --selector, or keep the pods to its nodes",
	}}
}

// doubtOmittedNodes finds the constraints whose outcome depends on nodes that a selector left out.
func (m *model) doubtOmittedNodes() {
	if m.inv.Selector == "" {
		return
	}
	wide := func(t corev1.PodAffinityTerm) bool { return t.TopologyKey != corev1.LabelHostname }
	for _, u := range m.units {
		attract, repel := workload.AffinityTerms(u.pod.Spec.Affinity)
		spreads, roams := hardSpreads(u.pod), !m.confined(u.pod)
		switch {
		case u.isDaemon() && roams:
			m.doubtOmitted(u, "it may run there too")
		case u.size == 0:
		case len(attract) > 0 || slices.ContainsFunc(repel, wide):
			m.doubtOmitted(u, "pods there may match its affinity terms")
		case roams && len(spreads) > 0 || slices.ContainsFunc(spreads, ignoresAffinity):
			m.doubtOmitted(u, "they may be domains of its topology spread")
		case roams:
			m.roaming = append(m.roaming, m.omittedDoubt(u, "its pods may go there"))
		}
	}
}

// confined reports whether a pod can only go to nodes that the inventory has.
func (m *model) confined(pod *corev1.Pod) bool {
	if pod.Spec.NodeName != "" {
		return m.inv.Node(pod.Spec.NodeName) != nil
	}
	terms := []corev1.NodeSelectorTerm{{}}
	if a := pod.Spec.Affinity; a != nil && a.NodeAffinity != nil && a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution != nil {
		terms = a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms
	}
	requirements, err := labels.ParseToRequirements(m.inv.Selector)
	return err == nil && !slices.ContainsFunc(terms, func(t corev1.NodeSelectorTerm) bool {
		demands := slices.Clone(t.MatchExpressions)
		for key, value := range pod.Spec.NodeSelector {
			demands = append(demands, corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{value}})
		}
		named := allows(t.MatchFields, "metadata.name", func(name string) bool { return m.inv.Node(name) != nil })
		return !named && slices.ContainsFunc(requirements, func(r labels.Requirement) bool {
			return !allows(demands, r.Key(), func(value string) bool { return r.Matches(labels.Set{r.Key(): value}) })
		})
	})
}

// allows reports whether one of the demands holds a key to values that are all good.
func allows(demands []corev1.NodeSelectorRequirement, key string, good func(string) bool) bool {
	return slices.ContainsFunc(demands, func(d corev1.NodeSelectorRequirement) bool {
		return d.Key == key && d.Operator == corev1.NodeSelectorOpIn && !slices.ContainsFunc(d.Values, func(value string) bool { return !good(value) })
	})
}
