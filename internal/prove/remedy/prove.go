package remedy

import (
	"slices"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/prove"
)

// Prove is prove.Prove, with remedies that change the manifests or add nodes.
func Prove(inv *inventory.Inventory, objects []*manifest.Object, options prove.Options) (*v1alpha1.Proof, []finding.Finding) {
	proof, findings := prove.Prove(inv, objects, options)
	if Wanted(&proof.Scenarios) {
		ForManifests(inv, objects, &proof.Scenarios, Quick(options))
	}
	return proof, Fixes(findings, proof)
}

// QuickSteps bounds each proof of a change. One that only a long search could prove leaves little room, and is a poor remedy.
const QuickSteps = 500_000

// Quick returns a Prover that gives up after QuickSteps.
func Quick(options prove.Options) Prover {
	return func(inv *inventory.Inventory, objects []*manifest.Object, scenarios []string) (bool, int) {
		options.Scenarios, options.Steps, options.OnlyFits = scenarios, QuickSteps, true
		verdicts, steps := prove.Verdicts(inv, objects, options)
		return !slices.ContainsFunc(scenarios, func(name string) bool { return verdicts[name] != v1alpha1.Fits }), steps
	}
}

// Fixes gives the findings of each scenario its first remedy as their fix, since a function's host shows nothing else.
func Fixes(findings []finding.Finding, proof *v1alpha1.Proof) []finding.Finding {
	for name, s := range proof.Scenarios.All() {
		for i, f := range findings {
			if f.Scenario != name || f.Rule != finding.AtRisk.ID && f.Rule != finding.DoesNotFit.ID {
				continue
			}
			if f.Fix == finding.AtRisk.Fix || f.Fix == finding.DoesNotFit.Fix {
				if findings[i].Fix = "no change that was tried is proved to cure it"; len(s.Remedies) > 0 {
					findings[i].Fix = s.Remedies[0].Summary
				}
			}
		}
	}
	return findings
}
