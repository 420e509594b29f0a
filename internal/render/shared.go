package render

import (
	"fmt"
	"slices"

	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/manifest"
)

// warnOfSharedThings reports what the run would treat as its own, though the
// base suggests that it exists already.
func warnOfSharedThings(r *run) {
	workloads := r.workloads()
	unmoved := slices.IndexFunc(workloads, func(it *item) bool { return it.from == r.spec.Namespace && runOf(it.Object) == "" })
	// An inventory that shows the namespace settles the matter, in refuseTakenNames.
	if _, shown := r.Inventory.NamespaceLabels(r.spec.Namespace); unmoved >= 0 && !shown {
		r.report(finding.NamespaceUnmoved, r.configField("spec.namespace"),
			fmt.Sprintf("the base has %s: if that runs there now, the run replaces it and a clean-up deletes the namespace", workloads[unmoved]), "")
	}
	for _, it := range r.moved {
		for _, spec := range claimSpecs(it) {
			if name := spec.Get("volumeName"); name.String() != "" {
				r.report(finding.VolumeNamed, name, fmt.Sprintf("it claims the volume %s, which may hold another's data", name.String()), "")
			}
		}
	}
}

func claimSpecs(it *item) []*manifest.Field {
	if it.Is("PersistentVolumeClaim") {
		return []*manifest.Field{it.Get("spec")}
	}
	var specs []*manifest.Field
	if template := it.Template(); template != nil {
		for _, claim := range it.Get("spec", "volumeClaimTemplates").Items() {
			specs = append(specs, claim.Get("spec"))
		}
		for _, volume := range template.Get("spec", "volumes").Items() {
			specs = append(specs, volume.Get("ephemeral", "volumeClaimTemplate", "spec"))
		}
	}
	return specs
}
