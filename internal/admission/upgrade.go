package admission

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/admission/note"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/order"
	"github.com/krm-harness/krm-harness/internal/text"
	"github.com/krm-harness/krm-harness/internal/workload"
)

// HasTemplate reports whether one of a workload's running pods has its template already, and whether the inventory can tell.
func (s *Server) HasTemplate(w *workload.Workload, pod *inventory.Pod) (same, known bool) {
	if s.awaitsNames(w) {
		return false, false
	}
	running := s.inv.Workload(w.Kind, w.Namespace, w.Name)
	if running != nil && running.Template != "" {
		same = running.Template == inventory.TemplateDigest(&w.Template)
		key, revision, _ := strings.Cut(running.Revision, "=")
		switch {
		case !running.Updating, key != "" && inventory.Labels(pod.Labels).Get(key) == revision:
			return same, true
		case key != "" && same:
			return false, true
		}
	}
	if name, ok := strings.CutPrefix(pod.Owner, "ReplicaSet/"); ok {
		if set := s.inv.Workload("ReplicaSet", w.Namespace, name); set != nil && set.Template != "" {
			return set.Template == inventory.TemplateDigest(&w.Template), true
		}
	}
	return false, false
}

// Upgraded returns a workload as it is once it has been applied over the one in the cluster, and what that rests on. An install
// meets the cluster's autoscaler and what was set by hand too, but is not paused. If nothing remains, it returns the same pointer.
func (s *Server) Upgraded(w *workload.Workload, event order.Event) (upgraded *workload.Workload, notes note.List) {
	live, autoscaler := s.inv.Workload(w.Kind, w.Namespace, w.Name), s.autoscalers[reference{w.Object.Kind(), w.Namespace, w.Name}]
	if order.IsHook(w.Object) || w.LowerBound || w.Finishes() {
		return w, nil
	}
	upgraded = w
	edit := func() *workload.Workload {
		if upgraded == w {
			upgraded = w.Clone()
		}
		return upgraded
	}
	if live != nil && live.Kept != nil {
		edit().Keep(live.Kept, s.version)
	}
	switch {
	case autoscaler == nil || w.Autoscaled:
		if event == order.Upgrade && !w.Autoscaled && s.dropsReplicas(w) {
			edit().ReplicasSet = true
		}
	case event == order.Upgrade && live != nil && live.Template != inventory.TemplateDigest(&upgraded.Template):
		edit().ScaleBetween(int(autoscaler.Min), int(autoscaler.Max))
		notes.Assume("%s rolls at %s, the maximum of HorizontalPodAutoscaler %s, which is only in the cluster", w,
			text.Count(upgraded.Replicas, "replica"), autoscaler.Name)
	default:
		// The manifests do not ask for its maximum, and start no rollout that could meet it.
		if edit().ReplicasSet = true; live != nil && !w.ReplicasSet {
			upgraded.Replicas = int(live.Replicas)
		}
		upgraded.Replicas = min(max(upgraded.Replicas, int(autoscaler.Min)), int(autoscaler.Max))
	}
	if event == order.Upgrade && live != nil && live.Paused && !slices.Contains(live.Applied, "paused") &&
		!w.Object.Get("spec", "paused").Exists() {
		edit().Paused = true
		upgraded.Update = workload.Stay
	}
	return upgraded, notes
}

func (s *Server) dropsReplicas(w *workload.Workload) bool {
	live := s.inv.Workload(w.Kind, w.Namespace, w.Name)
	return live != nil && live.Replicas != 1 && !w.ReplicasSet && slices.Contains(live.Applied, "replicas")
}

// awaitsNames reports whether kustomize has yet to write another object's final name into a workload.
func (s *Server) awaitsNames(w *workload.Workload) bool {
	if len(s.renamed) == 0 {
		return false
	}
	spec := &w.Template.Spec
	references := []reference{
		{"ServiceAccount", w.Namespace, spec.ServiceAccountName}, {"PriorityClass", "", spec.PriorityClassName},
		{"Service", w.Namespace, w.Object.Get("spec", "serviceName").String()},
	}
	if template := w.Fields.Template; template != nil {
		for _, input := range manifest.Inputs(template) {
			references = append(references, reference{input.Kind, w.Namespace, input.Name})
		}
	}
	for _, volume := range spec.Volumes {
		if claim := volume.PersistentVolumeClaim; claim != nil {
			references = append(references, reference{"PersistentVolumeClaim", w.Namespace, claim.ClaimName})
		}
	}
	return slices.ContainsFunc(references, func(r reference) bool { return s.renamed[r] != "" })
}

// Changes returns a note for each change to a running workload that the server refuses.
func (s *Server) Changes(w *workload.Workload) (notes note.List) {
	if w.Object.Is(workload.Pod) && !order.IsReplaced(w.Object) {
		notes.Assume("%s is new or unchanged: a Pod is immutable, and the inventory has no pod names", w)
	}
	running := s.inv.Workload(w.Kind, w.Namespace, w.Name)
	if running == nil && slices.Contains(s.inv.Failed, w.Kind) {
		notes.Doubt(note.ChangeUnseen, w.Object, w.Kind)
	}
	if upgraded, _ := s.Upgraded(w, order.Upgrade); upgraded.Paused && !w.Paused {
		if running.Template == "" || s.awaitsNames(w) {
			notes.Doubt(note.PausedUnseen, w.Object)
		} else if running.Template != inventory.TemplateDigest(&upgraded.Template) {
			notes.Refuse(w.Object, "it is paused in the cluster, and an apply keeps that, so its new template never rolls out",
				fmt.Sprintf("run `kubectl rollout resume deployment/%s -n %s`, or set spec.paused: false", w.Name, w.Namespace))
		}
	}
	var spec inventory.WorkloadSpec
	if running == nil || !w.Object.Is(w.Kind) || order.IsReplaced(w.Object) || len(w.Object.Get("spec").Decode(&spec)) > 0 {
		return notes
	}
	refuse := func(effect note.Effect, problem string) {
		notes.DoubtAs(effect, note.ChangeRefused, w.Object, problem, w.Kind)
	}
	unlessRenamed := note.Refused
	if s.awaitsNames(w) {
		unlessRenamed = note.MayFail
	}
	wanted := spec.Immutable(w.Kind)
	for _, field := range slices.Sorted(maps.Keys(wanted)) {
		switch has, known := running.Immutable[field]; {
		case !known || has == wanted[field]:
		case field == "volumeClaimTemplates":
			refuse(unlessRenamed, "its spec.volumeClaimTemplates cannot be changed, and the running ones differ")
		case field == "serviceName":
			refuse(unlessRenamed, immutable(field, has, wanted[field]))
		default:
			refuse(note.Refused, immutable(field, has, wanted[field]))
		}
	}
	switch {
	case w.Kind != workload.Job:
	case running.Template == "":
		notes.Doubt(note.JobTemplateUnseen, w.Object)
	case running.Template != inventory.TemplateDigest(&w.Template):
		refuse(unlessRenamed, "its spec.template cannot be changed, and the one in the cluster differs")
	}
	return notes
}

func immutable(field, has, wanted string) string {
	return fmt.Sprintf("its spec.%s is immutable: it is %q in the cluster, and the server refuses %q", field, has, wanted)
}

// ObjectChanges returns a note for each change that the server refuses, beside those that Changes finds.
func (s *Server) ObjectChanges() (notes note.List) {
	for _, c := range s.reapplied {
		if problem := s.claimChange(s.storage.Claim(c.Namespace, c.Name), &c.InventoryClaim); problem != "" && !order.IsReplaced(c.object) {
			notes.Refuse(c.object, problem, "keep the claim as it is, or give it another name and move its data")
		}
	}
	for _, o := range s.objects {
		if problem := s.classChange(o); problem != "" && !order.IsReplaced(o) {
			notes.Refuse(o, problem, "keep the class as it is, or delete it first, or give it another name")
		} else if problem := s.serviceChange(o); problem != "" && !order.IsReplaced(o) {
			notes.Refuse(o, problem, "keep the field as it is, or delete the Service first, or give it another name")
		} else if s.mayChangeAddress(o) {
			notes.Doubt(note.ServiceUnseen, o, o.Get("spec", "clusterIP").String())
		} else {
			s.judge(&notes, o, false, true)
		}
	}
	return notes
}

func (s *Server) classChange(o *manifest.Object) string {
	switch {
	case o.Is("StorageClass"):
		has, wanted := s.inv.Storage.Class(o.Name()), s.storage.Class(o.Name())
		if has != nil && wanted != nil && (has.Provisioner != wanted.Provisioner || has.WaitForFirstConsumer != wanted.WaitForFirstConsumer) {
			return "its provisioner and volumeBindingMode are immutable, and those in the cluster differ"
		}
	case o.Is("PriorityClass"):
		wanted := s.priorityClasses[o.Name()]
		if slices.ContainsFunc(s.inv.PriorityClasses, func(has v1alpha1.InventoryPriorityClass) bool {
			return has.Name == o.Name() && (has.Value != wanted.Value || has.PreemptionPolicy != wanted.PreemptionPolicy)
		}) {
			return "its value and preemptionPolicy are immutable, and those in the cluster differ"
		}
	}
	return ""
}

func (s *Server) claimChange(has, wanted *v1alpha1.InventoryClaim) string {
	grows := wanted.Storage.Cmp(has.Storage)
	switch {
	case wanted.Class != nil && has.Class != nil && *has.Class != s.currentName("StorageClass", "", *wanted.Class):
		return immutable("storageClassName", *has.Class, *wanted.Class)
	case !slices.Equal(has.AccessModes, wanted.AccessModes):
		return immutable("accessModes", fmt.Sprint(has.AccessModes), fmt.Sprint(wanted.AccessModes))
	case wanted.VolumeName != "" && has.VolumeName != "" && has.VolumeName != wanted.VolumeName:
		return immutable("volumeName", has.VolumeName, wanted.VolumeName)
	case has.Block != wanted.Block || !equality.Semantic.DeepEqual(has.Selector, wanted.Selector):
		return "its spec.volumeMode and spec.selector are immutable, and those in the cluster differ"
	case grows < 0:
		return fmt.Sprintf("it has %s in the cluster, and cannot shrink to %s", &has.Storage, &wanted.Storage)
	case grows > 0 && (has.Phase == corev1.ClaimPending || !s.expands(has)):
		return fmt.Sprintf("it has %s in the cluster, and only a bound claim whose class allows expansion can grow to %s",
			&has.Storage, &wanted.Storage)
	}
	return ""
}

// expands gives a class that is not known the benefit of the doubt: the proof doubts such a claim anyway.
func (s *Server) expands(claim *v1alpha1.InventoryClaim) bool {
	if claim.Class == nil || *claim.Class == "" {
		return false
	}
	class := s.storage.Class(*claim.Class)
	return class == nil || class.Expandable
}
