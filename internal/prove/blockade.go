package prove

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
)

const (
	// blockadeSteps bounds the planning of all the blockades of one proof.
	blockadeSteps = 12_000_000
	// share is a whole node, in the integers by which resources are compared.
	share = 1 << 16
)

// blockade is a plan to leave no node with room for a victim's last pod. Greedy orders
// miss most of these, which fill some nodes with CPU and the rest with memory. The plan
// heeds little but room, and proves nothing until it has been played by the real rules.
type blockade struct {
	*state
	victim *unit
	// targets marks the nodes to shut.
	targets []bool
	pods    []spot
	// room is by node and resource, and crowds counts each class's pods by node.
	room   [][]int64
	crowds map[*class][]int32
	// most has, by class, the pods that one node can have.
	most []int32
	// scale is, by resource, the most that any node has free.
	scale []int64
}

// blockades looks for an order that fails, by moving about the pods of one that succeeds.
func (z *solver) blockades(pt *part, victims []*unit) {
	const mostVictims, attempts = 3, 4
	success := pt.evidence[install].success
	if success == nil || pt.decided() {
		return
	}
	victims, random := z.weakest(victims), rand.New(rand.NewPCG(1, 1))
	for range attempts {
		for _, victim := range victims[:min(len(victims), mostVictims)] {
			for _, p := range phases {
				if pt.evidence[p].decided() || p == rollout && !victim.mustSurge(p) || z.blockadeLeft <= 0 {
					continue
				}
				before := z.steps
				if b := z.newBlockade(success, victim, p); b.plan(random) {
					z.impose(pt, b)
				}
				z.blockadeLeft -= z.steps - before
			}
		}
	}
}

// weakest sorts the units by how little it takes to shut them out, and keeps one of those that are alike.
func (m *model) weakest(units []*unit) []*unit {
	scale, defence := m.mostFree(), map[*unit]int64{}
	units = slices.DeleteFunc(slices.Clone(units), (*unit).isDaemon)
	for _, u := range units {
		var largest, sum int64
		for r, amount := range u.request {
			part := min(share, shareOf(amount, scale[r]))
			largest, sum = max(largest, part), sum+part
		}
		defence[u] = int64(u.nodesToShut()) * (2*share - largest - sum/int64(len(scale)))
	}
	slices.SortStableFunc(units, func(a, b *unit) int { return cmp.Or(cmp.Compare(defence[a], defence[b]), a.unavailable-b.unavailable) })
	return slices.CompactFunc(units, func(a, b *unit) bool {
		return defence[a] == defence[b] && slices.Equal(a.request, b.request) && a.current.nodes == b.current.nodes
	})
}

// nodesToShut is how many of the unit's nodes must be full for it to stick. Pods that keep apart shut the others themselves.
func (u *unit) nodesToShut() int {
	c, byItself := u.current, 0
	for _, sp := range c.spreads {
		if sp.topology.fine && sp.self == 1 {
			byItself = max(byItself, (u.size-1)/sp.maxSkew)
		}
	}
	if c.ownConflict(c) != nil {
		byItself = u.size - 1
	}
	return max(1, len(c.nodes.list)-byItself)
}

func (m *model) mostFree() []int64 {
	most := make([]int64, len(m.resources))
	for _, free := range m.free {
		for r, amount := range free {
			most[r] = max(most[r], amount)
		}
	}
	return most
}

// shareOf rounds up, so that only nothing is no share.
func shareOf(amount, whole int64) int64 {
	if whole < share {
		return (min(amount, whole)*share + whole) / (whole + 1)
	}
	return (amount + whole/share - 1) / (whole / share)
}

// newBlockade starts from an install. If that is to fail, the victim's last pod
// is kept back, or all of them if they keep apart.
func (s *state) newBlockade(order []move, victim *unit, p phase) *blockade {
	b := &blockade{state: s, victim: victim, crowds: map[*class][]int32{}, most: make([]int32, len(s.classes)), scale: s.mostFree()}
	for _, free := range s.free {
		b.room = append(b.room, slices.Clone(free))
	}
	nodes, toShut, keepBack := slices.Clone(victim.current.nodes.list), victim.nodesToShut(), 0
	switch {
	case p == rollout:
	case toShut < len(nodes):
		keepBack = victim.size
	default:
		keepBack = 1
	}
	for _, mv := range order {
		switch c := mv.class; {
		case mv.to != bound || c.unit.Finishes():
		case keepBack > 0 && c.unit == victim:
			keepBack--
		default:
			if b.crowds[c] == nil {
				b.crowds[c], b.most[c.id] = make([]int32, len(s.free)), int32(c.perNode())
				s.steps += len(s.free)
			}
			b.pods = append(b.pods, spot{c, mv.node})
			b.put(spot{c, mv.node}, 1)
		}
	}
	slices.SortStableFunc(nodes, func(x, y int32) int { return cmp.Compare(b.distance(x), b.distance(y)) })
	b.targets = make([]bool, len(s.free))
	for _, n := range nodes[:toShut] {
		b.targets[n] = true
	}
	s.steps += len(s.free) + len(order)
	return b
}

func (b *blockade) put(pod spot, by int32) {
	b.crowds[pod.class][pod.node] += by
	for r, amount := range pod.class.unit.request {
		b.room[pod.node][r] -= int64(by) * amount
	}
}

func (b *blockade) gap(n int32) int64 {
	if !b.targets[n] {
		return 0
	}
	return b.distance(n)
}

// distance is the least share of any resource that must still be taken on a node to shut the victim out.
func (b *blockade) distance(n int32) int64 {
	least := int64(math.MaxInt64)
	for r, amount := range b.victim.request {
		if amount > 0 {
			least = min(least, shareOf(max(0, b.room[n][r]-amount+1), b.scale[r]))
		}
	}
	return least
}

// plan moves and swaps pods at random, allowing ever smaller setbacks, and reports whether every target is shut.
func (b *blockade) plan(random *rand.Rand) bool {
	const triesPerChoice, mostTries, firstSetback = 400, 1_000_000, share / 16
	nodes := b.victim.current.nodes.list
	var gaps int64
	for _, n := range nodes {
		gaps += b.gap(n)
	}
	tries := min(triesPerChoice*len(b.pods)*len(nodes), mostTries)
	for left := tries; left > 0 && gaps > 0; left-- {
		b.steps++
		i, j := random.IntN(len(b.pods)), random.IntN(len(b.pods))
		to := b.pods[j].node
		if left%2 == 0 {
			j, to = i, nodes[random.IntN(len(nodes))]
		}
		gaps += b.exchange(i, j, to, firstSetback*int64(left)/int64(tries))
	}
	return gaps == 0
}

// exchange moves the i-th pod to a node and, if it is another, the j-th from there to its place.
// It returns the change in the gaps, having made none that is impossible or above setback.
func (b *blockade) exchange(i, j int, to int32, setback int64) int64 {
	from := b.pods[i].node
	if from == to || b.pods[i].class.unit.isDaemon() || b.pods[j].class.unit.isDaemon() {
		return 0
	}
	shift := func(i int, n int32) {
		b.put(b.pods[i], -1)
		b.pods[i].node = n
		b.put(b.pods[i], 1)
	}
	before, other := b.gap(from)+b.gap(to), b.pods[j].node
	shift(j, from)
	shift(i, to)
	if change := b.gap(from) + b.gap(to) - before; change <= setback && b.holds(b.pods[i]) && b.holds(b.pods[j]) {
		return change
	}
	shift(j, other)
	shift(i, from)
	return 0
}

func (b *blockade) holds(pod spot) bool {
	for r, amount := range pod.class.unit.request {
		if amount > 0 && b.room[pod.node][r] < 0 {
			return false
		}
	}
	return pod.class.nodes.has(pod.node) && b.crowds[pod.class][pod.node] <= b.most[pod.class.id]
}

// follow rates a move by how many pods of the unit's newest revision the plan still wants on its node.
func (b *blockade) follow(s *state, mv move) float64 {
	crowds := b.crowds[mv.class.unit.current]
	if crowds == nil {
		return 0
	}
	return float64(int(crowds[mv.node]) - siblings(s, mv))
}

// surplus rates the deletion of an old pod by how many more of the unit's pods its node has than the plan.
func (b *blockade) surplus(s *state, mv move) float64 {
	return float64(siblings(s, move{class: mv.class.unit.next, node: mv.node})) - b.follow(s, mv)
}

// impose plays a blockade as far as the rules allow, with the victim last.
func (z *solver) impose(pt *part, b *blockade) {
	order := hardestFirst(pt.units)
	if b.crowds[b.victim.current] == nil {
		order = append(slices.DeleteFunc(order, func(u *unit) bool { return u == b.victim }), b.victim)
	}
	z.try(pt, policy{order: order, last: b.victim, rate: b.follow, rateRemoval: b.surplus, everyNode: true})
}
