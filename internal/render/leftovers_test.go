package render_test

import (
	"strings"
	"testing"
)

func TestNoNameLeadsBackInSilence(t *testing.T) {
	leftover := []string{"leftover-reference Deployment/web"}
	calling := func(args string) string { return deployment("web", "", "", "args: ["+args+"]") }
	unplaced := func(base string) string { return strings.ReplaceAll(base, ", namespace: shop", "") }
	runCases(t, []renderCase{
		{
			name: "a name after an escape follows", base: webService +
				calling(`'a\nweb.shop', 'http%3A%2F%2Fweb.shop%3A80', 'http:\/\/web.shop', 'tcp/web.shop:80'`),
			want: map[string]string{"Deployment/web POD.containers[0].args": `['a\nweb.qual', 'http%3A%2F%2Fweb.qual%3A80',
			  'http:\/\/web.qual', 'tcp/web.qual:80']`},
		},
		{
			name: "a file's name stays", base: webService + calling("/etc/web.shop/conf"), findings: leftover,
			want: map[string]string{"Deployment/web POD.containers[0].args": "[/etc/web.shop/conf]"},
		},
		{name: "a DNS search path", base: deployment("web", "", "dnsConfig: {searches: [shop.svc.cluster.local, workshop.svc]}", ""),
			findings: []string{"leftover-reference Deployment/web", "touches-outside Deployment/web"}},
		{name: "a name in capitals, and not a class", base: webService + calling("WEB.SHOP.svc, Web.Shop"), findings: leftover},
		{name: "a middleware by Traefik's name", base: calling("shop-auth@kubernetescrd, qual-own@kubernetescrd"), findings: leftover},
		{name: "a longer word is not the namespace", base: calling("--namespace=shop_jobs")},
		{name: "a Service that the base lacks", base: calling("'amqp://mq.shop.svc:5672'"), findings: leftover, says: []string{"[shop/mq]"}},
		{name: "an omitted Service", spec: "omit: [Service]", base: webService + calling("web.shop"), findings: leftover},
		{
			name: "a Service with no namespace, named in another", base: unplaced(webService +
				calling("web.prod.svc, web.default.svc, db.prod.svc, 'https://web.io'")),
			findings: []string{"leftover-reference Deployment/web"},
			says:     []string{"the Service web in the namespace prod"},
		},
		{
			name: "the same in a Secret, without its value", base: unplaced(webService+web) +
				object("v1", "Secret", "s", "stringData: {url: 'web.marked:80'}"),
			findings: []string{"leftover-reference Secret/s"}, hides: []string{"marked"},
		},
		{
			name: "the namespace that a workload had before kustomize", findings: leftover, says: []string{"production's namespace prod"},
			base: strings.ReplaceAll(calling("--namespace=prod")+object("v1", "ServiceAccount", "shop/a", ""), "shop",
				"shop, annotations: {internal.config.kubernetes.io/previousNamespaces: 'prod,shop'}") +
				binding("RoleBinding", "shop/b", "view", "{kind: ServiceAccount, name: a, namespace: prod}"),
		},
		{
			name: "a Service whose namespace kustomize has set", findings: leftover,
			base: calling("'web.prod:80'") + strings.Replace(webService, "shop",
				"shop, annotations: {internal.config.kubernetes.io/previousNamespaces: prod}", 1),
		},
	})
}
