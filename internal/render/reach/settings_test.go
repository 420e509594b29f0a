package reach_test

import (
	"fmt"
	"testing"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/kinds"
	"github.com/krm-harness/krm-harness/internal/render/reach"
)

func TestACatalogCanMatchSettings(t *testing.T) {
	setting := func(matches string) v1alpha1.FieldMatch {
		return v1alpha1.FieldMatch{At: v1alpha1.SettingsPath, Matches: matches}
	}
	unlessDry := setting("^DRY_RUN=")
	unlessDry.Missing = true
	table := (*kinds.Table)(nil).With([]v1alpha1.KindEntry{{Kinds: []string{"Pod", "Secret"}, Effects: []v1alpha1.KindEffect{
		{FieldMatch: setting(`^LEDGER=(?P<name>\S+)`), Outside: "host", Reaches: "it books"},
		{FieldMatch: setting(`^deploy --all$`), If: []v1alpha1.FieldMatch{unlessDry}, Warns: "it deploys"},
	}}}, nil)
	for container, want := range map[string]string{
		"env: [{name: LEDGER, value: ledger.example.com}]":                   refused,
		"env: [{name: LEDGER, value: ledger}]":                               "",
		"command: [deploy], args: [--all]":                                   warned,
		"command: [deploy], args: [--all], env: [{name: DRY_RUN, value: a}]": "",
	} {
		o := withPod("", "containers: [{"+container+"}]")
		if o.Kinds = table; contain(t, o, false) != want {
			t.Errorf("%s: got %q, want %q", container, contain(t, o, false), want)
		}
	}
	secret := object("v1", "Secret", "x", "", "data: {LEDGER: YS5leGFtcGxl}")
	if secret.Kinds = table; contain(t, secret, false) != refused {
		t.Error("a Secret's value is not decoded")
	}
}

func TestAddressesHoldOnlyWhereACallGoes(t *testing.T) {
	for text, want := range map[string]string{
		"payments.acme.de:8443":                                 "[payments.acme.de:8443]",
		"postgres://app:hunter2@db.data.svc:5432/a?sslmode=off": "[postgres://db.data.svc:5432]",
		"amqp://a.b:12,x.y:3/z@mq.example.com":                  "[amqp://mq.example.com]",
		"app:pass.word@db.example.com:3306":                     "[db.example.com:3306]",
		"https://hooks.example.com/T0KEN":                       "[https://hooks.example.com]",
		"jdbc:mysql://10.1.2.3:3306/a":                          "[mysql://10.1.2.3:3306]",
		`{"a": ["k1.example:9092","k2.example:9092"]}`:          "[k1.example:9092 k2.example:9092]",
		"peers: [a.example:1, b.example:2]":                     "[a.example:1 b.example:2]",
		"--to=http://[2001:db8::1]:80/ [::1]:9":                 "[http://[2001:db8::1]:80 [::1]:9]",
		`${API:-api.example:443} http:\/\/B.Example`:            "[api.example:443 http://b.example]",
		"cart:7070":                              "[cart:7070]",
		"a: 1\n# https://example.com\nport:8080": "[]",
		"12:30 1.2:3 file:///a http://$(HOST):80 a.example:x": "[]",
	} {
		if got := fmt.Sprint(reach.Addresses(text)); got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}
