package certificate

import (
	"encoding/binary"
	"fmt"
	"math/bits"
	"slices"

	"github.com/krm-harness/krm-harness/internal/prove/filter"
	"github.com/krm-harness/krm-harness/internal/prove/model"
)

// blocker is a constraint by which some number of pods can close whole domains.
type blocker struct {
	topology *model.Topology
	pods     int64
	// cost returns the fewest of those pods that close a domain.
	cost func(domain int32) int64
	// sparesOne is set if it cannot close the node that the waiting pod had before.
	sparesOne bool
}

// closes returns the most of some nodes that the blocker can close. It supposes that the cheapest domains are also the largest.
func (b blocker) closes(nodes []int32) int {
	byDomain := map[int32]int{}
	for _, n := range nodes {
		if d := b.topology.Domain[n]; d != model.NoDomain && b.cost(d) <= b.pods {
			byDomain[d]++
		}
	}
	var costs []int64
	var sizes []int
	for d, size := range byDomain {
		costs, sizes = append(costs, b.cost(d)), append(sizes, size)
	}
	slices.Sort(sizes)
	closed, domains := 0, affordable(costs, b.pods)
	for _, size := range sizes[len(sizes)-domains:] {
		closed += size
	}
	if b.sparesOne && closed == len(nodes) && closed > 0 {
		return closed - sizes[0]
	}
	return closed
}

func (z *certifier) spreadBlocker(t *task, sp *filter.Spread) blocker {
	floor := sp.Floor(sp.Residents, model.NoDomain)
	if z.Event.Drains && sp.DropsCordoned {
		floor = 0
	}
	return blocker{
		topology: sp.Topology, pods: z.among(t, sp.Revisions),
		cost: func(d int32) int64 { return max(0, int64(sp.MaxSkew-sp.Self+1)+int64(floor-sp.Residents[d])) },
	}
}

// blockers returns the constraints that an opening does not account for, and the nodes that a DaemonSet's pod closes for sure.
func (z *certifier) blockers(t *task, open opening) (blockers []blocker, closed map[int32]bool) {
	// A StatefulSet's pod that comes back to its volume finds its siblings where they were, if they go one at a time.
	returns := open.site && !z.anyMoment && z.Start != nil && len(t.PodClaims) > 0 && t.RunningPods() == 0 &&
		(t.Unavailable <= 1 || z.Event.Drains)
	closed = map[int32]bool{}
	for _, k := range t.Rules.Conflicts {
		if open.constraint == k {
			continue
		}
		rivals := slices.DeleteFunc(slices.Clone(k.Revisions), func(r *model.Revision) bool {
			if w := r.Workload; k.Topology.Fine && w.IsDaemon() && r != t.Target && (w != t.Workload || t.Lead() > 0) {
				for _, n := range w.Targets {
					closed[n] = true
				}
			}
			return k.Topology.Fine && (r.Workload.IsDaemon() || !z.mayMeet(t, r))
		})
		own := !slices.ContainsFunc(rivals, func(r *model.Revision) bool { return r.Workload != t.Workload })
		blockers = append(blockers, blocker{
			topology: k.Topology, pods: z.among(t, rivals), cost: func(int32) int64 { return 1 },
			sparesOne: returns && own && z.Rules.Of(t.Current).Apart(t.Current) == k.Topology,
		})
	}
	for i, sp := range t.Rules.Spreads {
		if open.constraint != sp {
			b := z.spreadBlocker(t, sp)
			b.sparesOne = returns && sp.CountsOnly(t.Revisions...) && z.Rules.Of(t.Current).Spreads[i].CountsOnly(t.Revisions...) &&
				(oneDomainEach(sp.Topology, open.groups) || sp.MaxSkew == 1 && !z.Event.Drains)
			blockers = append(blockers, b)
		}
	}
	return blockers, closed
}

func oneDomainEach(t *model.Topology, groups [][]int32) bool {
	return !slices.ContainsFunc(groups, func(nodes []int32) bool {
		return slices.ContainsFunc(nodes, func(n int32) bool { return t.Domain[n] != t.Domain[nodes[0]] })
	})
}

// canBlock reports whether the run's pods might block all that an opening leaves a task. If they can, it may say how.
func (z *certifier) canBlock(t *task, open opening) (p *Packing, blocked bool) {
	if open.least < 1 || open.least > len(open.groups) {
		return nil, true
	}
	blockers, closed := z.blockers(t, open)
	var k *Packer
	for nodes, spare := range open.choices {
		for _, b := range blockers {
			spare += b.closes(nodes)
		}
		if z.Event.Evicts(t.Workload) && !open.cordonAside {
			spare++
		}
		if nodes = model.Keep(nodes, func(n int32) bool { return !closed[n] }); z.plainlyRoomy(t.Target.Request, nodes, spare) {
			continue
		}
		if k == nil {
			if z.gathering -= len(z.Tasks); z.gathering < 0 {
				return nil, true
			}
			k = z.newPacker(t, open)
		}
		if p, blocked := k.Block(t.Target.Request, nodes, spare); blocked {
			if p != nil {
				p.Victim, p.Site = t.Workload, open.site
			}
			return p, true
		}
	}
	return nil, false
}

// plainlyRoomy is a coarse form of the argument that many tasks share, so that its cost does not grow with their square. It counts
// every pod, the waiting one's own too, and rounds the request and the spare nodes up. Each of those only makes blocking easier.
func (z *certifier) plainlyRoomy(request []int64, nodes []int32, spare int) bool {
	rounded, spare := RoundUp(request), int(RoundUp([]int64{int64(spare)})[0])
	key := fmt.Appendf(nil, "%v%d", rounded, spare)
	for _, n := range nodes {
		key = binary.AppendUvarint(key, uint64(n))
	}
	roomy, known := z.roomy[string(key)]
	if !known {
		if z.everyone == nil {
			anyNode := &filter.Rules{Nodes: z.Rules.NodeSetOf(make([]filter.Reason, len(z.Free)))}
			z.everyone = z.newPacker(&task{Rules: anyNode}, anyOf(0))
		}
		roomy = z.everyone.CannotFill(rounded, nodes, spare)
		z.roomy[string(key)] = roomy
	}
	return roomy
}

// RoundUp returns some amounts with two significant bits each, so that those of about one size become the same.
func RoundUp(amounts []int64) (rounded []int64) {
	for _, n := range amounts {
		grain := int64(1) << max(0, bits.Len64(uint64(n))-2)
		rounded = append(rounded, (n+grain-1)/grain*grain)
	}
	return rounded
}

// choices yields sets of nodes that cover every way in which the least number of groups can be open,
// each with the number of its nodes that need not be among them.
func (open opening) choices(yield func(nodes []int32, spare int) bool) {
	const fewGroups = 5
	groups, fine := open.groups, !slices.ContainsFunc(open.groups, func(nodes []int32) bool { return len(nodes) != 1 })
	switch {
	case open.least == 1:
		for _, nodes := range groups {
			if !yield(nodes, 0) {
				break
			}
		}
	case len(groups) <= fewGroups && !fine:
		for choice := range uint(1) << len(groups) {
			var nodes []int32
			for i, group := range groups {
				if choice>>i&1 == 1 {
					nodes = append(nodes, group...)
				}
			}
			if bits.OnesCount(choice) == open.least && !yield(nodes, 0) {
				return
			}
		}
	default:
		bySize := slices.SortedFunc(slices.Values(groups), func(a, b []int32) int { return len(a) - len(b) })
		yield(slices.Concat(groups...), len(slices.Concat(bySize[open.least:]...)))
	}
}

// newPacker gathers the pods that can take room while one of a task waits.
func (z *certifier) newPacker(waiting *task, open opening) *Packer {
	var daemons []*task
	k := NewPacker(z.Model, z.steps, func(n int32) (least, most []int64) { return z.spaceOn(n, daemons) })
	for _, t := range z.Tasks {
		if t.IsDaemon() {
			if t != waiting {
				daemons = append(daemons, t)
			}
			if t.Lead() > 0 && (t == waiting || z.anyMoment) {
				daemons = append(daemons, t)
			}
			continue
		}
		pods, perNode := z.others(t, waiting), t.PerNodeByVolumes
		if t == waiting {
			pods, perNode = min(pods, open.ownInAll), min(perNode, open.ownPerNode)
		}
		if lots := z.lotsOf(t, waiting, min(pods, perNode)); pods > 0 && len(lots) > 0 {
			k.Add(t.Workload, pods, t != waiting, lots...)
		}
	}
	return k
}

// spaceOn returns the least and the most that the standing pods, and one pod of each of some DaemonSets, leave of a node.
func (z *certifier) spaceOn(n int32, daemons []*task) (least, most []int64) {
	least, most = slices.Clone(z.Free[n]), slices.Clone(z.Free[n])
	for r, amount := range z.standing[n] {
		if least[r] -= amount; !z.Event.Drains {
			most[r] -= amount
		}
	}
	for _, t := range daemons {
		if _, runs := slices.BinarySearch(t.Targets, n); !runs {
			continue
		}
		for r, largest := range t.Target.Request {
			smallest := largest
			for _, other := range t.Revisions {
				largest, smallest = max(largest, other.Request[r]), min(smallest, other.Request[r])
			}
			if least[r] = max(least[r]-largest, -unfillable); z.settled[t] {
				most[r] = max(most[r]-smallest, -unfillable)
			}
		}
	}
	return least, most
}

// lotsOf returns the ways in which a task's pods can be on the nodes of one that waits.
func (z *certifier) lotsOf(t, waiting *task, most int) []Lot {
	var lots []Lot
	// A node with a pod that the waiting one conflicts with is closed already, so that pod helps to fill no other.
	helps := func(r *model.Revision) bool {
		return most > 0 && z.mayMeet(waiting, r) && (t != waiting || t.Rules.Apart(r) == nil)
	}
	replaced := z.settled[t] && t.Rolls && t.Keeps == 0
	for _, r := range t.Made {
		twin := func(l Lot) bool {
			return l.Revision.Shape == r.Shape && l.Nodes == z.Rules.Of(r).Nodes && t.Next != nil
		}
		if helps(r) && (!replaced || r == t.Target) && !slices.ContainsFunc(lots, twin) {
			lots = append(lots, Lot{Revision: r, Nodes: z.Rules.Of(r).Nodes, PerNode: min(most, z.density(t, r))})
		}
	}
	for _, r := range t.Revisions {
		if (slices.Contains(t.Old, r) && !replaced || r.Generation == model.Surplus && z.excess(t) > 0) && helps(r) {
			l := Lot{Revision: r, running: map[int32]int{}}
			for _, pod := range r.Running {
				l.running[pod.Node]++
			}
			lots = append(lots, l)
		}
	}
	return lots
}
