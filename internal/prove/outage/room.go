package outage

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/prove/model"
)

// siege asks whether rival movers can fill some nodes so that none has room for one pod. It heeds no rule between the rivals
// but that which keeps a group's pods apart, so what it finds impossible is.
type siege struct {
	*event
	request []int64
	nodes   []int32
	rivals  []rival
	// total and largest are of the rivals' requests, by resource.
	total, largest []int64
	// byGap weighs each resource by how little of it the nodes have to spare.
	byGap []float64

	// The rest serve the search for a cover. costs is by node, and has the least price of the pods that fill it and all after it.
	costs []float64
	tried map[string]bool
	steps int
	cover []step
}

type rival struct {
	*batch
	pods  int
	price float64
}

// step is one pod of a batch on a node.
type step struct {
	*batch
	node int32
}

const (
	// coverSteps bounds one search for a cover.
	coverSteps = 30_000
	// manyBatches is where it pays to try all movers as rivals before those are picked that can use the nodes.
	manyBatches = 100
)

// roomy reports whether one of the nodes keeps room for the mover, and stays unspoilt, whatever the movers of some batches do.
func (e *event) roomy(m *mover, nodes []int32, spoilers []spoiler, batches []*batch, thorough bool) bool {
	safe, _ := e.besiege(m, nodes, spoilers, batches, thorough)
	return safe
}

// besiege is roomy. If that is false, it may return the placements that fill the nodes.
func (e *event) besiege(m *mover, nodes []int32, spoilers []spoiler, batches []*batch, thorough bool) (safe bool, cover []step) {
	if len(nodes) == 0 {
		return false, nil
	}
	s := &siege{event: e, request: m.revision().Request, nodes: nodes}
	if len(batches) > manyBatches && s.bounded(e.crowd(), spoilers) {
		return true, nil
	}
	var rivals []rival
	for _, b := range batches {
		pods := e.moving[b.revision().ID]
		if b == m.batch {
			pods--
		}
		if pods > 0 && !b.service.Bare() && !b.never && slices.ContainsFunc(nodes, b.mayUse) {
			rivals = append(rivals, rival{batch: b, pods: pods})
		}
	}
	if e.now.Steps += len(batches); s.bounded(rivals, spoilers) {
		return true, nil
	}
	free := 0
	for _, sp := range spoilers {
		if free += sp.pods; sp.pods > 0 && !sp.topology.Fine {
			return false, nil
		}
	}
	if !thorough || e.allowance <= 0 {
		return false, nil
	}
	return s.search(s.byGap, free)
}

// crowd returns all the event's movers as rivals, with those that request the same as one.
func (e *event) crowd() []rival {
	if e.crowded != nil {
		return e.crowded
	}
	at := map[string]int{}
	for _, b := range e.batches {
		key := fmt.Sprint(b.revision().Request)
		if _, seen := at[key]; !seen {
			at[key], e.crowded = len(e.crowded), append(e.crowded, rival{batch: b})
		}
		e.crowded[at[key]].pods += len(b.movers)
	}
	return e.crowded
}

// bounded reports whether, by one of three ways to price them, some rivals are worth too little to fill the nodes.
func (s *siege) bounded(rivals []rival, spoilers []spoiler) bool {
	resources := len(s.request)
	s.rivals, s.total, s.largest, s.byGap = rivals, make([]int64, resources), make([]int64, resources), make([]float64, resources)
	for _, rival := range rivals {
		for r, amount := range rival.revision().Request {
			s.total[r], s.largest[r] = inventory.Add(s.total[r], inventory.Times(amount, rival.pods)), max(s.largest[r], amount)
		}
	}
	s.now.Steps += len(rivals) + 4*len(s.nodes)
	byTotal := make([]float64, resources)
	for r, amount := range s.request {
		if amount > 0 && s.total[r] > 0 {
			gaps := 0.0
			for _, n := range s.nodes {
				gaps += float64(s.gap(n, r))
			}
			s.byGap[r], byTotal[r] = 1/gaps, 1/float64(s.total[r])
		}
	}
	return s.tooCostly(s.byGap, spoilers) || s.tooCostly(byTotal, spoilers) || s.tooCostly(nil, spoilers)
}

// gap is how much more of a resource must be taken on a node for the pod not to fit.
func (s *siege) gap(n int32, r int) int64 { return max(1, s.now.Left[n][r]-s.request[r]+1) }

// price is what a rival is worth: the most that it takes of any resource, by weight. Without weights, each is worth one.
func price(request []int64, weights []float64) float64 {
	if weights == nil {
		return 1
	}
	most := 0.0
	for r, weight := range weights {
		most = max(most, weight*float64(request[r]))
	}
	return most
}

// cost is the least that the rivals are worth which fill a node.
func (s *siege) cost(n int32, weights []float64) float64 {
	least := math.Inf(1)
	for r, amount := range s.request {
		switch gap := s.gap(n, r); {
		case amount == 0 || gap > s.total[r]:
		case weights == nil:
			least = min(least, float64((gap+s.largest[r]-1)/s.largest[r]))
		default:
			least = min(least, weights[r]*float64(gap))
		}
	}
	return least
}

// margin keeps a rounding error from proving anything.
const margin = 1 + 1e-9

// tooCostly reports whether to fill the nodes that are left, when the dearest domains are spoilt, costs more than all the rivals are worth.
func (s *siege) tooCostly(weights []float64, spoilers []spoiler) bool {
	worth := 0.0
	for _, r := range s.rivals {
		worth += float64(r.pods) * price(r.revision().Request, weights)
	}
	costs, sum := make([]float64, len(s.nodes)), 0.0
	for i, n := range s.nodes {
		costs[i] = min(s.cost(n, weights), 2*worth+1)
		sum += costs[i]
	}
	whole := sum
	for _, sp := range spoilers {
		if sp.pods > 0 {
			sum -= s.dearest(costs, sp)
		}
	}
	return sum-whole*(margin-1) > worth*margin
}

// dearest sums the costs of the domains that a spoiler does best to close.
func (s *siege) dearest(costs []float64, sp spoiler) (sum float64) {
	var byDomain []float64
	if !sp.topology.Fine {
		byDomain = make([]float64, len(sp.topology.Sizes))
	}
	for i, n := range s.nodes {
		if d := sp.topology.Domain[n]; d != model.NoDomain && sp.topology.Fine {
			byDomain = append(byDomain, costs[i])
		} else if d != model.NoDomain {
			byDomain[d] += costs[i]
		}
	}
	slices.Sort(byDomain)
	for _, cost := range byDomain[max(0, len(byDomain)-sp.pods):] {
		sum += cost
	}
	return sum
}

// search tries every way to fill the nodes, of which so many may be closed for free. It begins with the dearest, which fail soonest.
func (s *siege) search(weights []float64, free int) (safe bool, cover []step) {
	s.nodes = slices.Clone(s.nodes)
	slices.SortStableFunc(s.nodes, func(a, b int32) int { return cmp.Compare(s.cost(b, weights), s.cost(a, weights)) })
	s.costs, s.tried = make([]float64, len(s.nodes)+1), map[string]bool{}
	for i, n := range slices.Backward(s.nodes) {
		s.costs[i] = s.costs[i+1] + s.cost(n, weights)
	}
	worth := 0.0
	for i := range s.rivals {
		s.rivals[i].price = price(s.rivals[i].revision().Request, weights)
		worth += float64(s.rivals[i].pods) * s.rivals[i].price
	}
	slices.SortStableFunc(s.rivals, func(a, b rival) int { return cmp.Compare(b.price, a.price) })
	// One descent is always allowed, however large the event.
	limit := coverSteps + 2*len(s.nodes)*len(s.rivals)
	s.steps = limit
	found := s.next(0, free, worth)
	s.allowance -= limit - s.steps
	if found {
		return false, s.cover
	}
	return s.steps > 0, nil
}

// next reports whether the rivals that are left, and are worth so much, can fill the nodes from the i-th on.
func (s *siege) next(i, free int, worth float64) bool {
	if i+free >= len(s.nodes) {
		return true
	}
	if s.costs[i+free] > worth*margin+1e-12 {
		return false
	}
	key := binary.AppendUvarint(binary.AppendUvarint(nil, uint64(i)), uint64(free))
	for _, r := range s.rivals {
		key = binary.AppendUvarint(key, uint64(r.pods))
	}
	if s.tried[string(key)] {
		return false
	}
	s.tried[string(key)] = true
	return free > 0 && s.next(i+1, free-1, worth) || s.fill(i, 0, slices.Clone(s.now.Left[s.nodes[i]]), free, worth)
}

// fill adds rivals, from the j-th on, to the i-th node until the pod does not fit.
func (s *siege) fill(i, j int, left []int64, free int, worth float64) bool {
	n := s.nodes[i]
	if !model.Covers(left, s.request) {
		return s.next(i+1, free, worth)
	}
	for ; j < len(s.rivals) && s.steps > 0; j++ {
		r := &s.rivals[j]
		if s.steps--; r.pods == 0 || !r.mayUse(n) || !model.Covers(left, s.now.Needs(r.revision(), n)) {
			continue
		}
		again := j
		if r.Apart(r.revision()) != nil {
			again++
		}
		shift(left, r.revision().Request, -1)
		r.pods, s.cover = r.pods-1, append(s.cover, step{r.batch, n})
		if s.fill(i, again, left, free, worth-r.price) {
			return true
		}
		r.pods, s.cover = r.pods+1, s.cover[:len(s.cover)-1]
		shift(left, r.revision().Request, 1)
	}
	return false
}

func shift(left, request []int64, sign int64) {
	for r, amount := range request {
		left[r] += sign * amount
	}
}
