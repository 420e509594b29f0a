package inventory

import "github.com/krm-harness/krm-harness/internal/manifest"

// Key names an object in any version of its kind.
type Key struct{ Kind, Namespace, Name string }

// KeyOf returns a manifest's Key.
func KeyOf(o *manifest.Object) Key {
	if o.Info().ClusterScoped() {
		return Key{Kind: o.Kind(), Name: o.Name()}
	}
	return Key{o.Kind(), o.Namespace(), o.Name()}
}

// IsPruned reports whether a change is sure to delete one of the cluster's objects.
func (inv *Inventory) IsPruned(kind, namespace, name string) bool {
	return inv.Removed[Key{kind, namespace, name}] == manifest.AlwaysPruned
}
