package prove

import (
	"fmt"
	"slices"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/prove/forecast"
)

// AcceptRisk marks the forecasts that stick no more often than a valid maxRisk, and takes their scenarios' warnings back.
func AcceptRisk(proof *v1alpha1.Proof, findings []finding.Finding, maxRisk string, tooHigh v1alpha1.Severity) []finding.Finding {
	if maxRisk == "" {
		return findings
	}
	percent, _ := v1alpha1.ParseRisk(maxRisk)
	for name, s := range proof.Scenarios.All() {
		played := s.Forecast
		// A forecast knows nothing of what is not modelled.
		if played == nil || len(s.Doubts) > 0 {
			continue
		}
		stuck := played.Runs - played.Finished
		message := fmt.Sprintf("%d of %d simulated runs get stuck, and the limit is %s", stuck, played.Runs, maxRisk)
		if played.Runs < forecast.FewestRuns {
			message += fmt.Sprintf(", but it takes %d runs to tell", forecast.FewestRuns)
		}
		if played.Accepted = played.Runs >= forecast.FewestRuns && float64(100*stuck) <= percent*float64(played.Runs); !played.Accepted {
			refusal := finding.RiskTooHigh.At(finding.Place{}, message, "")
			refusal.Severity, refusal.Scenario = tooHigh, name
			findings = append(findings, refusal)
			continue
		}
		findings = slices.DeleteFunc(findings, func(f finding.Finding) bool {
			return f.Scenario == name && (f.Rule == finding.AtRisk.ID || f.Rule == finding.ProofUnknown.ID)
		})
		accepted := finding.RiskAccepted.At(finding.Place{}, message, "")
		accepted.Scenario = name
		findings = append(findings, accepted)
	}
	return findings
}

// Passes reports whether every scenario fits, or has a risk that was accepted. A proof of nothing does not pass.
func Passes(proof *v1alpha1.Proof) (ok bool) {
	for _, s := range proof.Scenarios.All() {
		if s.Verdict != v1alpha1.Fits && (s.Forecast == nil || !s.Forecast.Accepted) {
			return false
		}
		ok = true
	}
	return ok
}
