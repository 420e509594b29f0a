package admission

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/admission/note"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/text"
	"github.com/krm-harness/krm-harness/internal/workload"
)

// The releases on whose control planes the proof has been tried.
const oldestTested, newestTested inventory.Version = 30, 34

// Notes returns what holds for the run as a whole, whose workloads these are.
func (s *Server) Notes(workloads []*workload.Workload) (notes note.List) {
	unbounded := map[string]bool{}
	for _, w := range workloads {
		unbounded[w.Namespace] = true
	}
	undefaulted := maps.Clone(unbounded)
	for name := range s.quotas {
		delete(unbounded, name.Namespace)
	}
	for _, limits := range s.LimitRanges {
		delete(undefaulted, limits.Namespace)
	}
	if len(unbounded) > 0 && !slices.Contains(s.inv.Failed, "ResourceQuota") {
		notes.AssumeRoutine("no ResourceQuota applies in %s", text.List(slices.Sorted(maps.Keys(unbounded))))
	}
	if len(undefaulted) > 0 && !slices.Contains(s.inv.Failed, "LimitRange") {
		notes.AssumeRoutine("no LimitRange applies in %s", text.List(slices.Sorted(maps.Keys(undefaulted))))
	}
	s.noteAdmitters(&notes, workloads)
	if s.version < oldestTested || s.version > newestTested {
		notes.Assume("Kubernetes %s schedules as the releases do that the proof is tested on, %s to %s", s.version, oldestTested, newestTested)
	}
	for _, kind := range s.inv.Failed {
		if effect, matters := s.failure(kind, workloads); matters && len(workloads) > 0 {
			notes.DoubtAs(effect, note.ExportFailed, nil, kind)
		}
	}
	return slices.Concat(notes, s.serviceNotes(), s.claimNotes(workloads), s.autoscalerNotes(), s.bystanders(), retirements(workloads))
}

// autoscalerNotes covers the autoscalers whose targets the manifests do not have.
func (s *Server) autoscalerNotes() (notes note.List) {
	for _, a := range workload.StrayAutoscalers(s.objects) {
		if kind, name := a.Target(); s.inv.Workload(kind, a.Object.Namespace(), name) != nil {
			notes.Doubt(note.StrayAutoscaler, a.Object, kind, name)
		} else {
			notes.Assume("%s adds no pods: its target %s/%s is not among the manifests", a.Object, kind, name)
		}
	}
	return notes
}

// retirements rests on this: a Deployment that its Rollout scales down is counted in full, so it may take less room.
func retirements(workloads []*workload.Workload) (notes note.List) {
	retired := map[*manifest.Object]bool{}
	for _, w := range workloads {
		retired[w.Retires] = true
	}
	for _, w := range workloads {
		if retired[w.Object] && w.Replicas > 0 {
			notes.Doubt(note.Retired, w.Object)
		}
	}
	return notes
}

// failure says what it means for the workloads that a kind's export failed.
// A class that a pod names and that is missing is a note of that pod's.
func (s *Server) failure(kind string, workloads []*workload.Workload) (effect note.Effect, matters bool) {
	some := func(holds func(*workload.Workload) bool) bool { return slices.ContainsFunc(workloads, holds) }
	switch kind {
	case "ResourceQuota":
		return note.MayFail, true
	case "LimitRange":
		// Its defaults may be what a quota asks for.
		if len(s.quotas) > 0 {
			return note.MayDiffer, true
		}
		return note.MayFail, true
	case "Namespace":
		return note.MayFail, some(func(w *workload.Workload) bool { _, known := s.NamespaceLabels(w.Namespace); return !known })
	case "PriorityClass":
		// The default class decides which scoped quotas count a pod.
		for _, quota := range s.quotas {
			matters = matters || quota.Spec.ScopeSelector != nil || slices.Contains(quota.Spec.Scopes, corev1.ResourceQuotaScopePriorityClass)
		}
		return note.MayDiffer, matters
	}
	return note.MayDiffer, slices.Contains(inventory.StorageKinds, kind) && s.needs(kind) && some(hasClaims)
}

// needs reports whether a kind of storage can bear on a proof. Attachments mostly repeat what the pods show.
func (s *Server) needs(kind string) bool {
	if kind == "CSIStorageCapacity" {
		return slices.ContainsFunc(s.storage.Drivers, func(d v1alpha1.InventoryDriver) bool { return d.StorageCapacity })
	}
	return kind != "VolumeAttachment"
}

func hasClaims(w *workload.Workload) bool {
	return len(w.ClaimTemplates) > 0 ||
		slices.ContainsFunc(w.Template.Spec.Volumes, func(v corev1.Volume) bool { return v.PersistentVolumeClaim != nil || v.Ephemeral != nil })
}
