package outage

import (
	"fmt"
	"slices"

	"github.com/krm-harness/krm-harness/internal/prove/model"
	"github.com/krm-harness/krm-harness/internal/prove/solve/certificate"
)

// This file asks the certificate's packer whether other movers can fill some nodes so that none has room for one pod.
// It heeds no rule between them but that which keeps a group's pods apart, so what it finds impossible is.

// spoiler says that each of so many movers can close one domain of a topology.
type spoiler struct {
	topology *model.Topology
	pods     int
}

// closes returns the most of some nodes that the spoiler can close.
func (sp spoiler) closes(nodes []int32) int {
	if sp.pods == 0 || sp.topology.Fine {
		return sp.pods
	}
	domains := sp.topology.Group(nodes)
	slices.SortFunc(domains, func(a, b []int32) int { return len(b) - len(a) })
	return len(slices.Concat(domains[:min(len(domains), sp.pods)]...))
}

const (
	// coverSteps bounds one search for a way to fill the nodes.
	coverSteps = 30_000
	// manyBatches is where it pays to try all movers as rivals before those are picked that can use the nodes.
	manyBatches = 100
)

// roomy reports whether one of the nodes keeps room for the mover, and stays unspoilt, whatever the other movers do.
func (e *event) roomy(m *mover, nodes []int32, spoilers []spoiler, thorough bool) bool {
	spare := 0
	for _, sp := range spoilers {
		spare += sp.closes(nodes)
	}
	if len(nodes)-spare > e.mostFilled(m) {
		return true
	}
	safe, _ := e.besiege(m, nodes, spare, e.batches, thorough)
	return safe
}

// mostFilled bounds the nodes that the other movers can leave without room for one. Each fills at most the node that it is on.
// A large event has a better bound, which movers of about one size share, so that its cost does not grow with their square.
func (e *event) mostFilled(m *mover) int {
	if len(e.movers)*len(e.batches) < 10*len(e.out) {
		return len(e.movers) - 1
	}
	bound := func(request []int64) int {
		key := fmt.Sprint(request)
		if _, known := e.filled[key]; !known {
			nodes := model.Keep(e.anywhere.List, func(n int32) bool { return !e.out[n] })
			e.filled[key] = min(len(e.movers)-1, e.crowd().MostFilled(request, nodes, len(nodes)/2))
			e.now.Steps += 4 * len(nodes)
		}
		return e.filled[key]
	}
	if e.filled == nil {
		e.filled = map[string]int{}
		largest := make([]int64, len(e.Resources))
		for _, b := range e.batches {
			for r, amount := range b.revision().Request {
				largest[r] = max(largest[r], amount)
			}
		}
		e.filledForAny = bound(largest)
	}
	if e.filledForAny <= len(e.out)/2 {
		return e.filledForAny
	}
	return bound(certificate.RoundUp(m.revision().Request))
}

// besiege is roomy for the movers of some batches, and some nodes that are spoilt. If that is false, it may return the placements
// that fill the rest.
func (e *event) besiege(m *mover, nodes []int32, spare int, batches []*batch, thorough bool) (bool, *certificate.Packing) {
	request := m.revision().Request
	if e.now.Steps += 4 * len(nodes); spare >= len(nodes) {
		return false, nil
	}
	if len(batches) > manyBatches && e.crowd().CannotFill(request, nodes, spare) {
		return true, nil
	}
	steps := coverSteps
	rivals := certificate.NewPacker(e.Model, &steps, e.space)
	for _, b := range batches {
		if pods := e.others(m.batch, b.revision()); pods > 0 && !b.service.Bare() && !b.never && slices.ContainsFunc(nodes, b.usable.Has) {
			lot := certificate.Lot{Revision: b.revision(), Nodes: b.usable, PerNode: pods}
			if b.Apart(b.revision()) != nil {
				lot.PerNode = 1
			}
			rivals.Add(b.revision().Workload, pods, lot.PerNode == pods || len(batches) > manyBatches, lot)
		}
	}
	e.now.Steps += 2 * len(batches)
	if safe := rivals.CannotFill(request, nodes, spare); safe || !thorough || e.allowance <= 0 || len(nodes)*len(batches) > 4*coverSteps {
		return safe, nil
	}
	cover, blocked := rivals.Block(request, nodes, spare)
	e.allowance -= coverSteps - steps
	return !blocked, cover
}

func (e *event) space(n int32) (least, most []int64) {
	return slices.Clone(e.now.Left[n]), slices.Clone(e.now.Left[n])
}

// crowd returns all the event's movers as rivals on any node.
func (e *event) crowd() *certificate.Packer {
	if e.crowded == nil {
		e.crowded = certificate.NewPacker(e.Model, nil, e.space)
		for _, b := range e.batches {
			r, pods := b.revision(), len(b.movers)
			e.crowded.Add(r.Workload, pods, true, certificate.Lot{Revision: r, Nodes: e.anywhere, PerNode: pods})
		}
	}
	return e.crowded
}
