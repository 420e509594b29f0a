package render_test

import "testing"

func TestNothingReachesOutsideUnasked(t *testing.T) {
	role := func(rule string) string {
		return object(rbac, "ClusterRole", "r", "rules: [{"+rule+"}]") + binding("ClusterRoleBinding", "b", "r", "")
	}
	issuer := object("cert-manager.io/v1", "ClusterIssuer", "ca", "spec: {selfSigned: {}}")
	tenant := object("example.dev/v1", "Tenant", "acme", "spec: {}")
	crd := object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "tenants.example.dev",
		"spec: {group: example.dev, scope: Cluster, names: {kind: Tenant}}")
	balancer := object("v1", "Service", "shop/front",
		`spec: {type: LoadBalancer, externalIPs: [192.0.2.1], externalTrafficPolicy: Local, healthCheckNodePort: 30001,
	  loadBalancerClass: a/b, loadBalancerSourceRanges: [192.0.2.0/24], allocateLoadBalancerNodePorts: true, ports: [{name: a,
	  port: 80, nodePort: 30080}, {name: b, port: 81}]}`)
	grant := []string{"cluster-grant ClusterRoleBinding/b"}
	runCases(t, []renderCase{
		{name: "a ClusterIssuer with no CRD needs keep or omit", base: web + issuer, findings: []string{"cluster-scoped ClusterIssuer/ca"},
			says: []string{"add ClusterIssuer/ca to spec.omit"}},
		{name: "a kept object gets no label", spec: "keep: [ClusterIssuer]", base: web + issuer,
			want: map[string]string{"ClusterIssuer/ca metadata.labels": "null"}},
		{name: "an omitted object is gone", spec: "omit: [ClusterIssuer/ca]", base: web + issuer,
			want: map[string]string{"ClusterIssuer/ca kind": "null"}},
		{
			name: "the more specific of keep and omit wins", spec: "omit: [ClusterIssuer]\nkeep: [ClusterIssuer/ca]", base: web + issuer +
				object("cert-manager.io/v1", "ClusterIssuer", "other", ""),
			want: map[string]string{"ClusterIssuer/ca kind": "ClusterIssuer", "ClusterIssuer/other kind": "null"},
		},
		{
			name: "kinds that kyaml takes for namespaced are cluster-scoped", base: web +
				object("flowcontrol.apiserver.k8s.io/v1", "FlowSchema", "f", "") + object("resource.k8s.io/v1", "DeviceClass", "d", ""),
			findings: []string{"cluster-scoped FlowSchema/f", "cluster-scoped DeviceClass/d"},
		},
		{name: "an omitted CRD still gives its kind's scope", spec: "omit: [CustomResourceDefinition]\nkeep: [Tenant]", base: web + crd + tenant,
			want: map[string]string{"Tenant/acme metadata.namespace": "null"}},
		{name: "clusterScoped gives a kind's scope", spec: "clusterScoped: [Tenant]", base: web + tenant,
			findings: []string{"cluster-scoped Tenant/acme"}},
		{name: "a kept unknown kind with no namespace is moved with a warning", spec: "keep: [Tenant]", base: web + tenant,
			findings: []string{"scope-assumed Tenant/acme"},
			want:     map[string]string{"Tenant/acme metadata.namespace": "qual"}},
		{name: "an object in another namespace is refused", base: web + object("v1", "ConfigMap", "kube-system/dns", ""),
			findings: []string{"foreign-namespace ConfigMap/dns"}},
		{
			name: "kept in another namespace, it stays there", spec: "keep: [ConfigMap/kube-system/dns]", base: web +
				object("v1", "ConfigMap", "kube-system/dns", ""),
			want: map[string]string{"ConfigMap/dns metadata.namespace": "kube-system", "ConfigMap/dns metadata.labels": "null"},
		},
		{name: "a binding that grants writes", base: web + role(`apiGroups: [apps], resources: [deployments], verbs: [get, patch]`),
			findings: grant, says: []string{"writes to deployments"}},
		{name: "a binding that reads Secrets", base: web + role(`apiGroups: [""], resources: [secrets], verbs: [list]`), findings: grant},
		{name: "a binding that reads everything", base: web + role(`apiGroups: ["*"], resources: ["*"], verbs: [get]`), findings: grant},
		{name: "a binding that reaches kubelets", base: web + role(`apiGroups: [""], resources: [nodes/proxy], verbs: [get]`), findings: grant},
		{name: "a binding to a role that is not in the base", base: web + binding("ClusterRoleBinding", "b", "view", ""), findings: grant},
		{name: "a binding to an aggregated role", base: web + object(rbac, "ClusterRole", "r", "aggregationRule: {}") +
			binding("ClusterRoleBinding", "b", "r", ""), findings: grant},
		{
			name: "a kept binding is still the run's own", spec: "keep: [ClusterRoleBinding/b]", base: web +
				role(`apiGroups: [""], resources: [secrets], verbs: [list]`),
			want: map[string]string{"ClusterRoleBinding/b-run roleRef.name": "r-run",
				"ClusterRoleBinding/b-run metadata.labels": "{krm-harness.dev/qualification-run: run}"},
		},
		{
			name: "a ClusterRole adds nothing to the cluster's roles",
			base: web + binding("RoleBinding", "shop/b", "r", "") + "---\n{apiVersion: " + rbac +
				`, kind: ClusterRole, metadata: {name: r, labels: {a: b, rbac.authorization.k8s.io/aggregate-to-admin: "true"}}}`,
			want: map[string]string{"ClusterRole/r-run metadata.labels": "{a: b, krm-harness.dev/qualification-run: run}",
				"RoleBinding/b roleRef.name": "r-run"},
		},
		{
			name: "routes are refused", base: web + object(networking, "Ingress", "shop/i", "") +
				object("gateway.networking.k8s.io/v1", "GRPCRoute", "shop/g", ""),
			findings: []string{"route-exposed Ingress/i", "route-exposed GRPCRoute/g"},
		},
		{name: "a kept Ingress moves with the run", spec: "keep: [Ingress/shop/i]", base: web + object(networking, "Ingress", "shop/i", ""),
			want: map[string]string{"Ingress/i metadata.namespace": "qual"}},
		{
			name: "a custom resource that makes pods is refused", base: web +
				object("serving.knative.dev/v1", "Service", "shop/k", "spec: {template: {spec: {containers: []}}}"),
			findings: []string{"unmanaged-pods Service/k", "touches-outside Service/k"},
		},
		{
			name: "a LoadBalancer becomes a valid ClusterIP Service", base: web +
				balancer, findings: []string{"service-made-internal Service/front"},
			want: map[string]string{"Service/front spec": "{type: ClusterIP, ports: [{name: a, port: 80}, {name: b, port: 81}]}"},
		},
		{
			name: "a ClusterIP Service loses addresses that only one can have", findings: []string{"service-made-internal Service/s"},
			base: web + object("v1", "Service", "shop/s", "spec: {clusterIP: 10.0.0.9, externalIPs: [192.0.2.1], ports: [{port: 1}]}"),
			want: map[string]string{"Service/s spec": "{ports: [{port: 1}]}"},
		},
		{
			name: "a kept LoadBalancer is in the quota", spec: "keep: [Service/front]", base: web + balancer,
			want: map[string]string{
				"Service/front spec.type": "LoadBalancer",
				"ResourceQuota/qualification-ceiling spec.hard.services.loadbalancers": `"1"`,
				"ResourceQuota/qualification-ceiling spec.hard.services.nodeports":     `"2"`,
			},
		},
		{
			name: "entries that match nothing", spec: "keep: [Ingres]\nomit: [Deployment/wbe]\nclusterScoped: [Tenant]", base: web,
			findings: []string{"entry-unmatched spec.keep[0]", "entry-unmatched spec.omit[0]",
				"entry-unmatched spec.clusterScoped[0]"}, says: []string{`did you mean "Deployment/web"`},
		},
		{name: "a rule can be lowered", spec: "rules: {cluster-scoped: ignore}", base: web + issuer,
			want: map[string]string{"ClusterIssuer/ca metadata.labels": "null"}},
		{
			name: "a rule can be raised", spec: "rules: {scope-assumed: error, config-invalid: ignore, no-such: error}", base: web + tenant,
			findings: []string{"scope-assumed Tenant/acme", "kind-unknown Tenant/acme", "config-invalid spec.rules.config-invalid",
				"config-invalid spec.rules.no-such"},
		},
	})
}

func TestPodsCannotEscape(t *testing.T) {
	runCases(t, []renderCase{
		{name: "nodeName", base: deployment("web", "", "nodeName: n1", ""), findings: []string{"node-name-set Deployment/web"}},
		{
			name: "broad tolerations", base: deployment("web", "",
				"tolerations: [{operator: Exists}, {key: CriticalAddonsOnly, operator: Exists}, {key: gpu, operator: Exists}]", ""),
			findings: []string{"toleration-too-broad Deployment/web", "toleration-too-broad Deployment/web"},
		},
		{name: "baseline refuses host access", base: deployment("web", "", "hostPID: true", ""),
			findings: []string{"pod-security Deployment/web"}, says: []string{"hostPID"}},
		{name: "restricted refuses a plain pod", spec: "podSecurity: restricted", base: web, findings: []string{"pod-security Deployment/web"}},
		{
			name: "the pod's own priority and policy give way to the run's class", base: deployment("web", "",
				"priority: 1000, priorityClassName: high, preemptionPolicy: PreemptLowerPriority", ""),
			want: map[string]string{"Deployment/web POD.priority": "null", "Deployment/web POD.priorityClassName": "run",
				"Deployment/web POD.preemptionPolicy": "Never"},
		},
		{
			name: "a selector that the run label would break",
			base: object("apps/v1", "Deployment", "shop/web", `spec: {selector: {matchLabels: {krm-harness.dev/qualification-run: x}},
			  template: {metadata: {labels: {krm-harness.dev/qualification-run: x}}, spec: {containers: [{name: a, image: a@A, SIZED}]}}}`),
			findings: []string{"selector-uses-run-label Deployment/web", "object-invalid Deployment/web"},
		},
	})
}
