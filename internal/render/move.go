package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/manifest"
)

// moveNamespace moves the base's objects, and the references to them, into the run's namespace.
func moveNamespace(r *run) {
	services, accounts := r.origins("Service"), r.origins("ServiceAccount")
	for _, it := range r.owned {
		switch {
		case it.Is("RoleBinding", "ClusterRoleBinding"):
			for _, subject := range it.Get("subjects").Items() {
				r.moveSubject(subject, accounts)
			}
		case it.Is("NetworkPolicy"):
			for _, peer := range policyPeers(it.Object) {
				r.moveNamespaceSelector(peer.Get("namespaceSelector"))
			}
		case it.Is("ConfigMap"):
			it.hashed = hasOwnHash(it)
			for _, value := range it.Get("data").Entries() {
				r.moveHostnames(value, services)
			}
		case it.Template() != nil:
			r.moveTemplate(it.Template(), services)
		}
	}
	for _, it := range r.owned {
		if namespace := it.Get("metadata", "namespace"); it.role == moved {
			namespace.SetString(r.spec.Namespace)
		} else {
			namespace.Delete()
		}
	}
}

// origin is the name and namespace under which others know a moved object.
type origin struct{ name, namespace string }

// origins maps the moved objects of a kind to their present names. One with no
// namespace is known under default, which is where kubectl would have put it.
func (r *run) origins(kind string) map[origin]string {
	origins := map[origin]string{}
	for _, it := range r.ownedOf(kind) {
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

func (r *run) isSource(namespace string) bool { return namespace != "" && r.sources[namespace] }

func (r *run) moveSubject(subject *manifest.Field, accounts map[origin]string) {
	name, namespace := subject.Get("name"), subject.Get("namespace")
	parts := strings.Split(name.String(), ":")
	switch kind := subject.Get("kind").String(); {
	case kind == "ServiceAccount":
		// With no namespace, a RoleBinding means its own, and a ClusterRoleBinding is invalid.
		unsaid := namespace.String() == "" && subject.Object().Is("ClusterRoleBinding")
		account := accounts[origin{name.String(), namespace.String()}]
		if unsaid || r.isSource(namespace.String()) || account != "" {
			name.SetString(cmp.Or(account, name.String()))
			namespace.SetString(r.spec.Namespace)
		}
	case subjectNamespace(subject) != "":
		if r.isSource(parts[2]) || kind == "User" && accounts[origin{parts[3], parts[2]}] != "" {
			parts[2] = r.spec.Namespace
			name.SetString(strings.Join(parts, ":"))
		}
	}
}

func policyPeers(policy *manifest.Object) []*manifest.Field {
	var peers []*manifest.Field
	for _, rule := range slices.Concat(policy.Get("spec", "ingress").Items(), policy.Get("spec", "egress").Items()) {
		peers = slices.Concat(peers, rule.Get("from").Items(), rule.Get("to").Items())
	}
	return peers
}

func (r *run) moveNamespaceSelector(selector *manifest.Field) {
	if !selector.Exists() {
		return
	}
	selected := r.selectedSource(selector)
	if name := selector.Get("matchLabels", corev1.LabelMetadataName); r.isSource(name.String()) {
		name.SetString(r.spec.Namespace)
	}
	for _, expression := range selector.Get("matchExpressions").Items() {
		if expression.Get("key").String() == corev1.LabelMetadataName {
			r.moveNamespaceList(expression.Get("values"))
		}
	}
	if selected != "" && !selects(selector, r.namespaceLabels()) {
		r.report(finding.LeftoverReference, selector, fmt.Sprintf("it selects the source namespace %s by labels that the run's namespace lacks", selected),
			"add those labels to spec.namespaceLabels, or select by "+corev1.LabelMetadataName)
	}
}

// selectedSource returns a source namespace of the base that the selector picks.
func (r *run) selectedSource(selector *manifest.Field) string {
	for _, it := range r.namespaces {
		if r.isSource(it.Name()) && selects(selector, withName(it.Get("metadata", "labels").StringMap(), it.Name())) {
			return it.Name()
		}
	}
	return ""
}

func (r *run) moveNamespaceList(list *manifest.Field) {
	seen := false
	for _, namespace := range list.Items() {
		switch {
		case !r.isSource(namespace.String()):
		case seen:
			namespace.Delete()
		default:
			namespace.SetString(r.spec.Namespace)
			seen = true
		}
	}
}

func (r *run) moveTemplate(template *manifest.Field, services map[origin]string) {
	for _, kind := range []string{"podAffinity", "podAntiAffinity"} {
		affinity := template.Get("spec", "affinity", kind)
		terms := affinity.Get("requiredDuringSchedulingIgnoredDuringExecution").Items()
		for _, weighted := range affinity.Get("preferredDuringSchedulingIgnoredDuringExecution").Items() {
			terms = append(terms, weighted.Get("podAffinityTerm"))
		}
		for _, term := range terms {
			r.moveNamespaceList(term.Get("namespaces"))
			r.moveNamespaceSelector(term.Get("namespaceSelector"))
		}
	}
	for _, container := range manifest.Containers(template) {
		for _, env := range container.Get("env").Items() {
			r.moveHostnames(env.Get("value"), services)
		}
		// Probes and lifecycle hooks have commands too.
		container.Walk(func(f *manifest.Field) {
			if f.Key() == "command" || f.Key() == "args" {
				for _, word := range f.Items() {
					r.moveHostnames(word, services)
				}
			}
		})
	}
}

func refuseCollisions(r *run) {
	type identity struct{ group, kind, namespace, name string }
	first := map[identity]*item{}
	for _, it := range r.owned {
		id := identity{it.Group(), it.Kind(), it.Namespace(), it.Name()}
		switch other := first[id]; {
		case other != nil:
			r.report(finding.Collision, it.Get("metadata", "name"),
				fmt.Sprintf("%s and %s become one object in the run", entryFor(other.Kind(), other.from, other.Name()), entryFor(it.Kind(), it.from, it.Name())), "")
		case it.Is("ResourceQuota") && it.Name() == quotaName:
			r.report(finding.Collision, it.Get("metadata", "name"), "the run's own quota has this name", "rename it, or name it in spec.omit and use spec.quota")
		}
		first[id] = it
	}
}
