package inventory

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/load"
	"github.com/krm-harness/krm-harness/internal/manifest"
)

// rawJSON is a value that is parsed only if nothing like it has been seen before.
type rawJSON string

// UnmarshalJSON keeps the value's text.
func (r *rawJSON) UnmarshalJSON(data []byte) error {
	if string(data) != "null" {
		*r = rawJSON(data)
	}
	return nil
}

func (r rawJSON) decode(into any) error {
	if r == "" {
		return nil
	}
	node, err := manifest.ParseJSON([]byte(r), 1)
	if err != nil {
		return err
	}
	if problems := (&manifest.Object{Node: yaml.NewRNode(node)}).Get().Decode(into); len(problems) > 0 {
		return errors.New(strings.TrimPrefix(problems[0].Field+": "+problems[0].Message, ": "))
	}
	return nil
}

func (r rawJSON) resources() (corev1.ResourceList, error) {
	var list corev1.ResourceList
	if err := r.decode(&list); err != nil {
		return nil, err
	}
	return list, checkResources(list)
}

func (r rawJSON) requirements() (corev1.ResourceRequirements, error) {
	var requirements corev1.ResourceRequirements
	if err := r.decode(&requirements); err != nil {
		return requirements, err
	}
	return requirements, cmp.Or(checkResources(requirements.Requests), checkResources(requirements.Limits))
}

type exportedMeta struct {
	load.Identity
	unreadMeta
	Labels            map[string]string `json:"labels"`
	DeletionTimestamp string            `json:"deletionTimestamp"`
	OwnerReferences   []struct {
		unreadOwner
		Kind       string `json:"kind"`
		Name       string `json:"name"`
		Controller bool   `json:"controller"`
	} `json:"ownerReferences"`
}

func (m *exportedMeta) owner() string {
	owner := ""
	for _, ref := range m.OwnerReferences {
		if owner == "" || ref.Controller {
			owner = ref.Kind + "/" + ref.Name
		}
	}
	// Without the node's name, the static pods of all nodes are one group.
	if strings.HasPrefix(owner, "Node/") {
		return "Node"
	}
	return owner
}

type exportedContainer struct {
	unreadContainer
	Name          string                 `json:"name"`
	Resources     rawJSON                `json:"resources"`
	RestartPolicy string                 `json:"restartPolicy"`
	Ports         []corev1.ContainerPort `json:"ports"`
}

// exportedStatus differs from the container's spec during an in-place resize.
type exportedStatus struct {
	unreadContainerStatus
	Name      string  `json:"name"`
	Resources rawJSON `json:"resources"`
	Allocated rawJSON `json:"allocatedResources"`
}

type exportedVolume struct {
	Name  string `json:"name"`
	Claim struct {
		Name string `json:"claimName"`
	} `json:"persistentVolumeClaim"`
	Ephemeral *struct{} `json:"ephemeral"`
}

// exportedPod is the part of a Pod that is read. It has no place for an env value or an argument.
type exportedPod struct {
	Metadata exportedMeta `json:"metadata"`
	Spec     struct {
		unreadSpec
		NodeName              string              `json:"nodeName"`
		HostNetwork           bool                `json:"hostNetwork"`
		PriorityClassName     string              `json:"priorityClassName"`
		Priority              int32               `json:"priority"`
		ActiveDeadlineSeconds *int64              `json:"activeDeadlineSeconds"`
		Volumes               podVolumes          `json:"volumes"`
		Containers            []exportedContainer `json:"containers"`
		InitContainers        []exportedContainer `json:"initContainers"`
		Resources             rawJSON             `json:"resources"`
		Overhead              rawJSON             `json:"overhead"`
		Affinity              struct {
			Attract rawJSON `json:"podAffinity"`
			Repel   rawJSON `json:"podAntiAffinity"`
		} `json:"affinity"`
	} `json:"spec"`
	Status struct {
		unreadStatus
		Phase             corev1.PodPhase  `json:"phase"`
		NominatedNodeName string           `json:"nominatedNodeName"`
		Conditions        podConditions    `json:"conditions"`
		Containers        []exportedStatus `json:"containerStatuses"`
		InitContainers    []exportedStatus `json:"initContainerStatuses"`
	} `json:"status"`
}

// claims returns the names of the claims that the pod of that name mounts.
func (e *exportedPod) claims(pod string) string {
	var names []string
	for _, v := range e.Spec.Volumes {
		if v.Ephemeral != nil {
			names = append(names, pod+"-"+v.Name)
		} else if v.Claim.Name != "" {
			names = append(names, v.Claim.Name)
		}
	}
	slices.Sort(names)
	return strings.Join(slices.Compact(names), " ")
}

func (e *exportedPod) condition(name corev1.PodConditionType) exportedCondition {
	if i := slices.IndexFunc(e.Status.Conditions, func(c exportedCondition) bool { return c.Type == string(name) }); i >= 0 {
		return e.Status.Conditions[i]
	}
	return exportedCondition{}
}

func (e *exportedPod) notReady() bool {
	ready := e.condition(corev1.PodReady).Status
	return e.Spec.NodeName != "" && (e.Status.Phase == corev1.PodPending || ready != "" && ready != string(corev1.ConditionTrue))
}

// shape is a pod less its namespace, owner, labels and claims, with its JSON.
type shape struct {
	pod v1alpha1.InventoryPod
	key string
}

func newShape(pod v1alpha1.InventoryPod) (*shape, error) {
	pod.Namespace, pod.Owner, pod.Labels, pod.Claims = "", "", "", ""
	key, err := json.Marshal(pod)
	return &shape{pod, string(key)}, err
}

// reducer turns exported pods into shapes. A large cluster has few shapes, so it
// remembers them by the text that they were made from.
type reducer struct {
	shapes named[*shape]
	// allocatables has each node's amounts by their text, for the same reason.
	allocatables named[string]
	// signature and pod are kept only to be reused.
	signature []byte
	pod       exportedPod
}

func (r *reducer) shape(e *exportedPod) (*shape, error) {
	r.signature = e.appendSignature(r.signature[:0])
	if known, ok := r.shapes[string(r.signature)]; ok {
		return known, nil
	}
	pod, err := e.pod()
	if err != nil {
		return nil, err
	}
	stored := v1alpha1.InventoryPod{
		Requests:          AmountsOf(resourcehelper.PodRequests(eachLarger(pod), resourcehelper.PodResourcesOptions{})).String(),
		Limits:            AmountsOf(resourcehelper.PodLimits(eachLarger(pod), resourcehelper.PodResourcesOptions{})).String(),
		PriorityClassName: e.Spec.PriorityClassName,
		Priority:          e.Spec.Priority,
		NotReady:          e.notReady(),
		Scopes:            Scopes(pod),
		HostPorts:         HostPorts(&pod.Spec),
		AntiAffinity:      pod.Spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution,
		Deleting:          e.Metadata.DeletionTimestamp != "",
	}
	summed := AmountsOf(resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{UseStatusResources: true})).String()
	if summed != stored.Requests {
		stored.SummedRequests = summed
	}
	if err := checkPod(&stored); err != nil {
		return nil, err
	}
	s, err := newShape(stored)
	if err == nil {
		r.shapes.set(string(r.signature), s)
	}
	return s, err
}

func (r *reducer) allocatable(text rawJSON) (string, error) {
	if known, ok := r.allocatables[string(text)]; ok {
		return known, nil
	}
	list, err := text.resources()
	if err != nil {
		return "", err
	}
	amounts := AmountsOf(list).String()
	r.allocatables.set(string(text), amounts)
	return amounts, nil
}

// appendSignature appends what is equal for two pods only if their shapes are.
func (e *exportedPod) appendSignature(out []byte) []byte {
	add := func(parts ...string) {
		for _, part := range parts {
			out = append(strconv.AppendInt(out, int64(len(part)), 10), ':')
			out = append(out, part...)
		}
	}
	spec := &e.Spec
	add(spec.PriorityClassName, string(spec.Resources), string(spec.Overhead), string(spec.Affinity.Attract), string(spec.Affinity.Repel),
		strconv.FormatBool(spec.ActiveDeadlineSeconds != nil), strconv.FormatBool(e.Metadata.DeletionTimestamp != ""),
		strconv.Itoa(int(spec.Priority)), strconv.FormatBool(e.notReady()), e.condition(corev1.PodResizePending).Reason)
	for _, containers := range [][]exportedContainer{spec.Containers, spec.InitContainers} {
		for _, c := range containers {
			status := e.statusOf(c.Name)
			add(string(c.Resources), c.RestartPolicy, string(status.Resources), string(status.Allocated))
			for _, port := range c.Ports {
				if spec.HostNetwork || port.HostPort != 0 {
					add(strconv.Itoa(int(cmp.Or(port.HostPort, port.ContainerPort))), string(port.Protocol), port.HostIP)
				}
			}
			out = append(out, ',')
		}
		out = append(out, ';')
	}
	return out
}

func (e *exportedPod) statusOf(container string) exportedStatus {
	for _, statuses := range [][]exportedStatus{e.Status.Containers, e.Status.InitContainers} {
		if i := slices.IndexFunc(statuses, func(s exportedStatus) bool { return s.Name == container }); i >= 0 {
			return statuses[i]
		}
	}
	return exportedStatus{}
}

// pod parses the raw values, for the functions that Kubernetes publishes.
func (e *exportedPod) pod() (*corev1.Pod, error) {
	pod := &corev1.Pod{Spec: corev1.PodSpec{
		HostNetwork: e.Spec.HostNetwork, ActiveDeadlineSeconds: e.Spec.ActiveDeadlineSeconds,
		Affinity: &corev1.Affinity{PodAffinity: &corev1.PodAffinity{}, PodAntiAffinity: &corev1.PodAntiAffinity{}},
	}}
	for i, exported := range slices.Concat(e.Spec.Containers, e.Spec.InitContainers) {
		c, status, err := e.container(exported)
		if err != nil {
			return nil, fmt.Errorf("resources of container %s: %w", exported.Name, err)
		}
		if pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, status); i < len(e.Spec.Containers) {
			pod.Spec.Containers = append(pod.Spec.Containers, c)
		} else {
			pod.Spec.InitContainers = append(pod.Spec.InitContainers, c)
		}
	}
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodResizePending, Reason: e.condition(corev1.PodResizePending).Reason}}
	whole, err := e.Spec.Resources.requirements()
	if err != nil {
		return nil, fmt.Errorf("spec.resources: %w", err)
	}
	pod.Spec.Resources = &whole
	DefaultRequests(pod)
	if pod.Spec.Overhead, err = e.Spec.Overhead.resources(); err != nil {
		return nil, fmt.Errorf("spec.overhead: %w", err)
	}
	if err := cmp.Or(e.Spec.Affinity.Attract.decode(pod.Spec.Affinity.PodAffinity),
		e.Spec.Affinity.Repel.decode(pod.Spec.Affinity.PodAntiAffinity)); err != nil {
		return nil, fmt.Errorf("spec.affinity: %w", err)
	}
	return pod, nil
}

func (e *exportedPod) container(exported exportedContainer) (corev1.Container, corev1.ContainerStatus, error) {
	status := e.statusOf(exported.Name)
	resources, specErr := exported.Resources.requirements()
	actual, actualErr := status.Resources.requirements()
	allocated, allocatedErr := status.Allocated.resources()
	policy := corev1.ContainerRestartPolicy(exported.RestartPolicy)
	return corev1.Container{Name: exported.Name, Resources: resources, Ports: exported.Ports, RestartPolicy: &policy},
		corev1.ContainerStatus{Name: exported.Name, Resources: &actual, AllocatedResources: allocated},
		cmp.Or(specErr, actualErr, allocatedErr)
}

// eachLarger returns the pod with the larger of what each container asks for and
// what it has. Where a resize is infeasible, only what it has counts.
func eachLarger(pod *corev1.Pod) *corev1.Pod {
	pod = pod.DeepCopy()
	for _, c := range Containers(&pod.Spec) {
		i := slices.IndexFunc(pod.Status.ContainerStatuses, func(s corev1.ContainerStatus) bool { return s.Name == c.Name })
		has, allocated := pod.Status.ContainerStatuses[i].Resources, pod.Status.ContainerStatuses[i].AllocatedResources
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
