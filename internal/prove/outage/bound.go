package outage

import (
	"math"
	"slices"

	"github.com/krm-harness/krm-harness/internal/prove/filter"
	"github.com/krm-harness/krm-harness/internal/prove/model"
)

// This file bounds what can become of a mover without trying any order. It looks at the cluster with every mover lifted off
// it. From there pods only arrive, so a node that refuses the mover for its room or for a pod on it does so in every order,
// and a node that takes it does so until other movers have filled it, or brought a pod that it must stay away from.

// smallEvent bounds the movers times the nodes of an event in which each pair is looked at.
const smallEvent = 5000

// lift takes the movers off their nodes, but for those that can never be evicted.
func (e *event) lift() {
	for _, m := range e.movers {
		if !m.held && m.phase != pending {
			e.move(m, model.Anywhere, pending)
		}
	}
}

// isSure reports whether each mover of a batch gets a place in every order.
func (e *event) isSure(b *batch) bool {
	if b.weighed {
		return b.sure
	}
	b.weighed = true
	if b.never || b.doubt != nil || b.service.Bare() {
		return false
	}
	for _, g := range b.service.groups {
		other := e.batchOf[g.revision()]
		if b.movers[0].before(g, 0) &&
			(!g.ready || other == nil && e.now.Count(g.revision(), model.Bound) == 0 || other != nil && !e.isSure(other)) {
			return false
		}
	}
	b.sure = all(b.differing(), e.certain)
	return b.sure
}

// oneIsSure reports whether some mover of a service that has no other pod gets a place in every order.
// While none has, they are not in each other's way.
func (e *event) oneIsSure(movers []*mover) bool {
	counts := map[int]int{}
	for _, m := range movers {
		counts[m.revision().ID] = e.moving[m.revision().ID]
	}
	for id := range counts {
		e.moving[id] = 0
	}
	sure := false
	for _, m := range movers {
		if m == m.movers[0] && !sure && !m.never && m.doubt == nil && m.first != pending && e.waitsFor(m) == nil {
			e.moving[m.revision().ID] = 1
			sure = e.certain(m)
			e.moving[m.revision().ID] = 0
		}
	}
	for id, count := range counts {
		e.moving[id] = count
	}
	return sure
}

// others counts the movers of some revisions, but for one of the batch.
func (e *event) others(b *batch, revisions ...*model.Revision) (pods int) {
	for _, r := range revisions {
		if pods += e.moving[r.ID]; r == b.revision() {
			pods--
		}
	}
	return pods
}

// lookEased turns the view to a mover, without the rules that the arrival of other movers may come to satisfy.
func (e *event) lookEased(m *mover) *filter.View {
	view := e.look(m)
	for i, sp := range m.Spreads {
		if e.others(m.batch, sp.Revisions...) > 0 {
			view.WithoutSpread(i)
		}
	}
	if m.Affinity != nil && e.others(m.batch, m.Affinity.Revisions...) > 0 {
		view.WithoutAffinity()
	}
	return view
}

// bar notes the nodes that refuse a batch in every order, where the event is small enough.
func (e *event) bar(b *batch) {
	m := b.movers[0]
	if len(e.batches)*len(e.out) > smallEvent || m.first == unborn || e.unprovided(m) != nil {
		return
	}
	b.usable = &filter.NodeSet{Reasons: make([]filter.Reason, len(e.out))}
	e.lookEased(m)
	for n := range e.out {
		if !e.takes(m, int32(n)) {
			b.usable.Reasons[n] = filter.Unselected
		}
	}
}

// hopeless reports whether no node takes a mover in any order.
func (e *event) hopeless(m *mover) bool {
	if e.unprovided(m) != nil {
		return !slices.ContainsFunc(m.Nodes.List, func(n int32) bool { return !e.out[n] })
	}
	e.lookEased(m)
	return !slices.ContainsFunc(m.Nodes.List, func(n int32) bool { return e.takes(m, n) })
}

// certain reports whether a mover gets a place in every order.
func (e *event) certain(m *mover) bool {
	if m.Affinity != nil && e.look(m).Leads() && e.others(m.batch, m.Affinity.Revisions...) > 0 {
		return false
	}
	var spoilers []spoiler
	for _, k := range m.Conflicts {
		spoilers = append(spoilers, spoiler{k.Topology, e.others(m.batch, k.Revisions...)})
	}
	for _, sp := range m.Spreads {
		spoilers = append(spoilers, spoiler{sp.Topology, e.others(m.batch, sp.Revisions...)})
	}
	coarse := slices.ContainsFunc(spoilers, func(s spoiler) bool { return s.pods > 0 && !s.topology.Fine })
	enough := e.mostFilled(m) + 1
	for _, s := range spoilers {
		enough += s.pods
	}
	for limit, done := min(enough, len(e.movers)), false; !done; limit *= 4 {
		e.look(m)
		var open []int32
		// Each other mover closes at most the node that it is on.
		if open, done = e.open(m, limit); !coarse && len(open) >= len(e.movers) || e.roomy(m, open, spoilers, done) {
			return true
		}
		for i := range m.Spreads {
			if at := len(m.Conflicts) + i; spoilers[at].pods > 0 {
				e.look(m).WithoutSpread(i)
				open, whole := e.open(m, 4*limit)
				if e.levels(m, i, open, slices.Delete(slices.Clone(spoilers), at, at+1), whole) {
					return true
				}
				done = done && whole
			}
		}
	}
	return false
}

// open returns up to so many of the nodes that take the mover that the view is turned to, and whether those are all.
// If the mover's volume is yet to be made, they are those that any volume reaches which a node of the event does.
func (e *event) open(m *mover, limit int) (nodes []int32, whole bool) {
	var volumes []*model.Volume
	for _, claim := range m.revision().ClaimsOf(m.pod.Ordinal) {
		if e.now.Volumes[claim.ID] == nil {
			for _, v := range claim.Choices() {
				if m.first != unborn || slices.ContainsFunc(e.nodes, v.Reaches) {
					volumes = append(volumes, v)
				}
			}
		}
	}
	if len(m.Nodes.List) > 0 {
		scattered(m.Nodes.List, 0, func(n int32) bool {
			if e.takes(m, n) && !slices.ContainsFunc(volumes, func(v *model.Volume) bool { return !v.Reaches(n) }) {
				nodes = append(nodes, n)
			}
			return len(nodes) < limit
		})
	}
	return nodes, len(nodes) < limit
}

// levels rests on this: a spread never refuses its emptiest domain. Call a domain good if the other movers cannot close all
// its nodes. For the mover to wait, the emptiest must be another, and every good one must be ahead of that by the skew.
func (e *event) levels(m *mover, i int, open []int32, spoilers []spoiler, thorough bool) bool {
	sp := m.Spreads[i]
	counts, byDomain, domains := slices.Clone(e.view.Counts(i)), sp.Topology.Group(open), e.view.Domains(sp, e.loss)
	floor := int32(math.MaxInt32)
	if len(domains) < sp.MinDomains {
		floor = 0
	}
	var good []int32
	for _, d := range domains {
		if e.roomy(m, byDomain[d], spoilers, thorough && !sp.Topology.Fine) {
			good = append(good, d)
		} else {
			floor = min(floor, counts[d])
		}
	}
	if floor == math.MaxInt32 {
		return len(good) > 0
	}
	needed := 0
	for _, d := range good {
		needed += max(0, int(floor-counts[d])+sp.MaxSkew-sp.Self+1)
	}
	return needed > e.others(m.batch, sp.Revisions...)
}

// survives reports whether the rules of a service's unborn pods keep some of them out of the event's nodes.
func (e *event) survives(s *service) bool {
	var revisions []*model.Revision
	pods := 0
	for _, g := range s.groups {
		if g.Unborn == 0 || !g.serves() {
			return false
		}
		revisions, pods = append(revisions, g.revision()), pods+g.Unborn
	}
	most := 0
	for _, g := range s.groups {
		most = max(most, e.mostWithin(g, revisions))
	}
	return min(pods, s.Least) > most
}

// mostWithin bounds the pods of some revisions that can be on the event's nodes while none is elsewhere, if one of a group is the last.
func (e *event) mostWithin(g *group, revisions []*model.Revision) int {
	nodes := slices.DeleteFunc(slices.Clone(e.nodes), func(n int32) bool { return !g.Nodes.Has(n) })
	domains := func(t *model.Topology) (count int, others bool) {
		marks := t.DomainsOf(nodes)
		for _, marked := range marks {
			if marked {
				count++
			}
		}
		return count, slices.ContainsFunc(g.Nodes.List, func(n int32) bool { return !t.Marked(marks, n) })
	}
	most := math.MaxInt
	if len(nodes) == 0 {
		return 0
	}
	if t := g.Apart(g.revision()); t != nil && len(revisions) == 1 {
		most, _ = domains(t)
	}
	for _, sp := range g.Spreads {
		// While a domain is empty, no other has more than the skew.
		if count, others := domains(sp.Topology); others && sp.Self == 1 && sp.CountsOnly(revisions...) {
			most = min(most, count*sp.MaxSkew)
		}
	}
	return most
}
