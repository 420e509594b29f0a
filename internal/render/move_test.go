package render_test

import (
	"encoding/base64"
	"testing"
)

var (
	webService = object("v1", "Service", "shop/web", "spec: {selector: {app: web}, ports: [{port: 80}]}")
	reader     = object(rbac, "ClusterRole", "reader", `rules: [{apiGroups: [""], resources: [pods], verbs: [get, list]}]`)
)

func binding(kind, name, role, subjects string) string {
	return object(rbac, kind, name, "roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "+role+"}, subjects: "+
		"["+subjects+"]")
}

func TestMove(t *testing.T) {
	runCases(t, []renderCase{
		{
			name: "objects get the namespace and the label, and selectors do not",
			base: web + webService + object("v1", "ConfigMap", "loose", "") + object("v1", "Namespace", "shop", ""),
			want: map[string]string{
				"Deployment/web metadata.namespace":            "qual",
				"Deployment/web metadata.labels":               "{krm-harness.dev/qualification-run: run}",
				"Deployment/web spec.selector":                 "{matchLabels: {app: web}}",
				"Deployment/web spec.template.metadata.labels": "{app: web, krm-harness.dev/qualification-run: run}",
				"Service/web spec.selector":                    "{app: web}",
				"ConfigMap/loose metadata.namespace":           "qual",
				"Namespace/shop kind":                          "null",
				"Namespace/qual metadata.labels": "{krm-harness.dev/qualification-run: run, pod-security.kubernetes.io/enforce: " +
					"baseline}",
				"PriorityClass/run value":            "-1000",
				"PriorityClass/run preemptionPolicy": "Never",
				"PriorityClass/run globalDefault":    "false",
				"ResourceQuota/qualification-ceiling spec.hard": "" +
					`{pods: "2", requests.cpu: 200m, requests.memory: 128Mi, limits.cpu: 200m, limits.memory: 128Mi, persistentvolumeclaims: "0",
					  services.loadbalancers: "0", services.nodeports: "0"}`,
			},
		},
		{
			name: "keyPrefix renames the label and the annotation",
			spec: anywhere + "keyPrefix: example.dev\nnamespaceLabels: {team: search}\npriority: 0\npodSecurity: privileged", base: web,
			want: map[string]string{
				"Deployment/web spec.template.metadata": "{labels: {app: web, example.dev/qualification-run: run}, annotations: " +
					"{example.dev/source-sha: cccccccccccccccccccccccccccccccccccccccc}}",
				"Namespace/qual metadata.labels": "{example.dev/qualification-run: run, team: search, pod-security.kubernetes.io/enforce: " +
					"privileged}",
				"PriorityClass/run value": "0",
			},
		},
		{
			name: "a headless Service with no selector gains a label and no selector",
			base: web + object("v1", "Service", "shop/peers", "spec: {clusterIP: None}"),
			want: map[string]string{"Service/peers spec": "{clusterIP: None}",
				"Service/peers metadata.labels": "{krm-harness.dev/qualification-run: run}"},
		},
		{
			name: "a subject in the source namespace moves and one elsewhere stays",
			base: web + reader + binding("ClusterRoleBinding", "read", "reader",
				`{kind: ServiceAccount, name: a, namespace: shop}, {kind: ServiceAccount, name: b, namespace: monitoring},
				 {kind: User, name: "system:serviceaccount:shop:c"}, {kind: Group, name: "system:serviceaccounts:shop"}, {kind: User, name: shop}`),
			want: map[string]string{
				"ClusterRoleBinding/read-run subjects": "" +
					`[{kind: ServiceAccount, name: a, namespace: qual}, {kind: ServiceAccount, name: b, namespace: monitoring},
				 {kind: User, name: "system:serviceaccount:qual:c"}, {kind: Group, name: "system:serviceaccounts:qual"}, {kind: User, name: shop}]`,
				"ClusterRoleBinding/read-run roleRef.name": "reader-run",
			},
		},
		{
			name: "an object with no namespace is known under default",
			base: deployment("web", "", "", "args: [db.default.svc, kubernetes.default.svc]") + object("v1", "Service", "db", "") +
				object("v1", "ServiceAccount", "a", "") +
				binding("RoleBinding", "view", "view", "{kind: ServiceAccount, name: a, namespace: default}, {kind: ServiceAccount, name: other, "+
					"namespace: default}"),
			want: map[string]string{
				"Deployment/web POD.containers[0].args":  "[db.qual.svc, kubernetes.default.svc]",
				"RoleBinding/view subjects[0].namespace": "qual",
				"RoleBinding/view subjects[1].namespace": "default",
				"RoleBinding/view roleRef.name":          "view",
			},
		},
		{
			name: "names of moved Services follow, and only those",
			base: webService + object("v1", "ConfigMap", "shop/c", `data: {conf: "a: web.shop.svc.cluster.local\nb: ${H:-web.shop}\n"}`) +
				deployment("web", "", "", `env: [{name: A, value: "http://web.shop:80/x,web-0.web.shop."}], command: [--to=web.shop.svc],
				  args: [web.shop.example.com, myweb.shop, web.shopping, shop, web.other.svc], livenessProbe: {exec: {command: [ping, web.shop]}}`),
			findings: []string{"leftover-reference Deployment/web"}, says: []string{"myweb.shop"},
			want: map[string]string{
				"ConfigMap/c data.conf":                                       `"a: web.qual.svc.cluster.local\nb: ${H:-web.qual}\n"`,
				"Deployment/web POD.containers[0].env[0].value":               "http://web.qual:80/x,web-0.web.qual.",
				"Deployment/web POD.containers[0].command":                    "[--to=web.qual.svc]",
				"Deployment/web POD.containers[0].args":                       "[web.shop.example.com, myweb.shop, web.shopping, shop, web.other.svc]",
				"Deployment/web POD.containers[0].livenessProbe.exec.command": "[ping, web.qual]",
			},
		},
		{
			name: "namespace selectors and affinity namespaces follow",
			base: deployment("web", "", `affinity: {podAntiAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1,
			  podAffinityTerm: {topologyKey: zone, namespaces: [shop, other]}}]}}`, "") +
				object(networking, "NetworkPolicy", "shop/p",
					`spec: {podSelector: {}, ingress: [{from: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: shop}}}]}],
				  egress: [{to: [{namespaceSelector: {matchExpressions: [{key: kubernetes.io/metadata.name, operator: In, values:
				  [kube-system, shop]}]}}]}]}`),
			want: map[string]string{
				"Deployment/web POD.affinity.podAntiAffinity.preferredDuringSchedulingIgnoredDuringExecution[0].podAffinityTerm.namespaces": "" +
					"[qual, other]",
				"NetworkPolicy/p spec.ingress[0].from[0].namespaceSelector.matchLabels": "" +
					"{kubernetes.io/metadata.name: qual}",
				"NetworkPolicy/p spec.egress[0].to[0].namespaceSelector.matchExpressions[0].values": "" +
					"[kube-system, qual]",
			},
		},
		{
			name: "a selector that picked the source namespace by its labels is a leftover",
			base: web + "---\n{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {team: sales}}}\n" +
				object(networking, "NetworkPolicy", "shop/p",
					"spec: {podSelector: {}, ingress: [{from: [{namespaceSelector: {matchLabels: {team: sales}}}]}]}"),
			findings: []string{"leftover-reference NetworkPolicy/p"}, says: []string{"spec.namespaceLabels"},
		},
		{
			name:     "a Certificate that lists a name in the source namespace is a leftover",
			base:     web + object("cert-manager.io/v1", "Certificate", "shop/tls", "spec: {dnsNames: [service.shop.svc, shop.example.com]}"),
			findings: []string{"leftover-reference Certificate/tls"}, says: []string{"service.shop.svc"},
			want: map[string]string{"Certificate/tls spec.dnsNames[0]": "service.shop.svc"},
		},
		{
			name: "a leftover in a Secret is named without its value",
			base: web + object("v1", "Secret", "shop/db",
				"data: {url: "+base64.StdEncoding.EncodeToString([]byte("postgres://u:hunter2@marked.shop:5432"))+"}"),
			findings: []string{"leftover-reference Secret/db"}, hides: []string{"hunter2", "marked"},
		},
		{
			name: "a namespace given as a setting is a leftover, and an application's name is not",
			base: deployment("web", "", "", "env: [{name: WATCH_NAMESPACE, value: shop}, {name: APP, value: shop}], args: "+
				"[--namespace=shop, --namespace=shop2]"),
			findings: []string{"leftover-reference Deployment/web", "leftover-reference Deployment/web"},
		},
		{
			name: "objects of two source namespaces may not collide",
			base: web + object("v1", "Pod", "other/p", "spec: {containers: [{name: c, image: c@A, SIZED}]}") +
				object("v1", "ConfigMap", "shop/c", "") + object("v1", "ConfigMap", "other/c", ""),
			findings: []string{"collision ConfigMap/c"}, says: []string{"ConfigMap/shop/c and ConfigMap/other/c"},
		},
		{
			name: "omitting one of two colliding objects keeps the other", spec: "omit: [ConfigMap/other/c]",
			base: web + object("v1", "Pod", "other/p", "spec: {containers: [{name: c, image: c@A, SIZED}]}") +
				object("v1", "ConfigMap", "shop/c", "data: {from: shop}") + object("v1", "ConfigMap", "other/c", ""),
			want: map[string]string{"ConfigMap/c data.from": "shop"},
		},
		{
			name: "the base's quota may not have the run's name", base: web + object("v1", "ResourceQuota", "shop/qualification-ceiling", ""),
			findings: []string{"collision ResourceQuota/qualification-ceiling"},
		},
		{
			name: "a base that defines the run's namespace may keep it", spec: "keep: [Namespace/qual]", withNotes: true,
			base:     web + object("v1", "Namespace", "qual", ""),
			findings: []string{"namespace-replaced Namespace/qual"}, want: map[string]string{"Namespace/qual " +
				"metadata.labels.pod-security.kubernetes.io/enforce": "baseline"},
		},
		{
			name:     "strings stay strings for kubectl, and an octal mode keeps its value",
			findings: []string{"value-unquoted Deployment/web", "value-unquoted Deployment/web"},
			base: deployment("web", "", "hostUsers: yes, volumes: [{name: v, secret: {secretName: s, defaultMode: 0600}}]",
				`args: [yes, on, y, "no", 012, 1e3]`),
			want: map[string]string{
				"Deployment/web POD.containers[0].args":            `["yes", "on", "y", "no", "012", "1e3"]`,
				"Deployment/web POD.volumes[0].secret.defaultMode": "384",
				"Deployment/web POD.hostUsers":                     "true",
			},
		},
		{
			name: "of two fields that share an anchor only the edited one changes", spec: "resources: [{container: app, cpu: 1}]",
			base: deployment("web", "", "initContainers: [{name: init, image: i@A, resources: &r {limits: {cpu: 100m, memory: 1Mi}}}]",
				"resources: *r"),
			want: map[string]string{"Deployment/web POD.initContainers[0].resources": "{limits: {cpu: 100m, memory: 1Mi}}",
				"Deployment/web POD.containers[0].resources.limits.cpu": `"1"`},
		},
		{
			name: "a value of the wrong type is named", base: deployment("web", `replicas: "2"`, "", "resources: {limits: {cpu: lots}}"),
			findings: []string{"object-invalid Deployment/web", "object-invalid Deployment/web"}, says: []string{"remove the quotes",
				`"lots" is not a quantity`},
		},
		{name: "a base with nothing to render is refused", base: object("v1", "Namespace", "shop", ""), findings: []string{"base-empty "}},
	})
}
