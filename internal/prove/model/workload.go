package model

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/order"
	"github.com/krm-harness/krm-harness/internal/workload"
)

// Workload is a workload as its controller sees it.
type Workload struct {
	*Admitted
	ID int
	// Size is the number of pods that run at once, and Total the number that an install binds.
	Size, Total int
	// Keeps is the number of old pods that an update leaves alone.
	Keeps              int
	Surge, Unavailable int
	// Targets are the nodes of a DaemonSet.
	Targets []int32
	// Current is the revision that the manifests make. Next is the one after it, or nil if there is no rollout.
	Current, Next *Revision
	// Revisions has those, and the others of which pods are running.
	Revisions []*Revision
	// Numbered is set for a StatefulSet whose pods differ by ordinal, and PodClaims has each ordinal's own claims.
	Numbered  bool
	PodClaims [][]*Claim
	// Phase is when it is applied, and After has the workloads that must be done before that.
	Phase order.Phase
	After []*Workload
	// Tracked is set when it matters that a pod is created before it is bound:
	// it then holds a scarce quota, or a DaemonSet's surge slot.
	Tracked bool
}

// Generation orders a workload's revisions. A controller replaces the pods of those before its target.
type Generation int

// The generations.
const (
	// Surplus pods are not wanted at all, such as a DaemonSet's on a node that it no longer selects.
	Surplus Generation = iota
	Outdated
	UpToDate
	Upcoming
)

// Revision is the pods of one workload and template, which no constraint tells apart.
type Revision struct {
	ID         int
	Workload   *Workload
	Generation Generation
	Labels     labels.Set
	// Request is by resource and Usage by limit, for one pod.
	Request, Usage []int64
	// Shape is the same for the revisions that request the same.
	Shape        int
	Ports        []inventory.HostPort
	AntiAffinity []corev1.PodAffinityTerm
	// Claims are those that its pods share.
	Claims  []*Claim
	Budgets []*Budget
	// Running are its pods at the start.
	Running []Pod
	// Spare is how many more pods an outdated revision may get: a Deployment is scaled before it is rolled.
	Spare int
	// Lingers is set when a pod on its way out can let another bind. Otherwise it
	// only takes choices away for a while, and may as well vanish at once.
	Lingers bool

	requested inventory.Amounts
	// source is one of its pods in the inventory, if it has any, and mounts are their shared claims.
	source *inventory.Pod
	mounts []string
}

// OrdinalLabels differ between the pods of one StatefulSet or Job, so no revision has them.
var OrdinalLabels = []string{appsv1.StatefulSetPodNameLabel, appsv1.PodIndexLabel, batchv1.JobCompletionIndexAnnotation}

// IsDaemon reports whether the workload has a pod on each of its Targets.
func (w *Workload) IsDaemon() bool { return w.Kind == workload.DaemonSet }

// IsBare reports whether the workload is a Pod, which nothing replaces.
func (w *Workload) IsBare() bool { return w.Kind == workload.Pod }

// Priority returns that of its pods.
func (w *Workload) Priority() int32 { return *cmp.Or(w.Pod.Spec.Priority, new(int32)) }

// RunningPods returns the number of its pods at the start.
func (w *Workload) RunningPods() (pods int) {
	for _, r := range w.Revisions {
		pods += len(r.Running)
	}
	return pods
}

// HasPods reports whether the workload ever has a pod.
func (w *Workload) HasPods() bool { return w.Size > 0 || w.RunningPods() > 0 }

// Lasting returns the number of its pods that stay.
func (w *Workload) Lasting() int {
	if w.Finishes() {
		return 0
	}
	return w.Size
}

// SurgeNeeded returns the number of new pods that an update must have before any old one may go.
func (w *Workload) SurgeNeeded() int {
	switch {
	case w.Update != workload.Rolling || w.Unavailable > 0:
		return 0
	case w.AllAtOnce:
		return w.Surge
	}
	return 1
}

// Most returns the number of its pods that there can be at once.
func (w *Workload) Most() int {
	pods := max(w.Size, w.RunningPods())
	if slices.ContainsFunc(w.Revisions, func(r *Revision) bool { return r.Lingers }) {
		return pods + w.Size + w.Surge
	}
	return pods + w.Surge
}

// ClaimsOf returns the claims of one of a revision's pods.
func (r *Revision) ClaimsOf(ordinal int32) []*Claim {
	if own := r.Workload.PodClaims; int(ordinal) < len(own) && r.Generation != Surplus {
		return slices.Concat(r.Claims, own[ordinal])
	}
	return r.Claims
}

func (m *Model) addWorkload(a *Admitted) {
	w, running := &Workload{Admitted: a, ID: len(m.Workloads), Size: a.Replicas}, m.runningPods(a)
	switch {
	case a.Suspended, a.idle:
		w.Size = 0
	case a.Finishes():
		w.Size = min(a.Replicas, a.Completions)
	case w.IsDaemon():
		filter := workload.NewNodeFilter(a.Pod)
		for n, node := range m.Inventory.Nodes {
			if filter.CanUse(node) {
				w.Targets = append(w.Targets, int32(n))
			}
		}
		m.keepDaemonNodes(w, running)
		w.Size = len(w.Targets)
	}
	if a.idle {
		m.keepRunningPods(w, running)
	} else if m.Start != Empty {
		w.Size = m.runningSize(w, running)
	}
	if w.Total = w.Size; a.Finishes() && w.Size > 0 {
		w.Total = a.Completions
	}
	sized := *a.Workload
	sized.Replicas = w.Size
	w.Keeps = min(a.Partition, w.Size)
	w.Surge, w.Unavailable = sized.Allowances(w.Size)
	m.Workloads = append(m.Workloads, w)
	if len(running) > 0 {
		m.addRunning(w, running)
	}
	if w.Current == nil {
		w.Current = m.addRevision(w.fromTemplate(UpToDate))
	}
	if m.Start == Empty && a.Update != workload.Stay && w.Size > w.Keeps {
		w.Next = m.addRevision(w.fromTemplate(Upcoming))
	}
	w.Tracked = w.IsDaemon() && w.Surge > 0
}

func (m *Model) addRevision(r *Revision) *Revision {
	r.ID = len(m.Revisions)
	m.Revisions, r.Workload.Revisions = append(m.Revisions, r), append(r.Workload.Revisions, r)
	return r
}

// fromTemplate gives the pods the labels that their controller adds.
func (w *Workload) fromTemplate(generation Generation) *Revision {
	r := &Revision{
		Workload: w, Generation: generation, Labels: labels.Set{}, Ports: inventory.HostPorts(&w.Pod.Spec),
		requested: inventory.AmountsOf(resourcehelper.PodRequests(w.Pod, resourcehelper.PodResourcesOptions{})),
	}
	_, r.AntiAffinity = workload.AffinityTerms(w.Pod.Spec.Affinity)
	maps.Copy(r.Labels, w.Pod.Labels)
	hash := fmt.Sprintf("revision-%d-%d", generation, w.ID)
	switch w.Kind {
	case workload.Deployment:
		r.Labels[appsv1.DefaultDeploymentUniqueLabelKey] = hash
	case workload.Rollout:
		r.Labels[inventory.RolloutRevisionLabel] = hash
	case workload.StatefulSet:
		r.Labels[appsv1.ControllerRevisionHashLabelKey] = hash
	case workload.DaemonSet:
		r.Labels[appsv1.ControllerRevisionHashLabelKey], r.Labels["pod-template-generation"] = hash, fmt.Sprint("generation-", generation)
	case workload.Job, workload.CronJob:
		name := w.Name
		if w.Kind == workload.CronJob {
			name = hash
		}
		r.Labels[batchv1.JobNameLabel], r.Labels["job-name"] = name, name
		r.Labels[batchv1.ControllerUidLabel], r.Labels["controller-uid"] = hash, hash
	}
	return r
}
