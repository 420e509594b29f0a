package inventory

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/kinds"
	"github.com/krm-harness/krm-harness/internal/load"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/text"
)

// IsItem reports whether an object among manifests is inventory: a Node, an
// Inventory, or a ConfigMap that carries exports.
func IsItem(o *manifest.Object) bool { return o.Is("Node") || load.IsCarrier(o) }

// Load is Read and Build. The findings are notes, such as a skipped file.
func Load(ctx context.Context, sources []load.Source, items []*manifest.Object) (*Inventory, []finding.Finding, error) {
	b := NewBuilder()
	if err := b.Read(ctx, sources, items); err != nil {
		return nil, nil, err
	}
	inv, err := b.Build()
	return inv, b.notes, err
}

// Read adds exports, Inventory objects and carriers from the sources and from items for which IsItem holds.
// What cannot be read is an error, since no proof could be trusted without it.
func (b *Builder) Read(ctx context.Context, sources []load.Source, items []*manifest.Object, skip ...load.Skip) error {
	given, sources := Given(sources)
	for _, inv := range given {
		stored, err := inv.Stored(labels.Everything())
		if b.notes = append(b.notes, inv.notes...); err == nil {
			err = b.addStored(&stored.Spec)
		}
		if err != nil {
			return err
		}
	}
	for _, o := range items {
		at := origin{o.Ref(), o.File, o.Get().Place().Line}
		decode := func(into any) error { return at.problem(o.Get().Decode(into)) }
		if err := b.read(input{at, decode, func() (*manifest.Object, error) { return o, nil }}); err != nil {
			return err
		}
	}
	// Carriers among the sources are read in a second pass. They do not nest.
	for pass := 0; len(sources)+len(b.carried) > 0; pass++ {
		if pass == 2 {
			return fmt.Errorf("%s: an inventory ConfigMap cannot carry another: give it the exports themselves", b.carried[0].Path)
		}
		batch := slices.Concat(sources, b.carried)
		sources, b.carried = nil, nil
		if err := b.scan(ctx, batch, skip); err != nil {
			return err
		}
	}
	if len(b.partial) > 0 {
		at := b.partial[0]
		b.notes = append(b.notes, finding.InventoryIncomplete.At(finding.Place{Resource: &at.ResourceRef, File: at.file, Line: at.line},
			fmt.Sprintf("it has no spec.containers, or is Running with no spec.nodeName, so it is assumed to need no room (%s like that)",
				text.Count(len(b.partial), "pod")), ""))
	}
	return nil
}

func (b *Builder) scan(ctx context.Context, sources []load.Source, skip []load.Skip) error {
	summary, err := load.Scan(ctx, sources, load.Options{Skip: skip, Slim: slimOf}, func(raw *load.Raw) error {
		ref := v1alpha1.ResourceRef{APIVersion: raw.APIVersion, Kind: raw.Kind, Namespace: raw.Namespace, Name: raw.Name}
		b.newer = raw.Newer
		if err := b.read(input{origin{ref, raw.File, raw.Line}, raw.Decode, raw.Object}); !raw.Newer || !errors.Is(err, errConflict) {
			return err
		}
		return nil
	})
	if err != nil {
		return err
	}
	b.Blank = append(b.Blank, summary.Blank...)
	for _, list := range summary.Lists {
		for _, name := range append(list.Kinds, list.ItemKind) {
			// An empty list of pods may be that of one namespace.
			if kind := KindNamed(name); kind != nil && kind.Need != Essential {
				b.Listed(kind)
			}
		}
	}
	if b.notes = append(b.notes, summary.Findings...); summary.Gathered {
		b.notes = append(b.notes, finding.InventoryIncomplete.At(finding.Place{},
			"a must-gather has only the namespaces that it collected, so the pods of the others look like free room",
			"collect your own namespaces too, with `oc adm inspect ns/NAME`, or use `krm-harness export --for prove`"))
	}
	return nil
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

// problem returns the first of the findings as an error.
func (o origin) problem(findings []finding.Finding) error {
	if len(findings) == 0 {
		return nil
	}
	f := findings[0]
	o.line = cmp.Or(f.Line, o.line)
	return o.wrap(fmt.Errorf("%s: %s: %s", f.Field, f.Message, f.Fix))
}

// read passes over a kind that placement does not need.
func (b *Builder) read(in input) error {
	group, kind := manifest.GroupOf(in.APIVersion), KindNamed(in.Kind)
	switch {
	case in.Kind == v1alpha1.KindInventory && group == v1alpha1.Group:
		return b.readStored(in)
	case in.Kind == v1alpha1.KindDiscovery && in.APIVersion == v1alpha1.APIVersion:
		return decodeAnd(in, new(v1alpha1.Discovery), b.AddDiscovery)
	case in.Kind == "ConfigMap" && group == "" && (in.Namespace != autoscalerStatus.Namespace || in.Name != autoscalerStatus.Name):
		return b.readCarrier(in)
	case kind == nil || group != kind.Group && !kinds.IsBuiltin(group, in.Kind):
		return nil
	case in.Kind == "Pod":
		b.slim = slimPod{}
		return decodeAnd(in, &b.slim, func(pod *slimPod) error { return b.addSlimPod(pod, in.origin) })
	case in.Kind == "Node":
		return decodeAnd(in, new(slimNode), b.addSlimNode)
	}
	o := kind.New()
	err := in.decode(o)
	// A proof can go without these, and says so.
	if err != nil && kind.Need >= Optional && !slices.Contains(StorageKinds, kind.Name) {
		b.Fail(kind, in.file, err.Error())
		return nil
	} else if err != nil {
		return err
	}
	return in.wrap(kind.add(b, o))
}

func decodeAnd[T any](in input, into T, add func(T) error) error {
	if err := in.decode(into); err != nil {
		return err
	}
	return in.wrap(add(into))
}

func (b *Builder) readCarrier(in input) error {
	o, err := in.object()
	if err != nil || !load.IsCarrier(o) {
		return err
	}
	return decodeAnd(in, new(corev1.ConfigMap), func(carrier *corev1.ConfigMap) error {
		for _, key := range slices.Sorted(maps.Keys(carrier.Data)) {
			b.carried = append(b.carried, load.Source{Path: in.String() + "/" + key, Reader: strings.NewReader(carrier.Data[key])})
		}
		for _, key := range slices.Sorted(maps.Keys(carrier.BinaryData)) {
			b.carried = append(b.carried, load.Source{Path: in.String() + "/" + key, Reader: bytes.NewReader(carrier.BinaryData[key])})
		}
		return nil
	})
}

// Sources returns the inventory as an input, so that it passes through the public API without being written out.
func (inv *Inventory) Sources() []load.Source {
	return []load.Source{{Path: "<cluster>", Reader: held{inv}}}
}

type held struct{ inv *Inventory }

func (held) Read([]byte) (int, error) { return 0, errors.ErrUnsupported }

// Given parts the inventories that some sources stand for, each once, from the other sources.
func Given(sources []load.Source) (given []*Inventory, others []load.Source) {
	for _, source := range sources {
		if h, ok := source.Reader.(held); !ok {
			others = append(others, source)
		} else if !slices.Contains(given, h.inv) {
			given = append(given, h.inv)
		}
	}
	return given, others
}

// Notes are the findings of reading the inventory.
func (inv *Inventory) Notes() []finding.Finding { return slices.Clone(inv.notes) }
