package solve

import (
	"slices"

	"github.com/krm-harness/krm-harness/internal/prove/filter"
	"github.com/krm-harness/krm-harness/internal/prove/model"
	"github.com/krm-harness/krm-harness/internal/prove/sim"
	"github.com/krm-harness/krm-harness/internal/workload"
)

// Waits tells, without a search, whether a pod may have to wait even for a moment. That is when the scheduler preempts.
type Waits struct{ z *certifier }

// Waits returns the answers for the event of a scenario.
func (z *Solver) Waits(scenario sim.Scenario) Waits {
	o, steps := newOutlook(z.World, scenario, slices.Concat(z.groups...)), z.options.Steps/10
	c := &certifier{
		outlook: o, overlaps: map[[2]*filter.NodeSet]bool{}, steps: &steps, tried: func(*packing) bool { return false }, anyMoment: true,
		standing: o.standingLoad(func(t *task) bool { return !t.IsDaemon() }),
	}
	c.numberAlike()
	return Waits{c}
}

// Ever reports whether a pod of a workload may find no node.
func (w Waits) Ever(of *model.Workload) bool {
	t := w.z.taskOf[of]
	return t != nil && t.binds && !w.z.alwaysBinds(t)
}

// ForRoom reports whether a pod of a workload may find too little room on any of some nodes.
func (w Waits) ForRoom(of *model.Workload, nodes []int32) bool {
	k := w.z.newPacker(w.z.taskOf[of], anyOf(0))
	return slices.ContainsFunc(singles(nodes), func(node []int32) bool {
		_, blocked := k.block(node, 0)
		return blocked
	})
}

// atAnyMoment returns the most pods that a task has on the nodes while a pod of another, or of itself, waits.
func (t *task) atAnyMoment(waiting *task) int {
	pods := t.Size
	if t.rolls && t.Kind != workload.StatefulSet && t.Update != workload.Recreate {
		// The old pods may all be terminating still.
		pods += t.Size
	}
	if t == waiting {
		pods--
	}
	return pods
}
