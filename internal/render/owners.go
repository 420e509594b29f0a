package render

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/order"
)

const (
	trackingID  = "argocd.argoproj.io/tracking-id"
	kptOwner    = "config.k8s.io/owning-inventory"
	inventoryID = "cli-utils.sigs.k8s.io/inventory-id"
)

// ownerKeys are the labels and annotations by which a host knows what it has applied, and may prune.
var ownerKeys = []string{
	trackingID, kptOwner, "argocd.argoproj.io/installation-id", "argocd.argoproj.io/instance", "applyset.kubernetes.io/part-of",
	"kustomize.toolkit.fluxcd.io/name", "kustomize.toolkit.fluxcd.io/namespace", "helm.toolkit.fluxcd.io/name",
	"helm.toolkit.fluxcd.io/namespace", "meta.helm.sh/release-name", "meta.helm.sh/release-namespace",
	"kapp.k14s.io/app", "kapp.k14s.io/association", "kapp.k14s.io/identity", "kapp.k14s.io/original", "kapp.k14s.io/original-diff-md5",
}

// ownerDomains hold nothing but such keys: they are Fleet's and Config Sync's.
var ownerDomains = []string{"objectset.rio.cattle.io", "configmanagement.gke.io", "configsync.gke.io"}

// leaveOwners cuts the run loose from the package or the Application that it was copied from. No config keeps
// these ties, so they are not recorded.
func leaveOwners(cfg config, b *base, out *findings) {
	for _, it := range b.items {
		if it.isOwned() {
			for _, mark := range ownerMarks(it) {
				out.add(finding.OwnershipRemoved, mark, mark.Key()+" is removed, since it names production's owner", "")
				mark.Prune(1)
			}
		}
		if it.role == kept {
			spare(it)
		}
		if holder := foreignInventory(cfg, it); holder != nil {
			out.add(finding.OwnershipRemoved, holder, "kpt's inventory is now the run's own, so that applying it prunes nothing of the original", "")
			replaceInventory(cfg, it, holder)
		}
	}
	applyCredentialsOnServer(b.ownedOf("Secret"))
}

// spare tells Argo CD, Flux and kpt neither to prune nor to delete an object that is not the run's.
func spare(it *item) {
	setSyncOptions(it, "Prune=false", "Delete=false")
	it.track(it.Get("metadata", "annotations", order.FluxPrune)).SetString("disabled")
	it.track(it.Get("metadata", "annotations", "cli-utils.sigs.k8s.io/on-remove")).SetString("keep")
}

// marksOf returns an item's annotations and labels.
func marksOf(it *item) []*manifest.Field {
	return slices.Concat(it.Get("metadata", "annotations").Entries(), it.Get("metadata", "labels").Entries())
}

func ownerMarks(it *item) []*manifest.Field {
	return filter(marksOf(it), func(f *manifest.Field) bool {
		domain, _, _ := strings.Cut(f.Key(), "/")
		return slices.Contains(ownerKeys, f.Key()) || slices.Contains(ownerDomains, domain) ||
			f.Key() == "app.kubernetes.io/managed-by" && slices.Contains(ownerDomains, f.String())
	})
}

// foreignInventory returns the mapping that names a kpt inventory other than the run's, or nil.
func foreignInventory(cfg config, it *item) *manifest.Field {
	// The oldest packages keep it in a ConfigMap, which moves like any other.
	if id := it.Label(inventoryID); it.Is("ConfigMap") && id != "" && id != ownInventoryID(cfg) && !it.omitted {
		return it.Get("metadata")
	}
	if it.Group() != "kpt.dev" {
		return nil
	}
	holder := it.Get("inventory")
	if it.Kind() == "ResourceGroup" {
		holder = it.Get("metadata")
	}
	if !holder.Exists() || holder.Get("namespace").String() == cfg.Spec.Namespace {
		return nil
	}
	return holder
}

func ownInventoryID(cfg config) string {
	return fmt.Sprintf("%.16x", sha256.Sum256([]byte(cfg.Spec.Namespace+"/"+cfg.id)))
}

func replaceInventory(cfg config, it *item, holder *manifest.Field) {
	id := holder.Get("inventoryID")
	if it.Kind() != "Kptfile" {
		id = holder.Get("labels", inventoryID)
		// One that was read from a cluster lists production's objects.
		for _, f := range []*manifest.Field{it.Get("spec"), it.Get("data"), it.Get("status"), holder.Get("uid"), holder.Get("resourceVersion")} {
			f.Delete()
		}
	}
	holder.Get("name").SetString("inventory-" + cfg.id)
	holder.Get("namespace").SetString(cfg.Spec.Namespace)
	id.SetString(ownInventoryID(cfg))
	it.disowned = true
}

func verifyOwners(cfg config, b *base, out *findings) {
	for _, it := range b.items {
		if holder := foreignInventory(cfg, it); holder != nil {
			out.add(finding.ForeignOwner, holder, "this kpt inventory is not the run's, so kpt live apply would prune what it lists",
				"")
		}
		if id := it.Get("metadata", "annotations", trackingID); id.Exists() && it.isOwned() &&
			!strings.Contains(id.String(), ":"+cfg.Spec.Namespace+"/") {
			out.add(finding.ForeignOwner, id, "it has the tracking id of an object outside the run", "")
		}
	}
}
