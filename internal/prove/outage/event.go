package outage

import (
	"slices"

	"github.com/krm-harness/krm-harness/internal/prove/filter"
	"github.com/krm-harness/krm-harness/internal/prove/model"
	"github.com/krm-harness/krm-harness/internal/prove/solve/certificate"
)

// event is one drain, or the loss of one zone: the pods that move, and how far each has come.
type event struct {
	*world
	nodes []int32
	// loss is nil for a drain.
	loss *filter.Loss
	// forced is set if no budget has a say.
	forced bool
	movers []*mover
	// batches has the movers by group.
	batches   []*batch
	batchOf   map[*model.Revision]*batch
	questions []*question
	// unplaced is what the pods request that the first order leaves pending.
	unplaced []int64
	trail    []undo
	// crowded is what crowd returns.
	crowded *certificate.Packer
	// filled has what mostFilled has found, by request, and filledForAny the same for the largest of each resource.
	filled       map[string]int
	filledForAny int
	// seed is the state of the event's random numbers.
	seed uint64
}

// batch is the movers of one group.
type batch struct {
	*group
	movers []*mover
	// sure is set if each of them gets a place in every order, and never if none does in any.
	sure, never bool
	// weighed is set once sure is known.
	weighed bool
	// stuckAt is the length that the trail had when a play last found no place for it, or 0.
	stuckAt int
	// usable has the nodes on which one of its pods can be in some order, as far as is known.
	usable *filter.NodeSet
}

// phase is how far a mover has come.
type phase byte

const (
	// unborn is a pod of the manifests that has no place yet. It gets one before the event.
	unborn phase = iota
	// staying is on a node of the event.
	staying
	// pending is a replacement, or a pod that was pending before.
	pending
	placed
	// gone is a bare Pod that was evicted.
	gone
)

// mover is a pod and its replacement.
type mover struct {
	*batch
	pod   model.Pod
	phase phase
	// first is its phase before the event.
	first phase
	// held is set if it can never be evicted.
	held bool
}

// undo takes back a move, or the binding of a claim.
type undo struct {
	*mover
	node  int32
	phase phase
	claim *model.Claim
}

// newEvent marks the nodes as out, until close is called.
func (w *world) newEvent(nodes []int32, lost bool) *event {
	e := &event{world: w, nodes: nodes, forced: lost, batchOf: map[*model.Revision]*batch{}, seed: uint64(len(nodes))}
	if lost {
		e.loss = &filter.Loss{Nodes: w.out}
	}
	for _, n := range nodes {
		w.out[n] = true
		for i, r := range w.now.Hosted[n] {
			switch g := w.groups[r.ID]; {
			case g.service.Stationary():
			case g.Source != nil:
				e.add(g, model.Pod{Node: n}, staying)
			case slices.Index(w.now.Hosted[n], r) == i:
				for _, pod := range w.now.At(r, model.Bound) {
					if pod.Node == n {
						e.add(g, pod, staying)
					}
				}
			}
		}
	}
	// The order of a node's pods depends on the events before.
	slices.SortStableFunc(e.movers, func(a, b *mover) int { return a.revision().ID - b.revision().ID })
	slices.SortFunc(e.batches, func(a, b *batch) int { return a.revision().ID - b.revision().ID })
	for _, g := range w.unborn {
		for i := range g.Unborn {
			e.add(g, g.pod(i, model.Anywhere), unborn)
		}
	}
	for _, g := range w.waiting {
		// A pod that has no place now can only get one if the pods that it heeds move.
		heeds := slices.ContainsFunc(g.Related(), func(r *model.Revision) bool { return e.batchOf[r] != nil })
		for i := 0; i < g.Source.Elsewhere && (heeds || len(g.Spreads) > 0 || g.doubt != nil); i++ {
			e.add(g, model.Pod{Node: model.Anywhere}, pending)
		}
	}
	e.begin()
	return e
}

func (e *event) add(g *group, pod model.Pod, first phase) {
	b := e.batchOf[g.revision()]
	if b == nil {
		b = &batch{group: g, usable: g.Nodes}
		e.batchOf[g.revision()], e.batches = b, append(e.batches, b)
	}
	m := &mover{batch: b, pod: pod, phase: first, first: first}
	e.movers, b.movers = append(e.movers, m), append(b.movers, m)
}

// begin cordons the node of a drain.
func (e *event) begin() {
	if e.loss == nil && len(e.nodes) > 0 {
		e.now.Cordoned = e.nodes[0]
	}
}

func (e *event) close() {
	e.rewind(0)
	e.now.Cordoned = model.Anywhere
	for _, n := range e.nodes {
		e.out[n] = false
	}
	for _, b := range e.batches {
		e.moving[b.revision().ID] = 0
	}
}

// set moves a pod, and keeps the counts of its service and its budgets.
func (e *event) set(m *mover, n int32, to phase) {
	change := 0
	count := func(by int) {
		if change += by; m.serves() && !e.silent[m.pod.Node] {
			m.service.up += by
		}
	}
	if m.pod.Node != model.Anywhere {
		e.now.Remove(m.revision(), model.Bound, m.pod)
		count(-1)
	}
	if m.pod.Node, m.phase = n, to; n != model.Anywhere {
		e.now.Add(m.revision(), model.Bound, m.pod)
		count(1)
	}
	for _, b := range m.budgets {
		if m.ready {
			b.healthy += change
		}
	}
	e.now.Steps += 4
}

func (e *event) move(m *mover, n int32, to phase) {
	e.trail = append(e.trail, undo{mover: m, node: m.pod.Node, phase: m.phase})
	e.set(m, n, to)
}

func (e *event) rewind(length int) {
	for _, u := range slices.Backward(e.trail[length:]) {
		if u.claim != nil {
			e.now.Bind(u.claim, nil)
		} else {
			e.set(u.mover, u.node, u.phase)
		}
	}
	e.trail = e.trail[:length]
}

// mayEvict reports whether a pod can leave its node now.
func (e *event) mayEvict(m *mover) bool {
	return m.phase == staying && (e.forced || m.evictable())
}

func (e *event) evict(m *mover) {
	if m.service.Bare() {
		e.move(m, model.Anywhere, gone)
	} else {
		e.move(m, model.Anywhere, pending)
	}
}

// look turns the view to a mover. An unborn one sees the cluster before the event.
func (e *event) look(m *mover) *filter.View {
	if m.phase == unborn {
		e.now.Cordoned = model.Anywhere
		return e.view.Look(m.revision(), m.pod.Ordinal)
	}
	e.begin()
	return e.view.Look(m.revision(), m.pod.Ordinal).After(e.loss)
}

// takes reports whether a node takes the mover that the view is turned to. A replacement that returns to the
// cordoned node has no place, since that node is about to go down.
func (e *event) takes(m *mover, n int32) bool {
	return (m.phase == unborn || !e.out[n] && !e.silent[n] && !m.service.Pinned) && e.view.Refuses(n) == filter.None
}

// bind puts the mover that the view is turned to on a node that takes it.
func (e *event) bind(m *mover, n int32) {
	if claims := m.revision().ClaimsOf(m.pod.Ordinal); len(claims) > 0 {
		for i, volume := range e.view.Volumes(n) {
			if e.now.Volumes[claims[i].ID] == nil {
				e.provide(claims[i], volume)
			}
		}
	}
	if m.phase == unborn && e.out[n] {
		e.move(m, n, staying)
	} else {
		e.move(m, n, placed)
	}
}

func (e *event) provide(claim *model.Claim, volume *model.Volume) {
	e.now.Bind(claim, volume)
	e.trail = append(e.trail, undo{claim: claim})
}

// unprovided returns a claim of the mover's that is bound before its pod is placed, and is not yet.
func (e *event) unprovided(m *mover) *model.Claim {
	for _, claim := range m.revision().ClaimsOf(m.pod.Ordinal) {
		if e.now.Volumes[claim.ID] == nil && claim.Supply.Immediate {
			return claim
		}
	}
	return nil
}

// before reports whether an ordered StatefulSet needs another pod Ready before it makes this one.
func (m *mover) before(g *group, ordinal int32) bool {
	return m.service.Ordered && g.ordinal >= 0 && m.ordinal >= 0 && g.ordinal+int(ordinal) < m.ordinal+int(m.pod.Ordinal)
}

// waitsFor returns the group of a pod for which the mover's controller waits before it makes the mover, or nil.
func (e *event) waitsFor(m *mover) *group {
	if !m.service.Ordered || m.first == pending {
		return nil
	}
	for _, g := range m.service.groups {
		b := e.batchOf[g.revision()]
		if m.before(g, 0) && (!g.ready || b == nil && e.now.Count(g.revision(), model.Bound) == 0) {
			return g
		}
		if b != nil && slices.ContainsFunc(b.movers, func(o *mover) bool { return o.pod.Node == model.Anywhere && m.before(g, o.pod.Ordinal) }) {
			return g
		}
	}
	return nil
}

// random returns a number below n. The same event always gets the same numbers.
func (e *event) random(n int) int {
	e.seed = e.seed*6364136223846793005 + 1442695040888963407
	return int((e.seed >> 33) % uint64(n))
}

// scattered calls visit on a mover's nodes, from one of them on and in strides, until it returns false.
// Nodes that are next to each other by name are often in the same zone.
func scattered(nodes []int32, from int, visit func(n int32) bool) {
	const prime = 7919
	stride := 1
	if len(nodes)%prime != 0 {
		stride = prime % len(nodes)
	}
	for i, at := 0, from; i < len(nodes); i++ {
		if !visit(nodes[at]) {
			return
		}
		if at += stride; at >= len(nodes) {
			at -= len(nodes)
		}
	}
}
