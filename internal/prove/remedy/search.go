// Package remedy looks for changes with which a scenario is proved to fit.
//
// What a person could change is a list of knobs. The search turns whole families of
// them until the proof says fits, and then turns back all that it can. So it holds a
// proved remedy from its first success on, and its budget only limits how small that gets.
package remedy

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
)

// budget bounds the steps of all the proofs of one search.
const budget = 30_000_000

// family is a sort of change. The later, the more invasive.
type family int

const (
	strategy family = iota
	spread
	disruption
	replicas
	requests
	nodes
	// separation lets replicas that were to stay apart share a node.
	separation
	families
)

// change is one position of a knob. It edits a draft of type D.
type change[D any] struct {
	// level says how far it goes among the changes of its family, from 1.
	level   int
	summary string
	apply   func(D)
}

// knob is one thing to change, with its changes from the gentlest on.
type knob[D any] struct {
	family  family
	changes []change[D]
}

// levels says how far to turn the knobs of each family.
type levels [families]int

// plan has, for each knob, 0 or the number of its chosen change.
type plan []int

// search is for one input. Within a family, the knobs that are likelier to matter come first.
type search[D any] struct {
	knobs []knob[D]
	// draft returns the unchanged input, fits proves a changed one, and write says how it differs.
	draft func() D
	fits  func(draft D, scenarios []string) (fits bool, steps int)
	write func(D) v1alpha1.Remedy

	steps     int
	scenarios []string
	proved    map[string]bool
}

func curable(s *v1alpha1.Scenario) bool {
	return s.Verdict == v1alpha1.AtRisk || s.Verdict == v1alpha1.DoesNotFit
}

// Wanted reports whether any scenario calls for a remedy.
func Wanted(scenarios *v1alpha1.Scenarios) bool {
	for _, s := range scenarios.All() {
		if curable(s) {
			return true
		}
	}
	return false
}

// cure sets the remedies of each scenario that is at risk or does not fit. It prefers those
// that cure them all, and offers none that would spoil a scenario that fits.
func (s *search[D]) cure(scenarios *v1alpha1.Scenarios) { s.cureEach(maps.Collect(scenarios.All())) }

func (s *search[D]) cureEach(scenarios map[string]*v1alpha1.Scenario) {
	slices.SortStableFunc(s.knobs, func(a, b knob[D]) int { return cmp.Compare(a.family, b.family) })
	var sound, ailing []string
	for _, name := range slices.Sorted(maps.Keys(scenarios)) {
		switch scenario := scenarios[name]; {
		case len(scenario.Remedies) > 0:
			// The proof of a drain or a zone has found its own.
		case curable(scenario) && len(scenario.Doubts) > 0:
			// No change here makes what is not modelled fit.
			scenario.Remedies = []v1alpha1.Remedy{}
		case curable(scenario):
			ailing = append(ailing, name)
		case scenario.Verdict == v1alpha1.Fits:
			sound = append(sound, name)
		}
	}
	forAll := sync.OnceValue(func() []v1alpha1.Remedy { return s.remedies(slices.Concat(ailing, sound)) })
	for _, name := range ailing {
		if scenarios[name].Remedies = forAll(); len(forAll()) == 0 && len(ailing) > 1 {
			scenarios[name].Remedies = s.remedies(append([]string{name}, sound...))
		}
	}
}

// The ways that the search tries, each from its gentlest attempt on.
var (
	gentle = levels{strategy: noSurge, spread: recountedAndHonored, disruption: 1}
	firm   = levels{strategy: noSurge, spread: softSpread, disruption: 2}

	byPolicy     = [][]levels{{gentle, firm, firm.with(strategy, recreate)}}
	byNodesAlone = [][]levels{{{nodes: 1}, {nodes: 2}}}
	byRoom       = [][]levels{
		{gentle.with(nodes, 1), gentle.with(nodes, 2), firm.with(nodes, 4), firm.with(nodes, 8)},
		{gentle.with(requests, 2), firm.with(requests, 2)},
		{gentle.with(replicas, 1), firm.with(replicas, 2)},
	}
	byAnything = [][]levels{
		{firm.with(requests, 2).with(nodes, 4), firm.with(requests, 2).with(replicas, 2).with(nodes, 8)},
		{
			firm.with(requests, 2).with(replicas, 2),
			firm.with(separation, 1),
			firm.with(requests, 3).with(replicas, 3).with(separation, 1),
			firm.with(requests, 3).with(replicas, 3).with(separation, 1).with(nodes, 8).with(strategy, recreate),
		},
	}
)

func (l levels) with(f family, level int) levels {
	l[f] = level
	return l
}

func (s *search[D]) remedies(scenarios []string) []v1alpha1.Remedy {
	s.scenarios, s.proved = scenarios, map[string]bool{fmt.Sprint(s.plan(levels{})): false}
	found := s.try(nil, byPolicy)
	if len(found) > 0 {
		found = s.try(found, byNodesAlone)
	} else if found = s.try(nil, byRoom); len(found) == 0 {
		found = s.try(nil, byAnything)
	}
	slices.SortStableFunc(found, func(a, b plan) int { return slices.Compare(s.harm(a), s.harm(b)) })
	remedies := []v1alpha1.Remedy{}
	for _, p := range found {
		remedies = append(remedies, s.describe(p))
	}
	return remedies
}

// try adds to the plans, for each way, what is needed of its first attempt that fits.
func (s *search[D]) try(found []plan, ways [][]levels) []plan {
	for _, attempts := range ways {
		i := slices.IndexFunc(attempts, func(attempt levels) bool { return s.holds(s.plan(attempt)) })
		if i < 0 {
			continue
		}
		p := s.plan(attempts[i])
		p = s.soften(s.drop(p, p.turned()))
		// A change may have been needed only beside one that has gone since.
		if p = s.drop(p, p.turned()); !slices.ContainsFunc(found, func(q plan) bool { return slices.Equal(p, q) }) {
			found = append(found, p)
		}
	}
	return found
}

func (s *search[D]) plan(l levels) plan {
	p := make(plan, len(s.knobs))
	for i, k := range s.knobs {
		for p[i] < len(k.changes) && k.changes[p[i]].level <= l[k.family] {
			p[i]++
		}
	}
	return p
}

func (p plan) turned() []int {
	var knobs []int
	for i, choice := range p {
		if choice > 0 {
			knobs = append(knobs, i)
		}
	}
	return knobs
}

func (p plan) with(choice int, knobs ...int) plan {
	p = slices.Clone(p)
	for _, i := range knobs {
		p[i] = choice
	}
	return p
}

// holds reports whether the plan is proved to fit. Once the budget is spent, no new one is.
func (s *search[D]) holds(p plan) bool {
	key := fmt.Sprint(p)
	if _, known := s.proved[key]; !known && s.steps < budget {
		fits, steps := s.fits(s.drafted(p), s.scenarios)
		s.proved[key], s.steps = fits, s.steps+steps
	}
	return s.proved[key]
}

// drop turns back all of some knobs if the plan holds without them, and otherwise what it can of each half.
func (s *search[D]) drop(p plan, knobs []int) plan {
	if without := p.with(0, knobs...); s.holds(without) {
		return without
	}
	if len(knobs) < 2 {
		return p
	}
	half := len(knobs) / 2
	return s.drop(s.drop(p, knobs[half:]), knobs[:half])
}

// soften gives each turned knob the gentlest change with which the plan holds.
func (s *search[D]) soften(p plan) plan {
	for _, i := range slices.Backward(p.turned()) {
		for choice := 1; choice < p[i]; choice++ {
			if gentler := p.with(choice, i); s.holds(gentler) {
				p = gentler
			}
		}
	}
	return p
}

// harm is the plan's most invasive family, and then its number of changes.
func (s *search[D]) harm(p plan) []int {
	turned := p.turned()
	return []int{int(s.knobs[turned[len(turned)-1]].family), len(turned)}
}

func (s *search[D]) drafted(p plan) D {
	draft := s.draft()
	for _, i := range p.turned() {
		s.knobs[i].changes[p[i]-1].apply(draft)
	}
	return draft
}

func (s *search[D]) describe(p plan) v1alpha1.Remedy {
	var summaries []string
	for _, i := range p.turned() {
		summaries = append(summaries, s.knobs[i].changes[p[i]-1].summary)
	}
	remedy := s.write(s.drafted(p))
	remedy.Summary = strings.Join(summaries, "; ")
	remedy.Patches, remedy.AddNodes = append([]v1alpha1.Patch{}, remedy.Patches...), append([]v1alpha1.AddedNodes{}, remedy.AddNodes...)
	return remedy
}
