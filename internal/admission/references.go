package admission

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/admission/note"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/order"
	"github.com/krm-harness/krm-harness/internal/refs"
	"github.com/krm-harness/krm-harness/internal/text"
	"github.com/krm-harness/krm-harness/internal/workload"
)

// References returns what keeps a workload's pods from starting in an event: a key that the manifests' own Secret or ConfigMap
// lacks, and an object that only a later stage makes.
func (s *Server) References(w *workload.Workload, event order.Event, running bool) (notes note.List) {
	all := refs.In(w.Object)
	if class := w.Template.Spec.PriorityClassName; class != "" && s.staged {
		all = append(all, refs.Ref{Kind: "PriorityClass", Name: class})
	}
	for _, ref := range all {
		key := reference{ref.Kind, w.Namespace, ref.Name}
		if ref.Kind == "PriorityClass" {
			key.namespace = ""
		}
		makers := s.named[key]
		if ref.Optional || ref.Pull || len(makers) == 0 {
			continue
		}
		if ref.Key != "" && !slices.ContainsFunc(makers, func(o *manifest.Object) bool { return mayHaveKey(o, ref.Key) }) {
			keys := slices.Sorted(maps.Keys(refs.Entries(makers[0])))
			notes.Stall(w.Object, fmt.Sprintf("%s %s has no key %s%s", ref.Kind, ref.Name, ref.Key, text.Suggest(ref.Key, keys)),
				fmt.Sprintf("add %s to %s %s, or mark the reference optional: true", ref.Key, ref.Kind, ref.Name))
		}
		if s.staged {
			s.noteOrder(&notes, w, makers, event, running)
		}
	}
	return notes
}

// IsSetup reports whether a render has generated an object that pods need, so that it is applied before any hook.
// A run's PriorityClass never preempts, and is named after the value of its run label.
func IsSetup(o *manifest.Object) bool {
	names := func(label *manifest.Field) bool {
		return label.String() != "" && strings.Contains(o.Name(), label.String())
	}
	return o.Annotation(v1alpha1.RoleAnnotation) != "" || o.Is("PriorityClass") &&
		o.Get("preemptionPolicy").String() == string(corev1.PreemptNever) && slices.ContainsFunc(o.Get("metadata", "labels").Entries(), names)
}

// mayHaveKey knows that a controller fills a token's Secret, and those that are marked for a CA bundle or a copy.
func mayHaveKey(o *manifest.Object, key string) bool {
	marks := slices.Concat(o.Get("metadata", "annotations").Keys(), o.Get("metadata", "labels").Keys())
	return slices.ContainsFunc([]string{"data", "stringData", "binaryData"},
		func(field string) bool { return slices.Contains(o.Get(field).Keys(), key) }) ||
		o.Get("type").String() == string(corev1.SecretTypeServiceAccountToken) || slices.ContainsFunc(marks, filledLater.MatchString)
}

var filledLater = regexp.MustCompile(`inject|replicate-from|reflects$|autogenerate`)

// noteOrder compares the stage of a workload with those of the objects of one name that it needs.
func (s *Server) noteOrder(notes *note.List, w *workload.Workload, makers []*manifest.Object, event order.Event, running bool) {
	needed := makers[0]
	if needed.Application != w.Object.Application {
		return
	}
	// The stages of two objects are in the same order among any others.
	var inTime, lasts bool
	var phase order.Phase
	for _, stage := range order.Stages(append(slices.Clone(makers), w.Object), event, IsSetup) {
		for _, o := range stage.Objects {
			if o != w.Object {
				inTime, lasts, phase = true, lasts || !order.DeletedOnSuccess(o), stage.Phase
			}
		}
		if slices.Contains(stage.Objects, w.Object) {
			break
		}
	}
	name, own := needed.Kind()+" "+needed.Name(), order.First(w.Object, event)
	// What an install made is there for an upgrade.
	exists, known := s.exists(needed, running && event == order.Upgrade)
	switch {
	case inTime && (lasts || phase == own):
	case inTime, !slices.ContainsFunc(makers, func(o *manifest.Object) bool { return !order.DeletedOnSuccess(o) }) && exists:
		notes.Doubt(note.HookGone, w.Object, name)
	case exists && !known:
		notes.Assume("%s is in the cluster from an earlier release: %s needs it before its stage", name, w)
	case exists || w.Kind == workload.CronJob:
	case order.IsHelmHook(needed) && order.First(needed, event) == order.Post && own == order.Main:
		notes.Doubt(note.HookLater, w.Object, name)
	default:
		fix := "give " + name + " an earlier sync-wave, and the same hook if this has one"
		if order.IsHelmHook(w.Object) {
			fix = fmt.Sprintf("give %s the annotations %s: %s and %s: \"%d\"", name, order.HelmHook, w.Object.Annotation(order.HelmHook),
				order.HelmWeight, order.Wave(w.Object)-1)
		}
		notes.Refuse(w.Object, "it never starts: it needs "+name+", which is not applied until this has finished or is healthy", fix)
	}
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
				pod, _ := s.Pod(w)
				unseen, _ := s.Unseen(w, nil)
				return refs.HasTarget(port, &pod.Spec) || len(unseen) > 0 || len(pod.Spec.Containers) > len(w.Template.Spec.Containers) ||
					!named && slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool { return len(c.Ports) == 0 })
			}) {
				target := cmp.Or(o.Get("spec", "ports").Index(i).Get("targetPort").String(), fmt.Sprint(port.Port))
				warn(o.Get("spec", "ports").Index(i), fmt.Sprintf("its targetPort %s is on no container of %s/%s", target, servers[0].Kind,
					servers[0].Name),
					"set targetPort to a port that a container declares")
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
