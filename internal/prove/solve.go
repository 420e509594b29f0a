package prove

import (
	"slices"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
)

const (
	// searchSteps bounds the search of each phase, and playSteps the orders that are tried before it.
	// A step is a node filtered, or a pod moved or compared, so no answer depends on the machine.
	searchSteps = 40_000_000
	playSteps   = 10_000_000
	// mostPods bounds the pods that are placed one by one. Kubernetes supports no more in a cluster.
	mostPods = 150_000
)

// evidence is what is known of one phase, for some units. An order of the rollout includes its install.
type evidence struct {
	// success and failure are orders that finish and that get stuck. They are nil until one is found.
	success, failure          []move
	cannotFail, cannotSucceed bool
	// certified is set if cannotFail comes from the certificate, and shortfall if cannotSucceed comes from counting.
	certified bool
	shortfall *shortfall
}

func (e *evidence) record(trail []move, finished bool) {
	order := &e.failure
	if finished {
		order = &e.success
	}
	if *order == nil {
		*order = append([]move{}, trail...)
	}
}

func (e *evidence) decided() bool {
	return e.cannotSucceed || e.success != nil && (e.cannotFail || e.failure != nil)
}

func (e *evidence) verdict() v1alpha1.Fit {
	switch {
	case e.cannotSucceed:
		return v1alpha1.DoesNotFit
	case e.failure != nil:
		return v1alpha1.AtRisk
	case e.cannotFail:
		return v1alpha1.Fits
	}
	return v1alpha1.FitUnknown
}

// part is a group of units that nothing outside it affects, and the evidence for each phase.
type part struct {
	units    []*unit
	evidence [2]evidence
}

// solver spends one budget on all the parts.
type solver struct {
	*state
	scarce                 [][]bool
	playLeft, blockadeLeft int
	searchLeft             [2]int
}

func (m *model) solve() []*part {
	z := &solver{state: newState(m), scarce: m.contended(), playLeft: playSteps, blockadeLeft: blockadeSteps, searchLeft: [2]int{searchSteps, searchSteps}}
	var parts []*part
	for _, units := range m.components(z.scarce) {
		parts = append(parts, z.solve(units))
	}
	return parts
}

// solve goes from cheap to costly: the certificate, a likely order, counting, other orders, blockades, and the search.
func (z *solver) solve(units []*unit) *part {
	pt := &part{units: units}
	var victims []*unit
	for _, p := range phases {
		victims = append(victims, slices.DeleteFunc(z.uncertain(units, p), func(u *unit) bool { return slices.Contains(victims, u) })...)
		pt.evidence[p].cannotFail, pt.evidence[p].certified = len(victims) == 0, len(victims) == 0
	}
	if tooMany(units) {
		z.count(pt)
		return pt
	}
	policies := hopefulPolicies(units)
	z.try(pt, policies[0])
	z.count(pt)
	if !pt.decided() {
		for _, p := range append(policies[1:], hostilePolicies(units, victims)...) {
			if before := z.steps; !pt.decided() && z.playLeft > 0 {
				z.try(pt, p)
				z.playLeft -= z.steps - before
			}
		}
	}
	z.blockades(pt, victims)
	for _, p := range phases {
		z.search(pt, p)
	}
	return pt
}

func tooMany(units []*unit) bool {
	pods := 0
	for _, u := range units {
		pods += u.total
	}
	return pods > mostPods
}

func (pt *part) decided() bool {
	return pt.evidence[install].decided() && pt.evidence[rollout].decided()
}

// try plays one order of the install and, if that finishes, of the rollout.
func (z *solver) try(pt *part, p policy) {
	finished := z.play(p, install)
	pt.evidence[install].record(z.trail, finished)
	if finished {
		z.retemplate(pt.units)
		finished = z.play(p, rollout)
	}
	pt.evidence[rollout].record(z.trail, finished)
	z.rewind(0)
}

func (z *solver) count(pt *part) {
	for _, p := range phases {
		if e := &pt.evidence[p]; e.success == nil && !e.cannotFail && !e.cannotSucceed {
			e.shortfall = z.shortfall(pt.units, p)
			e.cannotSucceed = e.shortfall != nil
			pt.inherit()
		}
	}
}

// inherit makes the rollout no better than the install, and the same if nothing rolls.
func (pt *part) inherit() {
	first, second := &pt.evidence[install], &pt.evidence[rollout]
	if first.cannotSucceed || !slices.ContainsFunc(pt.units, func(u *unit) bool { return u.next != nil }) {
		*second = *first
	} else if first.failure != nil {
		second.record(first.failure, false)
	}
}

func (z *solver) search(pt *part, p phase) {
	e := &pt.evidence[p]
	if e.decided() || z.searchLeft[p] <= 0 {
		return
	}
	before := z.steps
	x := search{state: z.state, units: pt.units, goal: p, found: e, until: before + z.searchLeft[p], kinds: z.nodeKinds(pt.units, z.scarce)}
	if x.run() {
		e.cannotFail, e.cannotSucceed = e.failure == nil, e.success == nil
	}
	z.searchLeft[p] -= z.steps - before
	pt.inherit()
}
