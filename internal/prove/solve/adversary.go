package solve

import (
	"slices"

	"github.com/krm-harness/krm-harness/internal/prove/model"
	"github.com/krm-harness/krm-harness/internal/prove/sim"
	"github.com/krm-harness/krm-harness/internal/prove/solve/certificate"
)

// adversary plays a packing.
type adversary struct {
	*certificate.Packing
	full, spared map[int32]bool
	// tested is the event in which the victim is to get stuck. With keepAway, pods that will be replaced stay off the nodes till then.
	tested   *sim.Event
	keepAway bool
}

// foes play a packing as far as the rules allow. If pods are replaced, it is also tried with only the new ones in the way.
func (a *attempt) foes(p *certificate.Packing) (policies []policy) {
	foe := adversary{Packing: p, full: map[int32]bool{}, spared: map[int32]bool{}, tested: a.Event}
	for _, n := range p.Full {
		foe.full[n] = true
	}
	for _, n := range p.Spared {
		foe.spared[n] = true
	}
	order := hardestFirst(a.World, a.Workloads)
	order = slices.Insert(slices.DeleteFunc(order, func(w *model.Workload) bool { return w == p.Victim }), 0, p.Victim)
	for _, foe.keepAway = range []bool{false, true} {
		if !foe.keepAway || a.Start != nil && !foe.tested.Drains {
			policies = append(policies, policy{order: order, rate: foe.rate, rateRemoval: foe.rateRemoval, reluctance: foe.reluctance,
				everyNode: true})
		}
	}
	return policies
}

// owed returns how many more of a workload's pods the plan wants on a node. Only the victim's old pods will stay.
func (a adversary) owed(s *sim.State, w *model.Workload, n int32) int {
	owed := a.Pods[w][n]
	for _, r := range s.Hosted[n] {
		if r.Workload == w && (w == a.Victim || !s.Event(w).Replaces(r)) {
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
	switch away := a.keepAway && w != a.Victim && a.tested.Replaces(mv.Revision) && len(w.PodClaims)+len(mv.Revision.Claims) == 0; {
	case !away && a.owed(s, w, n) > 0:
		return planned
	case w != a.Victim:
		inside = a.full[n]
	case a.spared[n] && siblings(s, mv) == 0:
		return closing
	case a.Site:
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
	case w == a.Victim && !a.Site:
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
	case w == a.Victim && s.Event(w) != a.tested:
		return keen
	case w == a.Victim && a.Site && s.Event(w).Targets[w.ID] != w.Current:
		if a.full[mv.Node] || a.spared[mv.Node] {
			return last
		}
		return keen
	case w == a.Victim:
		if rating == unwanted || w.IsDaemon() || s.Census(w).Ready+1 >= w.Size {
			return last
		}
		return keen
	case rating == planned || w.IsDaemon() || rating == harmless && len(a.Pods[w]) == 0:
		return keen
	}
	return reluctant
}
