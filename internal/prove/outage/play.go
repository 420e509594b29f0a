package outage

import (
	"slices"

	"github.com/krm-harness/krm-harness/internal/prove/model"
)

// mostRounds bounds the orders that are played of one event.
const mostRounds = 8

// playAll plays a likely order if anything can go wrong, and then orders in which the pods of the open questions come last.
func (e *event) playAll() {
	if e.loss == nil && all(e.questions, func(q *question) bool { return q.safe }) {
		return
	}
	for round := range mostRounds {
		last := map[*mover]bool{}
		for _, q := range e.questions {
			for _, m := range q.movers {
				last[m] = last[m] || round > 0 && q.open()
			}
		}
		steps := e.now.Steps
		if e.play(round, last) {
			if e.unplaced == nil {
				e.unplaced = e.requests(func(m *mover) bool { return m.phase == pending && m.first != pending })
			}
			e.record(round)
		}
		e.rewind(0)
		if round > 0 {
			e.allowance -= e.now.Steps - steps
		}
		if e.allowance <= 0 || !slices.ContainsFunc(e.questions, (*question).open) {
			return
		}
	}
}

// requests sums what some movers request.
func (e *event) requests(counts func(*mover) bool) []int64 {
	sum := make([]int64, len(e.Resources))
	for _, m := range e.movers {
		if counts(m) {
			model.AddTimes(sum, m.revision().Request, 1)
		}
	}
	return sum
}

// record notes what an order that has ended shows.
func (e *event) record(round int) {
	for _, q := range e.questions {
		switch {
		case q.safe || q.advice && round > 0:
		case q.failing():
			e.witness(q)
		default:
			q.passes = true
		}
	}
	var stuck []*mover
	for _, b := range e.batches {
		if i := slices.IndexFunc(b.movers, func(m *mover) bool { return m.phase == pending }); i >= 0 && !b.never {
			stuck = append(stuck, b.movers[i:]...)
		}
	}
	for _, q := range e.questions {
		if q.open() && q.harm != held && len(stuck) > 0 && e.allowance > 0 {
			e.postpone(q, stuck)
		}
	}
}

// postpone changes an order that has ended into one in which pods that found no place came before those of a question.
func (e *event) postpone(q *question, stuck []*mover) {
	length, steps := len(e.trail), e.now.Steps
	defer func() {
		e.rewind(length)
		e.allowance -= e.now.Steps - steps
	}()
	var nodes []int32
	for _, m := range q.movers {
		if m.first != staying || m.phase != placed || !e.forced && !m.unguarded() || m.revision().Lingers {
			return
		}
		nodes = append(nodes, m.pod.Node)
		e.move(m, model.Anywhere, pending)
	}
	for _, n := range nodes {
		for _, m := range stuck {
			if !model.Covers(e.now.Left[n], q.movers[0].revision().Request) {
				break
			}
			if e.now.Steps++; m.phase == pending && m.service != q.service && model.Covers(e.now.Left[n], m.revision().Request) && e.ripe(m) {
				if e.look(m); e.takes(m, n) {
					e.bind(m, n)
				}
			}
		}
	}
	if q.failing() && all(q.movers, func(m *mover) bool { return len(e.places(m, 1)) == 0 }) {
		e.witness(q)
	}
}

// ripe reports whether a pod that is pending has been made, and has the volumes that it needs before it is placed.
func (e *event) ripe(m *mover) bool { return e.waitsFor(m) == nil && e.unprovided(m) == nil }

// play takes one order to its end. It reports false if the manifests' pods do not all find a place before the event.
func (e *event) play(round int, last map[*mover]bool) bool {
	order := slices.Clone(e.movers)
	for i := len(order) - 1; i > 0 && round > 0; i-- {
		j := e.random(i + 1)
		order[i], order[j] = order[j], order[i]
	}
	late := slices.DeleteFunc(slices.Clone(order), func(m *mover) bool { return !last[m] })
	early := slices.DeleteFunc(order, func(m *mover) bool { return last[m] })
	both := slices.Concat(early, late)
	for _, b := range e.batches {
		b.stuckAt = 0
	}
	for born := true; born; {
		born = e.placeAll(late, unborn, round, true) || e.placeAll(early, unborn, round, false)
	}
	if slices.ContainsFunc(both, func(m *mover) bool { return m.phase == unborn }) {
		return false
	}
	for _, b := range e.batches {
		b.stuckAt = 0
	}
	for moved := true; moved; {
		moved = false
		for _, m := range both {
			if e.mayEvict(m) {
				e.evict(m)
				moved = true
			}
		}
		moved = e.placeAll(early, pending, round, false) || e.placeAll(late, pending, round, false) || moved
	}
	return true
}

// placeAll places those of some movers that are in a phase and have a place, and reports whether there was one.
// If they are exposed, they go to the event's nodes where they can.
func (e *event) placeAll(movers []*mover, in phase, round int, exposed bool) (moved bool) {
	for _, m := range movers {
		// Without rules about other pods, only room decides, and that does not come back.
		plain := len(m.Conflicts)+len(m.Spreads) == 0 && m.Affinity == nil
		if m.phase != in || m.never || e.waitsFor(m) != nil || m.stuckAt > 0 && (plain || m.stuckAt == len(e.trail)+1) {
			continue
		}
		for claim := e.unprovided(m); claim != nil && len(e.now.ImmediateChoices(claim)) > 0; claim = e.unprovided(m) {
			choices := e.now.ImmediateChoices(claim)
			e.provide(claim, choices[e.random(len(choices))])
		}
		n := e.choose(m, round, exposed)
		if n != model.Anywhere {
			e.bind(m, n)
			moved = true
		} else if !m.numbered() {
			m.stuckAt = len(e.trail) + 1
		}
	}
	return moved
}

// choose picks a node for a mover: in even rounds the emptiest of a few, as the scheduler would, and otherwise any.
func (e *event) choose(m *mover, round int, exposed bool) int32 {
	const few = 8
	e.look(m)
	if i := slices.IndexFunc(e.nodes, func(n int32) bool { return !exposed || e.takes(m, n) }); exposed && i >= 0 {
		return e.nodes[i]
	}
	best, most := int32(model.Anywhere), -1.0
	for _, n := range e.places(m, 1+(few-1)*(1-round%2)) {
		left := 1.0
		for r, amount := range m.revision().Request {
			if amount > 0 {
				left = min(left, float64(e.now.Left[n][r]-amount)/float64(e.Allocatable[n][r]))
			}
		}
		if best == model.Anywhere || left > most {
			best, most = n, left
		}
	}
	return best
}

// places turns the view to a mover, and returns up to so many nodes that take it.
func (e *event) places(m *mover, limit int) (nodes []int32) {
	if e.look(m); len(m.Nodes.List) > 0 {
		scattered(m.Nodes.List, e.random(len(m.Nodes.List)), func(n int32) bool {
			if e.takes(m, n) {
				nodes = append(nodes, n)
			}
			return len(nodes) < limit
		})
	}
	return nodes
}
