package admission

import (
	"fmt"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/krm-harness/krm-harness/internal/admission/valid"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/workload"
)

// invalid is a doubt and no refusal, since a parent overlay, Flux's substitution or a feature gate may yet mend it.
func (r *review) invalid(what string, problems []string) {
	for _, problem := range problems {
		r.note(MayFail, fmt.Sprintf("Kubernetes does not take %s as it stands: %s", what, problem), "correct that field")
	}
}

// checkValidity holds also a workload that makes no pods to the rules, since the server refuses its template.
func (r *review) checkValidity() {
	pod := *r.pod
	// A StatefulSet's claims take the place of the volumes of their names.
	for _, claim := range r.ClaimTemplates {
		pod.Spec.Volumes = slices.DeleteFunc(slices.Clone(pod.Spec.Volumes), func(v corev1.Volume) bool { return v.Name == claim.Name })
		source := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "claim"}}
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: claim.Name, VolumeSource: source})
	}
	r.invalid("it", valid.Workload(r.Workload, r.version))
	r.invalid("its pod", valid.Pod(&pod, r.version))
	if manager := r.Object.Get("spec", "managedBy").String(); r.Kind == workload.Job && manager != "" && manager != batchv1.JobControllerName {
		r.note(MayDiffer, "it is managed by "+manager+", which is not modelled", "")
	}
}

// The first release in which each feature that the proof does not model is on by default, or is there at all.
const (
	declaredFeatures   inventory.Version = 36
	devicesByDRA       inventory.Version = 36
	evictionResponders inventory.Version = 37
	defaultedPodLimit  inventory.Version = 37
)

func (r *review) checkNewerFeatures() {
	newer := func(used bool, since inventory.Version, effect Effect, what string) {
		if used && r.version >= since {
			r.note(effect, fmt.Sprintf("in Kubernetes %s %s, which is not modelled", r.version, what), "confirm on a cluster")
		}
	}
	newer(resourcehelper.IsPodLevelResourcesSet(r.pod), defaultedPodLimit, MayDiffer,
		"the server completes pod-level resources in another way")
	newer(len(r.pod.Spec.EvictionResponders) > 0, evictionResponders, MayFail, "an eviction may wait for its responders")
	restartsAll := func(rule corev1.ContainerRestartRule) bool {
		return rule.Action != corev1.ContainerRestartRuleActionRestart
	}
	newer(slices.ContainsFunc(containers(r.pod), func(c *corev1.Container) bool {
		return slices.ContainsFunc(c.RestartPolicyRules,
			restartsAll)
	}),
		declaredFeatures, MayFail, "only a node that declares the feature takes a pod that restarts all its containers")
	for _, name := range names(resourcehelper.PodRequests(r.pod, resourcehelper.PodResourcesOptions{})) {
		advertised := func(n *inventory.Node) bool { return n.Allocatable[name] > 0 }
		newer(isExtended(name) && !slices.ContainsFunc(r.inv.Nodes, advertised), devicesByDRA, MayDiffer,
			"a DRA driver may serve "+string(name)+" although no node lists it")
	}
}
