package render

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/manifest"
)

// refuseSourceNamespace keeps a run out of the namespace that its base was written for, which a clean-up would delete.
func refuseSourceNamespace(cfg config, b *base, out *findings) {
	namespace := cfg.Spec.Namespace
	written := slices.IndexFunc(b.items, func(it *item) bool {
		makesPods := it.isOwned() && it.from == namespace && (it.Template() != nil || it.SignOfPods() != nil)
		return (makesPods || it.role == generated && it.Is("Namespace")) && it.Run() == ""
	})
	why := "the base's workloads were in it"
	if written >= 0 {
		why = "the base has " + b.items[written].String()
	}
	if (written >= 0 || slices.Contains(b.earlier.Sources, namespace)) && !slices.Contains(cfg.Spec.Keep, "Namespace/"+namespace) {
		out.add(finding.NamespaceUnmoved, cfg.field("spec.namespace"),
			fmt.Sprintf("%s may be production's namespace, since %s; the run would replace what is there, and its clean-up delete it", namespace,
				why),
			fmt.Sprintf("choose another namespace for the run; if %[1]s is only ever the run's, add Namespace/%[1]s to spec.keep", namespace))
	}
}

// refuseExistingVolumes keeps the run's claims off the volumes that are there already, which its clean-up would release for deletion.
// Kubernetes gives a claim any free volume that is large enough, before it makes a new one.
func refuseExistingVolumes(namespace string, moved []*item, inv *inventory.Inventory, out *findings) {
	free := filter(inv.Storage.Volumes, func(v v1alpha1.InventoryVolume) bool { return v.Claim == "" && !v.Deleting })
	unseen := !inv.Exported("PersistentVolume") && len(inv.Storage.Volumes)+len(inv.Storage.Classes) == 0
	for _, it := range filter(moved, func(it *item) bool { return !it.allowed }) {
		for _, field := range claimSpecs(it) {
			var claim corev1.PersistentVolumeClaimSpec
			field.Decode(&claim) // classify has reported its faults
			fix := "add " + entryFor(it.Kind(), it.from, it.stableName()) + " to spec.keep if that volume is meant for the run"
			switch volume := slices.IndexFunc(free, func(v v1alpha1.InventoryVolume) bool { return mayBind(claim, v, &inv.Storage) }); {
			case claim.VolumeName != "":
				out.add(finding.VolumeNamed, field.Get("volumeName"),
					fmt.Sprintf("it claims the volume %s, which the run could write to, and its clean-up delete", claim.VolumeName),
					"remove volumeName from the base, or "+fix)
			case volume >= 0 && (!it.Is("PersistentVolumeClaim") || inv.Storage.Claim(namespace, it.Name()) == nil):
				out.add(finding.VolumeExisting, field,
					fmt.Sprintf("its claim could bind the free volume %s (%s), and the clean-up would then release it",
						free[volume].Name, &free[volume].Capacity), "reserve that volume by setting its spec.claimRef, or "+fix)
			case unseen && len(inv.Nodes) > 0:
				unseen = false
				out.add(finding.VolumesUnseen, field, "the inventory shows no storage, so its claim could bind a free volume unnoticed", "")
			}
		}
	}
}

// mayBind leaves out selectors and nodes, which could only narrow the match. Where no default class is known, any may be it.
func mayBind(claim corev1.PersistentVolumeClaimSpec, v v1alpha1.InventoryVolume, storage *inventory.Storage) bool {
	class := *cmp.Or(claim.StorageClassName, new(storage.DefaultClass()))
	block := claim.VolumeMode != nil && *claim.VolumeMode == corev1.PersistentVolumeBlock
	return (class == v.Class || claim.StorageClassName == nil && len(storage.Classes) == 0) && block == v.Block &&
		v.Capacity.Cmp(claim.Resources.Requests[corev1.ResourceStorage]) >= 0 &&
		!slices.ContainsFunc(claim.AccessModes,
			func(mode corev1.PersistentVolumeAccessMode) bool { return !slices.Contains(v.AccessModes, mode) })
}

func claimSpecs(it *item) []*manifest.Field {
	if it.Is("PersistentVolumeClaim") {
		return []*manifest.Field{it.Get("spec")}
	}
	if template := it.Template(); template != nil {
		return append(it.Get().Existing("spec.volumeClaimTemplates[].spec"),
			template.Existing("spec.volumes[].ephemeral.volumeClaimTemplate.spec")...)
	}
	return nil
}
