package solve

import (
	"slices"

	"github.com/krm-harness/krm-harness/internal/prove/model"
	"github.com/krm-harness/krm-harness/internal/prove/sim"
)

// packing is a plan to leave a workload no node. It heeds little but room,
// and proves nothing until it has been played by the real rules.
type packing struct {
	victim *model.Workload
	// full are the nodes to fill, and spared those that something else must close.
	full, spared []int32
	// pods has each workload's pods by node.
	pods map[*model.Workload]map[int32]int
	// site is set if the victim is to be held to these nodes by a volume.
	site bool
}

// assign shares out the pods in the bins among the owners of each stock, to those first that have most left.
func (p *packing) assign(k *packer, bins []*bin) {
	p.pods = map[*model.Workload]map[int32]int{}
	for _, b := range bins {
		if !slices.ContainsFunc(b.pods, func(pods int) bool { return pods > 0 }) {
			p.spared = append(p.spared, b.node)
			continue
		}
		p.full = append(p.full, b.node)
		for i, pods := range b.pods {
			for range min(pods, MostPods) {
				p.give(k.stocks[k.lots[i].stock].owners, b.node)
			}
		}
	}
}

func (p *packing) give(owners []owner, n int32) {
	var best *owner
	for i, o := range owners {
		if o.pods > 0 && p.pods[o.workload][n] < o.perNode && (best == nil || o.pods > best.pods) {
			best = &owners[i]
		}
	}
	if best == nil {
		return
	}
	if best.pods--; p.pods[best.workload] == nil {
		p.pods[best.workload] = map[int32]int{}
	}
	p.pods[best.workload][n]++
}

// adversary plays a packing.
type adversary struct {
	*packing
	full, spared map[int32]bool
	// tested is the event in which the victim is to get stuck. With keepAway, pods that will be replaced stay off the nodes till then.
	tested   *sim.Event
	keepAway bool
}

// impose plays a packing as far as the rules allow. If pods are replaced, it is also tried with only the new ones in the way.
func (a *attempt) impose(p *packing) {
	foe := adversary{packing: p, full: map[int32]bool{}, spared: map[int32]bool{}, tested: a.Event}
	for _, n := range p.full {
		foe.full[n] = true
	}
	for _, n := range p.spared {
		foe.spared[n] = true
	}
	order := hardestFirst(a.World, a.Workloads)
	order = slices.Insert(slices.DeleteFunc(order, func(w *model.Workload) bool { return w == p.victim }), 0, p.victim)
	for _, foe.keepAway = range []bool{false, true} {
		if a.Failure == nil && (!foe.keepAway || a.Start != nil && !foe.tested.Drains) {
			a.try(policy{order: order, rate: foe.rate, rateRemoval: foe.rateRemoval, reluctance: foe.reluctance, everyNode: true}, false)
		}
	}
}

// owed returns how many more of a workload's pods the plan wants on a node. Only the victim's old pods will stay.
func (a adversary) owed(s *sim.State, w *model.Workload, n int32) int {
	owed := a.pods[w][n]
	for _, r := range s.Hosted[n] {
		if r.Workload == w && (w == a.victim || !s.Event(w).Replaces(r)) {
			owed--
		}
	}
	return owed
}

// The ratings of a node for a new pod.
const (
	unwanted = iota
	harmless
	closing
	planned
)

func (a adversary) rate(s *sim.State, mv sim.Move) float64 {
	w, n := mv.Revision.Workload, mv.Node
	if mv.Volume != nil {
		if slices.ContainsFunc(mv.Volume.Nodes, func(n int32) bool { return a.full[n] || a.spared[n] }) || len(mv.Volume.Nodes) == 0 {
			return planned
		}
		return harmless
	}
	inside := a.full[n] || a.spared[n]
	switch away := a.keepAway && w != a.victim && a.tested.Replaces(mv.Revision) && len(w.PodClaims)+len(mv.Revision.Claims) == 0; {
	case !away && a.owed(s, w, n) > 0:
		return planned
	case w != a.victim:
		inside = a.full[n]
	case a.spared[n] && siblings(s, mv) == 0:
		return closing
	case a.site:
		inside = !inside
	}
	if inside {
		return unwanted
	}
	return harmless
}

// rateRemoval deletes old pods first where they keep planned ones out, and the victim's where they do not help.
func (a adversary) rateRemoval(s *sim.State, mv sim.Move) float64 {
	w := mv.Revision.Workload
	switch {
	case w == a.victim && !a.site:
		return float64(-a.owed(s, w, mv.Node))
	case a.full[mv.Node]:
		return 1
	}
	return 0
}

// reluctance holds the victim back once it has only the planned nodes left, and other pods while the plan still wants them elsewhere.
func (a adversary) reluctance(s *sim.State, mv sim.Move, rating float64) reluctance {
	w := mv.Revision.Workload
	switch {
	case !mv.Binds():
		return keen
	case w == a.victim && s.Event(w) != a.tested:
		return keen
	case w == a.victim && a.site && s.Event(w).Targets[w.ID] != w.Current:
		if a.full[mv.Node] || a.spared[mv.Node] {
			return last
		}
		return keen
	case w == a.victim:
		if rating == unwanted || w.IsDaemon() || s.Census(w).Ready+1 >= w.Size {
			return last
		}
		return keen
	case rating == planned || w.IsDaemon() || rating == harmless && len(a.pods[w]) == 0:
		return keen
	}
	return reluctant
}
