package report

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/text"
)

// outcome is the one word that sums a report up.
func outcome(r *v1alpha1.Report) (string, color) {
	switch {
	case r.OK:
		return "pass", green
	case r.ExitCode() == v1alpha1.ExitFailed:
		return "fail", red
	case worst(r) == v1alpha1.AtRisk:
		return string(v1alpha1.AtRisk), yellow
	case finding.Has(r.Findings, v1alpha1.SeverityProgressing) && !finding.Has(r.Findings, v1alpha1.SeverityUnknown):
		return "progressing", cyan
	}
	return "unknown", yellow
}

// worst is the worst verdict of those that count.
func worst(r *v1alpha1.Report) (verdict v1alpha1.Fit) {
	switch {
	case r.Baseline != nil:
		for _, change := range r.Baseline.Worse {
			verdict = verdict.Worse(change.After)
		}
	case r.Proof != nil:
		for _, s := range r.Scenarios.All() {
			if s.Forecast == nil || !s.Forecast.Accepted {
				verdict = verdict.Worse(s.Verdict)
			}
		}
	}
	return verdict
}

// subtitle follows the outcome: what a change did, the forecast of what is at risk, or else a count of the findings.
func subtitle(r *v1alpha1.Report) string {
	if b := r.Baseline; b != nil {
		failing, unproved := splitSame(b)
		return " (" + joinSet(", ", cmp.Or(workloads(b.Worse, "got worse"), "nothing got worse"), workloads(b.Better, "got better"),
			workloads(failing, "did not fit before either"), workloads(unproved, "still not proved")) + ")"
	}
	var forecasts []string
	if word, _ := outcome(r); word == string(v1alpha1.AtRisk) {
		for name, s := range r.Scenarios.All() {
			if f := s.Forecast; f != nil {
				forecasts = append(forecasts, fmt.Sprintf("the %s finishes in %d of %s", name, f.Finished, text.Count(f.Runs, "simulated run")))
			}
		}
	}
	if forecasts == nil {
		return tally(r.Findings)
	}
	return " (" + strings.Join(forecasts, "; ") + ")"
}

func tally(findings []v1alpha1.Finding) string {
	counts := map[v1alpha1.Severity]int{}
	for _, f := range findings {
		counts[f.Severity]++
	}
	var parts []string
	for _, severity := range []v1alpha1.Severity{v1alpha1.SeverityError, v1alpha1.SeverityUnknown, v1alpha1.SeverityWarning} {
		if n := counts[severity]; n > 0 {
			parts = append(parts, text.Count(n, string(severity)))
		}
	}
	if len(parts) == 0 {
		return ""
	}
	return " (" + strings.Join(parts, ", ") + ")"
}
