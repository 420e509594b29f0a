package certificate

import (
	"slices"

	"github.com/krm-harness/krm-harness/internal/prove/model"
	"github.com/krm-harness/krm-harness/internal/prove/solve/outlook"
	"github.com/krm-harness/krm-harness/internal/workload"
)

// Waits tells, without a search, whether a pod may have to wait even for a moment. That is when the scheduler preempts.
type Waits struct {
	z *certifier
	// ever remembers what Ever returned.
	ever map[*model.Workload]bool
}

// NewWaits returns the answers for an outlook's event, which may take so many steps.
func NewWaits(o *outlook.Outlook, steps int) Waits {
	z := newCertifier(o, &steps, func(*Packing) bool { return false })
	z.anyMoment = true
	return Waits{z, map[*model.Workload]bool{}}
}

// Ever reports whether a pod of a workload may find no node.
func (w Waits) Ever(of *model.Workload) bool {
	if _, known := w.ever[of]; !known {
		t := w.z.TaskOf[of]
		w.ever[of] = t != nil && t.Binds && !w.z.alwaysBinds(t)
	}
	return w.ever[of]
}

// ForRoom reports whether a pod of a workload may find too little room on any of some nodes.
func (w Waits) ForRoom(of *model.Workload, nodes []int32) bool {
	if w.z.gathering -= len(w.z.Tasks); w.z.gathering < 0 {
		return true
	}
	k := w.z.newPacker(w.z.TaskOf[of], anyOf(0))
	return slices.ContainsFunc(singles(nodes), func(node []int32) bool {
		_, blocked := k.Block(w.z.TaskOf[of].Target.Request, node, 0)
		return blocked
	})
}

// atAnyMoment returns the most pods that a task has on the nodes while a pod of another, or of itself, waits.
func atAnyMoment(t, waiting *task) int {
	pods := t.Size
	if t.Rolls && t.Kind != workload.StatefulSet && t.Update != workload.Recreate {
		// The old pods may all be terminating still.
		pods += t.Size
	}
	if t == waiting {
		pods--
	}
	return pods
}
