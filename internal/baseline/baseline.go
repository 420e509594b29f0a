// Package baseline compares the proof of some manifests with the proof of what they were before a change.
package baseline

import (
	"cmp"
	"maps"
	"slices"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
)

// subject is one workload in one scenario.
type subject struct{ scenario, workload string }

// Compare returns after with what changed, and with its old findings marked. It is OK unless something got worse. Both
// reports must be of one inventory, so that a workload which the change squeezes out gets worse like any other.
func Compare(before, after *v1alpha1.Report, deepens Deepens) *v1alpha1.Report {
	was, compared := verdicts(before), &v1alpha1.Comparison{Worse: []v1alpha1.Change{}, Better: []v1alpha1.Change{}, Same: []v1alpha1.Change{}}
	// A scenario that could not be proved at all excuses nothing.
	maps.DeleteFunc(was, func(s subject, _ v1alpha1.Fit) bool { return s.workload == "" })
	now, worse, doubted := verdicts(after), map[subject]bool{}, newlyDoubted(before, after)
	for _, s := range slices.SortedFunc(maps.Keys(now), func(a, b subject) int {
		return cmp.Or(cmp.Compare(a.workload, b.workload), cmp.Compare(a.scenario, b.scenario))
	}) {
		change := v1alpha1.Change{Workload: s.workload, Scenario: s.scenario, Before: was[s], After: now[s]}
		switch old := cmp.Or(change.Before, v1alpha1.Fits); {
		case old.Worse(change.After) != old, old == v1alpha1.FitUnknown && doubted[s],
			old == change.After && old != v1alpha1.Fits && deepens(s.scenario, s.workload, old):
			compared.Worse, worse[s] = append(compared.Worse, change), true
		// To become unknown is no gain.
		case old != change.After && change.After != v1alpha1.FitUnknown:
			compared.Better = append(compared.Better, change)
		case change.After != v1alpha1.Fits:
			compared.Same = append(compared.Same, change)
		}
	}

	known := map[identity]bool{}
	for _, f := range before.Findings {
		known[identify(f)] = true
	}
	result := *after
	result.Baseline, result.Findings = compared, slices.Clone(after.Findings)
	var fresh []v1alpha1.Finding
	for i, f := range result.Findings {
		s := subject{f.Scenario, cmp.Or(f.Workload, identify(f).resource)}
		if verdict, judged := now[s]; judged && verdict != v1alpha1.Fits {
			f.Preexisting = !worse[s]
		} else {
			f.Preexisting = known[identify(f)]
		}
		if result.Findings[i] = f; !f.Preexisting {
			fresh = append(fresh, f)
		}
	}
	result.OK = len(worse) == 0 && finding.NewReport(fresh).OK
	return &result
}

// newlyDoubted returns the workloads that have a doubt which they had not before. To be unknown for one reason excuses no other.
func newlyDoubted(before, after *v1alpha1.Report) map[subject]bool {
	had, doubted := map[[2]string]bool{}, map[subject]bool{}
	for _, f := range before.Findings {
		had[[2]string{f.Workload, f.Doubt}] = true
	}
	for _, f := range after.Findings {
		if f.Doubt != "" && !had[[2]string{f.Workload, f.Doubt}] {
			doubted[subject{f.Scenario, f.Workload}] = true
		}
	}
	return doubted
}

// verdicts takes a risk that was accepted for fits. A scenario that no workload accounts for stands under the empty name.
func verdicts(r *v1alpha1.Report) map[subject]v1alpha1.Fit {
	all := map[subject]v1alpha1.Fit{}
	for name, s := range r.Scenarios.All() {
		accepted, worst := s.Forecast != nil && s.Forecast.Accepted, v1alpha1.Fits
		for workload, verdict := range s.Workloads {
			if worst = worst.Worse(verdict); accepted {
				verdict = v1alpha1.Fits
			}
			all[subject{name, workload}] = verdict
		}
		if worst.Worse(s.Verdict) != worst && !accepted {
			all[subject{name, ""}] = s.Verdict
		}
	}
	return all
}

// identity is what stays of a finding when its file moves and its numbers change.
type identity struct{ rule, scenario, application, resource, field string }

func identify(f v1alpha1.Finding) identity {
	id := identity{rule: f.Rule, scenario: f.Scenario, application: f.Application, field: f.Field}
	if f.Resource != nil {
		id.resource = f.Resource.String()
	}
	return id
}
