package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/order"
	"github.com/krm-harness/krm-harness/internal/refs"
)

// classify gives each item its role, and finds the source namespaces.
func classify(cfg config, b *base, out *findings) {
	keep, omit := newObjectList("keep", cfg.Spec.Keep), newObjectList("omit", cfg.Spec.Omit)
	keep.matched.Insert("Namespace/" + cfg.Spec.Namespace) // refuseSourceNamespace reads it
	var rest []*item
	for _, it := range b.items {
		nameHook(it)
		it.from, it.written, it.writtenName, it.WrittenAs = it.Namespace(), it.Ref(), it.stableName(), &it.written
		if it.nameless {
			it.WrittenAs.Name = it.FormerNames[0]
		}
		switch {
		case it.IsLocalConfig() || it.IsHostFile():
			it.role = ignored
		case it.Kind() == "" || it.Name() == "":
			out.add(finding.ObjectInvalid, it.Get(), "the item has no kind or no name",
				"give it a kind and metadata.name, or keep its file out of the package")
		case inventory.IsItem(it.Object) || it.Group() == v1alpha1.Group:
			it.role = withheld
		case it.Role() != "" || it.Is("Namespace") && it.Name() == cfg.Spec.Namespace:
			// A host cannot hold two Namespaces of one name, so the base's becomes the run's.
			it.role = generated
			keep.match(b, it)
			omit.match(b, it)
		case isOmitted(cfg, b, it, keep, omit):
			it.role, it.omitted = withheld, true
			out.add(finding.ObjectOmitted, it.Get("kind"), "spec.omit leaves it out", "")
		case it.stage == never:
			it.role, it.omitted = withheld, true
			out.add(finding.HookLeftOut, it.Get("metadata", "annotations"),
				fmt.Sprintf("it is a %s hook, and is left out", cmp.Or(it.Annotation(order.ArgoHook), it.Annotation(order.HelmHook))), "")
		case it.Is("Namespace") && !it.allowed:
			it.role = withheld
		default:
			rest = append(rest, it)
		}
	}
	findSources(cfg, b, rest)
	for _, it := range rest {
		if entry := it.from + "/" + it.Name(); it.Is("Service") && !b.sources[it.from] && slices.Contains(cfg.Spec.Borrow, entry) {
			it.role, b.lent[entry] = withheld, it
		} else {
			assignRole(cfg, b, it, out)
		}
	}
	// The values of a SOPS file are not what their types ask for until the host has decrypted them.
	out.each(filter(rest, func(it *item) bool { return it.isApplied() && !it.Get("sops").IsMap() }), func(it *item, out *findings) {
		*out = it.Normalize(finding.ValueUnquoted)
		it.invalid = finding.HasError(*out)
	})
	b.workloads = filter(b.moved, func(it *item) bool { return it.Template() != nil })
	markBorrowers(b)
	keep.reportUnmatched(cfg, b, out)
	omit.reportUnmatched(cfg, b, out)
	checkClusterScoped(cfg, b, out)
	if len(rest) == 0 {
		out.add(finding.BaseEmpty, cfg.object.Get(), "there is no object to render", "")
	}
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
	it.allowed, it.stage = keepParts > omitParts, stageOf(it.Object)
	if it.stage == never && it.allowed && keepParts > 1 {
		it.stage = atInstall
	}
	omitted := !it.allowed && omitParts > 0
	if !omitted && it.stage == atInstall {
		return false
	}
	// The output may lack the item, and the entries must still match then.
	b.rememberOmitted(keep.key, keptBy...)
	b.rememberOmitted(omit.key, omittedBy...)
	if slices.Contains(cfg.Spec.ClusterScoped, it.Kind()) {
		b.rememberOmitted("clusterScoped", it.Kind())
	}
	return omitted
}

// anchors returns the items whose namespaces the run moves away from: those that make pods or, in a base with none, all.
func anchors(items []*item, rendered bool) []*item {
	makers := filter(items, func(it *item) bool { return it.Template() != nil || it.SignOfPods() != nil && !it.Info().Installs })
	if len(makers) > 0 || rendered {
		return makers
	}
	return filter(items, func(it *item) bool { return !strings.HasPrefix(it.from, "kube-") })
}

func findSources(cfg config, b *base, rest []*item) {
	for _, namespace := range b.earlier.Sources {
		b.memory.Sources = addSorted(b.memory.Sources, namespace)
	}
	namespaced := filter(rest, func(it *item) bool {
		return !it.Info().ClusterScoped() && (it.Info().Builtin || !slices.Contains(cfg.Spec.ClusterScoped, it.Kind()))
	})
	for _, it := range anchors(namespaced, b.earlier.namespace != "") {
		if it.from != "" && it.from != b.earlier.namespace {
			b.memory.Sources = addSorted(b.memory.Sources, it.from)
		}
	}
	b.sources = map[string]bool{"": true, b.earlier.namespace: true, cfg.Spec.Namespace: true}
	for _, namespace := range b.memory.Sources {
		b.sources[namespace] = true
	}
	var written []labels.Set
	for _, it := range b.items {
		if it.Is("Namespace") && it.Role() == "" && b.isSource(it.Name()) {
			written = append(written, withName(it.Get("metadata", "labels").StringMap(), it.Name()))
		}
	}
	b.namespaceLabels = refs.NewIndex(written, func(set labels.Set) labels.Set { return set })
}

// isClusterScoped remembers what a CRD said, which the output may not hold.
func isClusterScoped(cfg config, b *base, it *item, out *findings) bool {
	info, kind := it.Info(), it.Kind()+"."+it.Group()
	scope := b.earlier.Scopes[kind]
	if info.Served {
		scope = map[bool]string{true: "Cluster", false: "Namespaced"}[info.ClusterScoped()]
	}
	switch {
	case info.Builtin:
	case scope != "":
		b.memory.Scopes[kind] = scope
		return scope == "Cluster"
	case slices.Contains(cfg.Spec.ClusterScoped, it.Kind()):
		return true
	case info.Scope != "":
	case info.ClusterScoped() && it.allowed && it.from != "" && it.from != cfg.Spec.Namespace:
		out.add(finding.ScopeAssumed, it.Get("metadata", "namespace"),
			fmt.Sprintf("%s is assumed to be cluster-scoped, from its name; if it is not, the object is applied in %s", it.Kind(), it.from),
			"add its CRD to the base and to spec.omit, or list the kind in spec.clusterScoped")
	case !info.ClusterScoped() && it.from == "":
		out.add(finding.ScopeAssumed, it.Get("kind"), it.Kind()+" has no CRD in the input, and is assumed to be namespaced", "")
	}
	return info.ClusterScoped()
}

func assignRole(cfg config, b *base, it *item, out *findings) {
	if it.allowed {
		out.add(finding.ObjectKept, it.Get("kind"), "spec.keep lets it reach outside the run", "")
	}
	switch {
	case it.Is("ClusterRole", "ClusterRoleBinding"):
		it.role, b.owned = renamed, append(b.owned, it)
	case isClusterScoped(cfg, b, it, out):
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
		if it.role != ignored && !it.Info().Builtin {
			custom = addSorted(custom, it.Kind())
		}
	}
	for i, kind := range cfg.Spec.ClusterScoped {
		if !b.recallOmitted("clusterScoped", kind) && !slices.Contains(custom, kind) {
			out.unmatched(cfg.field("spec.clusterScoped[%d]", i), "custom kind", kind, custom)
		}
	}
}
