package finding

import "github.com/krm-harness/krm-harness/fn/v1alpha1"

// Rules of an allowed risk.
var (
	RiskAccepted = define(AreaProve, v1alpha1.SeverityInfo, "risk-accepted",
		"A scenario is not proved to fit, but it gets stuck in no more simulations than --max-risk or spec.maxRisk allows.",
		"nothing, or apply one of its remedies to be certain")
	RiskTooHigh = define(AreaProve, v1alpha1.SeverityWarning, "risk-too-high",
		"A scenario gets stuck in more simulations than --max-risk or spec.maxRisk allows. In a render this is an error.",
		"apply one of its remedies, or raise --max-risk or spec.maxRisk")
)
