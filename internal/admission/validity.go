package admission

import (
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/krm-harness/krm-harness/internal/admission/note"
	"github.com/krm-harness/krm-harness/internal/admission/valid"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/workload"
)

// invalid is a doubt and no refusal, since a parent overlay, Flux's substitution or a feature gate may yet mend it.
func (r *review) invalid(what string, problems []string) {
	for _, problem := range problems {
		r.doubt(note.Invalid, what, problem)
	}
}

// checkValidity holds also a workload that makes no pods to the rules, since the server refuses its template.
func (r *review) checkValidity() {
	pod := *r.pod
	pod.Spec.Volumes = withClaims(pod.Spec.Volumes, r.Workload)
	r.invalid("it", valid.Workload(r.Workload, r.version))
	r.invalid("its pod", valid.Pod(&pod, r.version))
	if manager := r.Object.Get("spec", "managedBy").String(); r.Kind == workload.Job && manager != "" && manager != batchv1.JobControllerName {
		r.doubt(note.JobManager, manager)
	}
}

// withClaims has a StatefulSet's claims take the place of the volumes of their names.
func withClaims(volumes []corev1.Volume, w *workload.Workload) []corev1.Volume {
	for _, claim := range w.ClaimTemplates {
		volumes = slices.DeleteFunc(slices.Clone(volumes), func(v corev1.Volume) bool { return v.Name == claim.Name })
		source := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "claim"}}
		volumes = append(volumes, corev1.Volume{Name: claim.Name, VolumeSource: source})
	}
	return volumes
}

// The first release in which each feature that the proof does not model is on by default, or is there at all.
const (
	declaredFeatures   inventory.Version = 36
	devicesByDRA       inventory.Version = 36
	evictionResponders inventory.Version = 37
	defaultedPodLimit  inventory.Version = 37
)

func (r *review) checkNewerFeatures() {
	newer := func(used bool, since inventory.Version, effect note.Effect, what string) {
		if used && r.version >= since {
			r.notes.DoubtAs(effect, note.NewerFeature, r.Object, r.version, what)
		}
	}
	newer(resourcehelper.IsPodLevelResourcesSet(r.pod), defaultedPodLimit, note.MayDiffer,
		"the server completes pod-level resources in another way")
	newer(len(r.pod.Spec.EvictionResponders) > 0, evictionResponders, note.MayFail, "an eviction may wait for its responders")
	restartsAll := func(rule corev1.ContainerRestartRule) bool {
		return rule.Action != corev1.ContainerRestartRuleActionRestart
	}
	hasSuch := func(c *corev1.Container) bool { return slices.ContainsFunc(c.RestartPolicyRules, restartsAll) }
	newer(slices.ContainsFunc(containers(r.pod), hasSuch), declaredFeatures, note.MayFail,
		"only a node that declares the feature takes a pod that restarts all its containers")
	for _, name := range names(resourcehelper.PodRequests(r.pod, resourcehelper.PodResourcesOptions{})) {
		advertised := func(n *inventory.Node) bool { return n.Allocatable[name] > 0 }
		newer(isExtended(name) && !slices.ContainsFunc(r.inv.Nodes, advertised), devicesByDRA, note.MayDiffer,
			"a DRA driver may serve "+string(name)+" although no node lists it")
	}
}
