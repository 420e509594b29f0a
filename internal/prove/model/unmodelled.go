package model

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

// noteCustomKinds covers the custom resources whose pods are not known.
func (c *Cluster) noteCustomKinds(objects []*manifest.Object, workloads []*workload.Workload) {
	quiet, whole := map[string]bool{}, map[*manifest.Object]bool{}
	for _, w := range workloads {
		whole[w.Object] = !w.LowerBound
	}
	for _, o := range objects {
		switch info := o.Info(); {
		case whole[o]:
		case o.SignOfPods() != nil && len(o.PodGroups()) > 0:
			c.notes.Doubt(note.OperatorAdds, o)
		case o.SignOfPods() != nil:
			c.notes.Doubt(note.OperatorPods, o)
		case !info.Builtin && o.Template() == nil && info.Scales == nil && !o.IsHostFile() && o.Group() != v1alpha1.Group:
			quiet[o.Kind()] = true
		}
	}
	if len(quiet) > 0 {
		c.notes.AssumeRoutine("no operator makes or changes pods for %s", text.List(slices.Sorted(maps.Keys(quiet))))
	}
}

// HasOtherScheduler reports whether a pod is bound by another scheduler than the default one.
func HasOtherScheduler(pod *corev1.Pod) bool {
	return pod.Spec.SchedulerName != "" && pod.Spec.SchedulerName != corev1.DefaultSchedulerName && pod.Spec.NodeName == ""
}

// HardSpreads leaves out ScheduleAnyway, which only affects scoring and so cannot break a proof.
func HardSpreads(pod *corev1.Pod) []corev1.TopologySpreadConstraint {
	return slices.DeleteFunc(slices.Clone(pod.Spec.TopologySpreadConstraints), func(c corev1.TopologySpreadConstraint) bool {
		return c.WhenUnsatisfiable != corev1.DoNotSchedule
	})
}

// IgnoresAffinity reports whether a spread counts the nodes that its pod does not select.
func IgnoresAffinity(c corev1.TopologySpreadConstraint) bool {
	return c.NodeAffinityPolicy != nil && *c.NodeAffinityPolicy == corev1.NodeInclusionPolicyIgnore
}

func (a *Admitted) noteUnmodelled() {
	spec := &a.Pod.Spec
	if slices.ContainsFunc(spec.Volumes, func(v corev1.Volume) bool { return inventory.IsDisk(&v) }) {
		a.notes.Doubt(note.DirectDisk, a.Object)
	}
	if len(spec.ResourceClaims) > 0 {
		a.notes.Doubt(note.ResourceClaims, a.Object)
	}
	if len(spec.SchedulingGates) > 0 {
		a.notes.Doubt(note.SchedulingGates, a.Object)
	}
	if spec.SchedulingGroup != nil {
		a.notes.Doubt(note.SchedulingGroup, a.Object)
	}
	if HasOtherScheduler(a.Pod) {
		// The kubelet enforces room and ports under any scheduler, but not the rules between pods.
		effect := note.MayFail
		if affinity, anti := workload.AffinityTerms(spec.Affinity); len(affinity)+len(anti)+len(HardSpreads(a.Pod)) > 0 {
			effect = note.MayDiffer
		}
		a.notes.DoubtAs(effect, note.OtherScheduler, a.Object, spec.SchedulerName)
	}
}
