package render_test

import (
	"strconv"
	"strings"
	"testing"
)

func TestOnlyHostsAreRewritten(t *testing.T) {
	var cases []renderCase
	add := func(text, want string, findings ...string) {
		cases = append(cases, renderCase{
			name: text, withNotes: true, findings: findings, want: map[string]string{"ConfigMap/c data.file": strconv.Quote(want + "\n")},
			base: web + webService + object("v1", "ConfigMap", "shop/c", "data: {file: "+strconv.Quote(text+"\n")+"}"),
		})
	}
	for _, text := range []string{
		"proxy_pass http://web.shop;", "  server web.shop;", "server web.shop:80 weight=2;", "host = web.shop", "DB=web.shop", "cache: web.shop",
		`{"peers": ["web-0.web.shop", "web-1.web.shop"]}`, "- web.shop", "until nc -z web.shop 80; do", "user@web.shop/db",
		`const api = "web.shop";`, "<host>web.shop</host>", "x = web.shop.svc;", "Server=web.shop;Database=a", "reverse_proxy web.shop",
		"${POD}.web.shop", "pg://a:b@web.shop",
	} {
		add(text, strings.ReplaceAll(text, "web.shop", "web.qual"), "reference-rewritten ConfigMap/c")
	}
	for _, text := range []string{
		"ratelimit.web.shop=100", "client = web.shop;", "web.shop: 100", `{"web.shop": 1}`, "web.shop(x)", "run(web.shop)",
		"server.web.shop = 1", "import com.web.shop;", "logger: org.web.shop", "const server = web.shop;",
	} {
		add(text, text)
	}
	for _, text := range []string{"client = web.shop", "see web.shop for more", "db_host: postgres.shop", "db: postgres.shop",
		"host: a.web.shop", "from: a@web.shop"} {
		add(text, text, "leftover-reference ConfigMap/c")
	}
	add("https://www.web.shop", "https://www.web.shop", "leftover-reference ConfigMap/c", "address-outside ConfigMap/c")
	runCases(t, cases)
}

func TestReferencesThatCannotFollowAreWarnedOf(t *testing.T) {
	with := func(container string) string { return deployment("web", "", "", container) }
	runCases(t, []renderCase{
		{name: "a host with no port", base: with("env: [{name: DB, value: postgres.shop}]"),
			findings: []string{"leftover-reference Deployment/web"}, says: []string{"postgres.shop"}},
		{name: "a dotted value that ends in default",
			base: strings.ReplaceAll(with("env: [{name: PROFILE, value: app.shop}]"), "shop", "default")},
		{
			name: "a pinned repository by tag", findings: []string{"image-by-tag Deployment/web", "image-by-tag Deployment/web"},
			base: with("image: r.example/app@A, env: [{name: HELPER, value: 'r.example/app:1'}], args: ['--job=r.example/app:2', 'r.example/b:1']"),
		},
		{name: "a host and a port are no image", base: with("env: [{name: A, value: 'app:8080'}, {name: B, value: 'app:1@A'}]")},
		{name: "unless it is called one", base: with("args: [--image, 'app:7']"), findings: []string{"image-by-tag Deployment/web"}},
	})
}

func TestHostsAreRenamed(t *testing.T) {
	const hosts = "hosts: [{from: shop.example.com, to: pr-7.example.com}]"
	ingress := func(spec string) string { return object(networking, "Ingress", "shop/in", "spec: {"+spec+"}") }
	traefik := func(match string) string {
		return web + object("traefik.io/v1alpha1", "IngressRoute", "shop/in", "spec: {routes: [{match: '"+match+"'}]}")
	}
	const rule, quota = "rules: [{host: shop.example.com}]", "ResourceQuota/qualification-ceiling spec.hard."
	certificate := object("cert-manager.io/v1", "Certificate", "shop/c", "spec: {dnsNames: [shop.example.com], issuerRef: {name: own}}")
	exposed := []string{"route-exposed Ingress/in"}
	runCases(t, []renderCase{
		{
			name: "an Ingress with its TLS list, and room for its solver", spec: hosts,
			base: web + annotated(ingress(rule+", tls: [{hosts: [shop.example.com]}]"), "cert-manager.io/cluster-issuer: acme"),
			want: map[string]string{
				"Ingress/in spec": "{rules: [{host: pr-7.example.com}], tls: [{hosts: [pr-7.example.com]}]}",
				quota + "pods":    `"3"`, quota + "services.nodeports": `"1"`,
			},
		},
		{
			name: "a Certificate whose issuer needs no solver", spec: hosts,
			base: web + certificate + object("cert-manager.io/v1", "Issuer", "shop/own", "spec: {selfSigned: {}}"),
			want: map[string]string{"Certificate/c spec.dnsNames": "[pr-7.example.com]", quota + "pods": `"2"`},
		},
		{name: "an HTTPRoute", spec: hosts, want: map[string]string{"HTTPRoute/r spec.hostnames": "[pr-7.example.com]"},
			base: web + object("gateway.networking.k8s.io/v1", "HTTPRoute", "shop/r", "spec: {hostnames: [shop.example.com]}")},
		{name: "a Traefik rule", spec: hosts, base: traefik("Host(`shop.example.com`) && (Path(`/a`) || Path(`/b`))"),
			want: map[string]string{"IngressRoute/in spec.routes[0].match": "Host(`pr-7.example.com`) && (Path(`/a`) || Path(`/b`))"}},
		{name: "a Traefik rule with a way round its host", spec: hosts, base: traefik("Host(`shop.example.com`) || Path(`/a`)"),
			findings: []string{"route-exposed IngressRoute/in"}},
		{name: "another host", spec: hosts, base: web + ingress("rules: [{host: shop.example.com}, {host: a.shop.example.com}]"),
			findings: exposed},
		{name: "a rule with no host", spec: hosts, base: web + ingress("rules: [{host: shop.example.com}, {http: {}}]"), findings: exposed},
		{name: "a default backend", spec: hosts, base: web + ingress(rule+", defaultBackend: {service: {name: web}}"), findings: exposed},
		{name: "another host's certificate", spec: hosts, base: web + ingress(rule+", tls: [{hosts: [example.com]}]"), findings: exposed},
		{name: "a call to the old name", spec: hosts, findings: []string{"touches-outside Deployment/web"}, says: []string{"pr-7.example.com"},
			base: deployment("web", "", "", "args: ['https://shop.example.com/charge']") + ingress(rule)},
		{name: "a call to another name below it", spec: hosts,
			hides: []string{"pr-7.example.com there"}, base: deployment("web", "", "", "args: ['https://a.shop.example.com']") + ingress(rule)},
		{name: "an entry must match", spec: hosts, base: web, findings: []string{"entry-unmatched spec.hosts[0].from"}},
		{name: "and lead somewhere else", spec: "hosts: [{from: shop.example.com, to: shop.example.com}]", base: web + ingress(rule),
			findings: []string{"config-invalid spec.hosts[0].to"}},
	})
}
