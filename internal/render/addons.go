package render

import (
	"slices"
	"strings"

	"github.com/krm-harness/krm-harness/internal/manifest"
)

// What common add-ons do with their kinds, where the general rules would guess
// wrong. Each table maps an API group to kinds, and * is every kind of the group.
type kindTable map[string][]string

func (t kindTable) has(o *manifest.Object) bool {
	return slices.Contains(t[o.Group()], o.Kind()) || slices.Contains(t[o.Group()], "*")
}

var (
	// clusterAddons have no namespace, though kustomize gives them one.
	clusterAddons = kindTable{
		"apiextensions.crossplane.io": {"Composition", "CompositeResourceDefinition"},
		"cilium.io": {"CiliumClusterwideNetworkPolicy", "CiliumClusterwideEnvoyConfig", "CiliumEgressGatewayPolicy",
			"CiliumLoadBalancerIPPool"},
		"constraints.gatekeeper.sh": {"*"},
		"crd.projectcalico.org":     {"GlobalNetworkPolicy", "GlobalNetworkSet"},
		"gateway.networking.k8s.io": {"GatewayClass"},
		"karpenter.k8s.aws":         {"EC2NodeClass"},
		"karpenter.sh":              {"NodePool"},
		"policy.networking.k8s.io":  {"AdminNetworkPolicy", "BaselineAdminNetworkPolicy"},
		"projectcalico.org":         {"GlobalNetworkPolicy", "GlobalNetworkSet"},
		"security.openshift.io":     {"SecurityContextConstraints"},
		"snapshot.storage.k8s.io":   {"VolumeSnapshotClass", "VolumeSnapshotContent"},
		"templates.gatekeeper.sh":   {"ConstraintTemplate"},
	}
	// namespacedAddons have a namespace, though their names start with Cluster.
	namespacedAddons = kindTable{
		"cluster.x-k8s.io":   {"Cluster", "ClusterClass"},
		"postgresql.cnpg.io": {"Cluster"},
	}
	// addonRoutes do what an Ingress does.
	addonRoutes = kindTable{
		"apisix.apache.org":        {"ApisixRoute"},
		"configuration.konghq.com": {"TCPIngress", "UDPIngress"},
		"elbv2.k8s.aws":            {"TargetGroupBinding"},
		"getambassador.io":         {"Mapping", "TCPMapping"},
		"k8s.nginx.org":            {"VirtualServer", "VirtualServerRoute", "TransportServer"},
		"projectcontour.io":        {"HTTPProxy"},
		"traefik.containo.us":      {"IngressRoute", "IngressRouteTCP", "IngressRouteUDP"},
		"traefik.io":               {"IngressRoute", "IngressRouteTCP", "IngressRouteUDP"},
	}
	// installers have a controller apply manifests that a render never sees, in any namespace.
	installers = kindTable{
		"argoproj.io":                 {"Application", "ApplicationSet"},
		"helm.cattle.io":              {"HelmChart"},
		"helm.toolkit.fluxcd.io":      {"HelmRelease"},
		"kustomize.toolkit.fluxcd.io": {"Kustomization"},
		"operators.coreos.com":        {"Subscription"},
	}
)

// takesTraffic reports whether the object routes outside traffic into its namespace.
func takesTraffic(o *manifest.Object) bool {
	if o.Kind() == "VirtualService" && o.Group() == "networking.istio.io" {
		return slices.ContainsFunc(o.Get("spec", "gateways").Strings(), func(gateway string) bool { return gateway != "mesh" })
	}
	return o.IsRoute() || addonRoutes.has(o)
}

// publicNames returns the annotations by which ExternalDNS would point a DNS name at the object.
func publicNames(o *manifest.Object) []*manifest.Field {
	return filter(o.Get("metadata", "annotations").Entries(), func(f *manifest.Field) bool {
		return strings.HasPrefix(f.Key(), "external-dns.") && strings.HasSuffix(f.Key(), "hostname")
	})
}
