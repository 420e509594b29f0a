package render

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/manifest"
)

const (
	trackingID  = "argocd.argoproj.io/tracking-id"
	kptOwner    = "config.k8s.io/owning-inventory"
	inventoryID = "cli-utils.sigs.k8s.io/inventory-id"
	dependsOn   = "config.kubernetes.io/depends-on"
)

// ownerKeys are the labels and annotations by which a host knows what it has applied, and may prune.
var ownerKeys = []string{
	trackingID, kptOwner, "argocd.argoproj.io/installation-id", "argocd.argoproj.io/instance", "applyset.kubernetes.io/part-of",
	"kustomize.toolkit.fluxcd.io/name", "kustomize.toolkit.fluxcd.io/namespace", "helm.toolkit.fluxcd.io/name",
	"helm.toolkit.fluxcd.io/namespace", "meta.helm.sh/release-name", "meta.helm.sh/release-namespace",
}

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
		if holder := foreignInventory(cfg, it); holder != nil {
			out.add(finding.OwnershipRemoved, holder, "kpt's inventory is now the run's own, so that applying it prunes nothing of the original", "")
			replaceInventory(cfg, it, holder)
		}
	}
}

func ownerMarks(it *item) []*manifest.Field {
	return filter(slices.Concat(it.Get("metadata", "annotations").Entries(), it.Get("metadata", "labels").Entries()),
		func(f *manifest.Field) bool { return slices.Contains(ownerKeys, f.Key()) })
}

// foreignInventory returns the mapping that names a kpt inventory outside the run's namespace, or nil.
func foreignInventory(cfg config, it *item) *manifest.Field {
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

func replaceInventory(cfg config, it *item, holder *manifest.Field) {
	id := holder.Get("inventoryID")
	if it.Kind() == "ResourceGroup" {
		id = holder.Get("labels", inventoryID)
		// One that was read from a cluster lists production's objects.
		for _, f := range []*manifest.Field{it.Get("spec"), it.Get("status"), holder.Get("uid"), holder.Get("resourceVersion")} {
			f.Delete()
		}
	}
	holder.Get("name").SetString("inventory-" + cfg.id)
	holder.Get("namespace").SetString(cfg.Spec.Namespace)
	id.SetString(fmt.Sprintf("%.16x", sha256.Sum256([]byte(cfg.Spec.Namespace+"/"+cfg.id))))
	it.disowned = true
}

func verifyOwners(cfg config, b *base, out *findings) {
	for _, it := range b.items {
		if holder := foreignInventory(cfg, it); holder != nil {
			out.add(finding.ForeignOwner, holder, "this kpt inventory is not in the run's namespace, so kpt live apply would prune what it lists",
				"")
		}
		if id := it.Get("metadata", "annotations", trackingID); id.Exists() && it.isOwned() &&
			!strings.Contains(id.String(), ":"+cfg.Spec.Namespace+"/") {
			out.add(finding.ForeignOwner, id, "it has the tracking id of an object outside the run", "")
		}
	}
}

// dependency is an entry of depends-on: GROUP/KIND/NAME or GROUP/namespaces/NAMESPACE/KIND/NAME.
func dependency(group, namespace, kind, name string) string {
	if namespace == "" {
		return group + "/" + kind + "/" + name
	}
	return group + "/namespaces/" + namespace + "/" + kind + "/" + name
}

// moveDependencies makes depends-on follow the move. kpt refuses one that names an object outside the package.
func moveDependencies(cfg config, b *base) {
	gone := sets.New[string]()
	for _, it := range b.items {
		if it.role == withheld || it.stage == asTest {
			gone.Insert(dependency(it.Group(), it.from, it.Kind(), it.Name()))
		}
	}
	for _, it := range b.owned {
		editDependencies(it.Get("metadata", "annotations", dependsOn), func(entry string) string {
			switch p := strings.Split(entry, "/"); {
			case len(p) == 3 && p[1] == "Namespace" && b.isSource(p[2]):
				return dependency("", "", "Namespace", cfg.Spec.Namespace)
			case gone.Has(entry):
				return ""
			case len(p) == 5 && b.isSource(p[2]):
				return dependency(p[0], cfg.Spec.Namespace, p[3], p[4])
			}
			return entry
		})
	}
}

// editDependencies maps the entries of a depends-on annotation, and drops those that become empty.
func editDependencies(annotation *manifest.Field, edit func(string) string) {
	before := commaList(annotation.String())
	var after []string
	for _, entry := range before {
		if entry = edit(entry); entry != "" && !slices.Contains(after, entry) {
			after = append(after, entry)
		}
	}
	switch {
	case slices.Equal(before, after):
	case len(after) == 0:
		annotation.Prune(1)
	default:
		annotation.SetString(strings.Join(after, ","))
	}
}
