package render

import corev1 "k8s.io/api/core/v1"

// lowerPriority puts every pod in the run's class. The server refuses a pod
// whose own priority or preemption policy differs from its class's.
func lowerPriority(class string, workloads []*item) {
	for _, it := range workloads {
		spec := it.Template().Get("spec")
		spec.Get("priority").Delete()
		spec.Get("priorityClassName").SetString(class)
		spec.Get("preemptionPolicy").SetString(string(corev1.PreemptNever))
	}
}
