package inventory

import (
	"context"

	"github.com/go-json-experiment/json"
	jsonv1 "github.com/go-json-experiment/json/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/load"
)

// Reduction makes an inventory of nodes and pods that come from a server, one at a time.
// They take the way of exported ones, so that the two cannot differ.
type Reduction struct{ builder *builder }

// NewReduction starts with a cluster that is known to have no pods but those to come.
func NewReduction() *Reduction {
	b := newBuilder()
	b.exported["Pod"] = true
	return &Reduction{b}
}

// AddNode takes a node, and may change it.
func (r *Reduction) AddNode(node *corev1.Node) error {
	node.ManagedFields, node.Status.Images = nil, nil
	return r.add(v1alpha1.ResourceRef{APIVersion: "v1", Kind: "Node", Name: node.Name}, node)
}

// AddPod takes a pod, and may change it.
func (r *Reduction) AddPod(pod *corev1.Pod) error {
	// These are most of a pod, and an inventory must never hold them.
	pod.ManagedFields, pod.Annotations = nil, nil
	for i := range pod.Spec.Containers {
		c := &pod.Spec.Containers[i]
		c.Env, c.Command, c.Args, c.VolumeMounts, c.LivenessProbe, c.ReadinessProbe = nil, nil, nil, nil, nil, nil
	}
	return r.add(v1alpha1.ResourceRef{APIVersion: "v1", Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name}, pod)
}

func (r *Reduction) add(ref v1alpha1.ResourceRef, object any) error {
	// An empty selector is not an absent one, so it must be written as Kubernetes writes it.
	text, err := json.Marshal(object, jsonv1.OmitEmptyWithLegacySemantics(true), json.FormatNilSliceAsNull(true), json.Deterministic(true))
	if err != nil {
		return err
	}
	edit, err := r.builder.convert(input{origin: origin{ResourceRef: ref}, decode: func(into any) error { return json.Unmarshal(text, into) }})
	if err != nil {
		return err
	}
	return edit()
}

// AddExport takes objects of any kind.
func (r *Reduction) AddExport(ctx context.Context, export load.Source) error {
	_, err := r.builder.scan(ctx, []load.Source{export}, nil)
	return err
}

// Finish returns the whole.
func (r *Reduction) Finish() (*Inventory, error) { return r.builder.build() }
