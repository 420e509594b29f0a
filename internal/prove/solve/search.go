package solve

import (
	"math"
	"slices"

	"github.com/krm-harness/krm-harness/internal/prove/model"
	"github.com/krm-harness/krm-harness/internal/prove/sim"
)

// search visits every state that some workloads can reach, once. Every step brings a
// pod nearer its end, so there are no cycles, and an order either finishes or gets stuck.
type search struct {
	*attempt
	// until is the count of steps at which to give up.
	until int
	keys  *keys
	// finishes has, for each state that was visited, whether some order finishes from it.
	finishes   map[string]bool
	hasDaemons bool
}

func (a *attempt) newSearch() *search {
	return &search{
		attempt: a, until: a.Steps + a.left.searching, keys: newKeys(a.State, a.Workloads, a.Scarce), finishes: map[string]bool{},
		hasDaemons: slices.ContainsFunc(a.Workloads, (*model.Workload).IsDaemon),
	}
}

func (a *attempt) search() {
	x := a.newSearch()
	if a.Start == nil {
		x.fromStart()
	} else {
		a.Begin(a.Start, a.Workloads, model.Anywhere)
		x.visit(false)
		a.Rewind(0)
	}
	if a.Steps <= x.until && !a.decided() {
		a.cannotFail, a.cannotSucceed = a.Failure == nil, a.Success == nil
	}
}

func (x *search) stopped() bool { return x.Steps > x.until || x.decided() }

// fromStart reports whether every variant of the event can finish from here.
func (x *search) fromStart() bool {
	start, event := len(x.Trail), x.Event
	for _, node := range x.Variants(event, x.Workloads) {
		x.Begin(event, x.Workloads, node)
		finishes := x.visit(true)
		if x.Rewind(start); !finishes {
			return false
		}
	}
	x.record(x.Trail, true)
	return true
}

// visit reports whether some order finishes from here. It takes whether the scenario's event has begun.
func (x *search) visit(begun bool) (finishes bool) {
	key := x.keys.of(begun)
	if finishes, seen := x.finishes[string(key)]; seen {
		return finishes
	}
	defer func(key string) { x.finishes[key] = finishes }(string(key))
	switch done := x.AllDone(x.Workloads); {
	case done && !begun:
		return x.fromStart()
	case done:
		if !x.Event.Drains {
			x.record(x.Trail, true)
		}
		return true
	}
	start, moves := len(x.Trail), x.moves()
	if !slices.ContainsFunc(moves, func(mv sim.Move) bool { return !mv.Optional }) {
		x.record(x.Trail, false)
	}
	// Once an order is known to fail, one that finishes is all that is wanted of a state.
	for i := 0; i < len(moves) && !x.stopped() && (!finishes || x.Failure == nil); i++ {
		x.Apply(moves[i])
		finishes = x.visit(begun) || finishes
		x.Rewind(start)
	}
	return finishes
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
