package solve

import (
	"slices"

	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/prove/model"
	"github.com/krm-harness/krm-harness/internal/prove/sim"
)

// searchAlone looks for a workload that cannot finish even with the cluster to itself. That search is far smaller than the one of them all.
func (a *attempt) searchAlone() {
	until := a.Steps + a.left.searching/2
	for _, w := range a.Workloads {
		if a.cannotSucceed || a.Steps > until {
			return
		}
		if failure, hopeless := a.failsAlone(w); hopeless {
			a.cannotSucceed, a.Shortfall = true, &Shortfall{Workload: w, Alone: true}
			if !slices.ContainsFunc(a.World.Workloads, func(other *model.Workload) bool { return other != w && other.RunningPods() > 0 }) {
				a.Failure = failure
			}
		}
	}
}

// failsAlone reports whether a workload cannot finish whatever the others do. If so, it returns an order of its own moves.
func (a *attempt) failsAlone(w *model.Workload) (failure []sim.Move, hopeless bool) {
	const fraction = 40
	if !a.helpedByNone(w) {
		return nil, false
	}
	z := &Solver{State: sim.NewState(a.World), options: Options{Steps: a.options.Steps}, Scarce: scarceFor(a.World, w)}
	for _, other := range a.World.Workloads {
		if other != w {
			each(other.Revisions, z.Remove)
		}
	}
	// With a failure on record, the search ends at the first success.
	found := &Evidence{Workloads: []*model.Workload{w}, Failure: []sim.Move{}}
	alone := &attempt{Solver: z, Scenario: a.Scenario, Evidence: found, left: &allowance{searching: a.options.Steps / fraction}}
	if alone.try(hopefulPolicies(a.World, found.Workloads)[0], false); !alone.decided() {
		alone.search()
	}
	if a.Steps += z.Steps + len(a.Free) + len(a.Revisions); found.cannotSucceed {
		found.Failure = nil
		alone.try(hopefulPolicies(a.World, found.Workloads)[0], false)
	}
	return found.Failure, found.cannotSucceed
}

// helpedByNone reports whether other workloads can only take choices away from one.
func (a *attempt) helpedByNone(w *model.Workload) bool {
	foreign := func(r *model.Revision) bool { return r.Workload != w }
	static := func(c *model.Claim) bool {
		return c.Volume == nil && len(c.Supply.Static) > 0 || slices.ContainsFunc(c.Users, foreign)
	}
	return !slices.ContainsFunc(w.Revisions, func(r *model.Revision) bool {
		return slices.ContainsFunc(a.Rules.Of(r).Related(), foreign) || slices.ContainsFunc(r.ClaimsOf(0), static) ||
			slices.ContainsFunc(r.Budgets, func(b *model.Budget) bool { return slices.ContainsFunc(b.Revisions, foreign) })
	}) && !slices.ContainsFunc(slices.Concat(w.PodClaims...), static)
}

// scarceFor is contended for one workload.
func scarceFor(world *sim.World, w *model.Workload) [][]bool {
	scarce := make([][]bool, len(world.Free))
	for n, free := range world.Free {
		scarce[n] = make([]bool, len(free))
		for _, r := range w.Revisions {
			for i, amount := range r.Request {
				scarce[n][i] = scarce[n][i] || inventory.Times(amount, w.Most()) > free[i]
			}
		}
	}
	return scarce
}
