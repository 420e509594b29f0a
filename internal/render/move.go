package render

import (
	"cmp"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/render/fence"
)

// moveNamespace moves the base's objects, and the fields that refer to them, into the run's namespace.
func moveNamespace(cfg config, b *base, out *findings) {
	accounts := b.origins("ServiceAccount")
	for _, it := range b.owned {
		switch {
		case it.Is("RoleBinding", "ClusterRoleBinding"):
			for _, subject := range it.Get("subjects").Items() {
				moveSubject(cfg, b, subject, accounts)
			}
		case it.Is("NetworkPolicy"):
			for _, peer := range append(it.Get().Select("spec.ingress[].from[]"), it.Get().Select("spec.egress[].to[]")...) {
				moveNamespaceSelector(cfg, b, peer.Get("namespaceSelector"), out)
			}
		case it.Template() != nil:
			affinity := it.Template().Get("spec", "affinity")
			for _, term := range append(affinity.Existing("pod*Affinity.required*[]"), affinity.Existing("pod*.preferred*[].podAffinityTerm")...) {
				moveNamespaceList(cfg, b, term.Get("namespaces"))
				moveNamespaceSelector(cfg, b, term.Get("namespaceSelector"), out)
			}
		}
		if namespace := it.Get("metadata", "namespace"); it.role == moved {
			namespace.SetString(cfg.Spec.Namespace)
		} else {
			namespace.Delete()
		}
	}
}

// origin is the name and namespace under which others know a moved object.
type origin struct{ name, namespace string }

// origins maps the moved objects of a kind to their present names. One with no
// namespace is known under default, which is where kubectl would have put it.
func (b *base) origins(kind string) map[origin]string {
	origins := map[origin]string{}
	for _, it := range b.ownedOf(kind) {
		namespace := cmp.Or(it.from, "default")
		origins[origin{it.Name(), namespace}] = it.Name()
		// Kustomize cannot bring a subject's name up to date once its namespace has changed.
		for _, name := range it.FormerNames {
			if former := (origin{name, namespace}); kind == "ServiceAccount" && origins[former] == "" {
				origins[former] = it.Name()
			}
		}
	}
	return origins
}

func (b *base) isSource(namespace string) bool { return namespace != "" && b.sources[namespace] }

func moveSubject(cfg config, b *base, subject *manifest.Field, accounts map[origin]string) {
	name, namespace := subject.Get("name"), subject.Get("namespace")
	parts := strings.Split(name.String(), ":")
	switch kind := subject.Get("kind").String(); {
	case kind == "ServiceAccount":
		// With no namespace, a RoleBinding means its own, and a ClusterRoleBinding is invalid.
		unsaid := namespace.String() == "" && subject.Object().Is("ClusterRoleBinding")
		account := accounts[origin{name.String(), namespace.String()}]
		if unsaid || b.isSource(namespace.String()) || account != "" {
			name.SetString(cmp.Or(account, name.String()))
			namespace.SetString(cfg.Spec.Namespace)
		}
	case subjectNamespace(subject) != "":
		if b.isSource(parts[2]) || kind == "User" && accounts[origin{parts[3], parts[2]}] != "" {
			parts[2] = cfg.Spec.Namespace
			name.SetString(strings.Join(parts, ":"))
		}
	}
}

// subjectNamespace returns the namespace of the service accounts that a subject means, or "".
func subjectNamespace(subject *manifest.Field) string {
	name := subject.Get("name").String()
	switch kind, parts := subject.Get("kind").String(), strings.Split(name, ":"); {
	case kind == "ServiceAccount":
		return subject.Get("namespace").String()
	case kind == "User" && len(parts) == 4 && strings.HasPrefix(name, "system:serviceaccount:"),
		kind == "Group" && len(parts) == 3 && strings.HasPrefix(name, "system:serviceaccounts:"):
		return parts[2]
	}
	return ""
}

func moveNamespaceSelector(cfg config, b *base, selector *manifest.Field, out *findings) {
	if !selector.Exists() {
		return
	}
	selected := b.namespaceLabels.Matching(selectorOf(selector))
	if name := selector.Get("matchLabels", corev1.LabelMetadataName); b.isSource(name.String()) {
		name.SetString(cfg.Spec.Namespace)
	}
	for _, values := range selector.Select("matchExpressions[key=" + corev1.LabelMetadataName + "].values") {
		moveNamespaceList(cfg, b, values)
	}
	if len(selected) > 0 && !selects(selector, namespaceLabels(cfg)) {
		out.add(finding.LeftoverReference, selector,
			fmt.Sprintf("it selects the source namespace %s by labels that the run's namespace lacks", selected[0][corev1.LabelMetadataName]),
			"add those labels to spec.namespaceLabels, or select by "+corev1.LabelMetadataName)
	}
}

func moveNamespaceList(cfg config, b *base, list *manifest.Field) {
	seen := false
	for _, namespace := range list.Items() {
		switch {
		case !b.isSource(namespace.String()):
		case seen:
			namespace.Delete()
		default:
			namespace.SetString(cfg.Spec.Namespace)
			seen = true
		}
	}
}

func refuseCollisions(owned []*item, out *findings) {
	type identity struct{ group, kind, namespace, name string }
	first := map[identity]*item{}
	for _, it := range owned {
		id := identity{it.Group(), it.Kind(), it.Namespace(), it.Name()}
		switch other := first[id]; {
		case other != nil:
			out.add(finding.Collision, it.Get("metadata", "name"),
				fmt.Sprintf("%s and %s become one object in the run", entryFor(other.Kind(), other.from, other.Name()),
					entryFor(it.Kind(), it.from, it.Name())), "")
		case it.Is("NetworkPolicy") && strings.HasPrefix(it.Name(), fence.PolicyName),
			it.Is("Service", "Deployment") && it.Name() == fence.WitnessName:
			out.add(finding.Collision, it.Get("metadata", "name"), "the run's fence has this name", "")
		case it.Is("ResourceQuota") && it.Name() == manifest.QuotaName:
			out.add(finding.Collision, it.Get("metadata", "name"), "the run's own quota has this name",
				"rename it, or name it in spec.omit and use spec.quota")
		}
		first[id] = it
	}
}
