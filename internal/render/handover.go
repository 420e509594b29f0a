package render

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/manifest"
)

// rootCA is the ConfigMap that the cluster puts into every namespace.
const rootCA = "kube-root-ca.crt"

// handOver sorts the items into the lists of a result.
func handOver(generated []*manifest.Object, items []*item) *Result {
	r := &Result{
		Objects: slices.Clone(generated), Pool: slices.Clone(generated), Owned: slices.Clone(generated),
		Omitted: []v1alpha1.ResourceRef{}, Kept: []v1alpha1.ResourceRef{}, Untouched: map[*manifest.Object]bool{},
	}
	for _, it := range items {
		o, written := it.out(), *it.WrittenAs
		it.WrittenAs, r.Untouched[o] = nil, it.role == ignored && !it.disowned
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

// OperatorInputs returns the Secrets and ConfigMaps that the run refers to and does not hold.
func (r *Result) OperatorInputs() []v1alpha1.OperatorInput {
	type identity struct{ kind, name string }
	wanted := map[identity]v1alpha1.OperatorInput{}
	for _, o := range r.Owned {
		for _, in := range references(o) {
			entry, seen := wanted[identity{in.Kind, in.Name}]
			entry.Kind, entry.Name, entry.Optional = in.Kind, in.Name, in.Optional && (entry.Optional || !seen)
			for _, key := range in.Keys {
				entry.Keys = addSorted(entry.Keys, key)
			}
			wanted[identity{in.Kind, in.Name}] = entry
		}
	}
	delete(wanted, identity{"ConfigMap", rootCA})
	for _, o := range r.Owned {
		delete(wanted, identity{o.Kind(), o.Name()})
	}
	return append([]v1alpha1.OperatorInput{}, slices.SortedFunc(maps.Values(wanted), func(a, b v1alpha1.OperatorInput) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name))
	})...)
}

func references(o *manifest.Object) []manifest.Input {
	if template := o.Template(); template != nil {
		return manifest.Inputs(template)
	}
	var names []string
	if o.Is("ServiceAccount") {
		for _, secret := range o.Get("imagePullSecrets").Items() {
			names = append(names, secret.Get("name").String())
		}
	} else if o.Is("Ingress") {
		for _, tls := range o.Get("spec", "tls").Items() {
			names = append(names, tls.Get("secretName").String())
		}
	}
	var inputs []manifest.Input
	for _, name := range filter(names, func(name string) bool { return name != "" }) {
		inputs = append(inputs, manifest.Input{Kind: "Secret", Name: name})
	}
	return inputs
}
