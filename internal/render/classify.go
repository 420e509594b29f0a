package render

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/manifest"
)

// classify gives each item its role, and finds the source namespaces.
func classify(cfg config, b *base, out *findings) {
	keep, omit := newObjectList("keep", cfg.Spec.Keep), newObjectList("omit", cfg.Spec.Omit)
	var rest []*item
	for _, it := range b.items {
		it.from, it.WrittenAs = it.Namespace(), new(it.Ref())
		switch {
		case it.IsLocalConfig() || belongsToHost(it.Object):
			it.role = ignored
		case it.Kind() == "" || it.Name() == "":
			out.add(finding.ObjectInvalid, it.Get(), "the item has no kind or no name",
				"give it a kind and metadata.name, or keep its file out of the package")
		case inventory.IsItem(it.Object) || it.Group() == v1alpha1.Group:
			it.role = withheld
		case wasGenerated(it.Object) || it.Is("Namespace") && it.Name() == cfg.Spec.Namespace:
			// A host cannot hold two Namespaces of one name, so the base's becomes the run's.
			it.role = generated
			keep.match(b, it)
			omit.match(b, it)
		case isOmitted(cfg, b, it, keep, omit) || it.Is("Namespace") && !it.allowed:
			it.role = withheld
		default:
			rest = append(rest, it)
		}
	}
	b.namespaces = filter(b.items, func(it *item) bool { return it.Is("Namespace") && !wasGenerated(it.Object) })
	findSources(cfg, b, rest)
	scopes := customScopes(b)
	for _, it := range rest {
		assignRole(cfg, b, it, scopes, out)
	}
	b.workloads = filter(b.moved, func(it *item) bool { return it.Template() != nil })
	keep.reportUnmatched(cfg, b, out)
	omit.reportUnmatched(cfg, b, out)
	checkClusterScoped(cfg, b, out)
	if len(rest) == 0 {
		out.add(finding.BaseEmpty, cfg.object.Get(), "there is no object to render", "")
	}
}

// belongsToHost recognises the files that kpt passes along with a package's objects.
func belongsToHost(o *manifest.Object) bool {
	if o.Kind() == "" {
		return strings.HasPrefix(strings.ToLower(path.Base(o.File)), "kustomization")
	}
	return o.Group() == "kpt.dev" || o.Group() == "kustomize.config.k8s.io" || o.Kind() == "Kustomization" && o.APIVersion() == ""
}

// isOmitted matches an item against both lists. The more specific entry wins,
// and omit wins a tie.
func isOmitted(cfg config, b *base, it *item, keep, omit *objectList) bool {
	namespaces := []string{it.from}
	if it.from != "" && it.from == b.earlier.namespace {
		namespaces = append(namespaces, b.earlier.Sources...)
	}
	keptBy, keepParts := keep.match(b, it, namespaces...)
	omittedBy, omitParts := omit.match(b, it, it.from)
	if it.allowed = keepParts > omitParts; it.allowed || omitParts == 0 {
		return false
	}
	b.rememberOmitted(keep.key, keptBy...)
	b.rememberOmitted(omit.key, omittedBy...)
	if slices.Contains(cfg.Spec.ClusterScoped, it.Kind()) {
		b.rememberOmitted("clusterScoped", it.Kind())
	}
	return true
}

func findSources(cfg config, b *base, rest []*item) {
	for _, namespace := range b.earlier.Sources {
		b.memory.Sources = addSorted(b.memory.Sources, namespace)
	}
	for _, it := range rest {
		if it.Template() != nil && it.from != "" && it.from != b.earlier.namespace {
			b.memory.Sources = addSorted(b.memory.Sources, it.from)
		}
	}
	b.sources = map[string]bool{"": true, b.earlier.namespace: true, cfg.Spec.Namespace: true}
	for _, namespace := range b.memory.Sources {
		b.sources[namespace] = true
	}
}

// customScopes maps Kind.group to the scope in its CRD.
func customScopes(b *base) map[string]string {
	scopes := map[string]string{}
	for kind, scope := range b.earlier.Scopes {
		scopes[kind] = scope
	}
	for _, it := range b.items {
		if spec := it.Get("spec"); it.Is("CustomResourceDefinition") && spec.Get("scope").Exists() {
			scopes[spec.Get("names", "kind").String()+"."+spec.Get("group").String()] = spec.Get("scope").String()
		}
	}
	return scopes
}

func isClusterScoped(cfg config, b *base, it *item, scopes map[string]string, out *findings) bool {
	if manifest.IsBuiltin(it.Group(), it.Kind()) {
		return manifest.IsClusterScoped(it.Group(), it.Kind())
	}
	kind := it.Kind() + "." + it.Group()
	if scope := scopes[kind]; scope != "" {
		if b.memory.Scopes == nil {
			b.memory.Scopes = map[string]string{}
		}
		b.memory.Scopes[kind] = scope
		return scope == "Cluster"
	}
	if slices.Contains(cfg.Spec.ClusterScoped, it.Kind()) || clusterAddons.has(it.Object) {
		return true
	}
	if namespacedAddons.has(it.Object) {
		return false
	}
	if strings.HasPrefix(it.Kind(), "Cluster") {
		if it.allowed && it.from != "" && it.from != cfg.Spec.Namespace {
			out.add(finding.ScopeAssumed, it.Get("metadata", "namespace"),
				fmt.Sprintf("%s is taken as cluster-scoped from its name; if it is not, the object is applied in %s", it.Kind(), it.from),
				"add its CRD to the base and to spec.omit, or list the kind in spec.clusterScoped")
		}
		return true
	}
	if it.from == "" && !takesTraffic(it.Object) {
		out.add(finding.ScopeAssumed, it.Get("kind"), fmt.Sprintf("%s has no CRD in the input, and is taken as namespaced", it.Kind()), "")
	}
	return false
}

func assignRole(cfg config, b *base, it *item, scopes map[string]string, out *findings) {
	problems := it.Normalize()
	*out, it.invalid = append(*out, problems...), len(problems) > 0
	switch {
	case it.Is("ClusterRole", "ClusterRoleBinding"):
		it.role, b.owned = renamed, append(b.owned, it)
	case isClusterScoped(cfg, b, it, scopes, out):
		it.role = kept
		refuseUnlessKept(it, finding.ClusterScoped, it.Get("kind"), "it is cluster-scoped, so applying it changes the whole cluster", out)
	case !b.sources[it.from]:
		it.role = kept
		refuseUnlessKept(it, finding.ForeignNamespace, it.Get("metadata", "namespace"),
			fmt.Sprintf("it is in the namespace %s, which holds none of the base's workloads", it.from), out)
	default:
		it.role, b.owned, b.moved = moved, append(b.owned, it), append(b.moved, it)
	}
}

func checkClusterScoped(cfg config, b *base, out *findings) {
	var custom []string
	for _, it := range b.items {
		if it.role != ignored && !manifest.IsBuiltin(it.Group(), it.Kind()) {
			custom = addSorted(custom, it.Kind())
		}
	}
	for i, kind := range cfg.Spec.ClusterScoped {
		if !b.recallOmitted("clusterScoped", kind) && !slices.Contains(custom, kind) {
			out.unmatched(cfg.field("spec.clusterScoped[%d]", i), "custom kind", kind, custom)
		}
	}
}
