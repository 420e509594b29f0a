package render

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/manifest"
)

// verifyReferences reports the subjects and peers that a later step has pointed
// back at a source namespace. A render leaves only those of clients there.
func verifyReferences(cfg config, b *base, out *findings) {
	type client struct{ kind, name, namespace string }
	clients, sources := sets.New[client](), sets.New(b.earlier.Sources...).Delete(cfg.Spec.Namespace)
	for _, c := range cfg.Spec.Clients {
		clients.Insert(client{"RoleBinding", c.RoleBinding, c.Namespace}, client{"NetworkPolicy", c.NetworkPolicy, c.Namespace})
	}
	check := func(it *item, at *manifest.Field, namespace string, mayBeClient bool) {
		isClient := func(name string) bool { return mayBeClient && clients.Has(client{it.Kind(), name, namespace}) }
		if sources.Has(namespace) && !slices.ContainsFunc(b.namesOf(it), isClient) {
			out.add(finding.RunAltered, at,
				fmt.Sprintf("it names the source namespace %s, and a render puts %s there", namespace, cfg.Spec.Namespace), "")
		}
	}
	for _, it := range b.ownedOf("RoleBinding", "ClusterRoleBinding") {
		for _, subject := range it.Get("subjects").Items() {
			check(it, subject, subjectNamespace(subject), true)
		}
	}
	for _, it := range b.ownedOf("NetworkPolicy") {
		for _, peer := range policyPeers(it.Object) {
			name := peer.Get("namespaceSelector", "matchLabels", corev1.LabelMetadataName)
			check(it, name, name.String(), peer.Parent().Key() == "from")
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
