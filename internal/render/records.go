package render

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/render/fence"
	"github.com/krm-harness/krm-harness/internal/undo"
)

// withheldAnnotation tells a local-config mark that a render made from the user's own.
const withheldAnnotation = v1alpha1.Group + "/withheld"

// memory is what a render knows about the base that its output would not show. Packages are stored with it, so it can only grow.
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

	// Acceptance maps Kind/name to what the quota and the config's entries hold for an acceptance object.
	Acceptance map[string]*reservation `json:"acceptance,omitempty"`
	// Kinds are the entries of the base's KindCatalogs.
	Kinds []v1alpha1.KindEntry `json:"kinds,omitempty"`

	// Borrowed and APIServer are what the fence lets through, as the cluster or the base gave it.
	Borrowed  []loan   `json:"borrowed,omitempty"`
	APIServer []string `json:"apiServer,omitempty"`
	// Inherited are the labels and the annotation that the Namespace has from the source namespaces.
	Inherited map[string]string `json:"inherited,omitempty"`
	// Absent are the names by which entries can mean what was left out for a borrowed Service.
	Absent []string `json:"absent,omitempty"`
	// Namespace is the run's own, which tells a run from a copy of its Namespace.
	Namespace string `json:"namespace,omitempty"`

	// namespace and prefix are those of the render that left this memory.
	namespace, prefix string
}

func addSorted(list []string, value string) []string {
	if i, found := slices.BinarySearch(list, value); !found {
		return slices.Insert(list, i, value)
	}
	return list
}

// takeBack turns the output of an earlier render back into a base.
func takeBack(objects []*manifest.Object, out *findings) *base {
	b := &base{absent: sets.New[string](), lent: map[string]*item{}}
	b.memory = memory{Scopes: map[string]string{}, Names: map[string][]string{}, Acceptance: map[string]*reservation{}}
	for i, o := range objects {
		it := &item{Object: o, index: i}
		b.items = append(b.items, it)
		annotations := it.Get("metadata", "annotations")
		if annotations.Get(withheldAnnotation).Exists() || annotations.Get(undo.Annotation).Exists() {
			it.detach()
			release(it.Object)
			annotations = it.Get("metadata", "annotations")
		}
		if it.IsLocalConfig() {
			continue
		}
		it.earlierRecord = it.Annotation(undo.Annotation)
		var err error
		if it.editedSince, err = undo.Revert(it.Object); err != nil {
			out.add(finding.RecordInvalid, annotations.Get(undo.Annotation), "the annotation cannot be read: "+err.Error(), "")
		}
		if it.Role() == v1alpha1.RoleNamespace {
			recall(b, it, out)
		}
	}
	recallKinds(b)
	for _, it := range b.items {
		removeGate(it)
	}
	b.memory.Absent = slices.Clone(b.earlier.Absent)
	b.absent.Insert(b.earlier.Absent...)
	return b
}

// removeGate needs no record, since a gate has a name of its own.
func removeGate(it *item) {
	if it.Template() == nil || len(fence.Traces(it.Template())) == 0 || it.Role() != "" || it.IsLocalConfig() {
		return
	}
	it.detach()
	for _, trace := range fence.Traces(it.Template()) {
		trace.Prune(2)
	}
}

// release removes the local-config mark that a render has made.
func release(o *manifest.Object) {
	if annotations := o.Get("metadata", "annotations"); annotations.Get(withheldAnnotation).Exists() {
		annotations.Get(manifest.LocalConfig).Delete()
		annotations.Get(withheldAnnotation).Prune(1)
	}
}

func recall(b *base, namespace *item, out *findings) {
	record := namespace.Get("metadata", "annotations", manifest.MemoryAnnotation)
	err := json.Unmarshal([]byte(record.String()), &b.earlier)
	catalog := v1alpha1.KindCatalog{Spec: v1alpha1.KindCatalogSpec{Kinds: b.earlier.Kinds}}
	if err != nil || b.earlier.Kinds != nil && len(catalog.Validate()) > 0 ||
		slices.Contains(slices.Collect(maps.Values(b.earlier.Acceptance)), nil) {
		b.earlier = memory{}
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
func saveRecords(items []*item, out *findings) {
	out.each(items, func(it *item, out *findings) {
		if it.nameless {
			it.Get("metadata", "name").Delete()
		}
		if it.role == withheld || it.stage == asTest {
			it.Get("metadata", "annotations", manifest.LocalConfig).SetString("true")
			it.Get("metadata", "annotations", withheldAnnotation).SetString("true")
		}
		if err := it.edits.Save(it.Object, it.earlierRecord); err != nil {
			out.add(finding.ObjectInvalid, it.Get(), "the object holds a value that JSON cannot, such as .nan", "")
		}
		if it.rendered != nil && it.role != ignored {
			it.rendered.Get().Graft(it.Get())
		}
	})
}

// recallKinds keeps what the base's KindCatalogs say, since the output does not hold them.
func recallKinds(b *base) {
	catalogs := filter(b.items, func(it *item) bool { return it.IsKindCatalog() })
	for _, it := range catalogs {
		var catalog v1alpha1.KindCatalog
		it.Get().Decode(&catalog) // loading has reported its faults
		b.memory.Kinds = append(b.memory.Kinds, catalog.Spec.Kinds...)
	}
	if len(catalogs) == 0 && len(b.earlier.Kinds) > 0 {
		b.memory.Kinds = b.earlier.Kinds
		table := b.items[0].Kinds.With(b.earlier.Kinds, nil)
		for _, it := range b.items {
			it.Learn(table)
			it.out().Learn(table)
		}
	}
}
