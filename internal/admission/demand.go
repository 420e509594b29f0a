package admission

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/text"
	"github.com/krm-harness/krm-harness/internal/workload"
)

// Demand is what a namespace's objects take from a quota at the peak of a rollout.
type Demand struct {
	Usage
	// Reasons name who takes of each dimension.
	Reasons      map[corev1.ResourceName][]string
	defaultClass string
}

// NewDemand returns the demand of a new namespace.
func (d *Defaults) NewDemand() Demand {
	demand := Demand{Usage{}, map[corev1.ResourceName][]string{}, d.storageClass}
	demand.Add(Usage{corev1.ResourceConfigMaps: count(1)}, 1, "kube-root-ca.crt")
	demand.Add(Usage{"serviceaccounts": count(1)}, 1, "default")
	return demand
}

// Add adds a multiple of a usage.
func (d Demand) Add(usage Usage, times int, reason string) {
	d.Usage.Add(usage, times)
	for dimension, each := range usage {
		if times > 0 && !each.IsZero() {
			d.Reasons[dimension] = append(d.Reasons[dimension], reason)
		}
	}
}

// AddObject adds an object itself, of any kind.
func (d Demand) AddObject(o *manifest.Object) { d.Add(ObjectUsage(o, d.defaultClass), 1, o.Name()) }

// AddWorkload adds what a workload's controller makes. Nodes is the number that a DaemonSet runs on.
func (d Demand) AddWorkload(w *workload.Workload, pod *corev1.Pod, nodes int) {
	peak, why := w.Peak(nodes)
	reason := fmt.Sprintf("%s: %s", w.Name, why)
	d.Add(PodUsage(pod), peak, reason)
	d.Add(ephemeralClaims(w, d.defaultClass), peak, reason)
	d.Add(templateClaims(w, d.defaultClass), w.Replicas, fmt.Sprintf("%s: %s", w.Name, text.Count(w.Replicas, "replica")))
	if w.Finishes() {
		d.Add(revisionUsage(w), 1, w.Name)
	} else {
		d.Add(revisionUsage(w), 2, w.Name+": 2 revisions")
	}
}

// ephemeralClaims returns what the claims take that come and go with one pod.
func ephemeralClaims(w *workload.Workload, defaultClass string) Usage {
	usage := Usage{}
	for _, volume := range w.Template.Spec.Volumes {
		if volume.Ephemeral != nil && volume.Ephemeral.VolumeClaimTemplate != nil {
			usage.Add(ClaimUsage(&volume.Ephemeral.VolumeClaimTemplate.Spec, defaultClass), 1)
		}
	}
	return usage
}

// templateClaims returns what the claims of one replica take.
func templateClaims(w *workload.Workload, defaultClass string) Usage {
	usage := Usage{}
	for i := range w.ClaimTemplates {
		usage.Add(ClaimUsage(&w.ClaimTemplates[i].Spec, defaultClass), 1)
	}
	return usage
}

// revisionUsage returns what the object takes that a controller makes for each template, or a CronJob for each run.
func revisionUsage(w *workload.Workload) Usage {
	switch {
	case w.Kind == workload.Deployment, w.Kind == workload.Rollout:
		return Usage{"count/replicasets.apps": count(1)}
	case w.Object.Is(workload.DaemonSet, workload.StatefulSet):
		return Usage{"count/controllerrevisions.apps": count(1)}
	case w.Kind == workload.CronJob && !w.Suspended:
		return Usage{"count/jobs.batch": count(1)}
	}
	return nil
}
