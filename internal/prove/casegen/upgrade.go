package casegen

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
)

// upgrade changes the workloads in place, and returns them with perhaps a new one.
func (g *generator) upgrade(workloads []any) []any {
	for _, workload := range workloads {
		switch w := workload.(type) {
		case *appsv1.Deployment:
			g.revise(&w.Spec.Template, w.Name, appsv1.DefaultDeploymentUniqueLabelKey)
			g.rescale(w.Spec.Replicas)
			if g.chance(20) {
				w.Spec.Strategy = g.deploymentStrategy()
			}
			if g.chance(3) {
				w.Spec.Selector.MatchLabels = w.Spec.Template.Labels
			}
		case *appsv1.StatefulSet:
			g.revise(&w.Spec.Template, w.Name, appsv1.ControllerRevisionHashLabelKey)
			g.rescale(w.Spec.Replicas)
			if g.chance(4) {
				w.Spec.ServiceName = "renamed"
			}
		case *appsv1.DaemonSet:
			g.revise(&w.Spec.Template, w.Name, appsv1.ControllerRevisionHashLabelKey)
			w.Spec.Template.Spec.TopologySpreadConstraints = nil
		}
	}
	if g.chance(15) {
		workloads = append(workloads, g.workload("added"))
	}
	return workloads
}

func (g *generator) rescale(replicas *int32) {
	if g.chance(25) {
		*replicas = int32(g.between(1, g.Replicas))
	}
}

// revise leaves a template as it is, or changes its image, its size, its ports or all its constraints.
func (g *generator) revise(template *corev1.PodTemplateSpec, app, revisionLabel string) {
	spec := &template.Spec
	switch roll := g.IntN(100); {
	case roll < 15:
	case roll < 35:
		spec.Containers[0].Image += ":2"
	case roll < 65 && spec.Resources == nil:
		spec.Containers[0].Resources = corev1.ResourceRequirements{Requests: cpu(pick(g, 100, 250, 500, 1000, 1000, 1500))}
	case roll < 72:
		spec.Containers[0].Ports = g.ports()
	default:
		next := g.template(app, 0, revisionLabel).Spec
		next.Volumes, next.Containers[0].VolumeMounts = spec.Volumes, spec.Containers[0].VolumeMounts
		*spec = next
	}
}
