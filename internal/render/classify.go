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
func classify(r *run) {
	keep, omit := newObjectList("keep", r.spec.Keep), newObjectList("omit", r.spec.Omit)
	var base []*item
	for _, it := range r.items {
		it.from, it.WrittenAs = it.Namespace(), new(it.Ref())
		switch {
		case it.IsLocalConfig() || belongsToHost(it.Object):
			it.role = ignored
		case it.Kind() == "" || it.Name() == "":
			r.report(finding.ObjectInvalid, it.Get(), "the item has no kind or no name", "give it a kind and metadata.name, or keep its file out of the package")
		case inventory.IsItem(it.Object) || it.Group() == v1alpha1.Group:
			it.role = withheld
		case wasGenerated(it.Object) || it.Is("Namespace") && it.Name() == r.spec.Namespace:
			// A host cannot hold two Namespaces of one name, so the base's becomes the run's.
			it.role = generated
			keep.match(r, it)
			omit.match(r, it)
		case r.isOmitted(it, keep, omit) || it.Is("Namespace") && !it.allowed:
			it.role = withheld
		default:
			base = append(base, it)
		}
	}
	r.namespaces = filter(r.items, func(it *item) bool { return it.Is("Namespace") && !wasGenerated(it.Object) })
	r.findSources(base)
	scopes := r.customScopes()
	for _, it := range base {
		r.assignRole(it, scopes)
	}
	keep.reportUnmatched(r)
	omit.reportUnmatched(r)
	r.checkClusterScoped()
	if len(base) == 0 {
		r.report(finding.BaseEmpty, r.ConfigObject.Get(), "there is no object to render", "")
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
func (r *run) isOmitted(it *item, keep, omit *objectList) bool {
	namespaces := []string{it.from}
	if it.from != "" && it.from == r.earlier.namespace {
		namespaces = append(namespaces, r.earlier.Sources...)
	}
	keptBy, keepParts := keep.match(r, it, namespaces...)
	omittedBy, omitParts := omit.match(r, it, it.from)
	if it.allowed = keepParts > omitParts; it.allowed || omitParts == 0 {
		return false
	}
	r.rememberOmitted(keep.key, keptBy...)
	r.rememberOmitted(omit.key, omittedBy...)
	if slices.Contains(r.spec.ClusterScoped, it.Kind()) {
		r.rememberOmitted("clusterScoped", it.Kind())
	}
	return true
}

func (r *run) findSources(base []*item) {
	for _, namespace := range r.earlier.Sources {
		r.memory.Sources = addSorted(r.memory.Sources, namespace)
	}
	for _, it := range base {
		if it.Template() != nil && it.from != "" && it.from != r.earlier.namespace {
			r.memory.Sources = addSorted(r.memory.Sources, it.from)
		}
	}
	r.sources = map[string]bool{"": true, r.earlier.namespace: true, r.spec.Namespace: true}
	for _, namespace := range r.memory.Sources {
		r.sources[namespace] = true
	}
}

// customScopes maps Kind.group to the scope in its CRD.
func (r *run) customScopes() map[string]string {
	scopes := map[string]string{}
	for kind, scope := range r.earlier.Scopes {
		scopes[kind] = scope
	}
	for _, it := range r.items {
		if spec := it.Get("spec"); it.Is("CustomResourceDefinition") && spec.Get("scope").Exists() {
			scopes[spec.Get("names", "kind").String()+"."+spec.Get("group").String()] = spec.Get("scope").String()
		}
	}
	return scopes
}

func (r *run) isClusterScoped(it *item, scopes map[string]string) bool {
	if manifest.IsBuiltin(it.Group(), it.Kind()) {
		return manifest.IsClusterScoped(it.Group(), it.Kind())
	}
	kind := it.Kind() + "." + it.Group()
	if scope := scopes[kind]; scope != "" {
		if r.memory.Scopes == nil {
			r.memory.Scopes = map[string]string{}
		}
		r.memory.Scopes[kind] = scope
		return scope == "Cluster"
	}
	if slices.Contains(r.spec.ClusterScoped, it.Kind()) || clusterAddons.has(it.Object) {
		return true
	}
	if namespacedAddons.has(it.Object) {
		return false
	}
	if strings.HasPrefix(it.Kind(), "Cluster") {
		if it.allowed && it.from != "" && it.from != r.spec.Namespace {
			r.report(finding.ScopeAssumed, it.Get("metadata", "namespace"),
				fmt.Sprintf("%s is taken as cluster-scoped from its name; if it is not, the object is applied in %s", it.Kind(), it.from),
				"add its CRD to the base and to spec.omit, or list the kind in spec.clusterScoped")
		}
		return true
	}
	if it.from == "" && !takesTraffic(it.Object) {
		r.report(finding.ScopeAssumed, it.Get("kind"), fmt.Sprintf("%s has no CRD in the input, and is taken as namespaced", it.Kind()), "")
	}
	return false
}

func (r *run) assignRole(it *item, scopes map[string]string) {
	problems := it.Normalize()
	r.result.Findings, it.invalid = append(r.result.Findings, problems...), len(problems) > 0
	switch {
	case it.Is("ClusterRole", "ClusterRoleBinding"):
		it.role, r.owned = renamed, append(r.owned, it)
	case r.isClusterScoped(it, scopes):
		it.role = kept
		r.refuseUnlessKept(it, finding.ClusterScoped, it.Get("kind"), "it is cluster-scoped, so applying it changes the whole cluster")
	case !r.sources[it.from]:
		it.role = kept
		r.refuseUnlessKept(it, finding.ForeignNamespace, it.Get("metadata", "namespace"),
			fmt.Sprintf("it is in the namespace %s, which holds none of the base's workloads", it.from))
	default:
		it.role, r.owned, r.moved = moved, append(r.owned, it), append(r.moved, it)
	}
}

func (r *run) checkClusterScoped() {
	var custom []string
	for _, it := range r.items {
		if it.role != ignored && !manifest.IsBuiltin(it.Group(), it.Kind()) {
			custom = addSorted(custom, it.Kind())
		}
	}
	for i, kind := range r.spec.ClusterScoped {
		if !r.recallOmitted("clusterScoped", kind) && !slices.Contains(custom, kind) {
			r.unmatched(r.configField("spec.clusterScoped[%d]", i), "custom kind", kind, custom)
		}
	}
}
