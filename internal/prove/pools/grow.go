package pools

import (
	"maps"
	"slices"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/inventory"
)

// sort is a node of which its pool can make more.
type sort struct {
	*pool
	like *inventory.Node
}

// sorts returns those that would serve some of the needs.
func (c *Cluster) sorts(needs []Need) (sorts []sort) {
	for _, p := range c.pools {
		nodes := slices.DeleteFunc(slices.Clone(p.nodes), func(node *inventory.Node) bool {
			return c.lost != "" && node.Zone() == c.lost || !p.holds(p.room, node) || !p.makes(node)
		})
		answered := slices.DeleteFunc(slices.Clone(needs), func(need Need) bool { return !p.answers(need) })
		for _, node := range sortsOf(nodes, answered, p.twin) {
			sorts = append(sorts, sort{p, node})
		}
	}
	return sorts
}

// share deals out up to so many nodes of each sort in turn, as far as the limits go.
func share(sorts []sort, most []int) (counts []int) {
	counts, rooms := make([]int, len(sorts)), map[*pool]inventory.Amounts{}
	for dealt := true; dealt; {
		dealt = false
		for i, s := range sorts {
			if rooms[s.pool] == nil {
				rooms[s.pool] = maps.Clone(s.room)
			}
			if counts[i] < most[i] && s.holds(rooms[s.pool], s.like) {
				s.take(rooms[s.pool], s.like)
				counts[i], dealt = counts[i]+1, true
			}
		}
	}
	return counts
}

// search looks for the fewest nodes that leave the fewest failures.
type search[T any] struct {
	*Cluster
	sorts []sort
	try   func(*inventory.Inventory) (T, int)
	tried [][]int
	tries int

	best     []int
	failures int
	result   T
}

// Grow returns nodes that the autoscalers can add within their limits, and with which the fewest of some failures are left. Try gives
// a result and its failures, and is called up to so many times. If no nodes help, both of Grow's results are empty.
func Grow[T any](c *Cluster, needs []Need, failures, tries int, try func(*inventory.Inventory) (T, int)) ([]v1alpha1.AddedNodes, T) {
	s := &search[T]{Cluster: c, sorts: c.sorts(needs), try: try, tries: tries, failures: failures}
	pods, factor := 0, 2
	for _, need := range needs {
		pods += need.Pods
	}
	if tries < 10 {
		factor = 4
	}
	// Each pod needs a node at most, and so does each that takes its place.
	for count, last := 1, 0; len(s.sorts) > 0 && s.failures > 0 && last < min(2*pods+2, len(c.inv.Nodes)+pods); count *= factor {
		even := slices.Repeat([]int{count}, len(s.sorts))
		last = count
		if s.attempt(even); slices.Equal(share(s.sorts, even), even) {
			continue
		}
		// A limit is reached, and the pods may need all that it leaves in one zone.
		for i := 0; i < len(s.sorts) && s.failures > 0; i++ {
			one := make([]int, len(s.sorts))
			one[i] = count
			s.attempt(one)
		}
	}
	for i := len(s.best) - 1; i >= 0; i-- {
		for least := 0; least < s.best[i] && s.tries > 0; {
			fewer := slices.Clone(s.best)
			if fewer[i] = 0; least > 0 {
				fewer[i] = (least + s.best[i]) / 2
			}
			if !s.attempt(fewer) {
				least = fewer[i] + 1
			}
		}
	}
	return s.added(s.best), s.result
}

// attempt reports whether so many nodes of each sort are better than the best so far: they leave fewer failures, or are fewer.
func (s *search[T]) attempt(most []int) bool {
	counts := share(s.sorts, most)
	if s.tries <= 0 || total(counts) == 0 || slices.ContainsFunc(s.tried, func(other []int) bool { return slices.Equal(other, counts) }) {
		return false
	}
	s.tries, s.tried = s.tries-1, append(s.tried, counts)
	result, failures := s.try(s.With(s.added(counts)))
	better := failures < s.failures || failures == s.failures && total(counts) < total(s.best)
	if better {
		s.best, s.failures, s.result = counts, failures, result
	}
	return better
}

func total(counts []int) (sum int) {
	for _, count := range counts {
		sum += count
	}
	return sum
}

func (s *search[T]) added(counts []int) (added []v1alpha1.AddedNodes) {
	for i, count := range counts {
		if count > 0 {
			added = append(added, v1alpha1.AddedNodes{Like: s.sorts[i].like.Name, Count: count})
		}
	}
	return added
}
