package valid

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
)

// scheduling leaves out the values that make a workload unreadable, which are findings of their own.
func (a at) scheduling(spec *corev1.PodSpec) {
	oneOfIfSet(a.in("preemptionPolicy"), spec.PreemptionPolicy, "PreemptLowerPriority", "Never")
	gates := seen{}
	for i, gate := range spec.SchedulingGates {
		a.item("schedulingGates", i).is(qualified, gate.Name)
		gates.once(a.item("schedulingGates", i), gate.Name)
	}
	a.in("nodeName").want(spec.NodeName == "" || len(gates) == 0, "excludes schedulingGates")
	for i, t := range spec.Tolerations {
		a := a.item("tolerations", i)
		a.in("key").isIfSet(qualified, t.Key)
		a.in("value").isIfSet(labelText, t.Value)
		a.in("operator").want(t.Operator != corev1.TolerationOpLt && t.Operator != corev1.TolerationOpGt, behindAGate, a.release)
		a.in("tolerationSeconds").want(t.TolerationSeconds == nil || t.Effect == corev1.TaintEffectNoExecute, "needs the effect NoExecute")
	}
	for i, spread := range spec.TopologySpreadConstraints {
		a := a.item("topologySpreadConstraints", i)
		oneOfIfSet(a.in("nodeAffinityPolicy"), spread.NodeAffinityPolicy, "Honor", "Ignore")
		oneOfIfSet(a.in("nodeTaintsPolicy"), spread.NodeTaintsPolicy, "Honor", "Ignore")
		a.labelKeys(spread.LabelSelector, spread.MatchLabelKeys, nil)
	}
	affinity := valueOf(spec.Affinity)
	nodes, attract, repel := valueOf(affinity.NodeAffinity), valueOf(affinity.PodAffinity), valueOf(affinity.PodAntiAffinity)
	a.in("affinity", "nodeAffinity").nodePreferences(nodes.PreferredDuringSchedulingIgnoredDuringExecution)
	a.in("affinity", "podAffinity").
		podTerms(attract.RequiredDuringSchedulingIgnoredDuringExecution, attract.PreferredDuringSchedulingIgnoredDuringExecution)
	a.in("affinity", "podAntiAffinity").
		podTerms(repel.RequiredDuringSchedulingIgnoredDuringExecution, repel.PreferredDuringSchedulingIgnoredDuringExecution)
	for i, term := range valueOf(nodes.RequiredDuringSchedulingIgnoredDuringExecution).NodeSelectorTerms {
		a.in("affinity", "nodeAffinity", required).item("nodeSelectorTerms", i).nodeNames(term)
	}
}

const (
	required  = "requiredDuringSchedulingIgnoredDuringExecution"
	preferred = "preferredDuringSchedulingIgnoredDuringExecution"
)

func (a at) nodeNames(term corev1.NodeSelectorTerm) {
	for i, requirement := range term.MatchFields {
		oneOf(a.item("matchFields", i).in("key"), requirement.Key, metav1.ObjectNameField)
		for _, name := range requirement.Values {
			a.item("matchFields", i).in("values").is(dnsName, name)
		}
	}
}

// nodePreferences also finds what the server lets through, and on which the scheduler then fails whenever it has nodes to choose from.
func (a at) nodePreferences(terms []corev1.PreferredSchedulingTerm) {
	for i, term := range terms {
		a := a.item(preferred, i)
		within(a.in("weight"), &term.Weight, 1, 100)
		a.in("preference").nodeNames(term.Preference)
		_, err := nodeaffinity.NewPreferredSchedulingTerms([]corev1.PreferredSchedulingTerm{term})
		a.want(err == nil, "cannot be read by the scheduler: %v", err)
	}
}

func (a at) podTerms(hard []corev1.PodAffinityTerm, soft []corev1.WeightedPodAffinityTerm) {
	for i, term := range hard {
		a.item(required, i).podTerm(term)
	}
	for i, term := range soft {
		within(a.item(preferred, i).in("weight"), &term.Weight, 1, 100)
		a.item(preferred, i).in("podAffinityTerm").podTerm(term.PodAffinityTerm)
	}
}

func (a at) podTerm(term corev1.PodAffinityTerm) {
	a.in("topologyKey").is(qualified, term.TopologyKey)
	a.in("labelSelector").selector(term.LabelSelector)
	a.in("namespaceSelector").selector(term.NamespaceSelector)
	for i, namespace := range term.Namespaces {
		a.item("namespaces", i).is(dnsLabel, namespace)
	}
	a.labelKeys(term.LabelSelector, term.MatchLabelKeys, term.MismatchLabelKeys)
}

// labelKeys rests on this: the server adds the keys to the selector of a pod, though not of a template, and then refuses a key twice.
func (a at) labelKeys(selector *metav1.LabelSelector, match, mismatch []string) {
	a.in("labelSelector").want(selector != nil || len(match)+len(mismatch) == 0, "is needed with label keys")
	for i, key := range mismatch {
		a.item("mismatchLabelKeys", i).is(qualified, key)
	}
	for i, key := range match {
		a := a.item("matchLabelKeys", i)
		a.is(qualified, key)
		_, selected := valueOf(selector).MatchLabels[key]
		named := func(r metav1.LabelSelectorRequirement) bool { return r.Key == key }
		a.want(!selected && !slices.ContainsFunc(valueOf(selector).MatchExpressions, named), "is %q, which labelSelector names too", key)
		a.want(!slices.Contains(mismatch, key) && !slices.Contains(match[:i], key), "is %q, which is among the label keys twice", key)
	}
}
