package prove

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
)

// policy picks one order out of all. Playing a few finds a success, and often a failure, far sooner than a search.
type policy struct {
	// order has the units in the order in which they take their turns.
	order []*unit
	// rate ranks the nodes for a new pod. The highest wins.
	rate func(s *state, mv move) float64
	// rateRemoval ranks the old pods for deletion. If it is nil, they go where their siblings are most.
	rateRemoval func(s *state, mv move) float64
	// everyNode rates all the feasible nodes, and not a sample.
	everyNode bool
	// last is a unit whose last pod, or whole rollout, waits until no other step is possible.
	last *unit
	// hasty removes pods as soon as it may. Otherwise they stay until nothing else can move, which shows the peak.
	hasty bool
	// alternate gives each unit one step a turn, and not all that it can take.
	alternate bool
}

// nodesRated is how many feasible nodes a policy compares. The scheduler too stops early on a large cluster.
const nodesRated = 100

// roomLeft is the smallest share of a node that would be left of anything that the pod requests.
func roomLeft(s *state, mv move) float64 {
	least := 1.0
	for r, amount := range mv.class.unit.request {
		if amount > 0 {
			least = min(least, float64(s.left[mv.node][r]-amount)/float64(s.inv.Nodes[mv.node].Allocatable[s.resources[r]]))
		}
	}
	return least
}

func siblings(s *state, mv move) int {
	count := 0
	for _, c := range s.hosted[mv.node] {
		if c == mv.class {
			count++
		}
	}
	return count
}

// scatter is close to the scheduler's default scoring: away from the pod's siblings, then to the emptiest node.
func scatter(s *state, mv move) float64 { return roomLeft(s, mv) - float64(siblings(s, mv)) }

func pack(s *state, mv move) float64 { return -roomLeft(s, mv) }

// crowd prefers the nodes that still have room for a victim, and rates those as another policy does.
func crowd(victim *unit, rate func(*state, move) float64) func(*state, move) float64 {
	return func(s *state, mv move) float64 {
		if victim.current.nodes.has(mv.node) && covers(s.left[mv.node], victim.request) {
			return rate(s, mv) + 2
		}
		return rate(s, mv)
	}
}

// besetDomain prefers the nodes that have room for a victim in one domain, since a spread or an anti-affinity may need them all.
func besetDomain(victim *unit, t *topology) func(*state, move) float64 {
	target, rate := int32(slices.Index(t.sizes, slices.Min(t.sizes))), crowd(victim, pack)
	return func(s *state, mv move) float64 {
		if t.domain[mv.node] == target {
			return rate(s, mv) + 1
		}
		return rate(s, mv)
	}
}

// hardestFirst puts the units with the least choice and the largest pods first.
func hardestFirst(units []*unit) []*unit {
	choice := func(u *unit) int {
		if u.isDaemon() {
			return 0
		}
		return len(u.current.nodes.list)
	}
	return slices.SortedStableFunc(slices.Values(units), func(a, b *unit) int {
		return cmp.Or(cmp.Compare(choice(a), choice(b)), slices.Compare(b.request, a.request))
	})
}

// hopefulPolicies are likely to succeed.
func hopefulPolicies(units []*unit) []policy {
	order := hardestFirst(units)
	return []policy{{order: order, rate: scatter}, {order: order, rate: pack, hasty: true}, {order: order, rate: scatter, hasty: true}}
}

// hostilePolicies let each of a few victims come last, and then try their luck, from a fixed seed.
func hostilePolicies(units, victims []*unit) []policy {
	const mostVictims, gambles = 4, 12
	var policies []policy
	for _, victim := range hardestFirst(victims)[:min(len(victims), mostVictims)] {
		order := append(slices.DeleteFunc(hardestFirst(units), func(u *unit) bool { return u == victim }), victim)
		policies = append(policies, policy{order: order, rate: crowd(victim, roomLeft)}, policy{order: order, rate: crowd(victim, pack)})
		for _, t := range victim.current.topologies() {
			if !t.fine {
				policies = append(policies, policy{order: order, rate: besetDomain(victim, t)})
			}
		}
	}
	random := rand.New(rand.NewPCG(1, 1))
	for i := range gambles {
		order := slices.Clone(units)
		random.Shuffle(len(order), func(a, b int) { order[a], order[b] = order[b], order[a] })
		policies = append(policies, policy{order: order, rate: func(*state, move) float64 { return random.Float64() }, hasty: i%2 == 0, alternate: i%3 > 0})
	}
	return policies
}

// play takes steps until the phase is done or stuck, and reports whether it is done.
func (s *state) play(p policy, ph phase) bool {
	var moves []move
	waits := func(u *unit) bool { return u == p.last && (ph == rollout || s.count(u.current, bound)+1 >= u.size) }
	round := func(list func([]move, *unit, horizon) []move) (moved bool) {
		for _, u := range p.order {
			for more := true; more && !waits(u); more = !p.alternate {
				moves = slices.DeleteFunc(list(moves[:0], u, p.horizon(s, u)), func(mv move) bool { return mv.optional })
				if len(moves) == 0 {
					break
				}
				s.apply(p.choose(s, moves))
				moved = true
			}
		}
		return moved
	}
	first, second := s.additions, s.removals
	if p.hasty {
		first, second = second, first
	}
	for !s.allDone(p.order, ph) {
		if round(first) || round(second) {
			continue
		}
		if p.last == nil {
			return false
		}
		p.last = nil
	}
	return true
}

func (p policy) horizon(s *state, u *unit) horizon {
	h := horizon{most: nodesRated, holdJobs: true}
	switch {
	case u.isDaemon():
		h.most = 1
	case p.everyNode:
		h.most = math.MaxInt
	case len(u.current.nodes.list) > nodesRated:
		h.first = (len(s.trail) + u.id) * nodesRated
	}
	return h
}

// choose creates a pod if it can, and otherwise takes the move that the policy rates highest.
func (p policy) choose(s *state, moves []move) move {
	best, bestRating := moves[0], 0.0
	for i, mv := range moves {
		var rating float64
		switch {
		case mv.to == waiting:
			return mv
		case mv.frees() && p.rateRemoval != nil:
			rating = p.rateRemoval(s, mv)
		case mv.frees():
			rating = float64(siblings(s, mv))
		default:
			rating = p.rate(s, mv)
		}
		if i == 0 || rating > bestRating {
			best, bestRating = mv, rating
		}
	}
	return best
}

// topologies returns those by which the class's pods keep apart.
func (c *class) topologies() []*topology {
	var topologies []*topology
	for _, k := range c.avoids {
		topologies = append(topologies, k.topology)
	}
	for _, sp := range c.spreads {
		topologies = append(topologies, sp.topology)
	}
	return topologies
}
