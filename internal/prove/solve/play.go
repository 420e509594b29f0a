package solve

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/krm-harness/krm-harness/internal/prove/filter"
	"github.com/krm-harness/krm-harness/internal/prove/model"
	"github.com/krm-harness/krm-harness/internal/prove/sim"
)

// policy picks one order out of all. Playing a few finds a success, and often a failure, far sooner than a search.
type policy struct {
	// order has the workloads in the order in which they take their turns.
	order []*model.Workload
	// rate ranks the nodes for a new pod. The highest wins.
	rate rating
	// rateRemoval ranks the old pods for deletion. If it is nil, they go where their siblings are most.
	rateRemoval rating
	// reluctance puts off the best move of a workload, given its rating. If it is nil, none is put off.
	reluctance func(s *sim.State, mv sim.Move, rating float64) reluctance
	// everyNode rates all the feasible nodes, and not a sample.
	everyNode bool
	// hasty removes pods as soon as it may. Otherwise they stay until nothing else can move, which shows the peak.
	hasty bool
	// alternate gives each workload one step a turn, and not all that it can take.
	alternate bool
	// risky takes the optional steps too.
	risky bool
}

type rating func(s *sim.State, mv sim.Move) float64

// reluctance orders moves: one is taken only when none with less is possible.
type reluctance int

const (
	keen reluctance = iota
	reluctant
	last
)

// nodesRated is how many feasible nodes a policy compares. The scheduler too stops early on a large cluster.
const nodesRated = 100

// roomLeft is the smallest share of a node that would be left of anything that the pod requests.
func roomLeft(s *sim.State, mv sim.Move) float64 {
	least := 1.0
	if mv.Volume != nil {
		return float64(len(model.Intersect(mv.Volume.Nodes, s.Rules.Of(mv.Revision).Nodes.List)))
	}
	for r, amount := range mv.Revision.Request {
		if amount > 0 {
			least = min(least, float64(s.Left[mv.Node][r]-amount)/float64(s.Allocatable[mv.Node][r]))
		}
	}
	return least
}

func siblings(s *sim.State, mv sim.Move) (count float64) {
	if mv.Node == model.Anywhere {
		return 0
	}
	for _, r := range s.Hosted[mv.Node] {
		if r == mv.Revision {
			count++
		}
	}
	return count
}

// scatter is close to the scheduler's default scoring: away from the pod's siblings, then to the emptiest node.
func scatter(s *sim.State, mv sim.Move) float64 { return roomLeft(s, mv) - siblings(s, mv) }

func pack(s *sim.State, mv sim.Move) float64 { return -roomLeft(s, mv) }

// hopeful avoids a node where the pod would not start, and rates the others as another policy does.
func hopeful(rate rating) rating {
	return func(s *sim.State, mv sim.Move) float64 {
		switch {
		case mv.To == model.Starting:
			return math.Inf(-1)
		case mv.Volume != nil:
			return roomLeft(s, mv)
		}
		return rate(s, mv)
	}
}

// crowd prefers the nodes that still have room for a victim, and rates those as another policy does.
func crowd(victim *filter.Rules, rate rating) rating {
	return func(s *sim.State, mv sim.Move) float64 {
		switch {
		case mv.To == model.Starting:
			return math.Inf(1)
		case mv.Volume != nil:
			return -roomLeft(s, mv)
		case victim.Nodes.Has(mv.Node) && model.Covers(s.Left[mv.Node], victim.Revision.Request):
			return rate(s, mv) + 2
		}
		return rate(s, mv)
	}
}

// hardestFirst puts the workloads with the least choice and the largest pods first.
func hardestFirst(world *sim.World, workloads []*model.Workload) []*model.Workload {
	choice := func(w *model.Workload) int {
		if w.IsDaemon() {
			return 0
		}
		return len(world.Rules.Of(w.Current).Nodes.List)
	}
	return slices.SortedStableFunc(slices.Values(workloads), func(a, b *model.Workload) int {
		return cmp.Or(cmp.Compare(choice(a), choice(b)), slices.Compare(b.Current.Request, a.Current.Request))
	})
}

// hopefulPolicies are likely to succeed.
func hopefulPolicies(world *sim.World, workloads []*model.Workload) []policy {
	order := hardestFirst(world, workloads)
	return []policy{
		{order: order, rate: hopeful(scatter)},
		{order: order, rate: hopeful(scatter), hasty: true},
		{order: order, rate: hopeful(pack), hasty: true},
	}
}

// lockingPolicies put the suspects that share a claim first, and their pods where they cannot start. They do so from the first
// pod on, and then only for those that replace another.
func lockingPolicies(world *sim.World, suspects, workloads []*model.Workload) (policies []policy) {
	first := slices.DeleteFunc(suspects, func(w *model.Workload) bool { return len(w.Current.Claims) == 0 })
	rest := slices.DeleteFunc(hardestFirst(world, workloads), func(w *model.Workload) bool { return slices.Contains(first, w) })
	for _, always := range []bool{true, false} {
		rate := func(s *sim.State, mv sim.Move) float64 {
			if mv.To == model.Starting && (always || s.Census(mv.Revision.Workload).Old > 0) {
				return math.Inf(1)
			}
			return hopeful(scatter)(s, mv)
		}
		if len(first) > 0 {
			policies = append(policies, policy{order: slices.Concat(first, rest), rate: rate})
		}
	}
	return policies
}

// hostilePolicies let each of a few victims come last, and then try their luck, from a fixed seed.
func hostilePolicies(world *sim.World, workloads, unproven []*model.Workload) []policy {
	const mostVictims, gambles = 4, 24
	var policies []policy
	for _, victim := range hardestFirst(world, unproven)[:min(len(unproven), mostVictims)] {
		order := append(slices.DeleteFunc(hardestFirst(world, workloads), func(w *model.Workload) bool { return w == victim }), victim)
		for _, rate := range []rating{roomLeft, pack} {
			policies = append(policies, policy{order: order, rate: crowd(world.Rules.Of(victim.Current), rate), risky: true})
		}
	}
	random := rand.New(rand.NewPCG(1, 1))
	luck := func(*sim.State, sim.Move) float64 { return random.Float64() }
	for i := range gambles {
		order := slices.Clone(workloads)
		random.Shuffle(len(order), func(a, b int) { order[a], order[b] = order[b], order[a] })
		policies = append(policies, policy{order: order, rate: luck, rateRemoval: luck, hasty: i%2 == 0, alternate: i%3 > 0, risky: i%4 < 2})
	}
	return policies
}

// play takes steps until the events that have begun are done or stuck, and reports whether they are done.
func (p policy) play(s *sim.State) bool {
	// A workload that is done stays so, but a Job's pods have yet to leave.
	order := slices.DeleteFunc(slices.Clone(p.order), func(w *model.Workload) bool { return s.Done(w) && !w.Finishes() })
	var moves []sim.Move
	round := func(list func([]sim.Move, *model.Workload, sim.Horizon) []sim.Move, most reluctance) (moved bool) {
		for _, w := range order {
			for more := true; more; more = !p.alternate && most == keen {
				moves = slices.DeleteFunc(list(moves[:0], w, p.horizon(s, w)), func(mv sim.Move) bool { return mv.Optional && !p.risky })
				if len(moves) == 0 {
					break
				}
				mv, rating := p.choose(s, moves)
				if p.reluctance != nil && p.reluctance(s, mv, rating) > most {
					break
				}
				s.Apply(mv)
				moved = true
			}
		}
		return moved
	}
	first, second := s.Additions, s.Removals
	if p.hasty {
		first, second = second, first
	}
	for !s.AllDone(order) {
		if !round(first, keen) && !round(second, keen) && (p.reluctance == nil || !round(s.Additions, reluctant) && !round(s.Additions, last)) {
			return false
		}
	}
	return true
}

func (p policy) horizon(s *sim.State, w *model.Workload) sim.Horizon {
	h := sim.Horizon{Most: nodesRated, HoldJobs: true}
	switch {
	case w.IsDaemon():
		h.Most = 1
	case p.everyNode:
		h.Most = math.MaxInt
	case len(s.Rules.Of(w.Current).Nodes.List) > nodesRated:
		h.First = (len(s.Trail) + w.ID) * nodesRated
	}
	return h
}

// choose creates or starts a pod if it can, and otherwise takes the move that the policy rates highest.
func (p policy) choose(s *sim.State, moves []sim.Move) (best sim.Move, bestRating float64) {
	for i, mv := range moves {
		var rating float64
		switch {
		case mv.Frees() && p.rateRemoval != nil:
			rating = p.rateRemoval(s, mv)
		case mv.Frees():
			rating = siblings(s, mv)
		case mv.Binds() || mv.Volume != nil:
			rating = p.rate(s, mv)
		default:
			return mv, 0
		}
		if i == 0 || rating > bestRating {
			best, bestRating = mv, rating
		}
	}
	return best, bestRating
}
