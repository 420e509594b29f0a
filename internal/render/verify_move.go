package render

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/manifest"
)

// verifyReferences reports the subjects and peers that a later step has pointed
// back at a source namespace. A render leaves only those of clients there.
func verifyReferences(cfg config, b *base, out *findings) {
	check := func(at *manifest.Field, namespace string, isClient func(v1alpha1.ClientEntry) bool) {
		admitted := slices.ContainsFunc(cfg.Spec.Clients, func(c v1alpha1.ClientEntry) bool { return c.Namespace == namespace && isClient(c) })
		if namespace != cfg.Spec.Namespace && slices.Contains(b.earlier.Sources, namespace) && !admitted {
			out.add(finding.RunAltered, at, fmt.Sprintf("it names the source namespace %s, and a render puts %s there", namespace,
				cfg.Spec.Namespace), "")
		}
	}
	for _, it := range b.ownedOf("RoleBinding", "ClusterRoleBinding") {
		for _, subject := range it.Get("subjects").Items() {
			check(subject, subjectNamespace(subject), func(c v1alpha1.ClientEntry) bool {
				return it.Is("RoleBinding") &&
					b.isNamed(it, c.RoleBinding)
			})
		}
	}
	for _, it := range b.ownedOf("NetworkPolicy") {
		for _, peer := range policyPeers(it.Object) {
			name := peer.Get("namespaceSelector", "matchLabels", corev1.LabelMetadataName)
			check(name, name.String(), func(c v1alpha1.ClientEntry) bool {
				return peer.Parent().Key() == "from" && b.isNamed(it, c.NetworkPolicy)
			})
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
