package load

import (
	"cmp"
	"context"
	"io"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/kio/kioutil"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/manifest"
)

const (
	kindResourceList        = "ResourceList"
	resourceListVersion     = "config.kubernetes.io/v1"
	previousNamesAnnotation = "internal.config.kubernetes.io/previousNames"
	// legacyPathAnnotation is the only one that older hosts set.
	legacyPathAnnotation = "config.kubernetes.io/path"
)

// ResourceList is a KRM function's input.
type ResourceList struct {
	APIVersion string
	// Items has every item, duplicates too, since a function must not drop one.
	Items []Item
	// Config is nil when there is no functionConfig.
	Config *manifest.Object
	// Results are those of the functions that ran before.
	Results []*yaml.Node
}

// Item is one item of a ResourceList. It may lack a kind or a name.
type Item struct {
	Object *manifest.Object
	// Original is the item as it came, with its anchors. It is Object's own node
	// when there are none, or when it needs an anchor of another item.
	Original *yaml.Node
}

// ReadResourceList reads a function's input, as YAML or JSON.
func ReadResourceList(ctx context.Context, in io.Reader) (*ResourceList, error) {
	const name = "<stdin>"
	list := new(ResourceList)
	r := &reader{purpose: forFunction}
	err := run(ctx, r, func() { r.readSources([]Source{{Path: name, Reader: in}}) }, func(raw *Raw) error {
		item, err := itemOf(raw)
		list.Items = append(list.Items, item)
		return err
	})
	if err != nil {
		return nil, err
	}
	if r.envelope == nil {
		return nil, problemAt(0, "is empty, and a KRM function reads a ResourceList there", fixFunctionInput).In(name)
	}
	list.APIVersion = cmp.Or(r.envelope.APIVersion(), resourceListVersion)
	if config := r.envelope.Get("functionConfig"); config.Exists() {
		if !config.IsMap() {
			return nil, problemAt(config.Node().Line, "functionConfig is not an object", "write a mapping with apiVersion, kind and spec").In(name)
		}
		list.Config = fromHost(objectOf(config.Node()))
	}
	results := r.envelope.Get("results")
	if results.IsMap() {
		results = results.Get("items") // as before version 1 of the function specification
	}
	for _, result := range results.Items() {
		list.Results = append(list.Results, result.Node())
	}
	return list, nil
}

func itemOf(raw *Raw) (Item, error) {
	o, err := raw.Object()
	if err != nil {
		return Item{}, err
	}
	item := Item{Object: fromHost(o), Original: raw.node}
	if raw.original != nil && raw.original != raw.node && isSelfContained(raw.original) {
		item.Original = raw.original
	}
	return item, nil
}

// isSelfContained reports whether every alias below the node has its anchor there too.
func isSelfContained(root *yaml.Node) bool {
	anchored, contained := map[*yaml.Node]bool{}, true
	manifest.Walk(root, func(node *yaml.Node) {
		if node.Anchor != "" {
			anchored[node] = true
		}
		contained = contained && (node.Kind != yaml.AliasNode || anchored[node.Alias])
	})
	return contained
}

// fromHost reads what the host's annotations say of an object's origin. Its
// lines are those of the stream, not of that file, so they are dropped.
func fromHost(o *manifest.Object) *manifest.Object {
	o.File = cmp.Or(o.Annotation(kioutil.PathAnnotation), o.Annotation(legacyPathAnnotation))
	for name := range strings.SplitSeq(o.Annotation(previousNamesAnnotation), ",") {
		if name != "" && name != o.Name() && !slices.Contains(o.FormerNames, name) {
			o.FormerNames = append(o.FormerNames, name)
		}
	}
	manifest.Walk(o.Node.YNode(), func(node *yaml.Node) { node.Line = 0 })
	return o
}

const fixFunctionInput = "run it from kustomize or kpt, or use a command such as `krm-harness render`"

func notResourceList(line int) *problem {
	return finding.LimitPassed(line, "is not a ResourceList, which is what a KRM function reads", fixFunctionInput)
}

// bareDocument takes a function's input that has no items.
func (r *reader) bareDocument(raw Raw) {
	if o, err := raw.Object(); err == nil && o.Kind() == kindResourceList {
		r.setEnvelope(o, raw.Line)
	} else {
		r.failHere(notResourceList(raw.Line))
	}
}

func (r *reader) setEnvelope(envelope *manifest.Object, line int) {
	if r.envelope != nil {
		r.failHere(problemAt(line, "has a second ResourceList", "pass only one"))
	}
	r.envelope = envelope
}
