package prove

import (
	"math/bits"
	"slices"

	"github.com/krm-harness/krm-harness/internal/inventory"
)

// stock is some pods of one unit that a siege can use.
type stock struct {
	request []int64
	pods    int
}

// front is what it takes to shut nodes by one resource.
type front struct {
	resource int
	// amounts has what must be taken on each node that can be shut, the least first.
	amounts []int64
	// shut is the most of those nodes that the pods can shut.
	shut int
}

// mostShutByBoth bounds the nodes that two resources shut between them. A pod that fills
// a node's memory takes its CPU there too, where it helps to fill no other node. So for each
// number of nodes shut by the first, it spends the pods that have the least of the second.
func (s *siege) mostShutByBoth(first, second front) int {
	a, b := first.resource, second.resource
	stocks := slices.DeleteFunc(slices.Clone(s.stocks), func(k stock) bool { return k.request[a] == 0 && k.request[b] == 0 })
	slices.SortFunc(stocks, func(x, y stock) int { return compareProducts(x.request[b], y.request[a], y.request[b], x.request[a]) })
	most := second.shut
	var need int64
	for k, amount := range first.amounts[:first.shut] {
		need = inventory.Add(need, amount)
		most = max(most, k+1+min(second.shut, affordable(second.amounts, leftOver(stocks, a, b, need))))
	}
	return most
}

// leftOver returns the most of resource b that the stocks have once they have given an amount of a, as if pods could be cut.
func leftOver(stocks []stock, a, b int, need int64) int64 {
	var left int64
	for _, k := range stocks {
		pods := k.pods
		if each := k.request[a]; need > 0 && each > 0 {
			spent := int(min(int64(pods), need/each))
			need, pods = need-int64(spent)*each, pods-spent
			if pods > 0 {
				// need is below each, so the quotient is below the request.
				high, low := bits.Mul64(uint64(need), uint64(k.request[b]))
				part, _ := bits.Div64(high, low, uint64(each))
				left, need, pods = inventory.Add(left, k.request[b]-int64(part)), 0, pods-1
			}
		}
		left = inventory.Add(left, inventory.Times(k.request[b], pods))
	}
	return left
}

// compareProducts compares a*b with c*d, none of them negative.
func compareProducts(a, b, c, d int64) int {
	high, low := bits.Mul64(uint64(a), uint64(b))
	otherHigh, otherLow := bits.Mul64(uint64(c), uint64(d))
	return slices.Compare([]uint64{high, low}, []uint64{otherHigh, otherLow})
}

func gcd(a, b int64) int64 {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}
