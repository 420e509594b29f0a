package solve

import (
	"fmt"
	"slices"

	"github.com/krm-harness/krm-harness/internal/admission/note"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/prove/filter"
	"github.com/krm-harness/krm-harness/internal/prove/model"
	"github.com/krm-harness/krm-harness/internal/prove/solve/outlook"
	"github.com/krm-harness/krm-harness/internal/text"
	"github.com/krm-harness/krm-harness/internal/workload"
)

// Shortfall is a proof that no order finishes. Its message may be empty, if the scheduler's summary says it all.
type Shortfall struct {
	note.Problem
	// Workload is the one that is sure to be stuck, or nil if it could be any.
	Workload *model.Workload
	// Alone is set if that one is stuck whatever the others do. Otherwise Rivals are those that were counted, or nil for all.
	Alone  bool
	Rivals []*outlook.Task
	// Quota is set if it is a ResourceQuota that is short, of which the message says all.
	Quota bool
}

// census shows by counting that no order succeeds. It looks at one moment that every successful order has:
// its end or, with surge, when a workload has all the new pods that it needs before an old one may go.
type census struct {
	*outlook.Outlook
	surge bool
	// Tasks are those that are counted. They may be only some of the outlook's.
	Tasks []*outlook.Task
	// free is, by node, what the standing pods leave.
	free [][]int64
}

// shortfall returns nil if counting proves nothing.
func shortfall(o *outlook.Outlook) *Shortfall { return newCensus(o).of(o.Tasks...) }

func newCensus(o *outlook.Outlook) census {
	z := census{Outlook: o, surge: o.Start != nil, free: slices.Clone(o.Free)}
	for n, load := range o.StandingLoad(func(*outlook.Task) bool { return true }) {
		z.free[n] = slices.Clone(o.Free[n])
		for r, amount := range load {
			z.free[n][r] -= amount
		}
	}
	return z
}

// of returns a proof that no order finishes all of some tasks, or nil.
func (z census) of(tasks ...*outlook.Task) *Shortfall {
	z.Tasks = tasks
	tests := []func() *Shortfall{z.noNode, z.overQuota, z.tooFewPlaces, z.daemonsOverfill, z.tooLittleRoom, z.noFirstStep}
	if z.Event.Drains {
		tests = []func() *Shortfall{z.neverDrained}
	}
	for _, test := range tests {
		if short := test(); short != nil {
			return short
		}
	}
	return nil
}

// present returns the fewest pods of its target's size that a task has bound at that moment, beside the standing ones and a surge.
func (z census) present(t *outlook.Task) int {
	switch {
	case !z.surge && !t.Binds:
		return 0
	case !z.surge && len(t.Old) > 0:
		return max(0, t.Loose-t.Keeps)
	case !t.Rolls:
		return t.Loose
	case t.Update == workload.Recreate:
		return 0
	}
	return t.Size - min(t.Unavailable, t.Size-t.Keeps)
}

// extra returns the pods that a task needs room for beyond present, and whether the moment is one of its own.
func (z census) extra(t *outlook.Task) (pods int, applies bool) {
	if z.surge {
		return t.Lead(), t.Lead() > 0
	}
	return 0, z.present(t) > 0
}

// short words a shortfall of some rivals. With a surge it belongs to the workload that needs one.
func (z census) short(t *outlook.Task, rivals []*outlook.Task, message string) *Shortfall {
	short := &Shortfall{Problem: note.Problem{Message: message}, Rivals: rivals}
	if z.surge {
		short.Object, short.Workload = t.Object, t.Workload
	}
	return short
}

func (z census) noNode() *Shortfall {
	for _, t := range z.Tasks {
		if t.Binds && (len(t.Rules.Nodes.List) == 0 || t.IsDaemon() && len(t.Rules.Nodes.List) < t.Loose) {
			return &Shortfall{Workload: t.Workload, Alone: true}
		}
	}
	return nil
}

func (z census) overQuota() *Shortfall {
	for l, limit := range z.Limits {
		var demand int64
		for _, t := range z.Tasks {
			demand = inventory.Add(demand, inventory.Add(t.StandingUsage(l), inventory.Times(t.Target.Usage[l], z.present(t))))
		}
		for _, t := range z.Tasks {
			extra, applies := z.extra(t)
			usage := t.Target.Usage[l]
			need := inventory.Add(demand, inventory.Times(usage, extra))
			if t.Finishes() && t.Binds {
				need, applies = usage, true
			}
			if applies && usage > 0 && need > limit.Room() {
				users := slices.DeleteFunc(slices.Clone(z.Tasks), func(t *outlook.Task) bool { return t.MostUsage(l) == 0 })
				short := z.short(t, users, fmt.Sprintf("the manifests need %s at once, and %s", limit.Phrase(need), limit))
				short.Fix, short.Quota = limit.Raise(need), true
				return short
			}
		}
	}
	return nil
}

// tooFewPlaces looks at each workload alone.
func (z census) tooFewPlaces() *Shortfall {
	for _, t := range z.Tasks {
		extra, applies := z.extra(t)
		if !applies || t.IsDaemon() || t.Rules.Nodes != z.Rules.Of(t.Current).Nodes {
			continue
		}
		pods, need := z.present(t)+extra, text.Count(z.present(t), "pod")
		if z.surge {
			need = fmt.Sprintf("%s (%d + %d surge)", text.Count(pods, "pod"), t.Size, extra)
		} else if pods < t.Size {
			need = fmt.Sprintf("%d more of its %s", pods, text.Count(t.Size, "pod"))
		}
		if places := z.places(t); places < int64(pods) {
			message := fmt.Sprintf("it needs %s at once, and the nodes can take only %d", need, places)
			return &Shortfall{Problem: note.Problem{Object: t.Object, Message: message}, Workload: t.Workload, Alone: true}
		}
	}
	return nil
}

// placesByNode returns the most pods of a task that each node can hold, and their sum.
func (z census) placesByNode(t *outlook.Task, free [][]int64) (byNode []int64, most int64) {
	byNode = make([]int64, len(free))
	apart := z.Rules.Of(t.Current).Apart(t.Current)
	if t.Rules.Apart(t.Current) != apart {
		apart = nil
	}
	for _, n := range t.Rules.Nodes.List {
		if byNode[n] = inventory.Most; apart != nil {
			byNode[n] = 1
		}
		for r, amount := range t.Target.Request {
			if amount > 0 && !z.IsShared(r) {
				byNode[n] = min(byNode[n], max(0, free[n][r])/amount)
			}
		}
		most = inventory.Add(most, byNode[n])
	}
	if apart != nil {
		most = min(most, int64(len(model.NonEmpty(apart.Group(t.Rules.Nodes.List)))))
	}
	return byNode, most
}

// places returns the most pods of a task that the nodes can hold before any of them is deleted.
func (z census) places(t *outlook.Task) int64 {
	byNode, most := z.placesByNode(t, z.free)
	for _, claim := range t.Target.Claims {
		if !slices.ContainsFunc(claim.Choices(), func(v *model.Volume) bool { return !claim.AttachesOnce(v) }) {
			most = min(most, slices.Max(byNode))
		}
	}
	if t.RunningPods() > 0 {
		return most
	}
	for i, sp := range t.Rules.Spreads {
		// The old pods must have been placed under the same rule, counting the same pods.
		first := z.Rules.Of(t.Current).Spreads[i]
		if slices.Contains(sp.Revisions, t.Current) && slices.Contains(sp.Revisions, t.Target) && slices.Equal(first.Revisions, sp.Revisions) {
			most = min(most, spreadPlaces(sp, t.Workload, byNode))
		}
	}
	return most
}

// spreadPlaces rests on this: no domain gets more than maxSkew ahead of what the smallest can hold.
func spreadPlaces(sp *filter.Spread, w *model.Workload, byNode []int64) int64 {
	room := make([]int64, len(sp.Residents))
	for n, places := range byNode {
		if sp.Counted[n] {
			room[sp.Topology.Domain[n]] = inventory.Add(room[sp.Topology.Domain[n]], places)
		}
	}
	floor := int64(0)
	if len(sp.Domains) >= sp.MinDomains {
		if slices.ContainsFunc(sp.Revisions, func(r *model.Revision) bool { return r.Workload != w }) {
			return inventory.Most
		}
		floor = inventory.Most
		for _, d := range sp.Domains {
			floor = min(floor, int64(sp.Residents[d])+room[d])
		}
	}
	var most int64
	for _, d := range sp.Domains {
		most = inventory.Add(most, max(0, min(room[d], floor+int64(sp.MaxSkew)-int64(sp.Residents[d]))))
	}
	return most
}

// daemonsOverfill looks at each node with just the DaemonSets' pods that never leave it.
func (z census) daemonsOverfill() *Shortfall {
	steady := slices.DeleteFunc(slices.Clone(z.Tasks), func(t *outlook.Task) bool { return !t.IsDaemon() || z.present(t) < t.Size })
	for _, t := range steady {
		extra, applies := z.extra(t)
		for _, n := range t.Targets {
			need, clash := make([]int64, len(z.Resources)), false
			for _, other := range steady {
				if other.Rules.Selection.Reasons[n] == filter.None {
					model.AddTimes(need, other.Target.Request, 1)
					clash = clash || (other != t || extra > 0) && filter.PortsClash(t.Target.Ports, other.Target.Ports)
				}
			}
			model.AddTimes(need, t.Target.Request, extra)
			for r := range need {
				clash = clash || need[r] > max(0, z.free[n][r]) && !z.IsShared(r)
			}
			if applies && clash {
				return &Shortfall{Rivals: steady}
			}
		}
	}
	return nil
}

// tooLittleRoom sums up the workloads that are confined to the nodes of one of them, and then all of them.
func (z census) tooLittleRoom() *Shortfall {
	var sets []*filter.NodeSet
	everywhere := slices.Repeat([]filter.Reason{filter.Unselected}, len(z.free))
	for _, t := range z.Tasks {
		for _, r := range t.Made {
			if set := z.Rules.Of(r).Nodes; !slices.Contains(sets, set) {
				sets = append(sets, set)
				for _, n := range set.List {
					everywhere[n] = filter.None
				}
			}
		}
	}
	for _, set := range append([]*filter.NodeSet{z.Rules.NodeSetOf(everywhere)}, sets...) {
		inside := map[*filter.NodeSet]bool{}
		for _, other := range sets {
			inside[other] = other.Within(set)
		}
		members := slices.DeleteFunc(slices.Clone(z.Tasks), func(t *outlook.Task) bool {
			return slices.ContainsFunc(t.Made, func(r *model.Revision) bool { return !inside[z.Rules.Of(r).Nodes] })
		})
		for r := range z.Resources {
			if short := z.overfills(members, set, r); short != nil && !z.IsShared(r) {
				return short
			}
		}
	}
	return nil
}

// overfills compares amounts of a resource, and then numbers of large pods, since what a node has left over is lost to them.
func (z census) overfills(members []*outlook.Task, set *filter.NodeSet, r int) *Shortfall {
	name := z.Resources[r]
	format := func(amount int64) string { return inventory.Format(name, amount) + " " + string(name) }
	var demand, free int64
	for _, t := range members {
		demand = inventory.Add(demand, inventory.Times(t.Target.Request[r], z.present(t)))
	}
	for _, n := range set.List {
		free = inventory.Add(free, max(0, z.free[n][r]))
	}
	tried := map[int64]bool{0: true}
	for _, t := range members {
		extra, applies := z.extra(t)
		size := t.Target.Request[r]
		if !applies || tried[size] {
			continue
		}
		tried[size] = true
		if need := inventory.Add(demand, inventory.Times(size, extra)); need > free {
			return z.short(t, members, fmt.Sprintf("the manifests need %s at once, and %s is free on %s, which is %s too little",
				format(need), format(free), z.where(set), format(need-free)))
		}
		pods, places := extra, int64(0)
		for _, other := range members {
			if other.Target.Request[r] >= size {
				pods += z.present(other)
			}
		}
		for _, n := range set.List {
			places = inventory.Add(places, max(0, z.free[n][r])/size)
		}
		if int64(pods) > places {
			return z.short(t, members, fmt.Sprintf("the manifests need %s of at least %s at once, and there is room for only %d on %s",
				text.Count(pods, "pod"), format(size), places, z.where(set)))
		}
	}
	return nil
}

// where names a few nodes, and counts many.
func (z census) where(set *filter.NodeSet) string {
	const few = 3
	if len(set.List) > few {
		return fmt.Sprintf("the %d feasible nodes", len(set.List))
	}
	return text.List(z.NodeNames(set.List))
}
