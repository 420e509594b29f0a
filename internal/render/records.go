package render

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/undo"
)

// Rendered packages are stored with these annotations, so their formats can only grow.
const (
	// memoryAnnotation holds a memory, on the generated Namespace.
	memoryAnnotation = v1alpha1.Group + "/render"
	// withheldAnnotation tells a local-config mark that a render made from the user's own.
	withheldAnnotation = v1alpha1.Group + "/withheld"
)

// memory is what a render knows about the base that its output would not show.
type memory struct {
	// Sources are the namespaces that the base's workloads were in.
	Sources []string `json:"sources,omitempty"`
	// Nodes are the chosen nodes.
	Nodes []string `json:"nodes,omitempty"`
	// Omitted are the config entries that matched omitted objects.
	Omitted []string `json:"omitted,omitempty"`
	// Scopes maps Kind.group to the scope that its CRD gave.
	Scopes map[string]string `json:"scopes,omitempty"`
	// Names maps Kind/name to the names from before kustomize that entries used.
	Names map[string][]string `json:"names,omitempty"`

	// namespace and prefix are those of the render that left this memory.
	namespace, prefix string
}

func addSorted(list []string, value string) []string {
	if i, found := slices.BinarySearch(list, value); !found {
		return slices.Insert(list, i, value)
	}
	return list
}

// wasGenerated recognises the three objects that a render generates, also after
// a parent overlay has added to their names.
func wasGenerated(o *manifest.Object) bool {
	switch {
	case runOf(o) == "" || o.IsLocalConfig():
		return false
	case o.Is("Namespace"):
		return o.Annotation(memoryAnnotation) != ""
	case o.Is("PriorityClass"):
		return strings.Contains(o.Name(), runOf(o))
	}
	return o.Is("ResourceQuota") && strings.Contains(o.Name(), quotaName) && o.Annotation(quotaSumAnnotation) != ""
}

// takeBack turns the output of an earlier render back into a base.
func takeBack(objects []*manifest.Object, out *findings) *base {
	b := &base{memory: memory{Scopes: map[string]string{}, Names: map[string][]string{}}}
	for _, o := range objects {
		it := &item{Object: o}
		b.items = append(b.items, it)
		annotations := it.Get("metadata", "annotations")
		if annotations.Get(withheldAnnotation).Exists() || annotations.Get(undo.Annotation).Exists() {
			it.rendered, it.Object = it.Object, it.Copy()
			annotations = it.Get("metadata", "annotations")
		}
		if annotations.Get(withheldAnnotation).Exists() {
			annotations.Get(manifest.LocalConfig).Delete()
			annotations.Get(withheldAnnotation).Prune(1)
		}
		if it.IsLocalConfig() {
			continue
		}
		var err error
		if it.editedSince, err = undo.Revert(it.Object); err != nil {
			out.add(finding.RecordInvalid, annotations.Get(undo.Annotation), "the annotation cannot be read: "+err.Error(), "")
		}
		if it.Is("Namespace") && wasGenerated(it.Object) {
			recall(b, it, out)
		}
	}
	return b
}

func recall(b *base, namespace *item, out *findings) {
	record := namespace.Get("metadata", "annotations", memoryAnnotation)
	if json.Unmarshal([]byte(record.String()), &b.earlier) != nil {
		out.add(finding.RecordInvalid, record, "the annotation is not the JSON object that a render writes", "")
	}
	b.earlier.namespace = namespace.Name()
	for _, key := range namespace.Get("metadata", "labels").Keys() {
		if prefix, ok := strings.CutSuffix(key, v1alpha1.RunLabelSuffix); ok {
			b.earlier.prefix = prefix
		}
	}
}

// saveRecords leaves in each item what the next takeBack needs.
func saveRecords(b *base, out *findings) {
	for _, it := range b.items {
		if it.role == withheld {
			it.Get("metadata", "annotations", manifest.LocalConfig).SetString("true")
			it.Get("metadata", "annotations", withheldAnnotation).SetString("true")
		}
		if err := it.edits.Save(it.Object); err != nil {
			out.add(finding.ObjectInvalid, it.Get(), "the object holds a value that JSON cannot, such as .nan", "")
		}
		if it.rendered != nil && it.role != ignored {
			it.rendered.Get().Graft(it.Get())
		}
	}
}
