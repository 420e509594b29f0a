package render_test

import (
	"testing"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
)

func TestARenderIsProved(t *testing.T) {
	small := node("n1", "", "", "cpu: 100m") + node("n2", "", "", "cpu: 100m")
	for _, c := range []struct {
		name, spec, base, inventory string
		ok                          bool
		install, rollout            v1alpha1.Fit
	}{
		{"room for the surge", "", deployment("web", "replicas: 2", "", ""), threeNodes, true, v1alpha1.Fits, v1alpha1.Fits},
		{"no room for the surge", "", deployment("web", "replicas: 2", "", ""), small, false, v1alpha1.Fits, v1alpha1.DoesNotFit},
		{"room only on a node that is not chosen", "", deployment("web", "replicas: 3", "", ""), small + node("n3", "", "", "cpu: 9"), false,
			v1alpha1.DoesNotFit, v1alpha1.DoesNotFit},
		{"count finds that node", "nodes: {count: 1}", deployment("web", "replicas: 3", "", ""), small + node("n3", "", "", "cpu: 9"), true,
			v1alpha1.Fits, v1alpha1.Fits},
		{"a lowered rule leaves the verdict", "rules: {does-not-fit: warning}", deployment("web", "replicas: 2", "", ""), small, true,
			v1alpha1.Fits, v1alpha1.DoesNotFit},
		{"a kept resource that makes pods", "keep: [Cache]", web + object("example.dev/v1", "Cache", "shop/c", "replicas: 1"), threeNodes, true,
			v1alpha1.FitUnknown, v1alpha1.FitUnknown},
	} {
		t.Run(c.name, func(t *testing.T) {
			result := render(t, config("run", "qual", c.spec), c.base, c.inventory)
			report := result.Report
			if report.Proof == nil || report.OK != c.ok || (result.Manifests != nil) != c.ok ||
				report.Scenarios.Install.Verdict != c.install || report.Scenarios.Rollout.Verdict != c.rollout {
				t.Errorf("got %+v with %+v", report, report.Proof)
			}
		})
	}
}
