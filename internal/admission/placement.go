package admission

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/workload"
)

const required = "requiredDuringSchedulingIgnoredDuringExecution"

// Read is workload.Read, with a finding for each value that bears on placement and that the server refuses.
// Read leniently, such a value would match everything or nothing. The inventory may be nil.
func Read(objects []*manifest.Object, inv *inventory.Inventory) ([]*workload.Workload, []finding.Finding) {
	workloads, findings := workload.Read(objects, inv.Version())
	checks := make([]placement, len(workloads))
	manifest.Each(len(workloads), func(i int) {
		if w := workloads[i]; !w.Faulty && w.Object.Template() != nil {
			checks[i].template(w)
		}
	})
	for _, v := range checks {
		findings = append(findings, v.Findings...)
	}
	return workloads, findings
}

type placement struct{ workload.Faults }

func (v *placement) template(w *workload.Workload) {
	f, spec := w.Object.Template().Get("spec"), &w.Template.Spec
	v.workloadSelector(w)
	v.labels(w.Object.Template().Get("metadata", "labels"), w.Template.Labels)
	v.labels(f.Get("nodeSelector"), spec.NodeSelector)
	if len(spec.Containers) == 0 {
		v.Add(f.Get("containers"), "the pod has no containers", "list at least one, and check the indentation")
	}
	for i, c := range spec.InitContainers {
		v.resources(f.Get("initContainers").Index(i).Get("resources"), c.Resources)
	}
	for i, c := range spec.Containers {
		v.resources(f.Get("containers").Index(i).Get("resources"), c.Resources)
	}
	if spec.Resources != nil {
		v.resources(f.Get("resources"), *spec.Resources)
	}
	for i, toleration := range spec.Tolerations {
		v.toleration(f.Get("tolerations").Index(i), toleration)
	}
	for i := range spec.TopologySpreadConstraints {
		v.spread(f.Get("topologySpreadConstraints").Index(i), spec.TopologySpreadConstraints[:i+1])
	}
	if spec.Affinity != nil {
		v.affinity(f.Get("affinity"), spec.Affinity)
	}
}

func (v *placement) workloadSelector(w *workload.Workload) {
	f := w.Object.Get("spec", "selector")
	if w.Kind == workload.Pod || !w.Object.Info().Builtin && w.Kind != workload.Rollout || w.Finishes() &&
		!w.Object.Get("spec", "manualSelector").Bool() ||
		!v.selector(f, w.Selector) {
		return
	}
	if w.Selector == nil || len(w.Selector.MatchLabels)+len(w.Selector.MatchExpressions) == 0 {
		v.Add(f, "the selector is missing or empty", "set matchLabels to the template's labels")
	} else if s, err := metav1.LabelSelectorAsSelector(w.Selector); err == nil && !w.Finishes() && !s.Matches(labels.Set(w.Template.Labels)) {
		v.Add(f, fmt.Sprintf("the selector %s does not match the template's labels", s), "give the template the labels that the selector names")
	}
}

func (v *placement) labels(f *manifest.Field, set map[string]string) {
	for _, err := range metavalidation.ValidateLabels(set, nil) {
		v.Add(f, err.ErrorBody(), "")
	}
}

func (v *placement) selector(f *manifest.Field, selector *metav1.LabelSelector) bool {
	errs := metavalidation.ValidateLabelSelector(selector, metavalidation.LabelSelectorValidationOptions{}, field.NewPath(f.Key()))
	for _, err := range errs {
		v.Add(f, "invalid selector: "+err.Error(), "use valid labels, In or NotIn with values, and Exists or DoesNotExist without")
	}
	return len(errs) == 0
}

func (v *placement) resources(f *manifest.Field, r corev1.ResourceRequirements) {
	for key, list := range map[string]corev1.ResourceList{"requests": r.Requests, "limits": r.Limits} {
		for name, quantity := range list {
			at := f.Get(key, string(name))
			standard := name == corev1.ResourceCPU || name == corev1.ResourceMemory || name == corev1.ResourceEphemeralStorage || isHugePages(name)
			switch {
			case quantity.Sign() < 0:
				v.Add(at, quantity.String()+" is negative", "write 0 or more")
			case !standard && !strings.Contains(string(name), "/"):
				v.Add(at, fmt.Sprintf("%q is not a resource", name),
					"use cpu, memory, ephemeral-storage, hugepages-SIZE or a name with a domain, such as nvidia.com/gpu")
			case isExtended(name) && quantity.MilliValue()%1000 != 0:
				v.Add(at, quantity.String()+" is not a whole number", "ask for whole devices")
			}
		}
	}
}

func (v *placement) toleration(f *manifest.Field, t corev1.Toleration) {
	v.OneOf(f.Get("effect"), "", "NoSchedule", "PreferNoSchedule", "NoExecute")
	switch exists := t.Operator == corev1.TolerationOpExists; {
	case !v.OneOf(f.Get("operator"), "", "Equal", "Exists", "Lt", "Gt"):
	case exists && t.Value != "":
		v.Add(f.Get("value"), "a toleration with the operator Exists cannot have a value", "remove the value, or use Equal")
	case !exists && t.Key == "":
		v.Add(f.Get("operator"), "a toleration with no key needs the operator Exists", "name a key")
	}
}

// spread checks the last of the constraints.
func (v *placement) spread(f *manifest.Field, constraints []corev1.TopologySpreadConstraint) {
	earlier, c := constraints[:len(constraints)-1], constraints[len(constraints)-1]
	v.OneOf(f.Get("whenUnsatisfiable"), "DoNotSchedule", "ScheduleAnyway")
	v.OneOf(f.Get("nodeAffinityPolicy"), "", "Honor", "Ignore")
	v.OneOf(f.Get("nodeTaintsPolicy"), "", "Honor", "Ignore")
	v.topology(f, c.TopologyKey, c.LabelSelector, c.MatchLabelKeys)
	if c.MaxSkew < 1 {
		v.Add(f.Get("maxSkew"), "maxSkew must be at least 1", "set maxSkew: 1")
	}
	if c.MinDomains != nil && (*c.MinDomains < 1 || c.WhenUnsatisfiable != corev1.DoNotSchedule) {
		v.Add(f.Get("minDomains"), "minDomains must be at least 1, and needs whenUnsatisfiable: DoNotSchedule", "correct it or remove it")
	}
	if slices.ContainsFunc(earlier, func(e corev1.TopologySpreadConstraint) bool {
		return e.TopologyKey == c.TopologyKey && e.WhenUnsatisfiable == c.WhenUnsatisfiable
	}) {
		v.Add(f, "an earlier constraint has the same topologyKey and whenUnsatisfiable", "remove one of them")
	}
}

func (v *placement) topology(f *manifest.Field, key string, selector *metav1.LabelSelector, labelKeys []string) {
	v.selector(f.Get("labelSelector"), selector)
	if key == "" {
		v.Add(f.Get("topologyKey"), "topologyKey is missing", "name a node label, such as "+corev1.LabelHostname)
	}
	if selector == nil && len(labelKeys) > 0 {
		v.Add(f.Get("labelSelector"), "label keys need a labelSelector", "add a labelSelector")
	}
}

func (v *placement) affinity(f *manifest.Field, a *corev1.Affinity) {
	if a.NodeAffinity != nil && a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution != nil {
		v.nodeSelector(f.Get("nodeAffinity", required), a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution)
	}
	attract, repel := workload.AffinityTerms(a)
	for key, terms := range map[string][]corev1.PodAffinityTerm{"podAffinity": attract, "podAntiAffinity": repel} {
		for i, term := range terms {
			at := f.Get(key, required).Index(i)
			v.topology(at, term.TopologyKey, term.LabelSelector, slices.Concat(term.MatchLabelKeys, term.MismatchLabelKeys))
			v.selector(at.Get("namespaceSelector"), term.NamespaceSelector)
		}
	}
}

func (v *placement) nodeSelector(f *manifest.Field, selector *corev1.NodeSelector) {
	if len(selector.NodeSelectorTerms) == 0 {
		v.Add(f.Get("nodeSelectorTerms"), "required node affinity has no terms", "add a term, or remove the affinity")
	}
	if _, err := nodeaffinity.NewNodeSelector(selector); err != nil {
		v.Add(f, "invalid node affinity: "+err.Error(),
			"use In or NotIn with values, Exists or DoesNotExist without, and Gt or Lt with one integer")
	}
	for _, term := range f.Get("nodeSelectorTerms").Items() {
		for _, requirement := range term.Get("matchFields").Items() {
			v.OneOf(requirement.Get("key"), metav1.ObjectNameField)
		}
	}
}
