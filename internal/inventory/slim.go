package inventory

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/krm-harness/krm-harness/internal/load"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/text"
)

// Pods and nodes are most of an export, so the loader decodes them into slim structs as it reads.
// A slim struct only picks fields. It is turned into the API's own type before anything is made of them.

func slimOf(kind string) load.Slim {
	switch kind {
	case "Pod":
		return new(slimPod)
	case "Node":
		return new(slimNode)
	}
	return nil
}

// widen decodes a slim struct into the API's type, as leniently as a manifest is read.
func widen(slim, into any) error {
	text, err := json.Marshal(slim, json.OmitZeroStructFields(true))
	if err != nil {
		return err
	}
	node, err := manifest.ParseJSON(text, 1)
	if err != nil {
		return err
	}
	if problems := (&manifest.Object{Node: yaml.NewRNode(node)}).Get().Decode(into); len(problems) > 0 {
		return errors.New(strings.TrimPrefix(problems[0].Field+": "+problems[0].Message, ": "))
	}
	return nil
}

type raw = jsontext.Value

type slimMeta struct {
	load.Identity
	Labels            map[string]string       `json:"labels"`
	DeletionTimestamp *metav1.Time            `json:"deletionTimestamp"`
	OwnerReferences   []metav1.OwnerReference `json:"ownerReferences"`
	Annotations       struct {
		Mirror string `json:"kubernetes.io/config.mirror"`
	} `json:"annotations"`
}

type slimCondition struct {
	Type   string `json:"type"`
	Status raw    `json:"status"`
	Reason string `json:"reason"`
}

type slimNode struct {
	Metadata slimMeta `json:"metadata"`
	Spec     struct {
		Unschedulable bool           `json:"unschedulable"`
		Taints        []corev1.Taint `json:"taints"`
	} `json:"spec"`
	Status struct {
		Allocatable raw           `json:"allocatable"`
		Capacity    raw           `json:"capacity"`
		Conditions  []typedStatus `json:"conditions"`
		NodeInfo    struct {
			KubeletVersion string `json:"kubeletVersion"`
		} `json:"nodeInfo"`
	} `json:"status"`
}

func (n *slimNode) Parts() load.Parts {
	return load.Parts{Identity: &n.Metadata.Identity, Metadata: &n.Metadata, Spec: &n.Spec, Status: &n.Status}
}

func (b *Builder) addSlimNode(n *slimNode) error {
	node := &corev1.Node{Spec: corev1.NodeSpec{Unschedulable: n.Spec.Unschedulable, Taints: n.Spec.Taints}}
	node.Name, node.Labels, node.DeletionTimestamp = n.Metadata.Name, n.Metadata.Labels, n.Metadata.DeletionTimestamp
	node.Status.NodeInfo.KubeletVersion = n.Status.NodeInfo.KubeletVersion
	for _, c := range n.Status.Conditions {
		node.Status.Conditions = append(node.Status.Conditions,
			corev1.NodeCondition{Type: corev1.NodeConditionType(c.Type), Status: corev1.ConditionStatus(c.Status)})
	}
	amounts := map[string]raw{"allocatable": n.Status.Allocatable}
	if n.Status.Allocatable.Kind() != '{' {
		amounts["capacity"] = n.Status.Capacity
	}
	if err := widen(amounts, &node.Status); err != nil {
		return fmt.Errorf("status.%w", err)
	}
	return b.addClusterNode(node)
}

// slimContainer is a container or its status, which differ during an in-place resize.
type slimContainer struct {
	Name          string                 `json:"name"`
	Resources     raw                    `json:"resources"`
	Allocated     raw                    `json:"allocatedResources"`
	RestartPolicy string                 `json:"restartPolicy"`
	Security      raw                    `json:"securityContext"`
	Ports         []corev1.ContainerPort `json:"ports"`
}

type slimConstraints struct {
	NodeSelector     raw `json:"nodeSelector"`
	Tolerations      raw `json:"tolerations"`
	Spreads          raw `json:"topologySpreadConstraints"`
	SchedulerName    raw `json:"schedulerName"`
	PreemptionPolicy raw `json:"preemptionPolicy"`
	ResourceClaims   raw `json:"resourceClaims"`
	SchedulingGates  raw `json:"schedulingGates"`
}

type slimPod struct {
	Metadata slimMeta `json:"metadata"`
	Spec     struct {
		NodeName              string          `json:"nodeName"`
		HostNetwork           bool            `json:"hostNetwork"`
		PriorityClassName     string          `json:"priorityClassName"`
		Priority              int32           `json:"priority"`
		ActiveDeadlineSeconds *int64          `json:"activeDeadlineSeconds"`
		Volumes               slimVolumes     `json:"volumes"`
		Containers            []slimContainer `json:"containers"`
		InitContainers        []slimContainer `json:"initContainers"`
		Resources             raw             `json:"resources"`
		Overhead              raw             `json:"overhead"`
		Account               string          `json:"serviceAccountName"`
		RuntimeClass          raw             `json:"runtimeClassName"`
		Security              raw             `json:"securityContext"`
		HostPID               raw             `json:"hostPID"`
		HostIPC               raw             `json:"hostIPC"`
		HostUsers             raw             `json:"hostUsers"`
		OS                    raw             `json:"os"`
		Affinity              struct {
			Attract raw `json:"podAffinity"`
			Repel   raw `json:"podAntiAffinity"`
			Nodes   raw `json:"nodeAffinity"`
		} `json:"affinity"`
		slimConstraints
	} `json:"spec"`
	Status struct {
		Phase             corev1.PodPhase `json:"phase"`
		NominatedNodeName string          `json:"nominatedNodeName"`
		Conditions        slimConditions  `json:"conditions"`
		Containers        []slimContainer `json:"containerStatuses"`
		InitContainers    []slimContainer `json:"initContainerStatuses"`
	} `json:"status"`
}

func (p *slimPod) Parts() load.Parts {
	return load.Parts{Identity: &p.Metadata.Identity, Metadata: &p.Metadata, Spec: &p.Spec, Status: &p.Status}
}

func (b *Builder) addSlimPod(p *slimPod, at origin) error {
	// This much differs from pod to pod. The rest is widened once for each shape.
	pod := &b.scratch
	pod.ObjectMeta = metav1.ObjectMeta{Name: at.Name, Namespace: at.Namespace, Labels: p.Metadata.Labels,
		OwnerReferences: p.Metadata.OwnerReferences}
	pod.Spec.NodeName, pod.Status.Phase, pod.Status.NominatedNodeName = p.Spec.NodeName, p.Status.Phase, p.Status.NominatedNodeName
	pod.Spec.ServiceAccountName = p.Spec.Account
	if mirror := p.Metadata.Annotations.Mirror; mirror != "" {
		pod.Annotations = map[string]string{corev1.MirrorPodAnnotationKey: mirror}
	}
	if staysOnItsNode(ownerOf(pod)) {
		p.Spec.Affinity.Nodes, p.Spec.slimConstraints = nil, slimConstraints{}
	}
	if !finished(pod) && (len(p.Spec.Containers) == 0 || nodeOf(pod) == "" && pod.Status.Phase == corev1.PodRunning) {
		b.partial = append(b.partial, at)
	}
	b.signature = p.appendSignature(b.signature[:0])
	return b.addPod(pod, p.Spec.Volumes.mounts, func() (*corev1.Pod, error) {
		whole := &corev1.Pod{}
		return whole, widen(p, whole)
	})
}

// appendSignature appends what is equal for two pods only if their shapes are.
func (p *slimPod) appendSignature(out []byte) []byte {
	add := func(parts ...string) {
		for _, part := range parts {
			out = append(append(strconv.AppendInt(out, int64(len(part)), 10), ':'), part...)
		}
	}
	addRaw := func(values ...raw) {
		for _, value := range values {
			out = append(append(out, value...), ' ')
		}
	}
	spec := &p.Spec
	add(spec.PriorityClassName, strconv.Itoa(int(spec.Priority)), string(p.Status.Phase), strconv.FormatBool(spec.NodeName == ""),
		strconv.FormatBool(spec.ActiveDeadlineSeconds != nil), strconv.FormatBool(p.Metadata.DeletionTimestamp != nil))
	addRaw(spec.Resources, spec.Overhead, spec.Affinity.Attract, spec.Affinity.Repel, spec.Affinity.Nodes, spec.NodeSelector,
		spec.Tolerations, spec.Spreads, spec.SchedulerName, spec.PreemptionPolicy, spec.ResourceClaims, spec.SchedulingGates)
	add(strconv.FormatBool(spec.HostNetwork), strconv.FormatBool(spec.Volumes.hostPath))
	addRaw(spec.RuntimeClass, spec.Security, spec.HostPID, spec.HostIPC, spec.HostUsers, spec.OS)
	for _, c := range p.Status.Conditions {
		add(c.Type, string(c.Status), c.Reason)
	}
	var sole string
	if len(spec.Containers) == 1 && len(spec.InitContainers) == 0 {
		sole = spec.Containers[0].Name
	}
	for _, containers := range [][]slimContainer{spec.Containers, spec.InitContainers, p.Status.Containers, p.Status.InitContainers} {
		out = append(out, ';')
		for _, c := range containers {
			add(unlessSole(c.Name, sole), c.RestartPolicy)
			addRaw(c.Resources, c.Allocated, c.Security)
			for _, port := range c.Ports {
				if spec.HostNetwork || port.HostPort != 0 {
					add(strconv.Itoa(int(port.HostPort)), strconv.Itoa(int(port.ContainerPort)), string(port.Protocol), port.HostIP)
				}
			}
		}
	}
	return out
}

// slimConditions is left empty for a pod whose conditions are all true and say nothing of a resize, as most do.
type slimConditions []slimCondition

func (c *slimConditions) UnmarshalJSON(text []byte) error {
	if !mentions(text, "False", "false", "Unknown", "Resize") {
		return nil
	}
	return json.Unmarshal(unquotedTrue().ReplaceAll(text, []byte(`"status":"True"`)), (*[]slimCondition)(c))
}

// unquotedTrue is what becomes of a status in YAML that leaves out the quotes.
var unquotedTrue = text.Pattern(`"status":\s*true`)

// slimVolumes decodes only the volumes of a pod that mounts a claim.
type slimVolumes struct{ mounts }

func (v *slimVolumes) UnmarshalJSON(text []byte) error {
	v.emptyDir, v.disk, v.hostPath = mentions(text, `Dir":`), mentions(text, diskKeys...), mentions(text, `"hostPath":`)
	if !mentions(text, "VolumeClaim", "ephemeral") {
		return nil
	}
	var written []struct {
		Name      string                                   `json:"name"`
		Claim     corev1.PersistentVolumeClaimVolumeSource `json:"persistentVolumeClaim"`
		Ephemeral *struct{}                                `json:"ephemeral"`
	}
	err := json.Unmarshal(text, &written)
	for _, w := range written {
		v.add(w.Name, w.Claim.ClaimName, w.Ephemeral != nil)
	}
	return err
}

// MarshalJSON keeps the volumes' names out of a pod's shape.
func (v slimVolumes) MarshalJSON() ([]byte, error) { return json.Marshal(v.shaping()) }

func mentions(text []byte, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return bytes.Contains(text, []byte(word)) })
}
