package certificate

import (
	"math"
	"slices"

	"github.com/krm-harness/krm-harness/internal/inventory"
)

// filling enumerates the ways to leave too little of one resource in a bin, by branch and bound.
type filling struct {
	*Packer
	bin      *bin
	resource int
	// pods is by lot, and room is what they leave.
	pods []int
	room []int64
	// most is the highest price that is of interest. found is called for each filling, and ends the work by returning true.
	most  int64
	found func(price int64) bool
	// until is the count of steps left at which to give up.
	until int
}

// fillingSteps bounds the search for one cheapest filling.
const fillingSteps = 1500

// lowerBound returns a price below which a bin cannot be filled.
func (k *Packer) lowerBound(b *bin) int64 {
	least := int64(unfillable)
	for r := range b.need {
		least = min(least, k.bound(b, r, 0, k.rounded(b, r), b.room))
	}
	return least
}

// rounded returns a bin's need as a multiple of what all the requests are multiples of.
func (k *Packer) rounded(b *bin, r int) int64 {
	if need, grain := b.need[r], k.grains[r]; grain > 0 && need > 0 {
		return (need + grain - 1) / grain * grain
	}
	return b.need[r]
}

// usable returns the most pods of a lot that can be added to a bin that has so much room.
func (k *Packer) usable(b *bin, l *Lot, room []int64) int64 {
	most := int64(min(k.left[l.stock], l.mostOn(b.node)))
	for r, amount := range l.Revision.Request {
		// Running pods need not fit, since a node can be overcommitted.
		if l.running == nil && amount > 0 && most > 0 && (amount > math.MaxInt32 || amount*most > room[r]) {
			most = min(most, max(0, room[r])/amount)
		}
	}
	return most
}

// bound returns the price of an amount of a resource, from the i-th best lot on, if pods could be cut.
func (k *Packer) bound(b *bin, r, i int, need int64, room []int64) (price int64) {
	if need <= 0 {
		return 0
	}
	for _, index := range k.byValue[r][i:] {
		l := &k.lots[index]
		pods, amount, each := k.usable(b, l, room), l.Revision.Request[r], k.prices[l.stock]
		if pods > (need-1)/amount {
			const slack = 1 - 1e-9
			return price + int64(math.Ceil(float64(need)/float64(amount)*float64(each)*slack))
		}
		need, price = need-pods*amount, inventory.Add(price, inventory.Times(each, int(pods)))
	}
	return unfillable
}

// dropImpossibleNeeds finds the resources that cannot run short in a bin, since another would run out first.
func (k *Packer) dropImpossibleNeeds(bins []*bin) {
	for other := range k.request {
		k.prices = slices.Repeat([]int64{unfillable}, len(k.stocks))
		for _, l := range k.lots {
			if k.prices[l.stock] = min(k.prices[l.stock], l.Revision.Request[other]); l.running != nil {
				k.prices[l.stock] = 0
			}
		}
		k.sortByValue()
		for _, b := range bins {
			for r := range b.need {
				if r != other && k.bound(b, r, 0, b.need[r], b.room) > max(0, b.room[other]) {
					b.need[r] = unfillable
				}
			}
		}
	}
}

// cheapest leaves in a bin the cheapest filling that it finds, and returns a lower bound and that one's price.
func (k *Packer) cheapest(b *bin) (bound, price int64) {
	f := &k.fill
	bound, price = k.lowerBound(b), unfillable
	clear(b.pods)
	f.start(k, b, unfillable-1, func(found int64) bool {
		copy(b.pods, f.pods)
		price, f.most = found, found-1
		return price == bound
	})
	if ended, complete := f.run(fillingSteps); ended || complete {
		return price, price
	}
	return bound, price
}

// eachFilling takes each filling up to a price in turn, and leaves in the bin the first that a test accepts.
func (k *Packer) eachFilling(b *bin, most int64, accepts func(price int64) bool) bool {
	f := &filling{}
	f.start(k, b, most, func(price int64) bool {
		accepted := accepts(price)
		copy(b.pods, f.pods)
		return accepted
	})
	accepted, _ := f.run(packingSteps)
	return accepted
}

func (f *filling) start(k *Packer, b *bin, most int64, found func(int64) bool) {
	f.Packer, f.bin, f.most, f.found = k, b, most, found
	f.pods, f.room = slices.Grow(f.pods[:0], len(k.lots))[:len(k.lots)], append(f.room[:0], b.room...)
	clear(f.pods)
}

// run spends up to so many steps on each resource. It reports whether found ended it, and whether it saw all that it was to.
func (f *filling) run(steps int) (ended, complete bool) {
	complete = true
	for f.resource = range f.bin.need {
		f.until = max(f.Packer.until, *f.steps-steps)
		if f.from(0, f.rounded(f.bin, f.resource), 0) {
			return true, true
		}
		complete = complete && *f.steps > f.until
	}
	return false, complete
}

// from tries each number of the i-th best lot's pods, the highest first.
func (f *filling) from(i int, need, price int64) (ended bool) {
	*f.steps -= 1 + (len(f.byValue[f.resource])-i)/2
	if *f.steps <= f.until || price+f.bound(f.bin, f.resource, i, need, f.room) > f.most {
		return false
	}
	if need <= 0 {
		return f.found(price)
	}
	index := f.byValue[f.resource][i]
	l := &f.lots[index]
	amount := l.Revision.Request[f.resource]
	for pods := min(f.usable(f.bin, l, f.room), (need-1)/amount+1); pods >= 0 && !ended && *f.steps > f.until; pods-- {
		f.put(index, pods)
		ended = f.from(i+1, need-pods*amount, price+pods*f.prices[l.stock])
		f.put(index, -pods)
	}
	return ended
}

func (f *filling) put(index int, pods int64) {
	l := &f.lots[index]
	f.pods[index] += int(pods)
	f.left[l.stock] -= int(pods)
	for r, amount := range l.Revision.Request {
		if l.running == nil {
			f.room[r] -= pods * amount
		}
	}
}
