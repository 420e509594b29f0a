package render_test

import "testing"

func TestAddonsDoNotReachOutsideUnasked(t *testing.T) {
	database := object("postgresql.cnpg.io/v1", "Cluster", "shop/db", "spec: {instances: 3}")
	istio := func(name, gateways string) string {
		return object("networking.istio.io/v1", "VirtualService", "shop/"+name, "spec: {gateways: ["+gateways+"]}")
	}
	runCases(t, []renderCase{
		{
			name: "routes of ingress controllers", base: web + object("traefik.io/v1alpha1", "IngressRoute", "shop/t", "") +
				istio("public", "mesh, istio-system/edge") + istio("inner", "mesh"),
			findings: []string{"route-exposed IngressRoute/t", "route-exposed VirtualService/public"},
		},
		{
			name: "what installs more", base: web + object("helm.toolkit.fluxcd.io/v2", "HelmRelease", "shop/h", "spec: {targetNamespace: prod}"),
			findings: []string{"unmanaged-pods HelmRelease/h"},
		},
		{
			name: "a cluster-scoped kind that kustomize gave a namespace", base: web +
				object("gateway.networking.k8s.io/v1", "GatewayClass", "shop/g", ""),
			findings: []string{"cluster-scoped GatewayClass/g"},
		},
		{name: "a database named Cluster makes pods", base: web + database, findings: []string{"unmanaged-pods Cluster/db"}},
		{name: "kept, it moves with the run", spec: "keep: [Cluster]", base: web + database, findings: []string{"quota-unbounded Cluster/db"},
			want: map[string]string{"Cluster/db metadata.namespace": "qual"}},
		{
			name: "a kept object whose scope is a guess", spec: "keep: [Cluster]", base: web + object("example.dev/v1", "Cluster", "shop/c", ""),
			findings: []string{"scope-assumed Cluster/c"}, says: []string{"is applied in shop"},
		},
		{
			name: "a Service loses its public name", findings: []string{"service-made-internal Service/s"},
			base: web + "---\n{apiVersion: v1, kind: Service, metadata: {name: s, annotations: {external-dns.alpha.kubernetes.io/hostname: " +
				"www.example.com}}, spec: {clusterIP: None}}",
			want: map[string]string{"Service/s metadata.annotations.external-dns.alpha.kubernetes.io/hostname": "null"},
		},
		{
			name: "a ClusterRole loses the label that the base's roles gather by",
			base: web + object(rbac, "ClusterRole", "all", "aggregationRule: {clusterRoleSelectors: [{matchLabels: {part-of: all}}]}") +
				"---\n{apiVersion: " + rbac + ", kind: ClusterRole, metadata: {name: r, labels: {a: b, part-of: all}}}",
			want: map[string]string{"ClusterRole/r-run metadata.labels": "{a: b, krm-harness.dev/qualification-run: run}"},
		},
	})
}
