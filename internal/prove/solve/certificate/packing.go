package certificate

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"

	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/prove/filter"
	"github.com/krm-harness/krm-harness/internal/prove/model"
)

// Packer decides whether some pods can be packed so that no node has room for one more: an adversarial packing.
//
// It gives each stock of pods a price. If the cheapest ways to fill the nodes, each taken alone, cost more
// than all the pods are worth, then no packing exists, whatever the prices are. It raises the prices of the
// stocks that those fillings overuse, and tries again. The prices also guide, and cut short, a search for a packing.
type Packer struct {
	model *model.Model
	steps *int
	space func(n int32) (least, most []int64)

	request []int64
	stocks  []stock
	lots    []Lot
	// merged has the lot that later pods with the same requests and nodes join.
	merged map[sort]int

	// prices and left are by stock. byValue has, by resource, the lots that give most of it for their price first.
	prices  []int64
	left    []int
	byValue [][]int
	// grains has, by resource, what all the requests are multiples of.
	grains []int64
	// until is the count of steps left at which to give up.
	until int
	fill  filling
}

// stock is the pods of one workload, or of several that are alike.
type stock struct {
	pods   int
	owners []owner
}

type owner struct {
	workload      *model.Workload
	pods, perNode int
}

// Lot is one way in which a stock's pods can be on the nodes: up to so many on each of a set, or where they are running.
type Lot struct {
	Revision *model.Revision
	Nodes    *filter.NodeSet
	PerNode  int
	running  map[int32]int
	stock    int
}

type sort struct {
	nodes *filter.NodeSet
	shape int
}

// NewPacker returns a packer with no pods, which counts the steps down. Space returns two new lists: the least and the most that a
// node has left for the pods that are added.
func NewPacker(m *model.Model, steps *int, space func(n int32) (least, most []int64)) *Packer {
	return &Packer{model: m, steps: steps, space: space, merged: map[sort]int{}}
}

// Add enters some pods of a workload. If it may merge them with others that are alike, that is quicker and a little less exact.
func (k *Packer) Add(w *model.Workload, pods int, merge bool, lots ...Lot) {
	own := owner{w, pods, pods}
	if len(lots) == 1 {
		own.perNode = lots[0].PerNode
	}
	if key := (sort{lots[0].Nodes, lots[0].Revision.Shape}); merge && len(lots) == 1 && lots[0].running == nil {
		if i, known := k.merged[key]; known {
			stock := &k.stocks[k.lots[i].stock]
			stock.pods, stock.owners = stock.pods+pods, append(stock.owners, own)
			k.lots[i].PerNode += own.perNode
			return
		}
		k.merged[key] = len(k.lots)
	}
	for _, l := range lots {
		l.stock = len(k.stocks)
		k.lots = append(k.lots, l)
	}
	k.stocks = append(k.stocks, stock{pods, []owner{own}})
}

func (l *Lot) mostOn(n int32) int {
	if l.running == nil && l.Nodes.Has(n) {
		return l.PerNode
	}
	return l.running[n]
}

// bin is a node to fill.
type bin struct {
	node int32
	// need is, by resource, what must be taken to leave too little. room is the most that can be.
	need, room []int64
	// cost is no more than the price of any filling, and pods has one by lot.
	cost int64
	pods []int
}

const (
	unfillable = inventory.Most
	// priceRounds bounds the changes of the prices, and packingSteps all the work on one packing.
	priceRounds  = 60
	packingSteps = 3_000_000
	dearest      = 1 << 20
)

func (k *Packer) newBin(n int32) *bin {
	b := &bin{node: n}
	b.need, b.room = k.space(n)
	for r, request := range k.request {
		if b.need[r] += 1 - request; request == 0 {
			b.need[r] = unfillable
		}
		if k.model.IsAttachLimit(r) {
			// Pods that share a volume take less than they request.
			b.room[r] = unfillable
		}
	}
	return b
}

// CannotFill is the opposite of Block, with only the first prices, and with pods that may be cut.
func (k *Packer) CannotFill(request []int64, nodes []int32, spare int) bool {
	return k.MostFilled(request, nodes, len(nodes)-spare-1) < len(nodes)-spare
}

// MostFilled bounds how many of some nodes the pods can leave without room for a request. It stops at a bound that is low enough.
func (k *Packer) MostFilled(request []int64, nodes []int32, enough int) int {
	k.request = request
	bins, costs, most := make([]*bin, len(nodes)), make([]int64, len(nodes)), len(nodes)
	for i, n := range nodes {
		bins[i] = k.newBin(n)
	}
	// The last prices are the likeliest to do.
	for _, price := range slices.Backward(k.firstPrices(bins)) {
		k.setPrices(price)
		for i, b := range bins {
			costs[i] = k.lowerBound(b)
		}
		if most = min(most, affordable(costs, k.worth())); most <= enough {
			break
		}
	}
	return most
}

// Block reports whether the pods might leave a request no room on any of some nodes but a few spare ones. If it finds a way,
// it returns that.
func (k *Packer) Block(request []int64, nodes []int32, spare int) (p *Packing, blocked bool) {
	k.request = request
	k.setPrices(func(*Lot) int64 { return 1 })
	p = &Packing{}
	var bins []*bin
	for _, n := range nodes {
		b := k.newBin(n)
		switch b.cost = k.lowerBound(b); b.cost {
		case 0:
			p.Full = append(p.Full, n)
		case unfillable:
			p.Spared, spare = append(p.Spared, n), spare-1
		default:
			b.pods, bins = make([]int, len(k.lots)), append(bins, b)
		}
		if spare < 0 || int64(len(bins)-spare) > k.worth() {
			return nil, false
		}
	}
	k.until = max(0, *k.steps-packingSteps)
	found, decided := k.pack(bins, spare)
	if !found {
		return nil, !decided
	}
	p.assign(k, bins)
	return p, true
}

// pack leaves a packing in the bins if it finds one, with no pods in those that it spares.
func (k *Packer) pack(bins []*bin, spare int) (found, decided bool) {
	if spare >= len(bins) {
		return true, true
	}
	k.dropImpossibleNeeds(bins)
	var best []int64
	var tightest float64
	guesses, draft := k.firstPrices(bins), map[*bin][]int{}
	for round := 0; round < len(guesses) || round < priceRounds && *k.steps > k.until; round++ {
		if round < len(guesses) {
			k.setPrices(guesses[round])
		} else {
			k.learnPrices(bins[spare:], int64(round-len(guesses)+3))
		}
		cost := k.price(bins, spare)
		if cost > k.worth() {
			return false, true
		}
		if *k.steps > k.until && k.refill(bins, spare, draft) {
			return true, true
		}
		if tightness := float64(cost) / float64(k.worth()); best == nil || tightness > tightest {
			best, tightest = slices.Clone(k.prices), tightness
		}
	}
	k.setPrices(func(l *Lot) int64 { return best[l.stock] })
	k.price(bins, spare)
	found = newPackingSearch(k, bins).from(0, spare, k.worth())
	return found, *k.steps > k.until
}

// refill improves a draft, which has fillings for some bins, and reports whether it has filled all but the spare ones. Each bin in turn
// gives its pods back and takes the cheapest that are left, which frees the dear ones for the bins that have none yet.
func (k *Packer) refill(bins []*bin, spare int, draft map[*bin][]int) (filled bool) {
	for i, b := range bins {
		if i < spare {
			delete(draft, b)
		}
		k.take(draft[b], 1)
	}
	for _, b := range bins[spare:] {
		k.take(draft[b], -1)
		if _, price := k.cheapest(b); price != unfillable {
			draft[b] = slices.Clone(b.pods)
		}
		k.take(draft[b], 1)
	}
	for _, b := range bins {
		k.take(draft[b], -1)
		clear(b.pods)
		copy(b.pods, draft[b])
	}
	return len(draft) >= len(bins)-spare
}

// firstPrices are by number, by each resource, and by the share that a pod has in filling a usual bin, summed over the resources.
func (k *Packer) firstPrices(bins []*bin) []func(*Lot) int64 {
	guesses, usual := []func(*Lot) int64{func(*Lot) int64 { return 1 }}, make([]float64, len(k.request))
	share := func(l *Lot, r int) int64 { return int64(min(1, float64(l.Revision.Request[r])/usual[r]) * dearest) }
	for r, request := range k.request {
		var needs []int64
		for _, b := range bins {
			if b.need[r] > 0 && b.need[r] < unfillable {
				needs = append(needs, b.need[r])
			}
		}
		if usual[r] = math.Inf(1); request == 0 || len(needs) == 0 {
			continue
		}
		if usual[r] = float64(slices.Sorted(slices.Values(needs))[len(needs)/2]); r > 0 {
			guesses = append(guesses, func(l *Lot) int64 { return 1 + share(l, r) })
		}
	}
	return append(guesses, func(l *Lot) int64 {
		sum := int64(1)
		for r := range usual {
			sum += share(l, r)
		}
		return sum
	})
}

func (k *Packer) setPrices(price func(*Lot) int64) {
	k.prices, k.left = make([]int64, len(k.stocks)), k.left[:0]
	for i, l := range k.lots {
		k.prices[l.stock] = max(k.prices[l.stock], price(&k.lots[i]))
	}
	for _, s := range k.stocks {
		k.left = append(k.left, s.pods)
	}
	k.sortByValue()
}

// learnPrices fills each bin in the cheapest way, and after each raises the price of a stock by a fraction of the share that it took.
func (k *Packer) learnPrices(bins []*bin, fraction int64) {
	for _, b := range bins {
		k.cheapest(b)
		for i, pods := range b.pods {
			stock := k.lots[i].stock
			k.prices[stock] += k.prices[stock] * int64(pods) / int64(k.stocks[stock].pods) / fraction
		}
		highest := slices.Max(k.prices)
		for i := range k.prices {
			k.prices[i] = max(1, k.prices[i]*dearest/highest)
		}
		k.sortByValue()
	}
}

func (k *Packer) sortByValue() {
	k.byValue, k.grains = make([][]int, len(k.request)), make([]int64, len(k.request))
	for r, request := range k.request {
		for i, l := range k.lots {
			if request > 0 && l.Revision.Request[r] > 0 {
				k.byValue[r] = append(k.byValue[r], i)
				for rest := l.Revision.Request[r]; rest != 0; {
					k.grains[r], rest = rest, k.grains[r]%rest
				}
			}
		}
		rate := func(i int) float64 {
			return float64(k.prices[k.lots[i].stock]) / float64(k.lots[i].Revision.Request[r])
		}
		slices.SortStableFunc(k.byValue[r], func(a, b int) int { return cmp.Compare(rate(a), rate(b)) })
	}
}

// worth returns the price of all the pods.
func (k *Packer) worth() (sum int64) {
	for i, s := range k.stocks {
		sum = inventory.Add(sum, inventory.Times(k.prices[i], s.pods))
	}
	return sum
}

// price sorts the bins, the dearest first, and returns what all but the spare ones cost.
func (k *Packer) price(bins []*bin, spare int) (cost int64) {
	for _, b := range bins {
		b.cost, _ = k.cheapest(b)
	}
	slices.SortStableFunc(bins, func(a, b *bin) int { return cmp.Compare(b.cost, a.cost) })
	for _, b := range bins[spare:] {
		cost = inventory.Add(cost, b.cost)
	}
	return cost
}

// packingSearch fills one bin after another in every way that leaves enough for the rest.
type packingSearch struct {
	*Packer
	bins []*bin
	// rest has the least cost of the bins from each one on.
	rest   []int64
	failed map[string]bool
}

func newPackingSearch(k *Packer, bins []*bin) *packingSearch {
	s := &packingSearch{Packer: k, bins: bins, rest: make([]int64, len(bins)+1), failed: map[string]bool{}}
	for i, b := range slices.Backward(bins) {
		s.rest[i] = inventory.Add(s.rest[i+1], b.cost)
	}
	return s
}

// from reports whether the pods that are left, which are worth so much, can fill the bins from the i-th on.
func (s *packingSearch) from(i, spare int, worth int64) bool {
	if i+spare >= len(s.bins) {
		for _, b := range s.bins[i:] {
			clear(b.pods)
		}
		return true
	}
	key := binary.AppendUvarint(binary.AppendUvarint(nil, uint64(i)), uint64(spare))
	for _, left := range s.left {
		key = binary.AppendUvarint(key, uint64(left))
	}
	if *s.steps -= len(key); s.rest[i+spare] > worth || s.failed[string(key)] || *s.steps <= s.until {
		return false
	}
	b := s.bins[i]
	if spare > 0 && s.from(i+1, spare-1, worth) {
		clear(b.pods)
		return true
	}
	found := s.eachFilling(b, worth-s.rest[i+1+spare], func(price int64) bool { return s.from(i+1, spare, worth-price) })
	s.failed[string(key)] = !found
	return found
}

func (k *Packer) take(pods []int, sign int) {
	for i, count := range pods {
		k.left[k.lots[i].stock] -= sign * count
	}
}
