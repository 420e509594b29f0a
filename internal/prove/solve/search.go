package solve

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/krm-harness/krm-harness/internal/prove/model"
	"github.com/krm-harness/krm-harness/internal/prove/sim"
)

// mostSurveyed bounds the workloads that a search tells apart. More have too many states.
const mostSurveyed = 16

// members is a set of a group's workloads, with a bit for each. Where they are not told apart, it is all of them or none.
type members uint16

// search visits every state that some workloads can reach, once. Every step brings a
// pod nearer its end, so there are no cycles, and an order either finishes or gets stuck.
type search struct {
	*attempt
	// apart, if set, has the search go on after some workload is stuck, to see what becomes of each of the others.
	apart *inquiry
	// until is the count of steps at which to give up.
	until int
	keys  *keys
	// finishing has, for each state that was visited, those that finish in some order from it.
	finishing  map[string]members
	hasDaemons bool
}

const everyone members = math.MaxUint16

// explore returns those that finish in some order, and whether the steps sufficed.
func (a *attempt) explore(apart *inquiry) (finishing members, complete bool) {
	x := &search{
		attempt: a, apart: apart, until: a.Steps + a.left.searching, keys: newKeys(a.State, a.Workloads, a.Scarce),
		finishing: map[string]members{}, hasDaemons: slices.ContainsFunc(a.Workloads, (*model.Workload).IsDaemon),
	}
	if a.Start == nil {
		finishing = x.fromStart(everyone)
	} else {
		a.Begin(a.Start, a.Workloads, model.Anywhere)
		finishing = x.visit(0)
		a.Rewind(0)
	}
	return finishing, a.Steps <= x.until
}

func (a *attempt) search() {
	if _, complete := a.explore(nil); complete && !a.decided() {
		a.cannotFail, a.cannotSucceed = a.Failure == nil, a.Success == nil
	}
}

func (q *inquiry) survey() {
	finishing, complete := q.explore(q)
	for i, w := range q.Workloads {
		if f, finishes := q.fates[w], finishing>>i&1 == 1; complete {
			// One that is never stuck and never finishes waits for an earlier stage.
			stuck := f.Failure != nil || f.Locked != nil
			f.cannotFail, f.cannotSucceed = f.cannotFail || finishes && !stuck, f.cannotSucceed || !finishes && stuck
		}
	}
}

// fromStart returns those that can finish in every variant of the event.
func (x *search) fromStart(started members) members {
	var workloads []*model.Workload
	for i, w := range x.Workloads {
		if started == everyone || started>>i&1 == 1 {
			workloads = append(workloads, w)
		}
	}
	start, finishing, event := len(x.Trail), started, x.Event
	for _, node := range x.Variants(event, workloads) {
		x.Begin(event, workloads, node)
		finishing &= x.visit(started)
		if x.Rewind(start); x.apart == nil && finishing == 0 {
			return 0
		}
	}
	if x.apart == nil {
		x.record(x.Trail, true)
	}
	return finishing
}

// visit takes those for which the event has begun, which are none on the way to the start.
func (x *search) visit(started members) (finishing members) {
	key := string(binary.AppendUvarint(x.keys.of(started != 0), uint64(started)))
	if finishing, seen := x.finishing[key]; seen {
		return finishing
	}
	var moves []sim.Move
	start, done := len(x.Trail), x.AllDone(x.Workloads)
	if !done || x.apart != nil {
		moves = x.moves()
	}
	if done || !slices.ContainsFunc(moves, func(mv sim.Move) bool { return !mv.Optional }) {
		if finishing = x.end(done, started != 0); started == 0 && finishing != 0 {
			finishing = x.fromStart(finishing)
		}
	}
	for _, mv := range moves {
		// Once an order is known to fail, one that finishes is all that is wanted of a state.
		if x.Steps > x.until || x.apart == nil && (x.decided() || finishing != 0 && x.Failure != nil) {
			break
		}
		x.Apply(mv)
		finishing |= x.visit(started)
		x.Rewind(start)
	}
	x.finishing[key] = finishing
	return finishing
}

// end notes what a state shows in which nothing has to move, and returns those that are done.
func (x *search) end(done, begun bool) (finished members) {
	switch {
	case x.apart != nil:
		for _, w := range x.apart.observe(x.Workloads, false) {
			finished |= 1 << slices.Index(x.Workloads, w)
		}
		return finished
	case !done:
		x.record(x.Trail, false)
		return 0
	case begun && !x.Event.Drains:
		x.record(x.Trail, true)
	}
	return everyone
}

// moves lists every possible step, with one empty node standing for all of its kind.
func (x *search) moves() []sim.Move {
	var moves []sim.Move
	for _, w := range x.Workloads {
		h, start := sim.Horizon{Most: math.MaxInt}, len(moves)
		moves = x.Removals(x.Additions(moves, w, h), w, h)
		kept := moves[:start]
		for _, mv := range moves[start:] {
			x.Steps += len(kept) - start
			if !slices.ContainsFunc(kept[start:], func(other sim.Move) bool { return x.alike(mv, other) }) {
				kept = append(kept, mv)
			}
		}
		moves = kept
	}
	return moves
}

func (x *search) alike(a, b sim.Move) bool {
	first, second := a.Node, b.Node
	if a.Node = b.Node; a != b {
		return false
	}
	// A DaemonSet's pod is tied to its node before it is bound, so even an empty node may differ.
	return first == second || x.keys.kinds[first] == x.keys.kinds[second] && len(x.Hosted[first])+len(x.Hosted[second]) == 0 &&
		!x.hasDaemons && first != x.Cordoned && second != x.Cordoned
}
