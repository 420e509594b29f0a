// Package workload reads the objects that make pods, and works out what the API
// server and the controllers would do with them.
package workload

import (
	"fmt"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/manifest"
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
	// Selector is nil for a Pod, and for a Job that leaves it to the server.
	Selector *metav1.LabelSelector
	// Replicas is the maximum of an HPA that targets the workload, a Job's
	// parallelism, or spec.replicas. It is zero for a DaemonSet.
	Replicas   int
	Autoscaled bool
	// ReplicasSet is set if the object writes a number of replicas, which applying it then enforces.
	ReplicasSet bool
	// LowerBound marks the pods that an operator's object declares. The operator may make more, and add to them.
	LowerBound bool
	// AllAtOnce is set if all surge pods must be ready before any old one goes.
	AllAtOnce bool
	// Start is a StatefulSet's first ordinal.
	Start  int
	Update Update
	// Partition is the first ordinal that a StatefulSet updates.
	Partition int
	// Ordered is set for a StatefulSet that starts one pod at a time.
	Ordered bool
	// Claims counts a StatefulSet's volumeClaimTemplates.
	Claims int
	// ClaimTemplates are a StatefulSet's volumeClaimTemplates.
	ClaimTemplates []corev1.PersistentVolumeClaim
	// Completions is the number of pods that a Job runs in all.
	Completions int
	// Suspended is set for a Job or a CronJob that starts nothing until it is resumed.
	Suspended bool
	// Paused is set for a Deployment that is.
	Paused bool

	surge, unavailable intstr.IntOrString
}

// String returns Kind/name or Kind/namespace/name.
func (w *Workload) String() string { return w.Object.String() }

// Finishes reports whether the workload's pods run to completion.
func (w *Workload) Finishes() bool { return w.Kind == Job || w.Kind == CronJob }

// Owns reports whether a pod's controller, as KIND/NAME, is the workload or is named as one that it makes.
func (w *Workload) Owns(owner string) bool {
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

// Collect returns a Workload for every object that has a pod template, and a
// finding for each value that the API server would refuse. A workload with such
// a value is still returned, but nothing about it can be proved.
func Collect(objects []*manifest.Object) ([]*Workload, []finding.Finding) {
	var workloads []*Workload
	var v validator
	maxima := v.autoscalers(objects)
	for _, o := range objects {
		if o.Template() == nil {
			continue
		}
		w := &Workload{Object: o, Kind: o.Kind(), Namespace: o.Namespace(), Name: o.Name(), Replicas: 1}
		v.version(o)
		before := len(v.findings)
		v.read(w)
		// A value that could not be decoded is empty, and saying so again would mislead.
		if len(v.findings) == before {
			v.template(w)
		}
		w.autoscale(maxima)
		workloads = append(workloads, w)
	}
	return workloads, v.findings
}

type target struct{ kind, namespace, name string }

// autoscale looks for former names too: kustomize renames a workload before a
// function runs, and the references to it only afterwards.
func (w *Workload) autoscale(maxima map[target]int) {
	if !w.Object.Is(Deployment, StatefulSet, "ReplicaSet", "ReplicationController") {
		return
	}
	for _, name := range append([]string{w.Name}, w.Object.FormerNames...) {
		if maximum, ok := maxima[target{w.Kind, w.Namespace, name}]; ok {
			w.Replicas, w.Autoscaled = maximum, true
			return
		}
	}
}

func (v *validator) autoscalers(objects []*manifest.Object) map[target]int {
	maxima := map[target]int{}
	for _, o := range objects {
		if !o.Is("HorizontalPodAutoscaler") {
			continue
		}
		var spec struct {
			Target      autoscalingv2.CrossVersionObjectReference `json:"scaleTargetRef"`
			MaxReplicas int32                                     `json:"maxReplicas"`
		}
		if v.decode(o.Get("spec"), &spec) && spec.MaxReplicas < 1 {
			v.add(o.Get("spec", "maxReplicas"), "maxReplicas must be at least 1", "set maxReplicas")
		}
		if spec.Target.APIVersion == "" || manifest.IsBuiltin(manifest.GroupOf(spec.Target.APIVersion), spec.Target.Kind) {
			key := target{spec.Target.Kind, o.Namespace(), spec.Target.Name}
			maxima[key] = max(maxima[key], int(spec.MaxReplicas))
		}
	}
	return maxima
}

func (v *validator) read(w *Workload) {
	spec := w.Object.Get("spec")
	w.ReplicasSet = spec.Get("replicas").Exists()
	switch w.Kind {
	case Deployment:
		v.readDeployment(w, spec)
	case StatefulSet:
		v.readStatefulSet(w, spec)
	case DaemonSet:
		v.readDaemonSet(w, spec)
	case Job:
		v.readJob(w, spec)
	case CronJob:
		v.readJob(w, spec.Get("jobTemplate", "spec"))
		w.Suspended = w.Suspended || spec.Get("suspend").Bool()
	case Pod:
		v.decode(w.Object.Get(), &w.Template)
	case "ReplicaSet":
		var s appsv1.ReplicaSetSpec
		v.decode(spec, &s)
		w.Template, w.Selector, w.Replicas = s.Template, s.Selector, v.count(spec.Get("replicas"), s.Replicas, 1)
	default:
		v.readReplicationController(w, spec)
	}
}

func (v *validator) readReplicationController(w *Workload, spec *manifest.Field) {
	var s corev1.ReplicationControllerSpec
	v.decode(spec, &s)
	if s.Template != nil {
		w.Template = *s.Template
	}
	if len(s.Selector) == 0 {
		s.Selector = w.Template.Labels
	}
	w.Selector, w.Replicas = &metav1.LabelSelector{MatchLabels: s.Selector}, v.count(spec.Get("replicas"), s.Replicas, 1)
}

func (v *validator) readDeployment(w *Workload, spec *manifest.Field) {
	var s appsv1.DeploymentSpec
	v.decode(spec, &s)
	w.Template, w.Selector, w.Replicas = s.Template, s.Selector, v.count(spec.Get("replicas"), s.Replicas, 1)
	w.surge, w.unavailable = intstr.FromString("25%"), intstr.FromString("25%")
	w.Update = v.strategy(spec.Get("strategy"), "Recreate", Recreate)
	if r := s.Strategy.RollingUpdate; r != nil {
		v.allowances(w, spec.Get("strategy", "rollingUpdate"), r.MaxSurge, r.MaxUnavailable)
	}
	if w.Paused = s.Paused; w.Paused {
		w.Update = Stay
	}
}

func (v *validator) readStatefulSet(w *Workload, spec *manifest.Field) {
	var s appsv1.StatefulSetSpec
	v.decode(spec, &s)
	w.Template, w.Selector, w.Replicas = s.Template, s.Selector, v.count(spec.Get("replicas"), s.Replicas, 1)
	if s.Ordinals != nil {
		w.Start = v.count(spec.Get("ordinals", "start"), &s.Ordinals.Start, 0)
	}
	v.oneOf(spec.Get("podManagementPolicy"), "", "OrderedReady", "Parallel")
	w.Ordered, w.Claims = s.PodManagementPolicy != appsv1.ParallelPodManagement, len(s.VolumeClaimTemplates)
	w.unavailable, w.ClaimTemplates = intstr.FromInt32(1), s.VolumeClaimTemplates
	w.Update = v.strategy(spec.Get("updateStrategy"), "OnDelete", Stay)
	if r := s.UpdateStrategy.RollingUpdate; r != nil {
		rolling := spec.Get("updateStrategy", "rollingUpdate")
		w.Partition = v.count(rolling.Get("partition"), r.Partition, 0)
		v.allowances(w, rolling, nil, r.MaxUnavailable)
	}
}

func (v *validator) readDaemonSet(w *Workload, spec *manifest.Field) {
	var s appsv1.DaemonSetSpec
	v.decode(spec, &s)
	w.Template, w.Selector, w.Replicas = s.Template, s.Selector, 0
	w.unavailable = intstr.FromInt32(1)
	w.Update = v.strategy(spec.Get("updateStrategy"), "OnDelete", Stay)
	if r := s.UpdateStrategy.RollingUpdate; r != nil && w.Update == Rolling {
		rolling := spec.Get("updateStrategy", "rollingUpdate")
		v.allowances(w, rolling, r.MaxSurge, r.MaxUnavailable)
		if !isZero(w.surge) && !isZero(w.unavailable) {
			v.add(rolling.Get("maxSurge"), "a DaemonSet cannot have both maxSurge and maxUnavailable, which is 1 unless set",
				"set maxUnavailable: 0")
		}
	}
}

func (v *validator) readJob(w *Workload, spec *manifest.Field) {
	var s batchv1.JobSpec
	v.decode(spec, &s)
	w.Template, w.Selector, w.Replicas = s.Template, s.Selector, v.count(spec.Get("parallelism"), s.Parallelism, 1)
	w.Completions = v.count(spec.Get("completions"), s.Completions, w.Replicas)
	w.Suspended = s.Suspend != nil && *s.Suspend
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

// scaled gives zero for an invalid value, which Collect has reported.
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
