package baseline

import (
	"cmp"
	"slices"
	"strings"

	"github.com/krm-harness/krm-harness/internal/admission"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/order"
)

// Inventories returns the inventory for the proof of each side. The baseline is what has been applied, so it shows objects that no
// inventory has, and those that the change takes away. findings are those of reading the change.
func Inventories(inv *inventory.Inventory, before, after []*manifest.Object, findings []finding.Finding, namespace string) (
	was, now *inventory.Inventory) {
	// An application that could not be built has removed nothing that is known.
	var unbuilt []string
	for _, f := range findings {
		if f.Rule == finding.ApplicationUnknown.ID {
			unbuilt = append(unbuilt, f.Application)
		}
	}
	was, now = new(*inv), new(*inv)
	if len(before) == 0 {
		return was, now
	}
	was.Earlier, now.Removed = map[inventory.Key]bool{}, map[inventory.Key]manifest.Pruning{}
	after = slices.DeleteFunc(slices.Clone(admission.Applied(after, namespace)), func(o *manifest.Object) bool {
		return o.Pruning == manifest.Untracked
	})
	hosts := map[string]manifest.Pruning{}
	for _, o := range after {
		hosts[o.Application] = o.Pruning
	}
	for _, o := range admission.Applied(before, namespace) {
		was.Earlier[inventory.KeyOf(o)], was.Earlier[inventory.Key{Kind: "Namespace", Name: o.Namespace()}] = true, true
		if pruning, may := pruningOf(o, hosts); may && !order.IsSpared(o) && !slices.Contains(unbuilt, o.Application) {
			now.Removed[cmp.Or(secretOf(o), inventory.KeyOf(o))] = pruning
		}
	}
	now.Earlier = was.Earlier
	for _, o := range after {
		delete(now.Removed, inventory.KeyOf(o))
		if secret := secretOf(o); secret.Name != "" {
			delete(now.Removed, secret)
		} else if !o.Info().Builtin && o.Template() == nil && !makesNothing(o) {
			// Any other custom resource may make what it names, as a Certificate does.
			o.Get("spec").Walk(func(f *manifest.Field) {
				delete(now.Removed, inventory.Key{Kind: "Secret", Namespace: o.Namespace(), Name: f.String()})
			})
		}
	}
	return was, now
}

// pruningOf says whether an object may be deleted if the change removes it, given what each application does after the change.
// If the change alters that, the host may see the removal under either setting.
func pruningOf(o *manifest.Object, hosts map[string]manifest.Pruning) (_ manifest.Pruning, may bool) {
	switch now, stays := hosts[o.Application]; {
	case o.Pruning == manifest.Untracked, o.Pruning == manifest.NeverPruned && !stays:
		return o.Pruning, false
	case !stays, now == manifest.MaybePruned, o.Pruning == manifest.MaybePruned:
		return manifest.MaybePruned, true
	case (now == manifest.AlwaysPruned) != (o.Pruning == manifest.AlwaysPruned):
		return manifest.MaybePruned, true
	}
	return o.Pruning, o.Pruning == manifest.AlwaysPruned
}

// makesNothing reports whether an ExternalSecret only writes to a Secret that is there.
func makesNothing(o *manifest.Object) bool {
	return slices.Contains([]string{"Merge", "None"}, o.Get("spec", "target", "creationPolicy").String())
}

// secretOf returns the Secret that an ExternalSecret, a SealedSecret or the like stands for, and that is deleted with it.
func secretOf(o *manifest.Object) (secret inventory.Key) {
	if o.Info().Builtin || !strings.HasSuffix(o.Kind(), "Secret") || makesNothing(o) {
		return secret
	}
	name := cmp.Or(o.Get("spec", "target", "name").String(), o.Get("spec", "destination", "name").String(), o.Name())
	return inventory.Key{Kind: "Secret", Namespace: o.Namespace(), Name: name}
}
