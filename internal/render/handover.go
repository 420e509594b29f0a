package render

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/krm-harness/krm-harness/internal/manifest"
)

// handOver sorts the items into the lists of a result.
func handOver(own []*manifest.Object, items []*item) *Result {
	r := &Result{
		Objects: slices.Clone(own), Pool: slices.Clone(own), Owned: slices.Clone(own),
		Untouched: map[*manifest.Object]bool{}, Dropped: map[*manifest.Object]bool{},
	}
	for _, it := range items {
		o, written := it.out(), *it.WrittenAs
		it.WrittenAs, r.Untouched[o] = nil, it.role == ignored && !it.disowned
		r.Dropped[o] = it.role == generated && !slices.Contains(own, o)
		if it.omitted {
			r.Omitted = append(r.Omitted, written)
		}
		if !it.isApplied() {
			continue
		}
		if it.allowed {
			r.Kept = append(r.Kept, written)
		}
		if !it.Info().Listed {
			r.Unlisted = addSorted(r.Unlisted, it.Kind()+"."+it.Group())
		}
		if it.stage == asTest {
			o = o.Copy()
			release(o)
		} else {
			r.Objects = append(r.Objects, o)
		}
		if it.stage == atInstall {
			r.Pool = append(r.Pool, o)
		} else {
			r.Acceptance = append(r.Acceptance, o)
		}
		if it.isOwned() {
			r.Owned = append(r.Owned, o)
		}
	}
	r.Pool, r.Acceptance = withNames(r.Pool), inRunningOrder(withNames(r.Acceptance))
	return r
}

// Named returns the Objects, with a name for each hook that has only a generateName.
func (r *Result) Named() []*manifest.Object { return withNames(r.Objects) }

// Cleanup returns the bare identities of what the run owns, in the order to
// delete them: the Namespace last.
func (r *Result) Cleanup() []*manifest.Object {
	var names []*manifest.Object
	inPool := sets.New(r.Pool...)
	for _, o := range slices.Backward(r.Owned) {
		// What may never have been applied goes with the Namespace, since kubectl fails on a name that is not there.
		if o.Name() != "" && (inPool.Has(o) || o.Namespace() == "") {
			names = append(names, manifest.New(o.APIVersion(), o.Kind(), o.Namespace(), o.Name()))
		}
	}
	return names
}
