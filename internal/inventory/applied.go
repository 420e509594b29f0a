package inventory

import (
	"encoding/json"
	"maps"
	"reflect"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
)

// fields is the tree of the fields that an apply wrote. A list's elements are under their names.
type fields map[string]fields

// lastApplied returns nil if the object does not show what its last apply wrote.
func lastApplied(o *metav1.ObjectMeta) (applied fields) {
	var value any
	if json.Unmarshal([]byte(o.Annotations[corev1.LastAppliedConfigAnnotation]), &value) == nil {
		return applied.with(value)
	}
	for _, entry := range o.ManagedFields {
		// Every manifest has the selector. What kubectl wrote by any other command, a later apply keeps.
		var value any
		if entry.FieldsV1 != nil && (entry.Operation == metav1.ManagedFieldsOperationApply || !strings.HasPrefix(entry.Manager, "kubectl")) &&
			json.Unmarshal(entry.FieldsV1.GetRawBytes(), &value) == nil && fields(nil).with(value)["spec"]["selector"] != nil {
			applied = applied.with(value)
		}
	}
	return applied
}

// with adds the fields of a manifest, or of an entry of managedFields.
func (f fields) with(value any) fields {
	if f == nil && value != nil {
		f = fields{}
	}
	switch value := value.(type) {
	case map[string]any:
		for key, below := range value {
			var element struct{ Name string }
			if written, isElement := strings.CutPrefix(key, "k:"); isElement && json.Unmarshal([]byte(written), &element) == nil {
				key = element.Name
			}
			key = strings.TrimPrefix(key, "f:")
			f[key] = f[key].with(below)
		}
	case []any:
		for _, element := range value {
			object, _ := element.(map[string]any)
			name, _ := object["name"].(string)
			f[name] = f[name].with(element)
		}
	}
	return f
}

// unless returns the value if its field was not applied.
func unless[T any](applied fields, value T) (kept T) {
	if applied == nil {
		return value
	}
	return kept
}

// strategy is that of any kind of workload.
type strategy struct {
	Type          string `json:"type,omitempty"`
	RollingUpdate struct {
		MaxSurge       *intstr.IntOrString `json:"maxSurge,omitempty"`
		MaxUnavailable *intstr.IntOrString `json:"maxUnavailable,omitempty"`
		Partition      *int32              `json:"partition,omitempty"`
	} `json:"rollingUpdate,omitzero"`
}

// kept returns what bears on a rollout and is not among the applied fields of the workload's spec, or nil.
func (w *workload) kept(kind string, applied fields) *v1alpha1.InventoryKept {
	var k v1alpha1.InventoryKept
	s, written, surge, unavailable := w.Spec.UpdateStrategy, applied["updateStrategy"], "0", "1"
	if kind == "Deployment" {
		s, written, surge, unavailable = w.Spec.Strategy, applied["strategy"], "25%", "25%"
	}
	rolling := written["rollingUpdate"]
	if s.Type != "RollingUpdate" {
		k.Strategy = unless(written["type"], s.Type)
	}
	if s.RollingUpdate.MaxSurge.String() != surge {
		k.MaxSurge = unless(rolling["maxSurge"], s.RollingUpdate.MaxSurge)
	}
	if s.RollingUpdate.MaxUnavailable.String() != unavailable {
		k.MaxUnavailable = unless(rolling["maxUnavailable"], s.RollingUpdate.MaxUnavailable)
	}
	if valueOf(s.RollingUpdate.Partition) != 0 {
		k.Partition = unless(rolling["partition"], s.RollingUpdate.Partition)
	}
	spec, written := &w.Spec.Template.Spec, applied["template"]["spec"]
	// A server-side apply owns the node selector as a whole, and so lists none of its keys.
	for key, value := range spec.NodeSelector {
		if selector := written["nodeSelector"]; selector == nil || len(selector) > 0 && selector[key] == nil {
			k.NodeSelector = fill(k.NodeSelector, key, value)
		}
	}
	a, parts := valueOf(spec.Affinity), written["affinity"]
	if a = (corev1.Affinity{
		NodeAffinity: unless(parts["nodeAffinity"], a.NodeAffinity), PodAffinity: unless(parts["podAffinity"], a.PodAffinity),
		PodAntiAffinity: unless(parts["podAntiAffinity"], a.PodAntiAffinity),
	}); a != (corev1.Affinity{}) {
		k.Affinity = &a
	}
	k.Tolerations = unless(written["tolerations"], spec.Tolerations)
	k.TopologySpreadConstraints = unless(written["topologySpreadConstraints"], spec.TopologySpreadConstraints)
	k.PriorityClassName = unless(written["priorityClassName"], spec.PriorityClassName)
	k.Containers = keptContainers(spec.DeepCopy(), written)
	if reflect.ValueOf(k).IsZero() {
		return nil
	}
	return &k
}

// keptContainers takes the applied requests and limits out of the spec.
func keptContainers(spec *corev1.PodSpec, applied fields) (kept []v1alpha1.InventoryContainer) {
	for i, c := range Containers(spec) {
		init, list := i < len(spec.InitContainers), "containers"
		if init {
			list = "initContainers"
		}
		written := applied[list][c.Name]
		for key, amounts := range map[string]corev1.ResourceList{"requests": c.Resources.Requests, "limits": c.Resources.Limits} {
			for name := range maps.Keys(written["resources"][key]) {
				delete(amounts, corev1.ResourceName(name))
			}
		}
		if written == nil || len(c.Resources.Requests)+len(c.Resources.Limits) > 0 {
			kept = append(kept, reduceContainer(c, init))
		}
	}
	return kept
}

func reduceContainer(c *corev1.Container, init bool) v1alpha1.InventoryContainer {
	return v1alpha1.InventoryContainer{
		Name: c.Name, Init: init, Sidecar: init && valueOf(c.RestartPolicy) == corev1.ContainerRestartPolicyAlways,
		Requests: AmountsOf(c.Resources.Requests).String(), Limits: AmountsOf(c.Resources.Limits).String(),
	}
}
