package workload

import (
	"cmp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/inventory"
)

// ScaleBetween puts the workload under an autoscaler.
func (w *Workload) ScaleBetween(least, most int) {
	w.MinReplicas, w.Replicas, w.Autoscaled = least, most, true
}

// ResourcesOf returns those of a container of the inventory, which has checked them.
func ResourcesOf(c v1alpha1.InventoryContainer) (r corev1.ResourceRequirements) {
	r.Requests, _ = inventory.ParseResources(c.Requests)
	r.Limits, _ = inventory.ParseResources(c.Limits)
	return r
}

// Keep gives a clone the fields that someone else has set in the cluster, unless its manifest sets them too.
func (w *Workload) Keep(kept *v1alpha1.InventoryKept, release inventory.Version) {
	w.keepStrategy(kept, release)
	spec := &w.Template.Spec
	spec.NodeSelector = labels.Merge(kept.NodeSelector, spec.NodeSelector)
	spec.PriorityClassName = cmp.Or(spec.PriorityClassName, kept.PriorityClassName)
	if spec.Tolerations == nil {
		spec.Tolerations = kept.Tolerations
	}
	for _, c := range kept.TopologySpreadConstraints {
		same := func(own corev1.TopologySpreadConstraint) bool { return own.TopologyKey == c.TopologyKey }
		if !slices.ContainsFunc(spec.TopologySpreadConstraints, same) {
			spec.TopologySpreadConstraints = append(spec.TopologySpreadConstraints, c)
		}
	}
	if a := kept.Affinity; a != nil {
		own := cmp.Or(spec.Affinity, &corev1.Affinity{})
		spec.Affinity = &corev1.Affinity{
			NodeAffinity: cmp.Or(own.NodeAffinity, a.NodeAffinity), PodAffinity: cmp.Or(own.PodAffinity, a.PodAffinity),
			PodAntiAffinity: cmp.Or(own.PodAntiAffinity, a.PodAntiAffinity),
		}
	}
	containers := inventory.Containers(spec)
	for _, c := range kept.Containers {
		if i := slices.IndexFunc(containers, func(own *corev1.Container) bool { return own.Name == c.Name }); i >= 0 {
			own, more := &containers[i].Resources, ResourcesOf(c)
			own.Requests, own.Limits = inventory.Fill(own.Requests, more.Requests), inventory.Fill(own.Limits, more.Limits)
		} else {
			w.Added = append(slices.Clip(w.Added), c)
		}
	}
}

func (w *Workload) keepStrategy(kept *v1alpha1.InventoryKept, release inventory.Version) {
	strategy := w.Object.Get("spec", "updateStrategy")
	if w.Kind == Deployment {
		strategy = w.Object.Get("spec", "strategy")
	}
	if w.Update != Rolling {
		return
	}
	if kept.Strategy != "" && !strategy.Exists() {
		if w.Update = Stay; kept.Strategy == string(appsv1.RecreateDeploymentStrategyType) {
			w.Update = Recreate
		}
	}
	unset := func(key string) bool { return !strategy.Get("rollingUpdate", key).Exists() }
	if kept.MaxSurge != nil && unset("maxSurge") {
		w.surge = *kept.MaxSurge
	}
	if kept.MaxUnavailable != nil && unset("maxUnavailable") && (w.Kind != StatefulSet || release >= unavailableSets) {
		w.unavailable = *kept.MaxUnavailable
	}
	if kept.Partition != nil && unset("partition") {
		w.Partition = int(*kept.Partition)
	}
}
