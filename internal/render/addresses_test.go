package render_test

import "testing"

func TestOutsideAddressesAreListedInOneNote(t *testing.T) {
	calling := func(env string) string { return webService + deployment("web", "", "", "env: ["+env+"]") }
	note := []string{"address-outside Deployment/web"}
	urls := object("v1", "ConfigMap", "shop/c", "data: {A: 'http://a.data.svc'}") +
		object("v1", "ConfigMap", "shop/d", "data: {b: 'http://b.data.svc'}")
	runCases(t, []renderCase{
		{
			name: "each with the entry that allows it", withNotes: true, findings: note, hides: []string{"hunter2", "T0KEN"},
			base: calling(`{name: DB, value: 'postgres://u:hunter2@orders.data.svc:5432/a'}, {name: CART, value: 'cart:7070'},
			  {name: HOOK, value: 'https://hooks.example.com/T0KEN'}, {name: MQ, value: '10.2.3.4:5672'}`),
			says: []string{
				"postgres://orders.data.svc:5432 (DB of Deployment/web), cart:7070 (CART of Deployment/web), https://hooks.example.com (HOOK",
				"`borrow: [cart, data/orders]`", "`network: {internet: true}`",
				"`network: {allowTo: [{to: [{ipBlock: {cidr: \"10.2.3.4/32\"}}], ports: [{port: 5672}]}]}`",
			},
		},
		{
			name: "one that spec.env has replaced is not", withNotes: true, spec: fenced + "env: [{name: A, value: x}, {name: B, value: x}]",
			base: urls + deployment("web", "", "",
				"envFrom: [{configMapRef: {name: c}}], env: [{name: B, valueFrom: {configMapKeyRef: {name: d, key: b}}}]"),
		},
		{
			name: "unless another pod still reads it", withNotes: true, spec: "env: [{name: A, value: x}]",
			findings: []string{"address-outside ConfigMap/c"},
			base: urls + deployment("web", "", "", "envFrom: [{configMapRef: {name: c}}]") +
				deployment("files", "", "volumes: [{name: c, configMap: {name: c}}]", ""),
			says: []string{"a.data.svc"},
		},
		{name: "the run's own are not", withNotes: true, base: calling(`{name: A, value: 'http://web:80'}, {name: B, value: 'web-0.web:8080'},
		  {name: C, value: '0.0.0.0:8080'}, {name: D, value: 'http://localhost/a'}, {name: E, value: 'redis:7'}, {name: F, value: production}`)},
		{
			name: "a Secret's value is not quoted", withNotes: true, findings: []string{"address-outside Secret/s"},
			base: web + object("v1", "Secret", "shop/s", "stringData: {url: 'marked.example:5432'}"),
			says: []string{"an address in url of Secret/s"}, hides: []string{"marked"},
		},
	})
}
