package prove

import (
	"fmt"
	"slices"

	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/text"
	"github.com/krm-harness/krm-harness/internal/workload"
)

// census shows by counting that no order succeeds. It looks at one moment that
// every successful order has: the end of the install, or the binding of the first
// new pod of a workload that may not delete an old one before that.
type census struct {
	*model
	units []*unit
	phase phase
}

// shortfall is a proof that a phase cannot finish. Its message may be empty, if the scheduler's summary says it all.
type shortfall struct {
	problem
	// unit is the one that is sure to be stuck, or nil if it could be any.
	unit *unit
	// missing is the number of the unit's pods that have no place, if that is known.
	missing int64
}

// shortfall returns nil if counting proves nothing.
func (m *model) shortfall(units []*unit, p phase) *shortfall {
	z := census{m, units, p}
	for _, test := range []func() *shortfall{z.noNode, z.overQuota, z.tooFewPlaces, z.daemonsOverfill, z.tooLittleRoom} {
		if short := test(); short != nil {
			return short
		}
	}
	return nil
}

// present returns the fewest pods that a unit has bound at that moment, a surge aside.
func (z census) present(u *unit) int {
	switch {
	case z.phase == install || u.next == nil:
		return u.lasting()
	case u.Update == workload.Recreate:
		return 0
	}
	return u.size - min(u.unavailable, u.updates)
}

// extra returns the pods that a unit needs room for beyond present, and whether its moment comes in this phase.
func (z census) extra(u *unit) (pods int, applies bool) {
	if z.phase == install {
		return 0, !u.Finishes()
	}
	return 1, u.mustSurge(rollout)
}

func (z census) need(u *unit) string {
	if z.phase == rollout {
		return fmt.Sprintf("%s (%d + 1 surge)", text.Count(u.size+1, "pod"), u.size)
	}
	return text.Count(u.size, "pod")
}

// short words a shortfall. In a rollout it belongs to the unit that must surge.
func (z census) short(u *unit, message, fix string) *shortfall {
	if z.phase == install {
		return &shortfall{problem: problem{nil, message, fix}}
	}
	return &shortfall{problem: problem{u.Object, message, surgeFix(u) + ", or " + fix}, unit: u}
}

func (z census) noNode() *shortfall {
	for _, u := range z.units {
		if c := u.classIn(z.phase); c != nil && len(c.nodes.list) < max(1, len(u.targets)) {
			return &shortfall{unit: u}
		}
	}
	return nil
}

func (z census) overQuota() *shortfall {
	for l, limit := range z.limits {
		demand := z.demand(z.units, l, z.present)
		for _, u := range z.units {
			extra, applies := z.extra(u)
			need := demand + int64(extra)*u.usage[l]
			if u.Finishes() && z.phase == install {
				need, applies = u.usage[l], true
			}
			if applies && u.usage[l] > 0 && need > limit.room() {
				return z.short(u, fmt.Sprintf("the run needs %s at once, and %s", limit.phrase(need), limit), limit.raise(need))
			}
		}
	}
	return nil
}

// tooFewPlaces looks at each unit alone.
func (z census) tooFewPlaces() *shortfall {
	for _, u := range z.units {
		extra, applies := z.extra(u)
		if !applies || u.isDaemon() || u.classIn(z.phase).nodes != u.current.nodes {
			continue
		}
		if places := z.places(u); places < int64(u.size+extra) {
			message := fmt.Sprintf("it needs %s at once, and the nodes have places for %d", z.need(u), places)
			return &shortfall{problem{object: u.Object, message: message}, u, int64(u.size+extra) - places}
		}
	}
	return nil
}

// places returns the most pods of a unit that the nodes can hold before any of them is deleted.
func (z census) places(u *unit) int64 {
	c := u.classIn(z.phase)
	byNode := make([]int64, len(z.free))
	var most int64
	for _, n := range c.nodes.list {
		byNode[n] = inventory.Most
		for r, amount := range u.request {
			if amount > 0 {
				byNode[n] = min(byNode[n], z.free[n][r]/amount)
			}
		}
		most = inventory.Add(most, byNode[n])
	}
	if t := u.current.ownConflict(u.current); t != nil && c.ownConflict(u.current) == t {
		occupied := slices.DeleteFunc(t.domainsOf(c.nodes.list), func(marked bool) bool { return !marked })
		most = min(most, int64(len(occupied)))
		for n := range byNode {
			byNode[n] = min(byNode[n], 1)
		}
	}
	for i, sp := range c.spreads {
		// The old pods must have been placed under the same rule, counting the same pods.
		if first := u.current.spreads[i]; slices.Contains(sp.classes, u.current) && slices.Contains(sp.classes, c) && slices.Equal(first.classes, sp.classes) {
			most = min(most, sp.places(u, byNode))
		}
	}
	return most
}

// places rests on this: no domain gets more than maxSkew ahead of what the smallest can hold.
func (sp *spread) places(u *unit, byNode []int64) int64 {
	room := make([]int64, len(sp.residents))
	for n, places := range byNode {
		if sp.counted[n] {
			room[sp.topology.domain[n]] = inventory.Add(room[sp.topology.domain[n]], places)
		}
	}
	floor := int64(0)
	if len(sp.domains) >= sp.minDomains {
		if slices.ContainsFunc(sp.classes, func(other *class) bool { return other.unit != u }) {
			return inventory.Most
		}
		floor = inventory.Most
		for _, d := range sp.domains {
			floor = min(floor, int64(sp.residents[d])+room[d])
		}
	}
	var most int64
	for _, d := range sp.domains {
		most = inventory.Add(most, max(0, min(room[d], floor+int64(sp.maxSkew)-int64(sp.residents[d]))))
	}
	return most
}

// daemonsOverfill looks at each node with just the DaemonSets' pods that never leave it.
func (z census) daemonsOverfill() *shortfall {
	steady := slices.DeleteFunc(slices.Clone(z.units), func(u *unit) bool { return !u.isDaemon() || z.present(u) < u.size })
	for _, u := range steady {
		extra, applies := z.extra(u)
		for _, n := range u.targets {
			need, clash := make([]int64, len(z.resources)), false
			for _, w := range steady {
				if w.selection.obstacles[n] == none {
					addTimes(need, w.request, 1)
					clash = clash || (w != u || extra > 0) && portsClash(u.ports, w.ports)
				}
			}
			if addTimes(need, u.request, extra); applies && (clash || !covers(z.free[n], need)) {
				return &shortfall{}
			}
		}
	}
	return nil
}

// tooLittleRoom sums up the units that are confined to the nodes of one of them, and then all units.
func (z census) tooLittleRoom() *shortfall {
	var sets []*nodeSet
	everywhere := slices.Repeat([]obstacle{unselected}, len(z.free))
	for _, u := range z.units {
		for _, set := range u.nodeSets() {
			if !slices.Contains(sets, set) {
				sets = append(sets, set)
				for _, n := range set.list {
					everywhere[n] = none
				}
			}
		}
	}
	for _, set := range append([]*nodeSet{z.nodeSetOf(everywhere)}, sets...) {
		inside := map[*nodeSet]bool{}
		for _, other := range sets {
			inside[other] = other.within(set)
		}
		members := slices.DeleteFunc(slices.Clone(z.units), func(u *unit) bool {
			return slices.ContainsFunc(u.nodeSets(), func(other *nodeSet) bool { return !inside[other] })
		})
		for r := range z.resources {
			if short := z.overfills(members, set, r); short != nil {
				return short
			}
		}
	}
	return nil
}

// overfills compares amounts of a resource, and then numbers of large pods, since what a node has left over is lost to them.
func (z census) overfills(members []*unit, set *nodeSet, r int) *shortfall {
	name, where := z.resources[r], z.nodeNames(set.list)
	var demand, free int64
	for _, u := range members {
		demand = inventory.Add(demand, inventory.Times(u.request[r], z.present(u)))
	}
	for _, n := range set.list {
		free = inventory.Add(free, max(0, z.free[n][r]))
	}
	tried := map[int64]bool{0: true}
	for _, u := range members {
		extra, applies := z.extra(u)
		size := u.request[r]
		if !applies || tried[size] {
			continue
		}
		tried[size] = true
		if need := demand + int64(extra)*size; need > free {
			return z.short(u, fmt.Sprintf("the run needs %[2]s %[1]s at once, and %[3]s %[1]s is free on %[4]s", name, inventory.Format(name, need), inventory.Format(name, free), where),
				fmt.Sprintf("needs at least %s more %s on %s", inventory.Format(name, need-free), name, where))
		}
		pods, places := extra, int64(0)
		for _, w := range members {
			if w.request[r] >= size {
				pods += z.present(w)
			}
		}
		for _, n := range set.list {
			places = inventory.Add(places, max(0, z.free[n][r])/size)
		}
		if int64(pods) > places {
			return z.short(u, fmt.Sprintf("the run needs %s of at least %s %s at once, and there are places for %d on %s", text.Count(pods, "pod"), inventory.Format(name, size), name, places, where),
				fmt.Sprintf("needs room for %d more of them", int64(pods)-places))
		}
	}
	return nil
}

// nodeNames names a few nodes, and counts many.
func (m *model) nodeNames(nodes []int32) string {
	const few = 3
	if len(nodes) > few {
		return fmt.Sprintf("the %d feasible nodes", len(nodes))
	}
	return m.nodeList(nodes)
}

func (m *model) nodeList(nodes []int32) string {
	var names []string
	for _, n := range nodes {
		names = append(names, m.inv.Nodes[n].Name)
	}
	return text.List(names)
}
