package fn

import (
	"maps"
	"slices"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/prove"
	"github.com/krm-harness/krm-harness/internal/render"
)

// judge hands the proof to a render's search for nodes.
func judge(inv *inventory.Inventory) render.Judge {
	return func(run *render.Result) []v1alpha1.Fit {
		// The first object of a run is its Namespace.
		verdicts, _ := prove.Verdicts(inv, run.Named(), prove.Options{Namespace: run.Objects[0].Name()})
		return slices.Collect(maps.Values(verdicts))
	}
}
