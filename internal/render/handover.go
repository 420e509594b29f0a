package render

import (
	"cmp"
	"maps"
	"slices"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/manifest"
)

// rootCA is the ConfigMap that the cluster puts into every namespace.
const rootCA = "kube-root-ca.crt"

// Cleanup returns the bare identities of what the run owns, in the order to
// delete them: the Namespace last.
func (r *Result) Cleanup() []*manifest.Object {
	var names []*manifest.Object
	for _, o := range slices.Backward(r.Owned) {
		names = append(names, manifest.New(o.APIVersion(), o.Kind(), o.Namespace(), o.Name()))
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
