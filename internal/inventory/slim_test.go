package inventory

import (
	"strings"
	"testing"

	"github.com/krm-harness/krm-harness/internal/load"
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
			var e exportedPod
			_, err := load.Scan(t.Context(), []load.Source{{Reader: strings.NewReader(text)}}, load.Options{Slim: slimOf},
				func(raw *load.Raw) (any, error) { return nil, raw.Decode(&e) }, func(any) error { return nil })
			if err != nil || e.notReady() != c.notReady || e.claims("p") != c.claims {
				t.Errorf("%s: not ready is %t, the claims are %q, and the error is %v", text, e.notReady(), e.claims("p"), err)
			}
		}
	}
}
