// Package workload reads the objects that make pods, and works out how many their controllers make.
package workload

import (
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/order"
	"github.com/krm-harness/krm-harness/internal/text"
)

// The kinds whose controllers differ.
const (
	Deployment  = "Deployment"
	StatefulSet = "StatefulSet"
	DaemonSet   = "DaemonSet"
	Job         = "Job"
	CronJob     = "CronJob"
	Pod         = "Pod"
	// Rollout is Argo's.
	Rollout = "Rollout"
	// Custom is any other custom kind, whatever its name. One with a pod on each node is a DaemonSet.
	Custom = "Custom"
)

// Update is what a controller does about a new template.
type Update int

// The update strategies.
const (
	// Stay leaves the pods as they are: Jobs, ReplicaSets, bare Pods, and paused or OnDelete workloads.
	Stay Update = iota
	Rolling
	Recreate
)

// Workload is an object that makes pods.
type Workload struct {
	Object                *manifest.Object
	Kind, Namespace, Name string
	Template              corev1.PodTemplateSpec
	// Fields are where the pods are described. Those of a Rollout with a workloadRef are in the other object.
	Fields Fields
	// Selector is nil for a Pod and a custom kind, and for a Job that leaves it to the server.
	Selector *metav1.LabelSelector
	// Replicas is the maximum of an autoscaler that targets the workload, a Job's
	// parallelism, or spec.replicas. It is zero for a DaemonSet.
	Replicas   int
	Autoscaled bool
	// Autoscaler is that autoscaler, if it is among the manifests.
	Autoscaler *Autoscaler
	// MinReplicas is that autoscaler's minimum.
	MinReplicas int
	// ReplicasSet is set if the object writes a number of replicas, which applying it then enforces.
	ReplicasSet bool
	// LowerBound marks the pods that an operator's object declares. The operator may make more, and add to them.
	LowerBound bool
	// AllAtOnce is set if all surge pods must be ready before any old one goes.
	AllAtOnce bool
	// Retires is the Deployment that a Rollout takes its template from, if it also scales that down.
	Retires *manifest.Object
	// Start is a StatefulSet's first ordinal.
	Start  int
	Update Update
	// Partition is the first ordinal that a StatefulSet updates.
	Partition int
	// Ordered is set for a StatefulSet that starts one pod at a time.
	Ordered bool
	// ClaimTemplates are a StatefulSet's volumeClaimTemplates.
	ClaimTemplates []corev1.PersistentVolumeClaim
	// Completions is the number of pods that a Job runs in all.
	Completions int
	// Suspended is set for a Job, a CronJob or an operator's object that starts nothing until it is resumed.
	Suspended bool
	// Paused is set for a Deployment that is.
	Paused bool
	// Faulty is set if reading it gave a finding. A value that could not be decoded is then empty.
	Faulty bool
	// Added are containers that its pods get beside those of the template.
	Added []v1alpha1.InventoryContainer
	// Unmodelled says what its controller does that the other fields leave out.
	Unmodelled []string

	// group tells the pods from the object's others.
	group              string
	surge, unavailable intstr.IntOrString
}

// String returns Kind/name or Kind/namespace/name.
func (w *Workload) String() string {
	if w.group != "" {
		return w.Object.String() + " (" + w.group + ")"
	}
	return w.Object.String()
}

// Clone returns a copy whose template and numbers may be changed.
func (w *Workload) Clone() *Workload {
	clone := *w
	clone.Template = *w.Template.DeepCopy()
	return &clone
}

// Finishes reports whether the workload's pods run to completion.
func (w *Workload) Finishes() bool { return w.Kind == Job || w.Kind == CronJob }

// CleansUp reports whether a Job's pods are deleted once they have finished.
func CleansUp(job *manifest.Object) bool {
	return job.Get("spec", "ttlSecondsAfterFinished").Exists() || order.DeletedOnSuccess(job)
}

// Controls reports whether a pod of the inventory is the workload's by its owner. A Rollout often has the name of the
// Deployment that it borrows from or replaces, and then only the label of the revision tells their ReplicaSets apart.
func (w *Workload) Controls(pod *inventory.Pod) bool {
	switch {
	case !w.Owns(pod.Owner):
		return false
	case w.Kind == Deployment:
		return !inventory.Labels(pod.Labels).Has(inventory.RolloutRevisionLabel)
	case w.Kind == Rollout:
		set := inventory.Labels(pod.Labels)
		return set.Has(inventory.RolloutRevisionLabel) || !set.Has(appsv1.DefaultDeploymentUniqueLabelKey)
	}
	return true
}

// Owns reports whether a pod's controller, as KIND/NAME, is the workload or is named as one that it makes.
func (w *Workload) Owns(owner string) bool {
	if !w.Object.Info().Builtin && w.Kind != Rollout {
		// An operator names what it makes after its object.
		_, name, _ := strings.Cut(owner, "/")
		return w.LowerBound && strings.Contains("-"+name+"-", "-"+w.Object.Name()+"-") || owner == w.Object.Kind()+"/"+w.Name
	}
	switch w.Kind {
	case Deployment, Rollout:
		hash, ok := strings.CutPrefix(owner, "ReplicaSet/"+w.Name+"-")
		return ok && !strings.Contains(hash, "-")
	case CronJob:
		minute, ok := strings.CutPrefix(owner, "Job/"+w.Name+"-")
		return ok && strings.Trim(minute, "0123456789") == ""
	}
	return owner == w.Kind+"/"+w.Name
}

// Read returns a Workload for every object that has a pod template and for each group of pods that an operator's
// object declares. A workload with a finding is still returned, but nothing about it can be proved.
func Read(objects []*manifest.Object, release inventory.Version) ([]*Workload, []finding.Finding) {
	v := reader{release: release}
	scaling := v.scaling(objects)
	byName := map[target]*manifest.Object{}
	for _, o := range objects {
		if o.Template() != nil {
			for _, name := range targets(o) {
				byName[name] = o
			}
		}
	}
	workloads, findings := make([][]*Workload, len(objects)), make([][]finding.Finding, len(objects))
	manifest.Each(len(objects), func(i int) {
		o, own := objects[i], reader{release: release}
		template := o.Template()
		if isRollout(o) && o.Get("spec", "workloadRef").Exists() {
			if template = nil; lender(o, byName) != nil {
				template = lender(o, byName).Template()
			}
		}
		if template != nil {
			workloads[i] = []*Workload{own.read(o, template, scaling)}
		} else if !isRollout(o) {
			workloads[i] = declared(o)
		}
		findings[i] = own.Findings
	})
	return slices.Concat(workloads...), append(v.Findings, slices.Concat(findings...)...)
}

// Allowances returns maxSurge and maxUnavailable of a rolling update as numbers
// of pods, rounded as the workload's controller rounds them. Only a DaemonSet
// depends on nodes, the number that it runs on.
func (w *Workload) Allowances(nodes int) (surge, unavailable int) {
	if w.Update != Rolling {
		return 0, 0
	}
	total := w.size(nodes)
	surge, unavailable = scaled(w.surge, total, true), scaled(w.unavailable, total, w.Kind == DaemonSet)
	if surge == 0 && unavailable == 0 {
		unavailable = 1
	}
	return min(surge, total), min(unavailable, total)
}

func (w *Workload) size(nodes int) int {
	if w.Kind == DaemonSet {
		return nodes
	}
	return w.Replicas
}

// scaled gives zero for an invalid value, which Read has reported.
func scaled(value intstr.IntOrString, total int, roundUp bool) int {
	n, _ := intstr.GetScaledValueFromIntOrPercent(&value, total, roundUp)
	return max(n, 0)
}

func isZero(value intstr.IntOrString) bool { return scaled(value, 100, true) == 0 }

// Peak returns the most pods that the workload has at once in a rollout, not
// counting those that are terminating, and the sum in words.
func (w *Workload) Peak(nodes int) (pods int, why string) {
	pods = w.size(nodes)
	switch {
	case w.Kind == DaemonSet:
		why = text.Count(pods, "node")
	case w.Kind == Pod:
		why = "1 pod"
	case w.Finishes():
		why = fmt.Sprintf("parallelism %d", pods)
	case w.Autoscaled:
		why = text.Count(pods, "replica") + " at the autoscaler's maximum"
	default:
		why = text.Count(pods, "replica")
	}
	if surge, _ := w.Allowances(nodes); surge > 0 {
		return pods + surge, fmt.Sprintf("%s + %d surge", why, surge)
	}
	return pods, why
}
