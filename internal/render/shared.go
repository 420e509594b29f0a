package render

import (
	"fmt"
	"slices"

	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/manifest"
)

// warnOfSharedThings reports what the run would treat as its own, though the
// base suggests that it exists already.
func warnOfSharedThings(cfg config, b *base, inv *inventory.Inventory, out *findings) {
	workloads := b.workloads
	unmoved := slices.IndexFunc(workloads, func(it *item) bool { return it.from == cfg.Spec.Namespace && runOf(it.Object) == "" })
	// An inventory that shows the namespace settles the matter, in refuseTakenNames.
	if _, shown := inv.NamespaceLabels(cfg.Spec.Namespace); unmoved >= 0 && !shown {
		out.add(finding.NamespaceUnmoved, cfg.field("spec.namespace"),
			fmt.Sprintf("the base has %s: if that runs there now, the run replaces it and a clean-up deletes the namespace", workloads[unmoved]), "")
	}
	for _, it := range b.moved {
		for _, spec := range claimSpecs(it) {
			if name := spec.Get("volumeName"); name.String() != "" {
				out.add(finding.VolumeNamed, name, fmt.Sprintf("it claims the volume %s, which may hold another's data", name.String()), "")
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
