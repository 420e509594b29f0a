package outage

import (
	"encoding/binary"
	"maps"
	"math"
	"slices"

	"github.com/krm-harness/krm-harness/internal/prove/solve/certificate"
)

// searchSteps bounds the search for one question.
const searchSteps = 1_000_000

// explorer visits every state of the movers that bear on a question by their rules. The other movers only take room, so they are
// not moved: a pod need not be placed while they could fill all the nodes that take it.
type explorer struct {
	*event
	q          *question
	core, rest []*batch
	seen       map[string]bool
	limit      int
	// mayFail and mayPass say how the states end in which nothing has to move.
	mayFail, mayPass bool
}

// search proves a question safe or doomed, or finds an order that fails, if its steps suffice.
func (e *event) search(q *question) {
	if e.allowance <= 0 {
		return
	}
	steps := e.now.Steps
	x := &explorer{event: e, q: q, core: e.core(q), seen: map[string]bool{}, limit: steps + searchSteps, mayPass: q.passes}
	x.rest = slices.DeleteFunc(slices.Clone(e.batches), func(b *batch) bool { return slices.Contains(x.core, b) })
	x.visit()
	if !x.over() && x.mayFail != x.mayPass {
		q.safe, q.doomed = x.mayPass && !q.fails, x.mayFail && q.fails
	}
	e.allowance -= e.now.Steps - steps
}

func (x *explorer) over() bool { return x.now.Steps > x.limit || x.q.fails && x.mayPass }

// key is the same for states that differ only in which of a batch's like movers is where.
func (x *explorer) key() string {
	var key []byte
	for _, b := range x.core {
		codes := make([]uint64, 0, len(b.movers))
		for _, m := range b.movers {
			codes = append(codes, uint64(m.pod.Node+1)<<6|uint64(m.first)<<3|uint64(m.phase))
			for _, claim := range m.revision().ClaimsOf(m.pod.Ordinal) {
				if volume := x.now.Volumes[claim.ID]; volume != nil {
					key = binary.AppendUvarint(key, uint64(volume.ID))
				}
				key = append(key, 0)
			}
		}
		if !b.numbered() {
			slices.Sort(codes)
		}
		for _, code := range codes {
			key = binary.AppendUvarint(key, code)
		}
	}
	x.now.Steps += 10 + len(key)
	return string(key)
}

// each calls a function for one of each sort of the core's movers in a phase, and takes back what it does.
func (x *explorer) each(in phase, try func(m *mover)) (found bool) {
	length := len(x.trail)
	for _, b := range x.core {
		for i, m := range b.movers {
			like := func(o *mover) bool { return o.phase == in && o.first == m.first && o.pod == m.pod }
			if m.phase == in && !slices.ContainsFunc(b.movers[:i], like) {
				if found = true; !x.over() {
					try(m)
					x.rewind(length)
				}
			}
		}
	}
	return found
}

func (x *explorer) visit() {
	key := x.key()
	if x.seen[key] || x.over() {
		return
	}
	x.seen[key] = true
	if x.each(unborn, func(m *mover) { x.advance(m) }) {
		return
	}
	if x.averted() {
		x.mayPass = true
		return
	}
	must := false
	var covers []*certificate.Packing
	x.each(staying, func(m *mover) {
		if x.mayEvict(m) {
			must = true
			x.evict(m)
			x.visit()
		}
	})
	x.each(pending, func(m *mover) {
		if m.never || x.waitsFor(m) != nil {
			return
		}
		if claim := x.unprovided(m); claim != nil {
			must = must || len(x.now.ImmediateChoices(claim)) > 0
		} else if !must {
			safe, cover := x.besiege(m, x.places(m, math.MaxInt), 0, x.rest, true)
			if must = safe; cover != nil {
				covers = append(covers, cover)
			}
		}
	})
	if !must && !x.over() {
		x.end(covers)
	}
	x.each(pending, x.advance)
}

// averted reports whether the harm can no longer be done.
func (x *explorer) averted() bool {
	if x.q.harm == down {
		return slices.ContainsFunc(x.q.movers, func(m *mover) bool { return m.phase == placed })
	}
	return !x.q.failing() && !slices.ContainsFunc(x.q.movers, func(m *mover) bool { return m.phase == staying })
}

// advance visits the state after each way to give a mover its next volume, or its node.
func (x *explorer) advance(m *mover) {
	length := len(x.trail)
	if m.never || x.waitsFor(m) != nil {
		return
	}
	if claim := x.unprovided(m); claim != nil {
		for _, volume := range x.now.ImmediateChoices(claim) {
			x.provide(claim, volume)
			x.visit()
			x.rewind(length)
		}
		return
	}
	for _, n := range x.places(m, math.MaxInt) {
		if x.over() {
			return
		}
		x.look(m)
		x.bind(m, n)
		x.visit()
		x.rewind(length)
	}
}

// end judges a state in which nothing has to move. If it fails, the placements that would keep it so are played by the real rules.
func (x *explorer) end(covers []*certificate.Packing) {
	if !x.q.failing() {
		x.mayPass = true
		return
	}
	if x.mayFail = true; x.q.fails {
		return
	}
	defer x.rewind(len(x.trail))
	for _, cover := range covers {
		for _, b := range x.rest {
			for _, n := range slices.Sorted(maps.Keys(cover.Pods[b.revision().Workload])) {
				for range cover.Pods[b.revision().Workload][n] {
					x.send(b, n)
				}
			}
		}
	}
	for _, b := range x.core {
		if slices.ContainsFunc(b.movers, func(m *mover) bool { return m.phase == pending && x.ripe(m) && len(x.places(m, 1)) > 0 }) {
			return
		}
	}
	x.witness(x.q)
}

// send moves one of a batch's pods to a node, if the rules allow that.
func (x *explorer) send(b *batch, n int32) {
	i := slices.IndexFunc(b.movers, func(m *mover) bool { return m.phase == pending || m.phase == unborn || x.mayEvict(m) })
	if i < 0 {
		return
	}
	m := b.movers[i]
	if m.phase == staying {
		x.evict(m)
	}
	if x.look(m); x.ripe(m) && x.takes(m, n) {
		x.bind(m, n)
	}
}
