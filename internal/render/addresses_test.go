package render_test

import "testing"

func TestOutsideAddressesAreListedInOneNote(t *testing.T) {
	calling := func(env string) string { return webService + deployment("web", "", "", "env: ["+env+"]") }
	note := []string{"address-outside Deployment/web"}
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
		{name: "the run's own are not", withNotes: true, base: calling(`{name: A, value: 'http://web:80'}, {name: B, value: 'web-0.web:8080'},
		  {name: C, value: '0.0.0.0:8080'}, {name: D, value: 'http://localhost/a'}, {name: E, value: 'redis:7'}, {name: F, value: production}`)},
		{
			name: "a Secret's value is not quoted", withNotes: true, findings: []string{"address-outside Secret/s"},
			base: web + object("v1", "Secret", "shop/s", "stringData: {url: 'marked.example:5432'}"),
			says: []string{"an address in url of Secret/s"}, hides: []string{"marked"},
		},
	})
}
