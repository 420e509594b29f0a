package model

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/admission/note"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/order"
	"github.com/krm-harness/krm-harness/internal/workload"
)

// Whole is a model in which every team's pods can move: each group of like pods in the inventory is a workload of one revision.
type Whole struct {
	*Model
	// Controllers has every controller that has a pod, or that the manifests give one.
	Controllers []*Controller
	// Members is by revision.
	Members []*Member
	// Fixed are the inventory's pods that are no members, and stay where they are.
	Fixed []*Member
}

// Controller is what makes some pods. A bare Pod is its own.
type Controller struct {
	v1alpha1.ResourceRef
	// Object is nil if none of its pods can move. Own is nil unless it is among the manifests.
	Object *manifest.Object
	Own    *Admitted
	// Scale is the number of pods that it wants, and Least the number that an autoscaler may leave it.
	Scale, Least int
	// Ordered is set for a StatefulSet that starts one pod at a time, and Pinned if its template has a nodeName.
	Ordered, Pinned bool
}

// Member is the pods of one controller that are alike.
type Member struct {
	Controller *Controller
	// Revision is nil for pods that stay, and Source for those that the manifests are yet to make.
	Revision *Revision
	Source   *inventory.Pod
	// Unborn counts the pods that are placed anywhere before anything happens.
	Unborn int
}

// WholeOptions says which pods can move.
type WholeOptions struct {
	// Afresh has all the manifests' pods made anew. Otherwise those stay that run the manifests' template.
	Afresh bool
	// Moves, if set, picks the groups of pods that may have to move.
	Moves func(*inventory.Pod) bool
	// Change, if set, may edit a controller's pod. If it says that it has, the pods are all made anew.
	Change func(*Controller, *corev1.Pod) bool
}

// Stationary reports whether its pods belong to their nodes, as a DaemonSet's and static pods do.
func (c *Controller) Stationary() bool { return c.Kind == workload.DaemonSet || c.Kind == "Node" }

// Bare reports whether it is a Pod, which nothing replaces.
func (c *Controller) Bare() bool { return c.Kind == workload.Pod }

// Finishes reports whether its pods run to completion.
func (c *Controller) Finishes() bool { return c.Kind == workload.Job || c.Kind == workload.CronJob }

// String returns it as the verdicts do.
func (c *Controller) String() string {
	if c.Own != nil {
		return c.Own.String()
	}
	return c.ResourceRef.String()
}

// NewWhole returns the whole cluster with the manifests applied to it.
func NewWhole(c *Cluster, options WholeOptions) *Whole {
	cluster := *c
	cluster.own = map[*inventory.Pod]bool{}
	w := &Whole{Model: &Model{
		Cluster: &cluster, Notes: slices.Clone(c.notes),
		topologies: map[string]*Topology{}, attachable: map[corev1.ResourceName][]int64{}, shared: map[int]bool{},
	}}
	owners := map[*inventory.Pod]*Controller{}
	for _, a := range c.Admitted {
		w.addOwn(a, options, owners)
	}
	byRef := map[v1alpha1.ResourceRef]*Controller{}
	for _, pod := range c.Inventory.Pods {
		if pod.Deleting || pod.Omitted || cluster.own[pod] {
			continue
		}
		controller := owners[pod]
		if controller == nil {
			controller = w.controllerOf(pod, byRef)
		}
		member := &Member{Controller: controller, Source: pod}
		if controller.Stationary() || controller.Own == nil && options.Moves != nil && !options.Moves(pod) {
			w.Fixed = append(w.Fixed, member)
		} else {
			w.addMember(member, options)
		}
	}
	w.addStorage()
	w.measure()
	return w
}

// addOwn enters a workload of the manifests. Its pods that stay are left to be entered as anybody's are.
func (w *Whole) addOwn(a *Admitted, options WholeOptions, owners map[*inventory.Pod]*Controller) {
	c := &Controller{ResourceRef: a.Object.Ref(), Object: a.Object, Own: a, Ordered: a.Ordered, Pinned: a.Pod.Spec.NodeName != ""}
	if c.Scale, c.Least = a.Replicas, a.Replicas; a.Kind == workload.DaemonSet || a.Kind == workload.Pod {
		c.Kind = a.Kind
	}
	w.Controllers = append(w.Controllers, c)
	afresh, running, bound := options.Afresh, 0, false
	for _, pod := range a.own {
		if !pod.Deleting {
			same, known := w.Server.HasTemplate(a.Workload, pod)
			afresh = afresh || known && !same && a.Update != workload.Stay
			running, bound = running+pod.Count(), bound || len(pod.Nodes) > 0
		}
	}
	switch {
	case running > 0 && (a.Autoscaled || !a.ReplicasSet):
		c.Scale, c.Least = running, running
	case a.Autoscaled:
		c.Least = min(max(1, a.MinReplicas), a.Replicas)
	}
	if afresh || !bound {
		running = 0
	}
	for _, pod := range a.own {
		if owners[pod] = c; running == 0 {
			w.own[pod] = true
		}
	}
	// A Job's pods and a hook's have finished before anything happens.
	if a.Finishes() || a.Suspended || a.Kind == workload.Pod && order.IsHook(a.Object) || running > 0 &&
		(running >= c.Scale || c.Stationary() || a.LowerBound) {
		return
	}
	rest := *a.Workload
	rest.Replicas, rest.Start, rest.Update = c.Scale-running, a.Start+running, workload.Stay
	pod := a.Pod
	if options.Change != nil {
		pod = pod.DeepCopy()
		options.Change(c, pod)
	}
	w.addWorkload(&Admitted{Workload: &rest, Pod: pod})
	w.Notes = append(w.Notes, a.notes...)
	added := w.Workloads[len(w.Workloads)-1]
	w.Members = append(w.Members, &Member{Controller: c, Revision: added.Current, Unborn: added.Size})
}

// controllerOf returns the controller of a pod that is none of the manifests'. That of a ReplicaSet's pod is its Deployment.
func (w *Whole) controllerOf(pod *inventory.Pod, byRef map[v1alpha1.ResourceRef]*Controller) *Controller {
	ref := v1alpha1.ResourceRef{Namespace: pod.Namespace}
	ref.Kind, ref.Name, _ = strings.Cut(w.topOwner(pod), "/")
	switch ref.Kind {
	case workload.Deployment, workload.StatefulSet, workload.DaemonSet, "ReplicaSet":
		ref.APIVersion = "apps/v1"
	case workload.Pod, "ReplicationController":
		ref.APIVersion = "v1"
	}
	c := byRef[ref]
	if c == nil {
		c = &Controller{ResourceRef: ref, Ordered: ref.Kind == workload.StatefulSet}
		byRef[ref], w.Controllers = c, append(w.Controllers, c)
	}
	if live := w.Inventory.Workload(ref.Kind, ref.Namespace, ref.Name); live != nil && !c.Stationary() && !c.Finishes() {
		c.Scale, c.Pinned = int(live.Replicas), live.NodeName != ""
		c.Ordered = c.Ordered && live.Immutable["podManagementPolicy"] != string(appsv1.ParallelPodManagement)
	} else {
		c.Scale += pod.Count()
	}
	c.Least = c.Scale
	return c
}

func (w *Whole) topOwner(pod *inventory.Pod) string {
	if pod.Owner == "" || pod.Name != "" {
		return workload.Pod + "/" + cmp.Or(pod.Name, "(unnamed)")
	}
	name, ofReplicaSet := strings.CutPrefix(pod.Owner, "ReplicaSet/")
	if !ofReplicaSet {
		return pod.Owner
	}
	if live := w.Inventory.Workload("ReplicaSet", pod.Namespace, name); live != nil {
		return cmp.Or(live.Owner, pod.Owner)
	}
	set := inventory.Labels(pod.Labels)
	if stem, ok := strings.CutSuffix(name, "-"+set.Get(inventory.RolloutRevisionLabel)); ok {
		return workload.Rollout + "/" + stem
	}
	if stem, ok := strings.CutSuffix(name, "-"+set.Get(appsv1.DefaultDeploymentUniqueLabelKey)); ok {
		return workload.Deployment + "/" + stem
	}
	if stem := name[:max(0, strings.LastIndex(name, "-"))]; w.Inventory.Workload(workload.Deployment, pod.Namespace, stem) != nil {
		return workload.Deployment + "/" + stem
	}
	return pod.Owner
}

// addMember rests on this: a pod is replaced by one like it.
func (w *Whole) addMember(member *Member, options WholeOptions) {
	c, source := member.Controller, member.Source
	if c.Object == nil {
		c.Object = manifest.New(c.APIVersion, c.Kind, c.Namespace, c.Name)
	}
	pod := w.podLike(c, source)
	changed := options.Change != nil && options.Change(c, pod)
	a := &Admitted{Workload: &workload.Workload{Object: c.Object, Kind: workload.Custom, Namespace: c.Namespace, Name: c.Name}, Pod: pod}
	made := &Workload{Admitted: a, ID: len(w.Workloads), Size: source.Count(), Total: source.Count()}
	r := w.addRevision(&Revision{
		Workload: made, Generation: UpToDate, Labels: inventory.Labels(source.Labels).Map(), Ports: source.HostPorts,
		requested: inventory.Amounts{}, source: source,
	})
	maps.Copy(r.requested, source.Requested)
	_, r.AntiAffinity = workload.AffinityTerms(pod.Spec.Affinity)
	if changed {
		member.Unborn = source.Count()
	} else {
		for _, n := range source.Nodes {
			r.Running = append(r.Running, Pod{Node: n})
		}
	}
	made.Current, member.Revision, w.own[source] = r, r, true
	w.Workloads, w.Members = append(w.Workloads, made), append(w.Members, member)
}

// podLike returns a pod with the demands of one that is running. One of the manifests' has their constraints.
func (w *Whole) podLike(c *Controller, source *inventory.Pod) *corev1.Pod {
	pod := &corev1.Pod{}
	spec, known := &pod.Spec, cmp.Or(source.Constraints, &v1alpha1.InventoryConstraints{})
	spec.NodeSelector, spec.Tolerations, spec.TopologySpreadConstraints = known.NodeSelector, known.Tolerations, known.Spreads
	spec.SchedulerName, spec.Priority = known.Scheduler, new(w.Server.PriorityOf(source))
	spec.Affinity = &corev1.Affinity{
		NodeAffinity:    &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: known.NodeAffinity},
		PodAffinity:     &corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: known.Affinity},
		PodAntiAffinity: &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: source.AntiAffinity},
	}
	if known.NeverPreempts {
		spec.PreemptionPolicy = new(corev1.PreemptNever)
	}
	switch {
	case c.Own != nil && !c.Own.LowerBound && (source.Constraints == nil || !w.hasOwnTemplate(c.Own, source)):
		own := &c.Own.Pod.Spec
		spec.NodeSelector, spec.Tolerations, spec.TopologySpreadConstraints = own.NodeSelector, own.Tolerations, own.TopologySpreadConstraints
		spec.Affinity = own.Affinity
	case !w.Inventory.Exported(inventory.PodConstraints):
		w.Notes.Doubt(note.ConstraintsUnseen, c.Object)
	case source.Disk:
		w.Notes.Doubt(note.DirectDisk, c.Object)
	case known.Unmodelled != "":
		w.Notes.Doubt(note.PodUnmodelled, c.Object, known.Unmodelled)
	case HasOtherScheduler(pod):
		w.Notes.DoubtAs(note.MayDiffer, note.OtherScheduler, c.Object, known.Scheduler)
	}
	if name := w.Server.Resizer(c.Object); name != "" {
		w.Notes.Doubt(note.Resized, c.Object, name)
	}
	if c.Own == nil && !c.Bare() {
		w.Notes = append(w.Notes, w.Server.Replacement(c.Object, source)...)
	}
	for _, name := range source.ClaimNames() {
		spec.Volumes = append(spec.Volumes, w.volumeLike(source, name))
	}
	return pod
}

func (w *Whole) hasOwnTemplate(a *Admitted, pod *inventory.Pod) bool {
	same, _ := w.Server.HasTemplate(a.Workload, pod)
	return same
}

// volumeLike mounts the same claim, unless it is an ephemeral one, which the next pod gets anew.
func (w *Whole) volumeLike(source *inventory.Pod, name string) corev1.Volume {
	volume, claim := corev1.Volume{Name: name}, w.Server.Storage().Claim(source.Namespace, name)
	if claim == nil || !slices.Contains(strings.Fields(source.Ephemeral), name) {
		volume.PersistentVolumeClaim = &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name}
		return volume
	}
	volume.Ephemeral = &corev1.EphemeralVolumeSource{VolumeClaimTemplate: &corev1.PersistentVolumeClaimTemplate{
		Spec: corev1.PersistentVolumeClaimSpec{
			StorageClassName: claim.Class, AccessModes: claim.AccessModes, Selector: claim.Selector,
			Resources: corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: claim.Storage}},
		},
	}}
	return volume
}
