package solve

import (
	"encoding/binary"
	"slices"

	"github.com/krm-harness/krm-harness/internal/prove/model"
	"github.com/krm-harness/krm-harness/internal/prove/sim"
)

// mostSurveyed bounds the workloads of a survey. More have too many states.
const mostSurveyed = 16

// members is a set of a group's workloads, with a bit for each.
type members uint16

// survey is a search that goes on after some workload is stuck, to see what becomes of each of the others.
type survey struct {
	*search
	q *inquiry
	// finishing has, for each state that was visited, those that finish in some order from it.
	finishing map[string]members
}

func (q *inquiry) survey() {
	x := &survey{q.newSearch(), q, map[string]members{}}
	var finishing members
	if everyone := members(1<<len(q.Workloads) - 1); q.Start == nil {
		finishing = x.fromStart(everyone)
	} else {
		q.Begin(q.Start, q.Workloads, model.Anywhere)
		finishing = x.visit(0)
		q.Rewind(0)
	}
	for i, w := range q.Workloads {
		if f, finishes := q.fates[w], finishing>>i&1 == 1; q.Steps <= x.until {
			// One that is never stuck and never finishes waits for an earlier stage.
			stuck := f.Failure != nil || f.Locked != nil
			f.cannotFail, f.cannotSucceed = f.cannotFail || finishes && !stuck, f.cannotSucceed || !finishes && stuck
		}
	}
}

func (x *survey) list(set members) (workloads []*model.Workload) {
	for i, w := range x.Workloads {
		if set>>i&1 == 1 {
			workloads = append(workloads, w)
		}
	}
	return workloads
}

// fromStart returns those that can finish in every variant of the event.
func (x *survey) fromStart(started members) members {
	start, finishing, event := len(x.Trail), started, x.Event
	for _, node := range x.Variants(event, x.list(started)) {
		x.Begin(event, x.list(started), node)
		finishing &= x.visit(started)
		x.Rewind(start)
	}
	return finishing
}

// visit takes those for which the event has begun, which are none on the way to the start.
func (x *survey) visit(started members) (finishing members) {
	key := string(binary.AppendUvarint(x.keys.of(started != 0), uint64(started)))
	if finishing, seen := x.finishing[key]; seen {
		return finishing
	}
	start, moves := len(x.Trail), x.moves()
	if x.AllDone(x.Workloads) || !slices.ContainsFunc(moves, func(mv sim.Move) bool { return !mv.Optional }) {
		for _, w := range x.q.observe(x.Workloads, false) {
			finishing |= 1 << slices.Index(x.Workloads, w)
		}
		if started == 0 && finishing != 0 {
			finishing = x.fromStart(finishing)
		}
	}
	for i := 0; i < len(moves) && x.Steps <= x.until; i++ {
		x.Apply(moves[i])
		finishing |= x.visit(started)
		x.Rewind(start)
	}
	x.finishing[key] = finishing
	return finishing
}
