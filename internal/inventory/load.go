package inventory

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/kinds"
	"github.com/krm-harness/krm-harness/internal/load"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/text"
)

// CarrierAnnotation marks a ConfigMap whose values are exports.
const CarrierAnnotation = v1alpha1.Group + "/inventory"

// IsItem reports whether an object among manifests is inventory: a Node, an
// Inventory, or a ConfigMap that carries exports.
func IsItem(o *manifest.Object) bool {
	return o.Is("Node") || isStored(o.APIVersion(), o.Kind()) || isCarrier(o)
}

func isStored(apiVersion, kind string) bool {
	return kind == v1alpha1.KindInventory && manifest.GroupOf(apiVersion) == v1alpha1.Group
}

func isCarrier(o *manifest.Object) bool {
	return o.Is("ConfigMap") && o.Get("metadata", "annotations", CarrierAnnotation).Exists()
}

// Load reads exports, Inventory objects and carriers from the sources and from
// items for which IsItem holds. What cannot be read is an error, since no proof
// could be trusted without it. The findings are notes, such as a skipped file.
func Load(ctx context.Context, sources []load.Source, items []*manifest.Object, skip ...load.Skip) (*Inventory, []finding.Finding, error) {
	b := newBuilder()
	for _, o := range items {
		edit, err := b.convert(itemOf(o))
		if err == nil && edit != nil {
			err = edit()
		}
		if err != nil {
			return nil, nil, err
		}
	}
	var findings []finding.Finding
	// Carriers among the sources are read in a second pass. They do not nest.
	for pass := 0; len(sources)+len(b.carried) > 0; pass++ {
		if pass == 2 {
			return nil, nil, fmt.Errorf("%s: an inventory ConfigMap cannot carry another: give it the exports themselves", b.carried[0].Path)
		}
		batch := slices.Concat(sources, b.carried)
		sources, b.carried = nil, nil
		notes, err := b.scan(ctx, batch, skip)
		if err != nil {
			return nil, nil, err
		}
		findings = append(findings, notes...)
	}
	if at := b.firstPartial; b.partial > 0 {
		findings = append(findings, finding.InventoryIncomplete.At(finding.Place{Resource: &at.ResourceRef, File: at.file, Line: at.line},
			fmt.Sprintf("it has no spec.containers, or is Running with no spec.nodeName, so it is taken to need no room (%s like that)",
				text.Count(b.partial, "pod")), ""))
	}
	inv, err := b.build()
	return inv, findings, err
}

func (b *builder) scan(ctx context.Context, sources []load.Source, skip []load.Skip) ([]finding.Finding, error) {
	summary, err := load.Scan(ctx, sources, load.Options{Skip: skip, Slim: slimOf},
		func(raw *load.Raw) (edit, error) {
			defer recycle(raw.Slim())
			ref := v1alpha1.ResourceRef{APIVersion: raw.APIVersion, Kind: raw.Kind, Namespace: raw.Namespace, Name: raw.Name}
			return b.convert(input{origin{ref, raw.File, raw.Line}, raw.Decode, raw.Object})
		},
		func(e edit) error {
			if e == nil {
				return nil
			}
			return e()
		})
	if err != nil {
		return nil, err
	}
	for _, list := range summary.Lists {
		for _, kind := range append([]string{"PriorityClass", "RuntimeClass"}, StorageKinds...) {
			if list.ItemKind == kind || slices.Contains(list.Kinds, kind) {
				b.exported[kind] = true
			}
		}
	}
	return summary.Findings, nil
}

// origin is an object's identity and place.
type origin struct {
	v1alpha1.ResourceRef
	file string
	line int
}

// wrap names the object in an error.
func (o origin) wrap(err error) error {
	if err == nil {
		return nil
	}
	if position := (finding.Place{File: o.file, Line: o.line}).Position(); position != "" {
		return fmt.Errorf("%s: %s: %w", position, o.ResourceRef, err)
	}
	return fmt.Errorf("%s: %w", o.ResourceRef, err)
}

// input is one object, from a stream or from among the items.
type input struct {
	origin
	decode func(into any) error
	object func() (*manifest.Object, error)
}

func itemOf(o *manifest.Object) input {
	at := origin{o.Ref(), o.File, o.Get().Place().Line}
	return input{
		origin: at,
		decode: func(into any) error { return at.problem(o.Get().Decode(into)) },
		object: func() (*manifest.Object, error) { return o, nil },
	}
}

// problem returns the first of the findings as an error.
func (o origin) problem(findings []finding.Finding) error {
	if len(findings) == 0 {
		return nil
	}
	f := findings[0]
	o.line = cmp.Or(f.Line, o.line)
	return o.wrap(fmt.Errorf("%s: %s: %s", f.Field, f.Message, f.Fix))
}

// edit adds one object to the builder.
type edit func() error

// convert returns nil for a kind that placement does not need.
func (b *builder) convert(in input) (edit, error) {
	if isStored(in.APIVersion, in.Kind) {
		return b.convertStored(in)
	}
	if in.Kind == v1alpha1.KindDiscovery && in.APIVersion == v1alpha1.APIVersion {
		return reduceWith(in, b.addDiscovery, func(d *v1alpha1.Discovery) (*v1alpha1.Discovery, error) { return d, nil })
	}
	if !kinds.IsBuiltin(manifest.GroupOf(in.APIVersion), in.Kind) {
		return nil, nil
	}
	name := v1alpha1.InventoryName{Namespace: cmp.Or(in.Namespace, corev1.NamespaceDefault), Name: in.Name}
	switch in.Kind {
	case "Pod":
		return b.convertPod(in, name)
	case "ConfigMap":
		return b.convertCarrier(in)
	case "ServiceAccount":
		return func() error { b.accounts[name.Namespace+"/"+name.Name] = true; return nil }, nil
	case "Node":
		return b.convertNode(in)
	case "Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "Job":
		return b.convertWorkload(in, name), nil
	case "Namespace":
		return reduceWith(in, b.addExportedNamespace, func(n *corev1.Namespace) (*corev1.Namespace, error) { return n, nil })
	case "PriorityClass":
		return reduceWith(in, b.addPriorityClass, ReducePriorityClass)
	case "RuntimeClass":
		return reduceWith(in, b.addRuntimeClass, func(c *nodev1.RuntimeClass) (v1alpha1.InventoryRuntimeClass, error) {
			return v1alpha1.InventoryRuntimeClass{Name: in.Name, Overhead: c.Overhead, Scheduling: c.Scheduling}, nil
		})
	case "LimitRange":
		return reduceWith(in, b.addLimitRange, func(r *corev1.LimitRange) (v1alpha1.InventoryLimitRange, error) {
			return v1alpha1.InventoryLimitRange{InventoryName: name, Limits: r.Spec.Limits}, nil
		})
	case "ResourceQuota":
		return reduceWith(in, b.addQuota, func(q *corev1.ResourceQuota) (v1alpha1.InventoryQuota, error) {
			return v1alpha1.InventoryQuota{InventoryName: name, Spec: q.Spec, Used: q.Status.Used}, nil
		})
	case "PodDisruptionBudget":
		return reduceWith(in, b.addBudget, func(p *policyv1.PodDisruptionBudget) (v1alpha1.InventoryBudget, error) {
			return v1alpha1.InventoryBudget{InventoryName: name, Spec: p.Spec}, nil
		})
	}
	return b.storage.convert(in)
}

func reduceWith[Exported, Stored any](in input, add func(Stored) error, reduce func(*Exported) (Stored, error)) (edit, error) {
	var exported Exported
	if err := in.decode(&exported); err != nil {
		return nil, err
	}
	at := in.origin
	stored, err := reduce(&exported)
	return func() error { return at.wrap(add(stored)) }, at.wrap(err)
}

// ReducePriorityClass returns what admission needs of a PriorityClass.
func ReducePriorityClass(c *schedulingv1.PriorityClass) (v1alpha1.InventoryPriorityClass, error) {
	labels, err := joinLabels(c.Labels)
	stored := v1alpha1.InventoryPriorityClass{
		InventoryLabels: v1alpha1.InventoryLabels{Name: c.Name, Labels: labels},
		Value:           c.Value, GlobalDefault: c.GlobalDefault, PreemptionPolicy: corev1.PreemptLowerPriority,
	}
	if c.PreemptionPolicy != nil {
		stored.PreemptionPolicy = *c.PreemptionPolicy
	}
	return stored, err
}

func (b *builder) convertPod(in input, name v1alpha1.InventoryName) (edit, error) {
	e := &b.reducer.pod
	*e = exportedPod{}
	if err := in.decode(e); err != nil {
		return nil, err
	}
	if e.Status.Phase == corev1.PodSucceeded || e.Status.Phase == corev1.PodFailed {
		return func() error { b.addFinishedPod(name); return nil }, nil
	}
	at := in.origin
	labels, err := joinLabels(e.Metadata.Labels)
	if err != nil {
		return nil, at.wrap(err)
	}
	s, err := b.reducer.shape(e)
	if err != nil {
		return nil, at.wrap(err)
	}
	// The scheduler keeps a nominated pod's room for it.
	node := cmp.Or(e.Spec.NodeName, e.Status.NominatedNodeName)
	key := podKey{name.Namespace, e.Metadata.owner(), labels, e.claims(name.Name), s.key}
	partial := len(e.Spec.Containers) == 0 || node == "" && e.Status.Phase == corev1.PodRunning
	return func() error {
		if partial {
			b.partial, b.firstPartial = b.partial+1, cmp.Or(b.firstPartial, at)
		}
		return at.wrap(b.addPod(name, key, s, node))
	}, nil
}

func (b *builder) convertCarrier(in input) (edit, error) {
	var marked struct {
		Metadata struct {
			Annotations map[string]rawJSON `json:"annotations"`
		} `json:"metadata"`
	}
	if err := in.decode(&marked); err != nil {
		return nil, err
	}
	if _, ok := marked.Metadata.Annotations[CarrierAnnotation]; !ok {
		return nil, nil
	}
	var carrier struct {
		Data       map[string]string `json:"data"`
		BinaryData map[string][]byte `json:"binaryData"`
	}
	if err := in.decode(&carrier); err != nil {
		return nil, err
	}
	var sources []load.Source
	for _, key := range slices.Sorted(maps.Keys(carrier.Data)) {
		sources = append(sources, load.Source{Path: in.String() + "/" + key, Reader: strings.NewReader(carrier.Data[key])})
	}
	for _, key := range slices.Sorted(maps.Keys(carrier.BinaryData)) {
		sources = append(sources, load.Source{Path: in.String() + "/" + key, Reader: bytes.NewReader(carrier.BinaryData[key])})
	}
	return func() error { b.carried = append(b.carried, sources...); return nil }, nil
}
