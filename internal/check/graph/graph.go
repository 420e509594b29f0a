// Package graph ties exported pods to the workloads that run them.
package graph

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/refs"
	"github.com/krm-harness/krm-harness/internal/snapshot"
)

// Workload is a controller of pods.
type Workload struct {
	*manifest.Object
	// Parent is the Deployment or Rollout of a ReplicaSet or the CronJob of a Job, if it was exported.
	Parent   *Workload
	Children []*Workload
	// Pods includes those of the children.
	Pods []*Pod

	selector labels.Selector
}

// Graph holds the workloads and pods of a state.
type Graph struct {
	*snapshot.State
	Scalers Scalers

	podsByLabel      map[string]*refs.Index[*Pod]
	workloadsByLabel map[string]*refs.Index[*Workload]
	workloads        map[*manifest.Object]*Workload
	pods             map[*manifest.Object]*Pod
	workloadsIn      map[string][]*Workload
	podsIn           map[string][]*Pod
}

// New relates the objects of a state.
func New(state *snapshot.State) *Graph {
	g := &Graph{
		State: state, Scalers: Scalers{},
		podsByLabel: map[string]*refs.Index[*Pod]{}, workloadsByLabel: map[string]*refs.Index[*Workload]{},
		workloads: map[*manifest.Object]*Workload{}, workloadsIn: map[string][]*Workload{},
		pods: map[*manifest.Object]*Pod{}, podsIn: map[string][]*Pod{},
	}
	for _, o := range state.All() {
		g.Scalers.Add(o)
		if o.Is("Pod") {
			pod := &Pod{TypedPod: state.TypedPod(o), Object: o}
			g.pods[o], g.podsIn[o.Namespace()] = pod, append(g.podsIn[o.Namespace()], pod)
		} else if o.Template() != nil {
			w := &Workload{Object: o}
			g.workloads[o], g.workloadsIn[o.Namespace()] = w, append(g.workloadsIn[o.Namespace()], w)
		}
	}
	for _, workloads := range g.workloadsIn {
		g.adoptWorkloads(workloads)
	}
	for namespace, pods := range g.podsIn {
		g.adoptPods(pods, g.workloadsIn[namespace])
	}
	return g
}

// Workload returns the workload that an object is, or nil.
func (g *Graph) Workload(o *manifest.Object) *Workload { return g.workloads[o] }

// Pod returns the pod that an object is, or nil.
func (g *Graph) Pod(o *manifest.Object) *Pod { return g.pods[o] }

// PodsIn returns the pods of a namespace.
func (g *Graph) PodsIn(namespace string) []*Pod { return g.podsIn[namespace] }

// PodsMatching returns the pods of a namespace that a selector matches.
func (g *Graph) PodsMatching(namespace string, selector labels.Selector) []*Pod {
	if g.podsByLabel[namespace] == nil {
		g.podsByLabel[namespace] = refs.NewIndex(g.podsIn[namespace], func(p *Pod) labels.Set { return p.Labels })
	}
	return g.podsByLabel[namespace].Matching(selector)
}

// WorkloadsMatching returns the workloads of a namespace whose pod template a selector matches.
func (g *Graph) WorkloadsMatching(namespace string, selector labels.Selector) []*Workload {
	if g.workloadsByLabel[namespace] == nil {
		g.workloadsByLabel[namespace] = refs.NewIndex(g.workloadsIn[namespace], func(w *Workload) labels.Set {
			return w.Template().Get("metadata", "labels").StringMap()
		})
	}
	return g.workloadsByLabel[namespace].Matching(selector)
}

// ControllerRef returns the owner reference that marks an object's controller,
// else its first one, else nil.
func ControllerRef(o *manifest.Object) *manifest.Field {
	var first *manifest.Field
	for _, ref := range o.Get("metadata", "ownerReferences").Items() {
		if ref.Get("controller").Bool() {
			return ref
		}
		first = cmp.Or(first, ref)
	}
	return first
}

// RefKind returns the kind that an owner reference names.
func RefKind(ref *manifest.Field) snapshot.Kind {
	if !ref.Get("apiVersion").Exists() {
		return snapshot.ParseKind(ref.Get("kind").String())
	}
	return snapshot.NewKind(ref.Get("apiVersion").String(), ref.Get("kind").String())
}

// Resolve returns the object that an owner reference points at, or nil. One
// with that name and another UID is a successor, and not the owner.
func (g *Graph) Resolve(ref *manifest.Field) *manifest.Object {
	if ref == nil {
		return nil
	}
	owner := g.Find(RefKind(ref), ref.Object().Namespace(), ref.Get("name").String())
	if owner == nil {
		return nil
	}
	if want, got := ref.Get("uid").String(), owner.Get("metadata", "uid").String(); want != "" && got != "" && want != got {
		return nil
	}
	return owner
}

func (g *Graph) adoptWorkloads(workloads []*Workload) {
	for _, w := range workloads {
		parent := g.workloads[g.Resolve(ControllerRef(w.Object))]
		if parent != nil && (w.Is("ReplicaSet") && (parent.Is("Deployment") || !parent.Info().Builtin) || w.Is("Job") && parent.Is("CronJob")) {
			w.Parent, parent.Children = parent, append(parent.Children, w)
		}
	}
}

func (g *Graph) adoptPods(pods []*Pod, workloads []*Workload) {
	var ownerless []*Pod
	for _, pod := range pods {
		ref := ControllerRef(pod.Object)
		if ref == nil {
			ownerless = append(ownerless, pod)
		} else if owner := cmp.Or(g.workloads[g.Resolve(ref)], g.grandparent(pod, ref)); owner != nil {
			owner.adopt(pod)
		}
	}
	// Where owners are recorded, a pod without one is somebody's copy and no replica.
	candidates := slices.DeleteFunc(slices.Clone(workloads), func(w *Workload) bool { return w.Parent != nil || len(w.Pods) > 0 })
	index := refs.NewIndex(ownerless, func(p *Pod) labels.Set { return p.Labels })
	for _, w := range candidates {
		for _, pod := range index.Matching(w.Selector()) {
			if pod.Owner == nil {
				w.adopt(pod)
			}
		}
	}
}

// grandparent finds a pod's workload when the ReplicaSet or Job between them
// was not exported. Those are named as their parent, with a suffix.
func (g *Graph) grandparent(pod *Pod, ref *manifest.Field) *Workload {
	name := ref.Get("name").String()
	name = name[:max(0, strings.LastIndex(name, "-"))]
	switch RefKind(ref) {
	case snapshot.ReplicaSet:
		if w := g.workloads[g.Find(snapshot.Deployment, pod.Object.Namespace(), name)]; w != nil && w.Selector().Matches(labels.Set(pod.Labels)) {
			return w
		}
	case snapshot.Job:
		return g.workloads[g.Find(snapshot.CronJob, pod.Object.Namespace(), name)]
	}
	return nil
}

func (w *Workload) adopt(pod *Pod) {
	pod.Owner = w
	for ; w != nil; w = w.Parent {
		w.Pods = append(w.Pods, pod)
	}
}

// Top returns the workload's parent, or the workload itself if it has none.
func (w *Workload) Top() *Workload {
	if w != nil && w.Parent != nil {
		return w.Parent
	}
	return w
}

// Selector returns the selector of the workload's pods. A missing, empty or
// invalid one selects none.
func (w *Workload) Selector() labels.Selector {
	if w.selector == nil {
		w.selector = w.readSelector()
	}
	return w.selector
}

func (w *Workload) readSelector() labels.Selector {
	field := w.Get("spec", "selector")
	var selector metav1.LabelSelector
	if w.Is("ReplicationController") {
		selector.MatchLabels = field.StringMap()
	} else if len(field.Decode(&selector)) > 0 {
		return labels.Nothing()
	}
	parsed, err := metav1.LabelSelectorAsSelector(&selector)
	if err != nil || parsed.Empty() {
		return labels.Nothing()
	}
	return parsed
}

// Count returns a number of the workload's status. The server omits zeros.
func (w *Workload) Count(field string) int32 { return Number(w.Get("status", field), 0) }

// Number returns an integer field, or its default.
func Number(field *manifest.Field, unset int32) int32 {
	if n, ok := field.Int(); ok {
		return int32(n)
	}
	return unset
}

// Replicas returns how many pods the workload wants and how many are ready.
// For a Job those are completions.
func (w *Workload) Replicas() (desired, ready int32) {
	switch w.Kind() {
	case "CronJob":
		return 0, 0
	case "Job":
		return Number(w.Get("spec", "completions"), 1), w.Count("succeeded")
	case "DaemonSet":
		return w.Count("desiredNumberScheduled"), w.Count("numberReady")
	}
	return Number(w.Get("spec", "replicas"), 1), w.Count("readyReplicas")
}

// Batch reports whether the workload's pods are meant to finish.
func (w *Workload) Batch() bool { return w.Is("Job", "CronJob") }

// Suspended reports whether the workload was told to hold still.
func (w *Workload) Suspended() bool {
	return w.Get("spec", "paused").Bool() || w.Get("spec", "suspend").Bool()
}

// Partition returns how many of a StatefulSet's pods an update leaves alone.
func (w *Workload) Partition() int32 {
	return Number(w.Get("spec", "updateStrategy", "rollingUpdate", "partition"), 0)
}

// OnDelete reports whether a pod gets a new template only when it is deleted.
func (w *Workload) OnDelete() bool {
	return w.Get("spec", "updateStrategy", "type").String() == "OnDelete" || w.Is("ReplicaSet", "ReplicationController")
}

// ActivePods returns the workload's pods that have not finished and are not being deleted.
func (w *Workload) ActivePods() []*Pod {
	return slices.DeleteFunc(slices.Clone(w.Pods), func(p *Pod) bool { return !p.Active() })
}

// Pod is an exported pod.
type Pod struct {
	*snapshot.TypedPod
	// Object may lack what the state was told goes unread.
	Object *manifest.Object
	// Owner is the nearest exported workload above the pod, or nil.
	Owner *Workload
}

// Finished reports whether the pod's containers have ended for good.
func (p *Pod) Finished() bool {
	return p.Status.Phase == corev1.PodSucceeded || p.Status.Phase == corev1.PodFailed
}

// Terminating reports whether the pod is being deleted.
func (p *Pod) Terminating() bool { return p.DeletionTimestamp != nil }

// Active reports whether the pod counts as a replica.
func (p *Pod) Active() bool { return !p.Finished() && !p.Terminating() }

// Ready reports whether the pod may be sent traffic.
func (p *Pod) Ready() bool {
	return p.Active() && p.Status.Phase != corev1.PodUnknown && slices.ContainsFunc(p.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// Containers returns the statuses of the pod's init and ordinary containers.
func (p *Pod) Containers() []corev1.ContainerStatus {
	return slices.Concat(p.Status.InitContainerStatuses, p.Status.ContainerStatuses)
}

// Claims returns the names of the PersistentVolumeClaims that the pod mounts.
func (p *Pod) Claims() []string {
	var names []string
	for _, v := range p.Spec.Volumes {
		if v.PersistentVolumeClaim != nil {
			names = append(names, v.PersistentVolumeClaim.ClaimName)
		} else if v.Ephemeral != nil {
			names = append(names, p.Name+"-"+v.Name)
		}
	}
	return names
}

// Restarts returns the sum of the restarts of the pod's containers.
func (p *Pod) Restarts() int32 {
	var restarts int32
	for _, container := range p.Containers() {
		restarts += container.RestartCount
	}
	return restarts
}
