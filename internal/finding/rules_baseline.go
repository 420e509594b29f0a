package finding

import "github.com/krm-harness/krm-harness/fn/v1alpha1"

// BaselineUnreadable is the rule of a baseline that excuses nothing.
var BaselineUnreadable = define(AreaProve, v1alpha1.SeverityWarning, "baseline-unreadable",
	"The baseline cannot be built, so every fault counts as new.",
	"correct the baseline, or do nothing if this change corrects it")
