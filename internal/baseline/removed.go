package baseline

import (
	"slices"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/admission"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/order"
)

// Removed returns the objects that a change takes out of the manifests, and that their host may then delete. findings are those of
// reading the change: an application that could not be built has removed nothing that is known.
func Removed(before, after []*manifest.Object, findings []finding.Finding, namespace string) map[v1alpha1.ResourceRef]bool {
	identity := func(o *manifest.Object) v1alpha1.ResourceRef {
		ref := v1alpha1.ResourceRef{Kind: o.Kind(), Namespace: o.Namespace(), Name: o.Name()}
		if o.Info().ClusterScoped() {
			ref.Namespace = ""
		}
		return ref
	}
	var unbuilt []string
	for _, f := range findings {
		if f.Rule == finding.ApplicationUnknown.ID {
			unbuilt = append(unbuilt, f.Application)
		}
	}
	removed := map[v1alpha1.ResourceRef]bool{}
	for _, o := range admission.Applied(before, namespace) {
		if o.Info().Builtin && !o.Unpruned && !order.IsSpared(o) && !slices.Contains(unbuilt, o.Application) {
			removed[identity(o)] = true
		}
	}
	for _, o := range admission.Applied(after, namespace) {
		delete(removed, identity(o))
	}
	return removed
}
