package render

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/refs"
	"github.com/krm-harness/krm-harness/internal/undo"
	"github.com/krm-harness/krm-harness/internal/workload"
)

// role is what a render does with an item.
type role int

const (
	// ignored items belong to the host, or are local-config already.
	ignored role = iota
	// withheld items are marked local-config: inventory, omitted objects and the base's Namespaces.
	withheld
	// generated items came from an earlier render, and are brought up to date.
	generated
	// kept items are outside the run, and are applied as they are.
	kept
	// moved items get the run's namespace.
	moved
	// renamed items are ClusterRoles and their bindings, which get the run id as a suffix.
	renamed
)

// base is the input, sorted by what a render does with it.
type base struct {
	items []*item
	// moved and owned get the run's namespace and its label, and workloads are the moved items that make pods.
	moved, owned, workloads []*item
	// namespaceLabels are those of the base's Namespace objects for the sources.
	namespaceLabels *refs.Index[labels.Set]
	// sources are the namespaces that the run moves away from.
	sources map[string]bool
	// absent are the names that entries can use for acceptance objects which an earlier render left out of these items.
	absent sets.Set[string]
	// earlier is what the last render of these items remembered, and memory what this one will.
	earlier, memory memory
	// lent are the base's copies of borrowed Services from outside the source namespaces, by entry.
	lent map[string]*item
	// fresh are the objects that steps have generated in the run's namespace. The witness, if there is one, is among them.
	fresh   []*manifest.Object
	witness *item
	// verifying is set when the items are a pipeline's output, on which steps are repeated.
	verifying bool
}

// leaveOut withholds those of the run's own objects that a test picks.
func (b *base) leaveOut(picks func(*item) bool) {
	for _, it := range filter(b.owned, picks) {
		it.role, it.omitted = withheld, true
	}
	b.owned, b.moved = filter(b.owned, (*item).isOwned), filter(b.moved, (*item).isOwned)
	b.workloads = filter(b.workloads, (*item).isOwned)
}

// ownedOf returns the run's own objects of some of Kubernetes' kinds.
func (b *base) ownedOf(names ...string) []*item {
	return filter(b.owned, func(it *item) bool { return it.Is(names...) })
}

// item is one object of the input.
type item struct {
	// Object is what the steps edit.
	*manifest.Object
	// rendered is the item as an earlier render left it, when Object is a copy
	// with that render's edits taken back.
	rendered *manifest.Object
	role     role
	// index is the item's place in the input.
	index int
	// editedSince are the fields that an earlier render set, and someone has changed.
	editedSince []*manifest.Field
	// written is the item's identity as it came, and writtenName its stable name then.
	written     v1alpha1.ResourceRef
	writtenName string
	// from is the namespace that the item came with.
	from string
	// allowed is set when spec.keep names the item.
	allowed bool
	// reach says how the item reaches outside the run, if it does and is not allowed to.
	reach string
	// invalid is set when a field has the wrong type.
	invalid bool
	// omitted is set when spec.omit names the item, or it is a hook that is left out.
	omitted bool
	stage   stage
	// nameless is set on a hook that has only a generateName.
	nameless bool
	// configured is set on a ConfigMap that spec.settings names.
	configured bool
	// disowned is set on a file of kpt that has been given the run's own inventory.
	disowned bool
	// hostsRenamed is set when spec.hosts has left the item no public name but the run's.
	hostsRenamed bool
	// borrows is set on an Argo Rollout that takes its template from one of the run's workloads.
	borrows bool
	// hashed is set on a ConfigMap whose name ends in the hash of its content.
	hashed bool
	// meant is set on a NetworkPolicy that spec.clients or spec.egress names.
	meant bool
	edits undo.Log
	// earlierRecord is the undo record that the item came with.
	earlierRecord string
}

// detach lets the steps edit a copy, and leaves the item as an earlier render left it.
func (it *item) detach() {
	if it.rendered == nil {
		it.rendered, it.Object = it.Object, it.Copy()
	}
}

// out returns the object that the caller passed in.
func (it *item) out() *manifest.Object { return cmp.Or(it.rendered, it.Object) }

// track returns a field of the item, whose edits a later render can take back.
func (it *item) track(f *manifest.Field) *manifest.Field { return it.edits.Track(f) }

// withoutHash returns the name of a generated ConfigMap or Secret less kustomize's suffix.
func withoutHash(name string) string {
	if at := len(name) - 11; at >= 0 && strings.TrimRight(name[at:], "2456789bcdfghkmt") == "-" {
		return name[:at]
	}
	return name
}

// stableName is the name less a generator's hash, which kustomize adds only
// after a function has run.
func (it *item) stableName() string {
	if it.nameless {
		return strings.TrimSuffix(it.Get("metadata", "generateName").String(), "-")
	}
	if it.Is("ConfigMap", "Secret") {
		return withoutHash(it.Name())
	}
	return it.Name()
}

// isApplied reports whether the item is part of the output, other than a generated object.
func (it *item) isApplied() bool { return it.isOwned() || it.role == kept }

// isOwned reports whether the item gets the run label.
func (it *item) isOwned() bool { return it.role == moved || it.role == renamed }

// images returns the places where the item names the images of its pods, each once.
func (it *item) images() (images []manifest.Image) {
	if template := it.Template(); template != nil {
		return manifest.Images(template)
	}
	for _, fields := range workload.FieldsOf(it.Object) {
		images = append(images, filter(fields.Images, func(used manifest.Image) bool {
			return !slices.ContainsFunc(images, func(seen manifest.Image) bool { return seen.Field.Path() == used.Field.Path() })
		})...)
	}
	return images
}

// key is Kind/name, under which a render remembers something of the item.
func (it *item) key() string { return it.Kind() + "/" + it.stableName() }
