package outage

import (
	"math"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/internal/admission/note"
	"github.com/krm-harness/krm-harness/internal/prove/filter"
	"github.com/krm-harness/krm-harness/internal/prove/model"
)

// threat is a batch that may find no place, and the nodes on which it could then preempt.
type threat struct {
	*question
	batch *batch
	prey  []bool
}

// askOfPreemption asks of each batch that could preempt whether it ever has to.
func (e *event) askOfPreemption() (threats []threat) {
	for _, b := range e.batches {
		policy := b.revision().Workload.Pod.Spec.PreemptionPolicy
		if b.priority <= e.lowest || policy != nil && *policy == corev1.PreemptNever || b.service.Bare() ||
			e.moving[b.revision().ID] == 0 || b.movers[0].first == pending || e.isSure(b) || b.doubt != nil && e.certain(b.movers[0]) {
			continue
		}
		if prey := e.prey(b); prey != nil && !e.waitsInVain(b, prey) {
			q := &question{harm: waits, service: b.service, movers: b.movers}
			threats, e.questions = append(threats, threat{q, b, prey}), append(e.questions, q)
		}
	}
	return threats
}

// prey marks the nodes that hold a pod of lower priority, or may come to, and could take the batch's pod without those. It is
// nil if none does.
func (e *event) prey(b *batch) (prey []bool) {
	m, view := b.movers[0], e.lookEased(b.movers[0])
	lower := func(r *model.Revision) bool { return e.groups[r.ID].priority < b.priority }
	inTheWay := slices.ContainsFunc(b.Related(), lower)
	joined := slices.ContainsFunc(e.batches, func(o *batch) bool { return lower(o.revision()) && !o.never && !o.service.Bare() })
	for i, node := range e.Inventory.Nodes {
		n := int32(i)
		if e.out[n] || m.Selection.Reasons[n] != filter.None || m.service.Pinned {
			continue
		}
		reason := view.Refuses(n)
		if reason == filter.NoVolume || reason == filter.NoTopologyLabel || reason == filter.NoAffinity ||
			!inTheWay && reason != filter.None && reason != filter.PortTaken && (reason != filter.NoRoom || !e.lacksOnlyRoom(b, n)) {
			continue
		}
		// A pod that requests nothing is only in the way by a rule, or where pod slots are few.
		crowded := inTheWay || reason == filter.PortTaken || e.now.Left[n][0] <= int64(len(e.movers))
		left, found := slices.Clone(e.now.Left[n]), joined
		for _, pod := range node.Pods {
			if !pod.Deleting && e.Server.PriorityOf(pod) < b.priority {
				found, left[0] = found || crowded, left[0]+1
				for r, name := range e.Resources {
					found = found || b.revision().Request[r] > 0 && (pod.Requested[name] > 0 || e.IsAttachLimit(r) && pod.Claims != "")
					if left[r] += pod.Requested[name]; e.IsAttachLimit(r) {
						left[r] += int64(len(pod.ClaimNames()))
					}
				}
			}
		}
		if found && model.Covers(left, b.revision().Request) {
			if prey == nil {
				prey = make([]bool, len(e.out))
			}
			prey[n] = true
		}
	}
	return prey
}

// lacksOnlyRoom is for a node that the view refuses for its room. One that never had any has not met the later filters.
func (e *event) lacksOnlyRoom(b *batch, n int32) bool {
	return !b.Nodes.Has(n) || e.view.LacksOnlyRoom(n)
}

// doubtPreemption leaves unknown what a preemption could change: the lot of the preemptor, of the pods below it, and of those that
// could take what its victims leave.
func (e *event) doubtPreemption(threats []threat, sc scope) {
	threats = slices.DeleteFunc(threats, func(t threat) bool { return t.safe })
	e.questions = slices.DeleteFunc(e.questions, func(q *question) bool { return q.harm == waits })
	if len(threats) == 0 {
		return
	}
	pods, first := 0, threats[0].service
	for _, t := range threats {
		pods += len(t.movers)
	}
	exposed := func(g *group, n int32) bool {
		return slices.ContainsFunc(threats, func(t threat) bool { return t.prey[n] && e.obstructs(g, t.batch, n) })
	}
	// Each preemption clears one node, unless its victims preempt in their turn.
	spreads := slices.ContainsFunc(e.groups, func(g *group) bool {
		return g.priority > e.lowest && slices.ContainsFunc(g.revision().Running, func(p model.Pod) bool { return exposed(g, p.Node) })
	})
	if spreads {
		pods = len(e.out)
	}
	cleared := func(n int32) bool {
		return spreads || slices.ContainsFunc(threats, func(t threat) bool { return t.prey[n] })
	}
	for _, q := range e.questions {
		preempts := slices.ContainsFunc(threats, func(t threat) bool { return slices.Contains(q.movers, t.movers[0]) })
		switch {
		case preempts && !q.safe && (!q.doomed || !q.outright):
			q.doubt = note.Preemption.About(q.service.Object)
		case q.doomed && e.mayGain(q, cleared):
			q.doubt, q.outright = note.MayBePreempted.About(q.service.Object, first), false
		case q.safe && e.restsOnPrey(q, exposed):
			q.doubt = note.MayBePreempted.About(q.service.Object, first)
		}
	}
	for _, c := range e.Controllers {
		if s := e.services[c]; sc.judges(s) && !s.Bare() && !s.Finishes() && e.mayBePreempted(s, pods, exposed) {
			e.questions = append(e.questions,
				&question{harm: down, service: s, doubt: note.MayBePreempted.About(s.Object, first), waiting: groupsOf(threats)})
		}
	}
}

// mayGain reports whether a question that is doomed could end well, once preemptions have made room on some nodes.
func (e *event) mayGain(q *question, cleared func(int32) bool) bool {
	services, candidates, arriving := []*service{q.service}, slices.Clone(q.movers), 0
	if q.harm == held {
		services = q.budget.services
	}
	if q.outright {
		candidates = nil // they stay where they are, or are not replaced
	}
	for _, s := range services {
		for _, g := range s.groups {
			if g.Source != nil && g.Source.Elsewhere > 0 {
				candidates, arriving = append(candidates, &mover{batch: &batch{group: g}, phase: pending}), arriving+g.Source.Elsewhere
			}
		}
	}
	if b := q.budget; q.outright && (q.harm != held || q.overlap != nil ||
		!all(q.movers, func(m *mover) bool { return b.admits(m.ready, b.healthy+b.unborn+arriving) })) {
		return false
	}
	return slices.ContainsFunc(candidates, func(m *mover) bool {
		view, stateless := e.look(m), len(m.revision().ClaimsOf(m.pod.Ordinal)) == 0
		for i, reason := range m.Selection.Reasons {
			// A victim may also be what a rule about other pods keeps it from, on any node.
			if n := int32(i); reason == filter.None && !e.out[n] && (cleared(n) || len(m.Related()) > 0) && (stateless || view.Volumes(n) != nil) {
				return true
			}
		}
		return false
	})
}

func groupsOf(threats []threat) (groups []*group) {
	for _, t := range threats {
		groups = append(groups, t.batch.group)
	}
	return groups
}

// obstructs reports whether a group's pod on a node could be preempted for a batch's. The scheduler spares one that is not in the way.
func (e *event) obstructs(g *group, b *batch, n int32) bool {
	if g.priority >= b.priority {
		return false
	}
	// The first resource is the number of pods.
	for r, amount := range b.revision().Request {
		if amount > 0 && g.revision().Request[r] > 0 && (r > 0 || e.now.Left[n][0] <= int64(len(e.movers))) {
			return true
		}
	}
	return slices.Contains(b.Related(), g.revision())
}

// waitsInVain reports whether a batch only ever waits for its own rules, which no preemption mends. Rules about zones and the like hold
// for a whole class of nodes or for none of it, so that is so if each class keeps a place for it, or room on each node that it could clear.
func (e *event) waitsInVain(b *batch, prey []bool) bool {
	m := b.movers[0]
	if slices.ContainsFunc(b.Related(), func(r *model.Revision) bool { return e.groups[r.ID].priority < b.priority }) || b.Affinity != nil {
		return false
	}
	var coarse []*model.Topology
	var spoilers []spoiler
	heed := func(t *model.Topology, revisions []*model.Revision) {
		if t.Fine {
			spoilers = append(spoilers, spoiler{t, e.others(b, revisions...)})
		} else {
			coarse = append(coarse, t)
		}
	}
	view := e.look(m)
	for _, k := range b.Conflicts {
		heed(k.Topology, k.Revisions)
	}
	for i, sp := range b.Spreads {
		if heed(sp.Topology, sp.Revisions); !sp.Topology.Fine {
			view.WithoutSpread(i)
		}
	}
	classOf := func(n int32) (class string) {
		for _, t := range coarse {
			class += strconv.Itoa(int(t.Domain[n])) + " "
		}
		return class
	}
	open, classes := map[string][]int32{}, map[string]bool{}
	places, _ := e.open(m, math.MaxInt)
	for _, n := range places {
		open[classOf(n)] = append(open[classOf(n)], n)
	}
	for i, marked := range prey {
		n := int32(i)
		if !marked || classes[classOf(n)] {
			continue
		}
		if _, known := classes[classOf(n)]; !known {
			classes[classOf(n)] = e.roomy(m, open[classOf(n)], spoilers, true)
		}
		spacious := model.Covers(e.now.Left[n], b.revision().Request) && len(b.revision().Ports) == 0
		if !classes[classOf(n)] && (!spacious || !e.roomy(m, []int32{n}, nil, false)) {
			return false
		}
	}
	return true
}

// restsOnPrey reports whether a question is safe only while some pods stay, or find a place, where they could be preempted.
func (e *event) restsOnPrey(q *question, exposed func(*group, int32) bool) bool {
	if q.harm == held {
		for _, s := range q.budget.services {
			for _, g := range s.groups {
				if slices.ContainsFunc(g.revision().Running, func(p model.Pod) bool { return exposed(g, p.Node) }) {
					return true
				}
			}
		}
	}
	return (!q.outright || q.harm == down) && slices.ContainsFunc(q.movers, func(m *mover) bool {
		return slices.ContainsFunc(m.Nodes.List, func(n int32) bool { return exposed(m.group, n) })
	})
}

// mayBePreempted reports whether so many preemptions could take every replica of a service that the event leaves.
func (e *event) mayBePreempted(s *service, preemptions int, exposed func(*group, int32) bool) bool {
	nodes := map[int32]bool{}
	for _, g := range s.groups {
		for _, pod := range e.now.At(g.revision(), model.Bound) {
			if g.serves() && !e.out[pod.Node] {
				if nodes[pod.Node] = true; !exposed(g, pod.Node) {
					return false
				}
			}
		}
	}
	return len(nodes) > 0 && len(nodes) <= preemptions && !s.Stationary()
}
