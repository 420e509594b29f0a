package admission

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/refs"
	"github.com/krm-harness/krm-harness/internal/text"
	"github.com/krm-harness/krm-harness/internal/workload"
)

// Warnings finds what should be changed in the workloads, although it stops no pod for certain.
func (s *Server) Warnings(workloads []*workload.Workload) (findings []finding.Finding) {
	// Each namespace is named once, and default exists everywhere.
	absent := map[string]bool{metav1.NamespaceDefault: true}
	for _, w := range workloads {
		warn := func(rule *finding.Rule, f *manifest.Field, format string, args ...any) {
			findings = append(findings, rule.At(f.Place(), fmt.Sprintf(format, args...), ""))
		}
		live, write := s.inv.Workload(w.Kind, w.Namespace, w.Name), s.dryRuns[dryRunKey{w.Object.Ref(), true}]
		if s.dropsReplicas(w) {
			warn(finding.ReplicasDropped, w.Object.Get("spec"),
				"the last apply set spec.replicas and this manifest does not, so applying it scales %d replicas to 1", live.Replicas)
		}
		if w.Paused && live == nil && !slices.ContainsFunc(s.inv.PodsIn(w.Namespace), w.Controls) {
			warn(finding.CreatedPaused, w.Object.Get("spec", "paused"), "it is created paused, so it makes no pods until it is resumed")
		}
		// A dry run has refused such an object already.
		if _, known := s.NamespaceLabels(w.Namespace); !known && len(s.inv.Namespaces) > 0 && write == nil &&
			!absent[w.Namespace] && !s.lacksNamespace(w.Object) {
			absent[w.Namespace] = true
			findings = append(findings, finding.NamespaceAbsent.At(w.Object.Get("metadata", "namespace").Place(),
				"namespace "+w.Namespace+" is in neither the cluster nor the manifests, so an apply fails unless something creates it first",
				"correct the name, or run `kubectl create namespace "+w.Namespace+"`"))
		}
		if write == nil || write.Stored != nil {
			continue
		}
		var names []string
		for _, a := range s.admittersOf(w) {
			names = append(names, a.Name)
		}
		if excuse := s.excuse(w.Object, write); excuse != "" && len(names) > 0 {
			warn(finding.PodsUntried, w.Object.Get(), "%s may refuse or change its pods, and the server could not try one: %s", text.List(names),
				excuse)
		}
	}
	return findings
}

// ServiceWarnings finds the Services that do not lead to the pods that they seem meant for.
func (s *Server) ServiceWarnings(workloads []*workload.Workload, others func(string, labels.Selector) []*inventory.Pod) (
	findings []finding.Finding) {
	index := refs.NewIndex(workloads, func(w *workload.Workload) labels.Set { return w.Template.Labels })
	for _, o := range s.objects {
		var spec corev1.ServiceSpec
		if !o.Is("Service") || len(o.Get("spec").Decode(&spec)) > 0 || len(spec.Selector) == 0 || spec.Type == corev1.ServiceTypeExternalName {
			continue
		}
		warn := func(f *manifest.Field, message, fix string) {
			findings = append(findings, finding.ServiceMismatch.At(f.Place(), message, fix))
		}
		written := labels.Set(maps.Clone(spec.Selector))
		// A controller adds these to its pods.
		maps.DeleteFunc(written, func(key, _ string) bool { return controllersLabel.MatchString(key) })
		selected := slices.DeleteFunc(index.Matching(labels.SelectorFromValidatedSet(written)),
			func(w *workload.Workload) bool {
				return w.Namespace != o.Namespace() || w.LowerBound || !isApplied(w.Object)
			})
		servers := slices.DeleteFunc(slices.Clone(selected), (*workload.Workload).Finishes)
		if len(selected) == 0 && !s.operated && len(others(o.Namespace(), labels.SelectorFromValidatedSet(written))) == 0 {
			warn(o.Get("spec", "selector"), fmt.Sprintf("its selector %s matches no pod of the manifests or the cluster", labels.Set(spec.Selector)),
				"set it to the labels of a pod template")
		}
		if len(servers) == 0 || len(written) < len(spec.Selector) && len(servers) > 1 {
			continue
		}
		for i, port := range spec.Ports {
			named := port.TargetPort.Type == intstr.String && port.TargetPort.StrVal != ""
			// A container need not declare a port that it serves by number, so only one that declares others is suspect.
			if !slices.ContainsFunc(servers, func(w *workload.Workload) bool {
				if refs.HasTarget(port, &w.Template.Spec) {
					return true
				}
				pod, _ := s.Pod(w)
				unseen, _ := s.Unseen(w, nil)
				return refs.HasTarget(port, &pod.Spec) || len(unseen) > 0 || len(pod.Spec.Containers) > len(w.Template.Spec.Containers) ||
					!named && slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool { return len(c.Ports) == 0 })
			}) {
				target := cmp.Or(o.Get("spec", "ports").Index(i).Get("targetPort").String(), fmt.Sprint(port.Port))
				warn(o.Get("spec", "ports").Index(i), fmt.Sprintf("its targetPort %s (%s) is on no container of %s/%s", target,
					cmp.Or(port.Protocol, corev1.ProtocolTCP), servers[0].Kind,
					servers[0].Name),
					"set targetPort and protocol to those that a container declares")
			}
		}
		for _, w := range selected {
			gets := func(port corev1.ServicePort) bool {
				return port.TargetPort.Type != intstr.String || refs.HasTarget(port, &w.Template.Spec)
			}
			if w.Finishes() && len(written) == len(spec.Selector) && slices.ContainsFunc(spec.Ports, gets) {
				warn(o.Get("spec", "selector"), fmt.Sprintf("it also selects the pods of %s/%s, which get its traffic while they run", w.Kind, w.Name),
					"add to the selector a label that only the serving pods have")
			}
		}
	}
	return findings
}

var controllersLabel = regexp.MustCompile(`(pod-template-hash|controller-revision-hash|/pod-name|/pod-index|job-name|completion-index)$`)
