package inventory

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"slices"
	"strings"

	json "github.com/go-json-experiment/json/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
)

func (b *Builder) addClusterPod(pod *corev1.Pod) (err error) {
	m := mountsOf(pod.Spec.Volumes)
	shaping := shapingPart(pod)
	shaping.Spec.Volumes = m.shaping()
	size := shaping.Size()
	b.signature = slices.Grow(b.signature[:0], size)[:size]
	if _, err := shaping.MarshalToSizedBuffer(b.signature); err != nil {
		return err
	}
	return b.addPod(pod, m, func() (*corev1.Pod, error) { return shaping, nil })
}

// shapingPart returns what a pod's shape is made of. It shares memory with the pod.
func shapingPart(pod *corev1.Pod) *corev1.Pod {
	part := &corev1.Pod{Spec: corev1.PodSpec{
		HostNetwork: pod.Spec.HostNetwork, PriorityClassName: pod.Spec.PriorityClassName, Priority: pod.Spec.Priority,
		ActiveDeadlineSeconds: pod.Spec.ActiveDeadlineSeconds, Resources: pod.Spec.Resources, Overhead: pod.Spec.Overhead,
		SecurityContext: pod.Spec.SecurityContext, HostPID: pod.Spec.HostPID, HostIPC: pod.Spec.HostIPC, HostUsers: pod.Spec.HostUsers,
		OS: pod.Spec.OS, RuntimeClassName: pod.Spec.RuntimeClassName,
		Containers: bareContainers(pod.Spec.Containers), InitContainers: bareContainers(pod.Spec.InitContainers),
	}, Status: bareStatus(&pod.Status)}
	if containers := part.Spec.Containers; len(containers) == 1 && len(pod.Spec.InitContainers) == 0 {
		for i, status := range part.Status.ContainerStatuses {
			part.Status.ContainerStatuses[i].Name = unlessSole(status.Name, containers[0].Name)
		}
		containers[0].Name = ""
	}
	if a := pod.Spec.Affinity; a != nil {
		part.Spec.Affinity = &corev1.Affinity{PodAffinity: a.PodAffinity, PodAntiAffinity: a.PodAntiAffinity}
	}
	if from, to := &pod.Spec, &part.Spec; !staysOnItsNode(ownerOf(pod)) {
		to.NodeSelector, to.Affinity, to.Tolerations, to.SchedulerName = from.NodeSelector, from.Affinity, from.Tolerations, from.SchedulerName
		to.TopologySpreadConstraints, to.PreemptionPolicy = from.TopologySpreadConstraints, from.PreemptionPolicy
		to.ResourceClaims, to.SchedulingGates = from.ResourceClaims, from.SchedulingGates
	}
	if pod.Spec.NodeName != "" {
		part.Spec.NodeName = "any"
	}
	if pod.DeletionTimestamp != nil {
		part.DeletionTimestamp = &metav1.Time{}
	}
	return part
}

// unlessSole leaves out the name of a pod's only container. A shape does not have it, so many workloads can share one.
func unlessSole(name, sole string) string {
	if name == sole {
		return ""
	}
	return name
}

// bareContainers keeps what bears on admission and placement, and so no variable, argument, probe or hook.
func bareContainers(containers []corev1.Container) []corev1.Container {
	bare := make([]corev1.Container, len(containers))
	for i := range containers {
		c := &containers[i]
		bare[i] = corev1.Container{
			Name: c.Name, Resources: c.Resources, Ports: c.Ports, RestartPolicy: c.RestartPolicy, SecurityContext: c.SecurityContext,
		}
	}
	return bare
}

// bareStatus keeps no message, time or address.
func bareStatus(status *corev1.PodStatus) corev1.PodStatus {
	bare := corev1.PodStatus{Phase: status.Phase, NominatedNodeName: status.NominatedNodeName}
	for _, c := range status.Conditions {
		if c.Type == corev1.PodReady || c.Type == corev1.PodResizePending {
			bare.Conditions = append(bare.Conditions, corev1.PodCondition{Type: c.Type, Status: c.Status, Reason: c.Reason})
		}
	}
	resized := func(statuses []corev1.ContainerStatus) (kept []corev1.ContainerStatus) {
		for i := range statuses {
			if s := &statuses[i]; s.Resources != nil || s.AllocatedResources != nil {
				kept = append(kept, corev1.ContainerStatus{Name: s.Name, Resources: s.Resources, AllocatedResources: s.AllocatedResources})
			}
		}
		return kept
	}
	bare.ContainerStatuses, bare.InitContainerStatuses = resized(status.ContainerStatuses), resized(status.InitContainerStatuses)
	return bare
}

func finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// nodeOf returns the node on which a pod takes room. The scheduler keeps a nominated pod's for it.
func nodeOf(pod *corev1.Pod) string { return cmp.Or(pod.Spec.NodeName, pod.Status.NominatedNodeName) }

// addPod adds a pod to its group. A large cluster has few shapes, so shaping is called only if b.signature is new.
func (b *Builder) addPod(pod *corev1.Pod, m mounts, shaping func() (*corev1.Pod, error)) error {
	b.exported["Pod"] = true
	name := nameOf(pod)
	identity := maphash.Comparable(b.seed, name)
	earlier, seen := b.seen[identity]
	if seen && (b.newer || earlier.group == nil) {
		b.forget(earlier, name.Namespace)
		seen = false
	}
	// Of a pod that is both finished and not, and with no sign of which is newer, the room counts.
	if finished(pod) {
		if !seen {
			b.seen[identity] = placed{}
			b.finished[name.Namespace]++
		}
		return nil
	}
	labels, err := joinLabels(pod.Labels)
	if err != nil {
		return err
	}
	signature := maphash.Bytes(b.seed, b.signature)
	s := b.shapes[signature]
	if s == nil {
		if s, err = shapeOf(shaping); err != nil {
			return err
		}
		b.shapes[signature] = s
	}
	key := podKey{namespace: name.Namespace, owner: ownerOf(pod), labels: labels, emptyDir: m.emptyDir, disk: m.disk, rest: s.key}
	if key.claims, key.ephemeral = m.claimsOf(pod.Name); key.owner != "Node" && metav1.GetControllerOfNoCopy(pod) == nil {
		key.name = pod.Name
	}
	if account := pod.Spec.ServiceAccountName; account != "default" {
		key.account = account
	}
	if id, known := b.nodeIDs[nodeOf(pod)]; seen && (!known || earlier != placed{b.groups[key], id}) {
		return errConflict
	} else if seen {
		return nil
	}
	b.livePods++
	group, err := b.group(b.groups, key, s)
	err = cmp.Or(err, b.place(group, nodeOf(pod), 1))
	b.seen[identity] = placed{group, b.nodeIDs[nodeOf(pod)]}
	return err
}

func (b *Builder) forget(pod placed, namespace string) {
	if pod.group == nil {
		if b.finished[namespace]--; b.finished[namespace] == 0 {
			delete(b.finished, namespace)
		}
	} else if i := slices.Index(pod.group.Nodes, pod.node); i >= 0 {
		pod.group.Nodes = slices.Delete(pod.group.Nodes, i, i+1)
	}
}

func ownerOf(o Object) string {
	owner := ""
	for _, ref := range o.GetOwnerReferences() {
		if owner == "" || valueOf(ref.Controller) {
			owner = ref.Kind + "/" + ref.Name
		}
	}
	// Without the node's name, the static pods of all nodes are one group.
	if strings.HasPrefix(owner, "Node/") || o.GetAnnotations()[corev1.MirrorPodAnnotationKey] != "" {
		return "Node"
	}
	return owner
}

// shape is a pod less what podKey has, with its JSON.
type shape struct {
	pod v1alpha1.InventoryPod
	key string
}

func newShape(pod v1alpha1.InventoryPod) (*shape, error) {
	pod.Namespace, pod.Owner, pod.Labels, pod.Claims = "", "", "", ""
	pod.Name, pod.Ephemeral, pod.ServiceAccount, pod.EmptyDir, pod.Disk = "", "", "", false, false
	key, err := json.Marshal(pod)
	return &shape{pod, string(key)}, cmp.Or(err, checkPod(&pod))
}

func shapeOf(shaping func() (*corev1.Pod, error)) (*shape, error) {
	pod, err := shaping()
	if err != nil {
		return nil, err
	}
	for _, list := range resourceLists(&pod.Spec) {
		if err := checkResources(list); err != nil {
			return nil, fmt.Errorf("resources: %w", err)
		}
	}
	DefaultRequests(pod)
	unready := slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status != "" && c.Status != corev1.ConditionTrue
	})
	larger := eachLarger(pod)
	stored := v1alpha1.InventoryPod{
		Requests:          AmountsOf(resourcehelper.PodRequests(larger, resourcehelper.PodResourcesOptions{})).String(),
		Limits:            AmountsOf(resourcehelper.PodLimits(larger, resourcehelper.PodResourcesOptions{})).String(),
		PriorityClassName: pod.Spec.PriorityClassName,
		Priority:          valueOf(pod.Spec.Priority),
		RuntimeClass:      valueOf(pod.Spec.RuntimeClassName),
		Violates:          violatedLevel(pod),
		NotReady:          pod.Spec.NodeName != "" && (pod.Status.Phase == corev1.PodPending || unready),
		Scopes:            Scopes(pod),
		HostPorts:         HostPorts(&pod.Spec),
		AntiAffinity:      valueOf(valueOf(pod.Spec.Affinity).PodAntiAffinity).RequiredDuringSchedulingIgnoredDuringExecution,
		Deleting:          pod.DeletionTimestamp != nil,
		Starting:          pod.Spec.NodeName != "" && pod.Status.Phase == corev1.PodPending,
		Constraints:       constraintsOf(&pod.Spec),
	}
	if all := Containers(&pod.Spec); len(all) > 1 {
		for i, c := range all {
			stored.Containers = append(stored.Containers, reduceContainer(c, i < len(pod.Spec.InitContainers)))
		}
	}
	summed := AmountsOf(resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{UseStatusResources: true})).String()
	if summed != stored.Requests {
		stored.SummedRequests = summed
	}
	return newShape(stored)
}

// eachLarger returns the pod with the larger of what each container asks for and
// what it has. Where a resize is infeasible, only what it has counts.
func eachLarger(pod *corev1.Pod) *corev1.Pod {
	pod = pod.DeepCopy()
	statuses := map[string]corev1.ContainerStatus{}
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		statuses[status.Name] = status
	}
	for _, c := range Containers(&pod.Spec) {
		has, allocated := valueOf(statuses[c.Name].Resources), statuses[c.Name].AllocatedResources
		if resourcehelper.IsPodResizeInfeasible(pod) && len(has.Requests)+len(has.Limits) > 0 {
			c.Resources = corev1.ResourceRequirements{}
		}
		c.Resources.Requests, c.Resources.Limits = largest(c.Resources.Requests, has.Requests, allocated), largest(c.Resources.Limits, has.Limits)
	}
	return pod
}

func largest(lists ...corev1.ResourceList) corev1.ResourceList {
	most := corev1.ResourceList{}
	for _, list := range lists {
		for name, quantity := range list {
			if quantity.Cmp(most[name]) >= 0 {
				most[name] = quantity
			}
		}
	}
	return most
}

// RequestsOf returns what a pod with this spec requests.
func RequestsOf(spec *corev1.PodSpec) Amounts {
	pod := &corev1.Pod{Spec: *spec.DeepCopy()}
	DefaultRequests(pod)
	return AmountsOf(resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{}))
}

// DefaultRequests derives a pod's missing requests from its limits, as the API server does.
func DefaultRequests(pod *corev1.Pod) {
	for _, c := range Containers(&pod.Spec) {
		c.Resources.Requests = Fill(c.Resources.Requests, c.Resources.Limits)
	}
	// With pod-level limits, a missing request is the containers' sum, or else the limit.
	if r := pod.Spec.Resources; r != nil && len(r.Limits) > 0 {
		sum := resourcehelper.AggregateContainerRequests(pod, resourcehelper.PodResourcesOptions{})
		for name := range sum {
			if name != corev1.ResourceCPU && name != corev1.ResourceMemory {
				delete(sum, name)
			}
		}
		r.Requests = Fill(Fill(r.Requests, sum), r.Limits)
	}
}

// Fill returns the list with the values of from that it lacks.
func Fill(list, from corev1.ResourceList) corev1.ResourceList {
	for name, quantity := range from {
		if _, set := list[name]; !set {
			if list == nil {
				list = corev1.ResourceList{}
			}
			list[name] = quantity.DeepCopy()
		}
	}
	return list
}
