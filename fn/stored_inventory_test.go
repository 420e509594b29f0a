package fn_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/krm-harness/krm-harness/fn"
	"github.com/krm-harness/krm-harness/fn/v1alpha1"
)

// The file and the verdicts are those of the first release. Its one usable node has 3400m free.
func TestAnInventoryOfTheFirstReleaseGivesItsVerdicts(t *testing.T) {
	const deployment = `---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: probe, namespace: probe}, spec: {selector: {matchLabels: {a: p}},
  template: {metadata: {labels: {a: p}}, spec: {containers: [{name: a, image: a, resources: {requests: {cpu: %s}}}]}}}}`
	for cpu, want := range map[string]v1alpha1.Fit{"1500m": "fits", "8": "does-not-fit"} {
		report, err := fn.Prove(t.Context(), fn.ProveOptions{
			Manifests: []fn.Source{{Path: "probe.yaml", Reader: strings.NewReader(fmt.Sprintf(deployment, cpu))}},
			Inventory: fn.Paths("../internal/inventory/testdata/inventory.yaml"),
		})
		if err != nil {
			t.Fatal(err)
		}
		if got := report.Scenarios; got.Install.Verdict != want || got.Rollout.Verdict != want {
			t.Errorf("%s cpu: got %s and %s, want %s", cpu, got.Install.Verdict, got.Rollout.Verdict, want)
		}
	}
}
