package remedy

import (
	"maps"
	"slices"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/admission"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/prove"
	"github.com/krm-harness/krm-harness/internal/workload"
)

// Prove is prove.Prove, with remedies that change the manifests or add nodes.
func Prove(inv *inventory.Inventory, objects []*manifest.Object, options prove.Options) (*v1alpha1.Proof, []finding.Finding) {
	proof, findings := prove.Prove(inv, objects, options)
	if Wanted(&proof.Scenarios) {
		ForManifests(inv, objects, &proof.Scenarios, Quick(options))
		forEachWorkload(inv, objects, &proof.Scenarios, failing(findings), options)
	}
	return proof, Fixes(findings, proof)
}

func isFailure(f finding.Finding) bool {
	return f.Rule == finding.AtRisk.ID || f.Rule == finding.DoesNotFit.ID
}

// hasOwnFix reports whether a failure's cause is a fact of its workload, such as a volume, and not the room that others take.
func hasOwnFix(f finding.Finding) bool {
	return f.Fix != finding.AtRisk.Fix && f.Fix != finding.DoesNotFit.Fix
}

// failing returns the workloads that fail. The search has a budget, so those that are likeliest to have a cure of their own go first.
func failing(findings []finding.Finding) (workloads []string) {
	for _, test := range []func(finding.Finding) bool{hasOwnFix, isFailure} {
		for _, f := range findings {
			if isFailure(f) && test(f) && f.Workload != "" && !slices.Contains(workloads, f.Workload) {
				workloads = append(workloads, f.Workload)
			}
		}
	}
	return workloads
}

// forEachWorkload seeks, for each workload that fails, changes to it alone with which it fits and every other that fits still does.
func forEachWorkload(inv *inventory.Inventory, objects []*manifest.Object, scenarios *v1alpha1.Scenarios, failing []string,
	options prove.Options) {
	before, whole := maps.Collect(scenarios.All()), len(failing) == 1
	for _, s := range before {
		whole = whole && (!curable(s) || len(s.Doubts) == 0)
	}
	if whole {
		return
	}
	spent := 0
	for _, name := range failing {
		options.Wanted = func(scenario, object string) bool {
			return object == name || before[scenario].Workloads[object] == v1alpha1.Fits
		}
		isIt := func(w *workload.Workload) bool {
			return admission.Applied([]*manifest.Object{w.Object}, options.Namespace)[0].String() == name
		}
		if spent >= budget {
			return
		}
		s, own := newSearch(inv, objects, isIt, Quick(options)), map[string]*v1alpha1.Scenario{}
		for scenario, was := range before {
			own[scenario] = &v1alpha1.Scenario{Verdict: was.Workloads[name]}
		}
		s.steps += spent
		s.cureEach(own)
		spent = s.steps
		for scenario, was := range before {
			if found := own[scenario].Remedies; len(found) > 0 {
				if was.WorkloadRemedies == nil {
					was.WorkloadRemedies = map[string][]v1alpha1.Remedy{}
				}
				was.WorkloadRemedies[name] = found
			}
		}
	}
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

// Fixes makes each failure's fix its first remedy, since a function's host shows nothing else. With no remedy, a fix that is a fact stays.
func Fixes(findings []finding.Finding, proof *v1alpha1.Proof) []finding.Finding {
	scenarios := maps.Collect(proof.Scenarios.All())
	for i, f := range findings {
		s := scenarios[f.Scenario]
		if s == nil || !isFailure(f) {
			continue
		}
		if remedies := slices.Concat(s.WorkloadRemedies[f.Workload], s.Remedies); len(remedies) > 0 {
			findings[i].Fix = remedies[0].Summary
		} else if !hasOwnFix(f) {
			findings[i].Fix = "no change that was tried is proved to cure it"
		}
	}
	return findings
}
