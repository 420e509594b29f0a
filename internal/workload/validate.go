package workload

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/text"
)

const required = "requiredDuringSchedulingIgnoredDuringExecution"

// validator gathers the values that bear on placement and that the API server
// would refuse. Read leniently, such a value would match everything or nothing.
type validator struct {
	release  inventory.Version
	findings []finding.Finding
}

func (v *validator) add(f *manifest.Field, message, fix string) {
	v.findings = append(v.findings, finding.ObjectInvalid.At(f.Place(), message, fix))
}

func (v *validator) decode(f *manifest.Field, into any) bool {
	findings := f.Decode(into)
	v.findings = append(v.findings, findings...)
	return len(findings) == 0
}

// version refuses the beta APIs of workloads, the last of which Kubernetes 1.25 removed.
func (v *validator) version(o *manifest.Object) {
	served := "apps/v1"
	switch o.Kind() {
	case Job, CronJob:
		served = "batch/v1"
	case Pod, "ReplicationController":
		served = "v1"
	}
	if o.APIVersion() != served {
		v.add(o.Get("apiVersion"), fmt.Sprintf("Kubernetes does not serve a %s as %s", o.Kind(), o.APIVersion()), "use "+served)
	}
}

func (v *validator) count(f *manifest.Field, value *int32, fallback int) int {
	if value == nil {
		return fallback
	}
	if *value < 0 {
		v.add(f, fmt.Sprintf("%d is negative", *value), "write 0 or more")
	}
	return max(int(*value), 0)
}

// oneOf holds a field to a list of words. An empty word allows its absence.
func (v *validator) oneOf(f *manifest.Field, words ...string) bool {
	if slices.Contains(words, f.String()) {
		return true
	}
	words = slices.DeleteFunc(words, func(word string) bool { return word == "" })
	v.add(f, fmt.Sprintf("%q is not a valid %s%s", f.String(), f.Key(), text.Suggest(f.String(), words)),
		"use one of "+strings.Join(words, ", "))
	return false
}

func (v *validator) strategy(f *manifest.Field, other string, update Update) Update {
	v.oneOf(f.Get("type"), "", "RollingUpdate", other)
	if f.Get("type").String() != other {
		return Rolling
	}
	if rolling := f.Get("rollingUpdate"); rolling.Exists() && f.Object().Kind() != DaemonSet {
		v.add(rolling, "rollingUpdate cannot be set when the type is "+other, "remove rollingUpdate")
	}
	return update
}

func (v *validator) allowances(w *Workload, f *manifest.Field, surge, unavailable *intstr.IntOrString) {
	before := len(v.findings)
	read := func(key string, value, into *intstr.IntOrString) {
		if value == nil {
			return
		}
		n, err := intstr.GetScaledValueFromIntOrPercent(value, 100, true)
		if bounded := value.Type == intstr.String && (key == "maxUnavailable" || w.Kind == DaemonSet); err != nil || n < 0 || bounded && n > 100 {
			v.add(f.Get(key), fmt.Sprintf("%q is not a valid %s", value, key), "write an unquoted number of pods, or a percentage such as 25%")
		}
		*into = *value
	}
	read("maxSurge", surge, &w.surge)
	read("maxUnavailable", unavailable, &w.unavailable)
	if len(v.findings) == before && isZero(w.surge) && isZero(w.unavailable) {
		v.add(f.Get("maxUnavailable"), "maxUnavailable cannot be 0 when there is no surge", "set maxUnavailable: 1")
	}
}

func (v *validator) template(w *Workload) {
	f, spec := w.Object.Template().Get("spec"), &w.Template.Spec
	v.workloadSelector(w)
	v.labels(w.Object.Template().Get("metadata", "labels"), w.Template.Labels)
	v.labels(f.Get("nodeSelector"), spec.NodeSelector)
	if len(spec.Containers) == 0 {
		v.add(f.Get("containers"), "the pod has no containers", "list at least one, and check the indentation")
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

func (v *validator) workloadSelector(w *Workload) {
	f := w.Object.Get("spec", "selector")
	if w.Kind == Pod || !w.Object.Info().Builtin && w.Kind != Rollout || w.Finishes() && w.Selector == nil || !v.selector(f, w.Selector) {
		return
	}
	if w.Selector == nil || len(w.Selector.MatchLabels)+len(w.Selector.MatchExpressions) == 0 {
		v.add(f, "the selector is missing or empty", "set matchLabels to the template's labels")
	} else if s, err := metav1.LabelSelectorAsSelector(w.Selector); err == nil && !w.Finishes() && !s.Matches(labels.Set(w.Template.Labels)) {
		v.add(f, fmt.Sprintf("the selector %s does not match the template's labels", s), "give the template the labels that the selector names")
	}
}

func (v *validator) labels(f *manifest.Field, set map[string]string) {
	for _, err := range metavalidation.ValidateLabels(set, nil) {
		v.add(f, err.ErrorBody(), "")
	}
}

func (v *validator) selector(f *manifest.Field, selector *metav1.LabelSelector) bool {
	errs := metavalidation.ValidateLabelSelector(selector, metavalidation.LabelSelectorValidationOptions{}, field.NewPath(f.Key()))
	for _, err := range errs {
		v.add(f, "invalid selector: "+err.Error(), "use valid labels, In or NotIn with values, and Exists or DoesNotExist without")
	}
	return len(errs) == 0
}

func (v *validator) resources(f *manifest.Field, r corev1.ResourceRequirements) {
	for key, list := range map[string]corev1.ResourceList{"requests": r.Requests, "limits": r.Limits} {
		for name, quantity := range list {
			at := f.Get(key, string(name))
			standard := name == corev1.ResourceCPU || name == corev1.ResourceMemory || name == corev1.ResourceEphemeralStorage || isHugePages(name)
			switch {
			case quantity.Sign() < 0:
				v.add(at, quantity.String()+" is negative", "write 0 or more")
			case !standard && !strings.Contains(string(name), "/"):
				v.add(at, fmt.Sprintf("%q is not a resource", name),
					"use cpu, memory, ephemeral-storage, hugepages-SIZE or a name with a domain, such as nvidia.com/gpu")
			case isExtended(name) && quantity.MilliValue()%1000 != 0:
				v.add(at, quantity.String()+" is not a whole number", "ask for whole devices")
			}
		}
	}
}

func (v *validator) toleration(f *manifest.Field, t corev1.Toleration) {
	v.oneOf(f.Get("effect"), "", "NoSchedule", "PreferNoSchedule", "NoExecute")
	switch exists := t.Operator == corev1.TolerationOpExists; {
	case !v.oneOf(f.Get("operator"), "", "Equal", "Exists", "Lt", "Gt"):
	case exists && t.Value != "":
		v.add(f.Get("value"), "a toleration with the operator Exists cannot have a value", "remove the value, or use Equal")
	case !exists && t.Key == "":
		v.add(f.Get("operator"), "a toleration with no key needs the operator Exists", "name a key")
	}
}

// spread checks the last of the constraints.
func (v *validator) spread(f *manifest.Field, constraints []corev1.TopologySpreadConstraint) {
	earlier, c := constraints[:len(constraints)-1], constraints[len(constraints)-1]
	v.oneOf(f.Get("whenUnsatisfiable"), "DoNotSchedule", "ScheduleAnyway")
	v.oneOf(f.Get("nodeAffinityPolicy"), "", "Honor", "Ignore")
	v.oneOf(f.Get("nodeTaintsPolicy"), "", "Honor", "Ignore")
	v.topology(f, c.TopologyKey, c.LabelSelector, c.MatchLabelKeys)
	if c.MaxSkew < 1 {
		v.add(f.Get("maxSkew"), "maxSkew must be at least 1", "set maxSkew: 1")
	}
	if c.MinDomains != nil && (*c.MinDomains < 1 || c.WhenUnsatisfiable != corev1.DoNotSchedule) {
		v.add(f.Get("minDomains"), "minDomains must be at least 1, and needs whenUnsatisfiable: DoNotSchedule", "correct it or remove it")
	}
	if slices.ContainsFunc(earlier, func(e corev1.TopologySpreadConstraint) bool {
		return e.TopologyKey == c.TopologyKey && e.WhenUnsatisfiable == c.WhenUnsatisfiable
	}) {
		v.add(f, "an earlier constraint has the same topologyKey and whenUnsatisfiable", "remove one of them")
	}
}

func (v *validator) topology(f *manifest.Field, key string, selector *metav1.LabelSelector, labelKeys []string) {
	v.selector(f.Get("labelSelector"), selector)
	if key == "" {
		v.add(f.Get("topologyKey"), "topologyKey is missing", "name a node label, such as "+corev1.LabelHostname)
	}
	if selector == nil && len(labelKeys) > 0 {
		v.add(f.Get("labelSelector"), "label keys need a labelSelector", "add a labelSelector")
	}
}

func (v *validator) affinity(f *manifest.Field, a *corev1.Affinity) {
	if a.NodeAffinity != nil && a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution != nil {
		v.nodeSelector(f.Get("nodeAffinity", required), a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution)
	}
	attract, repel := AffinityTerms(a)
	for key, terms := range map[string][]corev1.PodAffinityTerm{"podAffinity": attract, "podAntiAffinity": repel} {
		for i, term := range terms {
			at := f.Get(key, required).Index(i)
			v.topology(at, term.TopologyKey, term.LabelSelector, slices.Concat(term.MatchLabelKeys, term.MismatchLabelKeys))
			v.selector(at.Get("namespaceSelector"), term.NamespaceSelector)
		}
	}
}

func (v *validator) nodeSelector(f *manifest.Field, selector *corev1.NodeSelector) {
	if len(selector.NodeSelectorTerms) == 0 {
		v.add(f.Get("nodeSelectorTerms"), "required node affinity has no terms", "add a term, or remove the affinity")
	}
	if _, err := nodeaffinity.NewNodeSelector(selector); err != nil {
		v.add(f, "invalid node affinity: "+err.Error(),
			"use In or NotIn with values, Exists or DoesNotExist without, and Gt or Lt with one integer")
	}
	for _, term := range f.Get("nodeSelectorTerms").Items() {
		for _, requirement := range term.Get("matchFields").Items() {
			v.oneOf(requirement.Get("key"), metav1.ObjectNameField)
		}
	}
}

// AffinityTerms returns the required terms of pod affinity and of pod anti-affinity.
func AffinityTerms(a *corev1.Affinity) (attract, repel []corev1.PodAffinityTerm) {
	if a != nil && a.PodAffinity != nil {
		attract = a.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	}
	if a != nil && a.PodAntiAffinity != nil {
		repel = a.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	}
	return attract, repel
}
