package report

import (
	"bytes"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
)

func TestAProofsTextIsTheVerdictAndEachCauseOnce(t *testing.T) {
	web := v1alpha1.ResourceRef{APIVersion: "apps/v1", Kind: "Deployment", Namespace: "shop", Name: "web"}
	remedies := []v1alpha1.Remedy{
		{Summary: "lower web", Patches: []v1alpha1.Patch{{Resource: web, Merge: map[string]any{"spec": map[string]any{"replicas": 1}}}}},
		{Summary: "add 2 nodes like \x1b[2J"},
	}
	stuck := finding.AtRisk.At(finding.Place{Resource: &web, File: "web.yaml", Line: 3}, "a pod has no node", "lower web")
	again := stuck
	stuck.Scenario, again.Scenario = "install", "rollout"
	r := finding.NewReport([]v1alpha1.Finding{stuck, again})
	r.OK, r.Proof = false, &v1alpha1.Proof{
		Scenarios: v1alpha1.Scenarios{
			Install: v1alpha1.Scenario{Verdict: v1alpha1.AtRisk, Remedies: remedies},
			Rollout: v1alpha1.Scenario{Verdict: v1alpha1.AtRisk, Remedies: remedies, Forecast: &v1alpha1.Forecast{Runs: 200, Finished: 59}},
		},
		Assumptions: []string{"no quota applies", "a webhook changes nothing"}, Routine: []string{"no quota applies"},
		NodeUsage: []v1alpha1.NodeUsage{{Node: "worker-1"}},
	}
	var out bytes.Buffer
	writeText(&out, r, Options{Title: "prove"})
	const want = `prove: at-risk (the rollout finishes in 59 of 200 simulated runs)
install: at-risk
rollout: at-risk

warning [at-risk] Deployment/shop/web: install and rollout: a pod has no node
  at:  web.yaml:3
  fix: lower web
       {"apiVersion":"apps/v1","kind":"Deployment","metadata":{"name":"web","namespace":"shop"},"spec":{"replicas":1}}
  or:  add 2 nodes like \x1b[2J

Assumed:
  a webhook changes nothing
`
	if diff := cmp.Diff(want, out.String()); diff != "" {
		t.Error(diff)
	}
	out.Reset()
	writeText(&out, r, Options{Explain: true})
	inOrder(t, out.String(), "a pod has no node", "the install and the rollout fit", "  replicas: 1\n", "worker-1", "no quota applies")
}
