package inventory

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/krm-harness/krm-harness/internal/load"
	"github.com/krm-harness/krm-harness/internal/testutil"
)

func TestConditionsAndVolumesAreReadWhereTheyMatter(t *testing.T) {
	for _, c := range []struct {
		conditions, volumes, claims string
		notReady                    bool
	}{
		{conditions: `{"type": "Ready", "status": "True"}`, volumes: `{"name": "v", "emptyDir": {}}`},
		{conditions: `{"type": "Ready", "status": "False"}`, notReady: true},
		{conditions: `{"type": "Ready", "status": "Unknown"}`, notReady: true},
		{conditions: `{"type": "Ready", "status": false}`, notReady: true},
		{conditions: `{"type": "Ready", "status": true}, {"type": "Other", "status": "False"}`},
		{volumes: `{"name": "v", "persistentVolumeClaim": {"claimName": "data"}}`, claims: "data"},
		{volumes: `{"name": "v", "ephemeral": {}}`, claims: "p-v"},
	} {
		pod := `{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "p"}, "spec": {"nodeName": "n", "volumes": [` + c.volumes +
			`]}, "status": {"conditions": [` + c.conditions + `]}}`
		for _, text := range []string{pod, "!!map " + pod} {
			if got := read(t, text).Pods[0]; got.NotReady != c.notReady || got.Claims != c.claims {
				t.Errorf("%s: not ready is %t, and the claims are %q", text, got.NotReady, got.Claims)
			}
		}
	}
}

// A server's objects come typed, an export's as text, and those of an export for a proof are stripped first.
func TestEveryWayOfReadingGivesOneInventory(t *testing.T) {
	for _, file := range exportFiles {
		exports := testutil.Read(t, "testdata/"+file+".yaml")
		objects, _, err := load.Manifests(t.Context(), sources(exports))
		if err != nil {
			t.Fatal(err)
		}
		b := NewBuilder()
		var asText, stripped strings.Builder
		for _, o := range objects {
			kind := KindNamed(o.Kind())
			if kind == nil {
				continue
			}
			typed, other := kind.New(), kind.New()
			text, err := o.Get().JSON()
			if problems := append(o.Get().Decode(typed), o.Get().Decode(other)...); len(problems) > 0 || err != nil || b.Add(kind, typed) != nil {
				t.Fatalf("%s: %v, %v", o, problems, err)
			}
			item, err := json.Marshal(kind.Strip(other))
			if err != nil {
				t.Fatal(err)
			}
			list := `{"apiVersion":"` + o.APIVersion() + `","kind":"` + o.Kind() + `List","items":[`
			asText.WriteString(list + string(text) + "]}\n")
			stripped.WriteString(list + string(item) + "]}\n")
			b.Listed(kind)
		}
		fromServer, err := b.Build()
		if err != nil {
			t.Fatal(err)
		}
		want := written(t, read(t, asText.String()), nil)
		for name, inv := range map[string]*Inventory{"typed": fromServer, "stripped": read(t, stripped.String())} {
			if diff := cmp.Diff(want, written(t, inv, nil)); diff != "" {
				t.Errorf("%s, %s (-want +got):\n%s", file, name, diff)
			}
		}
		if !strings.Contains(exports, "private") || strings.Contains(stripped.String(), "private") {
			t.Errorf("%s: want values marked private in the exports, and none in\n%s", file, &stripped)
		}
	}
}
