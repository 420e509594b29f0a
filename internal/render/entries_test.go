package render_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestImages(t *testing.T) {
	two := deployment("a", "", "", "image: 'shop/a:1'") + deployment("b", "", "", "image: 'shop/b:1'")
	runCases(t, []renderCase{
		{
			name: "name:tag@digest is replaced", spec: "images: [{name: redis, image: 'mirror.example:5000/cache:8@B'}]", base: deployment("web", "",
				"", "image: 'docker.io/library/redis:7@A'"),
			want: map[string]string{"Deployment/web POD.containers[0].image": "mirror.example:5000/cache:8@B"},
		},
		{
			name: "a CronJob's init container and image volume are pinned", spec: "images: [{container: init, image: init@A}, {name: data, " +
				"image: data@B}]",
			base: object("batch/v1", "CronJob", "shop/c",
				`spec: {schedule: "@daily", jobTemplate: {spec: {template: {spec: {restartPolicy: Never, initContainers: [{name: init,
				  image: init, SIZED}],
			  containers: [{name: c, image: c@A, SIZED}], volumes: [{name: v, image: {reference: 'data:1'}}]}}}}}`),
			want: map[string]string{
				"CronJob/c spec.jobTemplate.POD.initContainers[0].image":    "init@A",
				"CronJob/c spec.jobTemplate.POD.volumes[0].image.reference": "data@B",
				"CronJob/c spec.jobTemplate.POD.priorityClassName":          "run",
			},
		},
		{
			name: "everything unpinned is reported", base: deployment("web", "",
				"initContainers: [{name: i, image: busybox, SIZED}], volumes: [{name: v, image: {reference: d}}]", "image: '${IMAGE}'"),
			findings: []string{"image-unpinned Deployment/web", "image-unpinned Deployment/web",
				"image-unpinned Deployment/web"}, says: []string{"{name: busybox, image: busybox@sha256:DIGEST}", "{container: app,"},
		},
		{name: "a container name that matches two repositories", spec: "images: [{container: app, image: x@A}]", base: two,
			findings: []string{"entry-ambiguous spec.images[0].container"}},
		{
			name: "workload narrows an entry", spec: "images: [{container: app, image: x@A}, {container: app, workload: b, image: y@B}]", base: two,
			want: map[string]string{"Deployment/a POD.containers[0].image": "x@A", "Deployment/b POD.containers[0].image": "y@B"},
		},
		{
			name: "one entry's result is not another's match", spec: "images: [{name: shop/a, image: shop/b@A}, {name: shop/b, image: " +
				"shop/c@B}]", base: two,
			want: map[string]string{"Deployment/a POD.containers[0].image": "shop/b@A", "Deployment/b POD.containers[0].image": "shop/c@B"},
		},
		{name: "an entry whose effect holds is matched", spec: "images: [{name: old, image: app@A}]", base: web},
		{
			name: "entries that match nothing", spec: "images: [{container: ap, image: x@A}, {name: nginx, image: x@A}, {container: app, " +
				"workload: wbe, image: x@A}]", base: web,
			findings: []string{"entry-unmatched spec.images[0].container", "entry-unmatched spec.images[1].name",
				"entry-unmatched spec.images[2].workload"},
		},
		{
			name: "a pasted password is not repeated", base: deployment("web", "", "", "image: 'me:hunter2@registry.example/app'"),
			findings: []string{"image-unpinned Deployment/web"}, hides: []string{"hunter2"},
		},
	})
}

func TestResourcesAndReplicas(t *testing.T) {
	runCases(t, []renderCase{
		{
			name: "short forms set request and limit alike", spec: "resources: [{container: app, cpu: 0.5, memory: 1Gi, gpu: 1}]\nnodes: " +
				"{names: [g]}", base: web,
			inventory: node("g", "", "", "cpu: 8, nvidia.com/gpu: 2"),
			want: map[string]string{
				"Deployment/web POD.containers[0].resources": "" +
					`{requests: {cpu: "0.5", memory: 1Gi, nvidia.com/gpu: "1"}, limits: {cpu: "0.5", memory: 1Gi, nvidia.com/gpu: "1"}}`,
				"ResourceQuota/qualification-ceiling spec.hard.requests.nvidia.com/gpu": `"2"`,
			},
		},
		{
			name: "an entry with no container fills only what is unset",
			spec: "resources: [{requests: {cpu: 200m, memory: 1Mi}, limits: {cpu: 1, memory: 9Mi}}, {container: app, limits: {memory: 5Mi}}]",
			base: deployment("web", "", "initContainers: [{name: i, image: i@A}]", "resources: {limits: {cpu: 50m}}"),
			want: map[string]string{
				"Deployment/web POD.initContainers[0].resources": `{requests: {cpu: 200m, memory: 1Mi}, limits: {cpu: "1", memory: 9Mi}}`,
				"Deployment/web POD.containers[0].resources":     "{requests: {memory: 1Mi}, limits: {cpu: 50m, memory: 5Mi}}",
			},
		},
		{name: "a request above its limit", spec: "resources: [{container: app, requests: {cpu: 2}}]", base: web,
			findings: []string{"pod-invalid Deployment/web"}},
		{name: "replicas are set", spec: "replicas: [{workload: web, count: 0}]", base: web,
			want: map[string]string{"Deployment/web spec.replicas": "0"}},
		{
			name: "entries that match nothing", spec: "replicas: [{workload: db, count: 1}]\nresources: [{container: db, cpu: 1}]", base: web,
			findings: []string{"entry-unmatched spec.replicas[0].workload", "entry-unmatched spec.resources[0].container"},
		},
	})
}

func TestClientsAndEgress(t *testing.T) {
	policy := object(networking, "NetworkPolicy", "shop/p",
		`spec: {podSelector: {}, ingress: [{from: [{podSelector: {matchLabels: {app: api}}}, {ipBlock: {cidr: 192.0.2.0/24}}]}],
	  egress: [{ports: [{protocol: UDP, port: 443}]}, {ports: [{port: 80}, {port: 443}]}]}`)
	peer := func(namespace string) string {
		return "{podSelector: {matchLabels: {app: api}}, namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: " + namespace + "}}}"
	}
	runCases(t, []renderCase{
		{
			name: "clients replace a binding's accounts and a policy's local peers",
			spec: "clients: [{namespace: control, serviceAccount: api, roleBinding: b, networkPolicy: p}, {namespace: shop, serviceAccount: " +
				"old, roleBinding: b, networkPolicy: p}]",
			base: web + policy + binding("RoleBinding", "shop/b", "view",
				"{kind: Group, name: admins}, {kind: ServiceAccount, name: x, namespace: shop}"),
			want: map[string]string{
				"RoleBinding/b subjects": "[{kind: Group, name: admins}, {kind: ServiceAccount, name: api, namespace: control}, " +
					"{kind: ServiceAccount, name: old, namespace: shop}]",
				"NetworkPolicy/p spec.ingress[0].from": "[" + peer("control") + ", {ipBlock: {cidr: 192.0.2.0/24}}, " + peer("shop") + "]",
			},
		},
		{
			name: "a policy with no local peer admits no client", spec: "clients: [{namespace: control, networkPolicy: q}]",
			base: web + object(networking, "NetworkPolicy", "shop/q",
				"spec: {podSelector: {}}"), findings: []string{"entry-unmatched spec.clients[0].networkPolicy"},
		},
		{
			name: "only the TCP port is replaced", spec: "egress: [{networkPolicy: p, replacePort: 443, ports: [8443, 80, 9443]}]", base: web +
				policy,
			want: map[string]string{"NetworkPolicy/p spec.egress": "[{ports: [{protocol: UDP, port: 443}]}, {ports: [{port: 80}, {port: 8443}, " +
				"{port: 9443}]}]"},
		},
		{
			name: "a port that no rule allows", spec: "egress: [{networkPolicy: p, replacePort: 444, ports: [1]}]", base: web + policy,
			findings: []string{"entry-unmatched spec.egress[0].replacePort"},
		},
		{
			name: "no ports would allow all", spec: "egress: [{networkPolicy: p, replacePort: 443, ports: []}]", base: web + policy,
			findings: []string{"config-invalid spec.egress[0].ports"},
		},
	})
}

func TestSettings(t *testing.T) {
	settings := object("v1", "ConfigMap", "shop/s", `data: {url: old, app.json: '{"model": {"name": "a"}}'}`)
	runCases(t, []renderCase{
		{
			name: "values and embedded values are set", base: web + settings,
			spec: "settings: [{configMap: s, key: url, value: 012}, {configMap: s, key: app.json, path: /model/name, value: m-1}]",
			want: map[string]string{"ConfigMap/s data": `{url: "012", app.json: '{"model": {"name": "m-1"}}'}`},
		},
		{
			name: "a missing ConfigMap, key and path", base: web + settings,
			spec: "settings: [{configMap: t, key: url, value: x}, {configMap: s, key: uri, value: x}, {configMap: s, key: app.json, path: " +
				"/model/nam, value: x}]",
			findings: []string{"entry-unmatched spec.settings[0].configMap", "entry-unmatched spec.settings[1].key",
				"setting-path spec.settings[2].path"}, says: []string{`did you mean "name"`},
		},
	})
	var refused []renderCase
	for _, entry := range []string{
		"format: https-url, value: 'http://a.example'", "format: https-url, value: 'https://me:hunter2@a.example'", "format: https-url, " +
			"value: 'https://a.example?hunter2'",
		"format: https-url, value: 'https://a.example#'", "format: https-url, value: 'https://'", "format: sha256-digest, value: " +
			"'sha256:hunter2'",
		"format: dns-label, value: Hunter2", "maxLength: 6, value: hunter2",
	} {
		refused = append(refused, renderCase{
			name: entry, spec: "settings: [{configMap: s, key: url, " + entry + "}]", base: web + settings,
			findings: []string{"setting-format spec.settings[0].value"}, hides: []string{"unter2"},
		})
	}
	runCases(t, refused)
}

func TestAChangedSettingChangesOnlyTheTemplatesThatReadIt(t *testing.T) {
	base := object("v1", "ConfigMap", "shop/s", "data: {k: v}") + web +
		deployment("reader", "", "volumes: [{name: v, projected: {sources: [{configMap: {name: s}}]}}]", "")
	with := func(value string) map[string]any {
		return asKubectl(t, render(t, config("run", "qual", "settings: [{configMap: s, key: k, value: "+value+"}]"), base, threeNodes).Manifests)
	}
	a, b := with("a"), with("b")
	if cmp.Equal(a["Deployment/reader"], b["Deployment/reader"]) || !cmp.Equal(a["Deployment/web"], b["Deployment/web"]) {
		t.Errorf("only reader should differ:\n%s", cmp.Diff(a, b))
	}
}
