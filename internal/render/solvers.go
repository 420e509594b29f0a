package render

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/krm-harness/krm-harness/internal/admission"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/text"
)

// solverUsage is what cert-manager's HTTP-01 solver takes for one name, unless its flags say otherwise.
var solverUsage = admission.Usage{
	corev1.ResourcePods: resource.MustParse("1"), corev1.ResourceServices: resource.MustParse("1"),
	corev1.ResourceServicesNodePorts: resource.MustParse("1"),
	corev1.ResourceRequestsCPU:       resource.MustParse("10m"), corev1.ResourceRequestsMemory: resource.MustParse("64Mi"),
	corev1.ResourceLimitsCPU: resource.MustParse("100m"), corev1.ResourceLimitsMemory: resource.MustParse("64Mi"),
}

// reserveSolvers leaves room for the pod and the NodePort Service by which cert-manager proves each public name.
func reserveSolvers(b *base, need admission.Demand) {
	solverless := sets.New[string]()
	for _, it := range b.items {
		if it.isApplied() && it.Group() == "cert-manager.io" && strings.HasSuffix(it.Kind(), "Issuer") &&
			!slices.ContainsFunc(it.Get().Select("spec.acme.solvers[].http01"), (*manifest.Field).Exists) {
			solverless.Insert(it.key())
		}
	}
	for _, it := range b.moved {
		issuer := issuerOf(it)
		if issuer == "" || solverless.Has(issuer) {
			continue
		}
		names := sets.New[string]()
		for _, at := range []string{"spec.dnsNames[]", "spec.commonName", "spec.tls[].hosts[]", "spec.listeners[].hostname"} {
			for _, f := range it.Get().Select(at) {
				// No ACME server issues for a name of the cluster, and a wildcard is proved through DNS.
				if name := f.String(); strings.Contains(name, ".") && name[0] != '*' && !strings.Contains(name+".", ".svc.") {
					names.Insert(name)
				}
			}
		}
		need.Add(solverUsage, names.Len(), it.Name()+": "+text.Count(names.Len(), "ACME solver"))
	}
}

// issuerOf returns the Kind/name of the issuer from which cert-manager gets an item a certificate, or "".
func issuerOf(it *item) string {
	switch ref := it.Get("spec", "issuerRef"); {
	case it.Group() == "cert-manager.io" && it.Kind() == "Certificate":
		return cmp.Or(ref.Get("kind").String(), "Issuer") + "/" + ref.Get("name").String()
	case it.Annotation("cert-manager.io/issuer") != "":
		return "Issuer/" + it.Annotation("cert-manager.io/issuer")
	case it.Annotation("cert-manager.io/cluster-issuer") != "" || it.Annotation("kubernetes.io/tls-acme") == "true":
		return "ClusterIssuer/" + it.Annotation("cert-manager.io/cluster-issuer")
	}
	return ""
}
