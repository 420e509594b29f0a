package remedy

import (
	"cmp"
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
var Prove = Since(&v1alpha1.Proof{})

// Since returns a Prove that seeks remedies only for what is worse than in an earlier proof.
func Since(before *v1alpha1.Proof) func(*inventory.Inventory, []*manifest.Object, prove.Options) (*v1alpha1.Proof, []finding.Finding) {
	return func(inv *inventory.Inventory, objects []*manifest.Object, options prove.Options) (*v1alpha1.Proof, []finding.Finding) {
		proof, findings := prove.Prove(inv, objects, options)
		if blameNamespace(inv, objects, options, proof, findings) {
			return proof, findings
		}
		was, is := maps.Collect(before.Scenarios.All()), maps.Collect(proof.Scenarios.All())
		all := failing(findings, is)
		worse := slices.DeleteFunc(slices.Clone(all), func(names []string) bool {
			for scenario, s := range is {
				for _, name := range names {
					if old := cmp.Or(was[scenario], &v1alpha1.Scenario{}).Workloads[name].Worse(v1alpha1.Fits); old.Worse(s.Workloads[name]) != old {
						return false
					}
				}
			}
			return true
		})
		if len(worse) == len(all) && Wanted(&proof.Scenarios) {
			ForManifests(inv, objects, &proof.Scenarios, Quick(options))
		}
		// The remedies of a whole scenario serve the one case that keeps it from fits.
		if len(all) > 1 || slices.ContainsFunc(slices.Collect(maps.Values(is)), func(s *v1alpha1.Scenario) bool { return len(s.Doubts) > 0 }) {
			forEachCase(inv, objects, is, worse, options)
		}
		return proof, Fixes(findings, proof)
	}
}

// blameNamespace makes --namespace the fix of each scenario that it improves, and reports whether there is one.
func blameNamespace(inv *inventory.Inventory, objects []*manifest.Object, options prove.Options, proof *v1alpha1.Proof,
	findings []finding.Finding) (cures bool) {
	if options.Namespace, _ = prove.OmittedNamespace(objects, options); options.Namespace == "" || prove.Passes(proof) {
		return false
	}
	verdicts, _ := prove.Verdicts(inv, objects, options)
	for name, s := range proof.Scenarios.All() {
		if moved := verdicts[name]; moved.Worse(s.Verdict) == moved {
			continue
		}
		cures = true
		for i, f := range findings {
			if f.Scenario == name {
				findings[i].Fix = "pass --namespace " + options.Namespace
			}
		}
	}
	return cures
}

func isFailure(f finding.Finding) bool {
	return f.Rule == finding.AtRisk.ID || f.Rule == finding.DoesNotFit.ID
}

// hasOwnFix reports whether a failure's cause is a fact of its workload, such as a volume, and not the room that others take.
func hasOwnFix(f finding.Finding) bool {
	return f.Fix != finding.AtRisk.Fix && f.Fix != finding.DoesNotFit.Fix
}

// failing returns the cases to cure: each workload that fails, but those that compete together. The search has a budget, so those
// that are likeliest to have a cure of their own go first.
func failing(findings []finding.Finding, scenarios map[string]*v1alpha1.Scenario) (cases [][]string) {
	seen := map[string]bool{"": true}
	var competing []string
	for _, name := range slices.Sorted(maps.Keys(scenarios)) {
		competing = append(competing, scenarios[name].Competing...)
	}
	for _, test := range []func(finding.Finding) bool{hasOwnFix, isFailure} {
		for _, f := range findings {
			if !isFailure(f) || !test(f) || seen[f.Workload] {
				continue
			}
			names := []string{f.Workload}
			if slices.Contains(competing, f.Workload) {
				names = competing
			}
			for _, name := range names {
				seen[name] = true
			}
			cases = append(cases, names)
		}
	}
	return cases
}

// forEachCase seeks, for the workloads of each case, changes to them alone with which they fit and every other that fits still does.
func forEachCase(inv *inventory.Inventory, objects []*manifest.Object, before map[string]*v1alpha1.Scenario, cases [][]string,
	options prove.Options) {
	spent := 0
	for _, names := range cases {
		if spent >= budget {
			return
		}
		options.Wanted = func(scenario, object string) bool {
			return before[scenario].Workloads[object] == v1alpha1.Fits || slices.Contains(names, object)
		}
		picks := func(w *workload.Workload) bool {
			return slices.Contains(names, admission.Applied([]*manifest.Object{w.Object}, options.Namespace)[0].String())
		}
		s, own := newSearch(inv, objects, picks, Quick(options)), map[string]*v1alpha1.Scenario{}
		for scenario, was := range before {
			own[scenario] = &v1alpha1.Scenario{}
			for _, name := range names {
				own[scenario].Verdict = own[scenario].Verdict.Worse(was.Workloads[name])
			}
		}
		s.steps += spent
		s.cureEach(own)
		spent = s.steps
		for scenario, was := range before {
			for _, name := range names {
				if found := own[scenario].Remedies; len(found) > 0 && was.Workloads[name] != v1alpha1.Fits {
					if was.WorkloadRemedies == nil {
						was.WorkloadRemedies = map[string][]v1alpha1.Remedy{}
					}
					was.WorkloadRemedies[name] = found
				}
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
		} else if !hasOwnFix(f) && s.Remedies != nil {
			findings[i].Fix = "no change that was tried makes it fit: ask for less of what the message names, or add nodes that have it"
		}
	}
	return findings
}
