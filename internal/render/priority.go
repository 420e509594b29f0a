package render

import corev1 "k8s.io/api/core/v1"

// lowerPriority puts every pod in the run's class. The server refuses a pod
// whose own priority or preemption policy differs from its class's.
func lowerPriority(cfg config, b *base) {
	for _, it := range b.workloads {
		spec := it.Template().Get("spec")
		spec.Get("priority").Delete()
		spec.Get("priorityClassName").SetString(cfg.id)
		spec.Get("preemptionPolicy").SetString(string(corev1.PreemptNever))
	}
}
