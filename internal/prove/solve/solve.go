// Package solve finds out what every order of a scenario does. It looks for evidence from cheap to costly:
// a likely order, a shortfall that nothing can overcome, a certificate that nothing can stick, adversarial
// packings and other orders that are played out, and at last a search of them all.
package solve

import (
	"cmp"
	"slices"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/prove/model"
	"github.com/krm-harness/krm-harness/internal/prove/sim"
	"github.com/krm-harness/krm-harness/internal/prove/solve/certificate"
	"github.com/krm-harness/krm-harness/internal/prove/solve/outlook"
)

// SearchSteps bounds the search of each scenario. A step is a node filtered, or a pod moved or compared,
// so no answer depends on the machine.
const SearchSteps = 40_000_000

// Options adjusts a solver.
type Options struct {
	// Steps bounds the search of each scenario, and in proportion the work before it. Zero means SearchSteps.
	Steps int
	// OnlyFits stops at the first order that fails, so that at-risk may stand for does-not-fit.
	OnlyFits bool
}

// Evidence is what is known of a scenario for a group of workloads that nothing outside it affects.
type Evidence struct {
	Workloads []*model.Workload
	// Success and Failure are orders that finish and that get stuck, from before the scenario's start. They are
	// nil until one is found. If the event has variants, Success ends at a start from which each can finish.
	Success, Failure []sim.Move
	// Certified is set if it is a certificate that shows that no order fails, and Shortfall if counting shows that none finishes.
	Certified bool
	Shortfall *Shortfall

	cannotFail, cannotSucceed bool
}

// Verdict returns what the evidence shows.
func (e *Evidence) Verdict() v1alpha1.Fit {
	switch {
	case e.cannotSucceed:
		return v1alpha1.DoesNotFit
	case e.Failure != nil:
		return v1alpha1.AtRisk
	case e.cannotFail:
		return v1alpha1.Fits
	}
	return v1alpha1.FitUnknown
}

// TooLarge reports whether there are more pods than can be placed one by one.
func (e *Evidence) TooLarge() bool { return podsOf(e.Workloads) > model.MostPods }

func podsOf(workloads []*model.Workload) (pods int) {
	for _, w := range workloads {
		pods += w.Total
	}
	return pods
}

func (e *Evidence) record(trail []sim.Move, finished bool) {
	order := &e.Failure
	if finished {
		order = &e.Success
	}
	if *order == nil {
		*order = append([]sim.Move{}, trail...)
	}
}

// Solver remembers what it has found, since scenarios share their starts.
type Solver struct {
	*sim.State
	options Options
	// Scarce is by node and resource: whether the run's pods could ever ask for more than is free.
	Scarce [][]bool
	groups [][]*model.Workload
	known  map[sim.Scenario][]*Evidence
	fates  map[sim.Scenario]map[*model.Workload]*Fate
}

// New returns a solver.
func New(world *sim.World, options Options) *Solver {
	options.Steps = cmp.Or(options.Steps, SearchSteps)
	scarce := contended(world)
	return &Solver{
		State: sim.NewState(world), options: options, Scarce: scarce, groups: components(world, scarce), known: map[sim.Scenario][]*Evidence{},
		fates: map[sim.Scenario]map[*model.Workload]*Fate{},
	}
}

// allowance is the steps that one scenario has left for each kind of work.
type allowance struct{ packing, playing, searching int }

// attempt is the work on one scenario for one group.
type attempt struct {
	*Solver
	sim.Scenario
	*Evidence
	left *allowance
	// start is the evidence for the scenario's start, or nil.
	start *Evidence
}

// Solve returns the evidence for each group of workloads.
func (z *Solver) Solve(scenario sim.Scenario) []*Evidence {
	if all, solved := z.known[scenario]; solved {
		return all
	}
	starts := make([]*Evidence, len(z.groups))
	if scenario.Start != nil {
		starts = z.Solve(sim.Scenario{Event: scenario.Start})
	}
	left := &allowance{packing: z.options.Steps / 2, playing: z.options.Steps / 4, searching: z.options.Steps}
	var all []*Evidence
	for i, workloads := range z.groups {
		a := &attempt{Solver: z, Scenario: scenario, Evidence: &Evidence{Workloads: workloads}, left: left, start: starts[i]}
		a.solve()
		all = append(all, a.Evidence)
	}
	z.known[scenario] = all
	return all
}

func (a *attempt) decided() bool {
	return a.cannotSucceed || a.options.OnlyFits && (a.cannotFail || a.Failure != nil) || a.Success != nil &&
		(a.cannotFail || a.Failure != nil)
}

func (a *attempt) solve() {
	o := outlook.New(a.World, a.Scenario, a.Workloads)
	if a.start != nil {
		if a.start.cannotSucceed || !slices.ContainsFunc(o.Tasks, func(t *outlook.Task) bool { return t.Binds }) {
			*a.Evidence = *a.start
			return
		}
		a.Failure = a.start.Failure
	}
	hopeful := hopefulPolicies(a.World, a.Workloads)
	if !a.TooLarge() && !a.decided() {
		a.try(hopeful[0], true)
	}
	if a.Success == nil && !a.decided() {
		a.Shortfall = shortfall(o)
		a.cannotSucceed = a.Shortfall != nil
	}
	var unproven []*model.Workload
	if a.Failure == nil && !a.cannotSucceed {
		unproven = a.certify(o)
	}
	if a.TooLarge() || a.decided() {
		return
	}
	for _, p := range append(hopeful[1:], hostilePolicies(a.World, a.Workloads, unproven)...) {
		if !a.decided() && a.left.playing > 0 {
			a.spend(&a.left.playing, func() { a.try(p, false) })
		}
	}
	if !a.decided() && len(a.Workloads) > 1 && a.Failure != nil {
		a.spend(&a.left.searching, a.searchAlone)
	}
	if !a.decided() && a.left.searching > 0 {
		a.spend(&a.left.searching, a.search)
	}
}

func (a *attempt) spend(account *int, work func()) {
	before := a.Steps
	work()
	*account -= a.Steps - before
}

// certify returns the workloads that the certificate cannot clear. It plays each packing that stands in its way.
func (a *attempt) certify(o *outlook.Outlook) []*model.Workload {
	before := a.left.packing
	unproven := certificate.Unproven(o, nil, &a.left.packing, func(p *certificate.Packing) (failed bool) {
		if a.left.playing > 0 && podsOf(a.Workloads)*len(a.Free) < a.options.Steps && !a.TooLarge() {
			for _, foe := range a.foes(p) {
				if a.Failure == nil {
					a.spend(&a.left.playing, func() { a.try(foe, false) })
				}
			}
		}
		return a.Failure != nil
	})
	a.Steps += before - a.left.packing
	if len(unproven) == 0 {
		a.cannotFail, a.Certified = a.start == nil || a.start.cannotFail, a.start == nil || a.start.Certified
	}
	return unproven
}

// try plays one order. It may take the order that is known to reach a start, in place of playing a new one.
func (a *attempt) try(p policy, knownStart bool) {
	defer a.Rewind(0)
	switch {
	case a.Start == nil:
	case knownStart && a.start.Success != nil:
		for _, mv := range a.start.Success {
			a.Apply(mv)
		}
	default:
		a.Begin(a.Start, a.Workloads, model.Anywhere)
		if !p.play(a.State) {
			a.record(a.Trail, false)
			return
		}
	}
	start := len(a.Trail)
	for _, node := range a.Variants(a.Event, a.Workloads) {
		a.Rewind(start)
		a.Begin(a.Event, a.Workloads, node)
		if !p.play(a.State) {
			a.record(a.Trail, false)
			return
		}
	}
	if a.Event.Drains {
		a.Rewind(start)
	}
	a.record(a.Trail, true)
}

// Waits tells which workloads may have a pod wait, even for a moment, in a scenario's event.
func (z *Solver) Waits(scenario sim.Scenario) certificate.Waits {
	return certificate.NewWaits(outlook.New(z.World, scenario, slices.Concat(z.groups...)), z.options.Steps/10)
}
