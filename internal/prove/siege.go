package prove

import (
	"cmp"
	"math"
	"slices"

	"github.com/krm-harness/krm-harness/internal/inventory"
)

// impregnable is the cost of a node that the run's other pods cannot shut.
const impregnable = inventory.Most

// siege bounds from above what the run's other pods can do to keep a pod off the nodes.
type siege struct {
	*model
	class *class
	// daemons have a pod on each of their nodes. All other pods may be anywhere, and are counted in pods.
	daemons []*unit
	pods    int64
	// taken marks the nodes where a DaemonSet's pod is in the way.
	taken []bool
	// volumes has, by resource, what those pods request in all, and piles what they can put on one node.
	volumes []int64
	piles   [][]layer
	// least has, by resource, the smallest request among those pods.
	least   []int64
	stocks  []stock
	threats []threat
}

// layer is the pods of one unit in a pile, in which the largest come first.
type layer struct {
	request int64
	// podsBelow and amountBelow are the sums of the layers before this one, and amount includes it.
	podsBelow, amountBelow, amount int64
}

// threat is a rule by which some number of pods can shut whole domains.
type threat struct {
	topology *topology
	pods     int64
	// cost returns the fewest of those pods that shut a domain.
	cost func(domain int32) int64
	// local is set if the pods that shut a node are on that node, and are none of a DaemonSet.
	local bool
}

// besiege gathers all that can keep a class off a node, but for its affinity and one spread.
func (z *certifier) besiege(c *class, except *spread) *siege {
	return z.besiegeWith(c, except, math.MaxInt)
}

// besiegeWith is besiege for the nodes that have at most so many pods of the class's own unit.
func (z *certifier) besiegeWith(c *class, except *spread, own int) *siege {
	s := &siege{model: z.model, class: c, volumes: make([]int64, len(z.resources)), piles: make([][]layer, len(z.resources))}
	s.least = make([]int64, len(z.resources))
	perNode := z.scratch
	for _, w := range z.units {
		switch perNode[w.id] = 0; {
		case w.isDaemon():
			if w != c.unit || w.mustSurge(z.phase) {
				s.daemons = append(s.daemons, w)
			}
		case z.mayMeet(c, w):
			pods := z.others(c, w)
			perNode[w.id] = min(pods, z.perNode(w))
			if w == c.unit {
				perNode[w.id] = min(perNode[w.id], own)
			}
			if perNode[w.id] == 0 {
				continue
			}
			s.pods += int64(pods)
			if w == c.unit && !slices.ContainsFunc(w.classesIn(z.phase), func(own *class) bool { return c.ownConflict(own) == nil }) {
				// A node with one of these is shut by the conflict already, so they help to fill no other.
				perNode[w.id] = 0
				continue
			}
			addTimes(s.volumes, w.request, pods)
			s.stocks = append(s.stocks, stock{w.request, pods})
		}
	}
	s.pile(z.byRequest, perNode)
	for _, k := range c.avoids {
		s.threats = append(s.threats, z.conflictThreat(s, k))
	}
	for _, sp := range c.spreads {
		if sp != except {
			s.threats = append(s.threats, z.spreadThreat(c, sp))
		}
	}
	return s
}

// pile stacks so many pods of each unit, by its id.
func (s *siege) pile(byRequest [][]*unit, perNode []int) {
	for r, units := range byRequest {
		var top layer
		for _, w := range units {
			count := perNode[w.id]
			if count > 0 {
				s.least[r] = w.request[r]
			}
			if count > 0 && w.request[r] > 0 {
				top.request, top.amount = w.request[r], inventory.Add(top.amountBelow, inventory.Times(w.request[r], count))
				s.piles[r] = append(s.piles[r], top)
				top.podsBelow, top.amountBelow = top.podsBelow+int64(count), top.amount
			}
		}
	}
}

func (z *certifier) conflictThreat(s *siege, k conflict) threat {
	classes := k.classes
	if k.topology.fine {
		// A DaemonSet's pod shuts just the node that it is known to be on.
		classes = slices.DeleteFunc(slices.Clone(classes), func(other *class) bool {
			if slices.Contains(s.daemons, other.unit) && other != s.class {
				if s.taken == nil {
					s.taken = make([]bool, len(z.free))
				}
				for _, n := range other.unit.targets {
					s.taken[n] = true
				}
			}
			return other.unit.isDaemon() || !z.mayMeet(s.class, other.unit)
		})
	}
	return threat{topology: k.topology, pods: z.among(s.class, classes), cost: func(int32) int64 { return 1 }, local: k.topology.fine}
}

func (z *certifier) spreadThreat(c *class, sp *spread) threat {
	floor := sp.floor(make([]int32, len(sp.residents)), anywhere)
	return threat{
		topology: sp.topology,
		pods:     z.among(c, sp.classes),
		cost:     func(d int32) int64 { return max(0, int64(sp.maxSkew-sp.self+1)+int64(floor-sp.residents[d])) },
		local:    sp.topology.fine && !slices.ContainsFunc(sp.classes, func(other *class) bool { return other.unit.isDaemon() }),
	}
}

// slack returns what is left of a resource on a node with the pod and the DaemonSets' pods on it.
func (s *siege) slack(n int32, r int) int64 {
	need := s.class.unit.request[r]
	for _, w := range s.daemons {
		if w.selection.obstacles[n] == none {
			need = inventory.Add(need, w.request[r])
		}
	}
	return s.free[n][r] - need
}

// fillCost returns the fewest pods that leave too little of a resource on a node.
func (s *siege) fillCost(n int32, r int) int64 {
	if s.class.unit.request[r] == 0 {
		return impregnable
	}
	slack := s.slack(n, r)
	if slack < 0 {
		return 0
	}
	i, _ := slices.BinarySearchFunc(s.piles[r], slack+1, func(l layer, amount int64) int { return cmp.Compare(l.amount, amount) })
	if i == len(s.piles[r]) {
		return impregnable
	}
	l := s.piles[r][i]
	pods := l.podsBelow + (slack-l.amountBelow)/l.request + 1
	for other, least := range s.least {
		// So many pods may not fit on the node at all.
		if least > 0 && pods > s.free[n][other]/least {
			return impregnable
		}
	}
	return pods
}

func (t threat) reaches(n int32) bool {
	return t.topology.domain[n] != noDomain && t.cost(t.topology.domain[n]) <= t.pods
}

// cost returns the fewest pods that must be on a node for it to be shut, by any rule.
func (s *siege) cost(n int32) int64 {
	if s.taken != nil && s.taken[n] {
		return 0
	}
	cost := int64(impregnable)
	for r := range s.resources {
		cost = min(cost, s.fillCost(n, r))
	}
	for _, t := range s.threats {
		switch {
		case !t.reaches(n):
		case t.local:
			cost = min(cost, t.cost(t.topology.domain[n]))
		default:
			return 0
		}
	}
	return cost
}

// mostShut returns the most groups in which every node can be shut at once. It
// takes the better of two bounds: by the pods that it takes, and by the nodes that each rule can shut.
func (s *siege) mostShut(groups [][]int32) int {
	var costs, sizes []int64
	var exposed []int32
	for _, nodes := range groups {
		var sum int64
		for i := 0; i < len(nodes) && sum != impregnable; i++ {
			sum = inventory.Add(sum, s.cost(nodes[i]))
		}
		if sum != impregnable {
			costs, sizes, exposed = append(costs, sum), append(sizes, int64(len(nodes))), append(exposed, nodes...)
		}
	}
	byPods := affordable(costs, s.pods)
	if byPods == 0 {
		return 0
	}
	return min(byPods, affordable(sizes, s.mostNodesShut(exposed)))
}

// mostNodesShut lets every rule use all the pods, and sums the nodes that each can shut.
func (s *siege) mostNodesShut(nodes []int32) int64 {
	shut := len(nodes)
	if s.taken != nil {
		nodes = slices.DeleteFunc(nodes, func(n int32) bool { return s.taken[n] })
	}
	shut -= len(nodes)
	var fronts []front
	for r := range s.resources {
		fronts = append(fronts, s.frontOf(nodes, r))
	}
	slices.SortStableFunc(fronts, func(a, b front) int { return b.shut - a.shut })
	if len(fronts) > 1 && fronts[1].shut > 0 {
		shut, fronts = shut+s.mostShutByBoth(fronts[1], fronts[0]), fronts[2:]
	}
	for _, f := range fronts {
		shut += f.shut
	}
	for _, t := range s.threats {
		shut += t.mostNodesShut(nodes)
	}
	return int64(shut)
}

func (s *siege) frontOf(nodes []int32, r int) front {
	// Whatever the pods take of a node is a multiple of grain.
	var grain int64
	for _, l := range s.piles[r] {
		grain = gcd(grain, l.request)
	}
	f := front{resource: r}
	var pods []int64
	for _, n := range nodes {
		switch cost := s.fillCost(n, r); cost {
		case impregnable:
		case 0:
			f.amounts, pods = append(f.amounts, 0), append(pods, 0)
		default:
			f.amounts, pods = append(f.amounts, (s.slack(n, r)/grain+1)*grain), append(pods, cost)
		}
	}
	f.shut = min(affordable(f.amounts, s.volumes[r]), affordable(pods, s.pods))
	return f
}

// mostNodesShut supposes that the cheapest domains are also the largest.
func (t threat) mostNodesShut(nodes []int32) int {
	byDomain := make([]int, len(t.topology.sizes))
	for _, n := range nodes {
		if t.reaches(n) {
			byDomain[t.topology.domain[n]]++
		}
	}
	var costs []int64
	for d, size := range byDomain {
		if size > 0 {
			costs = append(costs, t.cost(int32(d)))
		}
	}
	slices.Sort(byDomain)
	shut := 0
	for _, size := range byDomain[len(byDomain)-affordable(costs, t.pods):] {
		shut += size
	}
	return shut
}
