package report

import (
	"bytes"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
)

func TestTextShowsSharedRemediesOnceAndSaysWhereThereIsNone(t *testing.T) {
	web := v1alpha1.ResourceRef{APIVersion: "apps/v1", Kind: "Deployment", Namespace: "shop", Name: "web"}
	remedies := []v1alpha1.Remedy{
		{Summary: "lower web; add 1 node", Patches: []v1alpha1.Patch{{Resource: web,
			Merge: map[string]any{"spec": map[string]any{"replicas": 1}}}}},
		{Summary: "add 2 nodes like \x1b[2J"},
	}
	forecast := &v1alpha1.Forecast{Runs: 200, Finished: 199, Accepted: true,
		SticksMost: &v1alpha1.StickingPoint{Workload: web.String(), Runs: 1}}
	var out bytes.Buffer
	writeProofText(&out, &v1alpha1.Proof{Scenarios: v1alpha1.Scenarios{
		Install: v1alpha1.Scenario{Verdict: v1alpha1.AtRisk, Forecast: forecast, Remedies: remedies},
		Rollout: v1alpha1.Scenario{Verdict: v1alpha1.DoesNotFit, Remedies: remedies},
		Drain:   &v1alpha1.Scenario{Verdict: v1alpha1.DoesNotFit, Remedies: []v1alpha1.Remedy{}},
	}}, Options{})
	const want = `install: at-risk
  forecast: 199 of 200 simulated runs finish; Deployment/shop/web is left waiting in 1; this risk is accepted
rollout: does-not-fit
drain: does-not-fit

Proved to make the install and the rollout fit, least invasive first:
  1. lower web, and
     add 1 node
  2. add 2 nodes like \x1b[2J

# The patch of remedy 1. --format json has those of all.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: shop
spec:
  replicas: 1

No remedy was found for the drain.

`
	if diff := cmp.Diff(want, out.String()); diff != "" {
		t.Error(diff)
	}
}
