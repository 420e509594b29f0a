package plan

import (
	"cmp"
	"fmt"
	"iter"
	"slices"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/inventory"
)

// The search is bounded in proofs, not in time, so that it gives the same nodes on any machine.
const (
	// mostNodes is how many of the nodes that rank first a search draws its sets from.
	mostNodes = 256
	// searchBudget is spent on sets that no preference leads to.
	searchBudget = 96
	// mostUnknowns ends a search: what the proof does not model, it models on no other nodes either.
	mostUnknowns = 4
)

// grades orders the verdicts, worst first.
var grades = []v1alpha1.Fit{v1alpha1.DoesNotFit, v1alpha1.AtRisk, v1alpha1.FitUnknown, v1alpha1.Fits}

// trial is one set of nodes and how it fared.
type trial struct {
	set []int
	// worst and sum are of the grades of its verdicts.
	worst, sum int
}

func (t trial) fits() bool { return grades[t.worst] == v1alpha1.Fits }

func (t trial) compare(other trial) int {
	return cmp.Or(cmp.Compare(t.worst, other.worst), cmp.Compare(t.sum, other.sum))
}

// search looks for nodes on which the proof says fits.
type search struct {
	*ranking
	// try gives the verdict of each scenario on some nodes. It is nil if there is nothing to prove.
	try             func([]*inventory.Node) map[string]v1alpha1.Fit
	tried           []trial
	fitting         map[string]bool
	spent, unknowns int
}

func (s *search) fits(set []int) bool {
	key := fmt.Sprint(slices.Sorted(slices.Values(set)))
	if fits, known := s.fitting[key]; known || s.unknowns >= mostUnknowns {
		return fits
	}
	t := trial{set: slices.Clone(set), worst: len(grades) - 1}
	for _, verdict := range s.try(s.nodes(set)) {
		grade := max(slices.Index(grades, verdict), 0)
		t.worst, t.sum = min(t.worst, grade), t.sum+grade
	}
	switch grades[t.worst] {
	case v1alpha1.FitUnknown:
		s.unknowns++
	case v1alpha1.AtRisk:
		s.spent += 3 // finding an order that sticks costs more than counting
	}
	s.tried, s.fitting[key] = append(s.tried, t), t.fits()
	return t.fits()
}

// exactly returns count nodes, or all that there are: the first set that fits, or else the one that fares best.
func (s *search) exactly(count int) []int {
	first := s.order(preferences[0], count)
	moves := slices.ContainsFunc(first, func(c int) bool { return !s.candidates[c].stays })
	if s.try == nil || len(first) < count || count == len(s.candidates) || !moves || s.fits(first) {
		return first
	}
	for _, prefer := range preferences[1:] {
		if set := s.order(prefer, count); s.fits(set) {
			return set
		}
	}
	if set := s.among(s.order(preferences[0], max(count, mostNodes)), count); set != nil {
		return set
	}
	return slices.MaxFunc(s.tried, trial.compare).set
}

// among tries the sets of one size, those of the first nodes first, until one fits or the budget is spent.
func (s *search) among(order []int, size int) []int {
	const mostSets = 20000
	wanted, seen := s.serving(order), 0
	for set := range subsets(order, size) {
		if seen++; s.spent >= searchBudget || seen > mostSets {
			break
		}
		if s.serving(set) < wanted {
			continue
		}
		if s.spent++; s.fits(set) {
			return slices.Clone(set)
		}
	}
	return nil
}

// subsets yields each subset of a size, all those of the first n elements before any with a later one. It reuses the slice.
func subsets(all []int, size int) iter.Seq[[]int] {
	return func(yield func([]int) bool) {
		set := make([]int, size)
		var fill func(places, below int) bool
		fill = func(places, below int) bool {
			if places == 0 {
				return yield(set)
			}
			for i := places - 1; i < below; i++ {
				if set[places-1] = all[i]; !fill(places-1, i) {
					return false
				}
			}
			return true
		}
		fill(size, len(all))
	}
}
