package workload

import (
	"cmp"

	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// MustStay returns how many of the pods that a budget expects must stay healthy.
func MustStay(spec policyv1.PodDisruptionBudgetSpec, pods int) int {
	bound := cmp.Or(spec.MaxUnavailable, spec.MinAvailable)
	// The controller rounds both kinds of percentage up. With neither bound it expects no pod, and allows nothing.
	scaled, _ := intstr.GetScaledValueFromIntOrPercent(bound, pods, true)
	switch {
	case bound == nil:
		return pods
	case spec.MaxUnavailable != nil:
		return max(0, pods-scaled)
	}
	return scaled
}
