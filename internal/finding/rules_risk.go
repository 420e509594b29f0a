package finding

import "github.com/krm-harness/krm-harness/fn/v1alpha1"

// Rules of an allowed risk.
var (
	RiskAccepted = define(AreaProve, v1alpha1.SeverityInfo, "risk-accepted",
		"A scenario is not proved to fit, but its forecast sticks no more often than --max-risk or spec.maxRisk allows.",
		"apply one of its remedies to be certain")
	RiskTooHigh = define(AreaProve, v1alpha1.SeverityWarning, "risk-too-high",
		"A scenario's forecast sticks more often than --max-risk or spec.maxRisk allows. In a render this is an error.",
		"apply one of its remedies, or allow more risk")
)
