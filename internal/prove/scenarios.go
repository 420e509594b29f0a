package prove

import (
	"fmt"
	"slices"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/admission"
	"github.com/krm-harness/krm-harness/internal/admission/note"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/prove/filter"
	"github.com/krm-harness/krm-harness/internal/prove/model"
	"github.com/krm-harness/krm-harness/internal/prove/sim"
	"github.com/krm-harness/krm-harness/internal/prove/solve"
)

// Scenarios names all that there are, in the order of a report.
var Scenarios = []string{
	v1alpha1.ScenarioInstall, v1alpha1.ScenarioRollout, v1alpha1.ScenarioUpgrade, v1alpha1.ScenarioDrain, v1alpha1.ScenarioZone,
}

// prover builds each model that its scenarios need once.
type prover struct {
	cluster *model.Cluster
	options Options
	// explains is set if the answers go into a report.
	explains bool
	stages   map[setting]*stage
}

// setting tells the models apart. Aside names the objects that are set aside.
type setting struct {
	model.Options
	aside string
}

// stage is one model with its solver, and the event that the manifests are applied to it.
type stage struct {
	*solve.Solver
	apply *sim.Event
	// platforms remembers what platformsOf returned.
	platforms map[*filter.NodeSet][]int32
}

// question is a scenario on its stage, with all that its verdict rests on besides the numbers.
type question struct {
	name string
	*stage
	scenario sim.Scenario
	notes    note.List
}

func newProver(c *model.Cluster, options Options) *prover {
	if options.Platforms == nil {
		options.Platforms = func(string) []string { return nil }
	}
	return &prover{cluster: c, options: options, stages: map[setting]*stage{}}
}

// names returns the scenarios to answer, in the order of a report.
func (p *prover) names() []string {
	asked := p.options.Scenarios
	if len(asked) == 0 {
		asked = []string{v1alpha1.ScenarioInstall, v1alpha1.ScenarioRollout}
		// A finished Job, a claim or a workload that is scaled to zero has no pods, and yet its fields are immutable.
		if p.cluster.IsRunning() || len(p.cluster.Changes().With(note.Refused)) > 0 {
			asked = append(asked, v1alpha1.ScenarioUpgrade)
		}
	}
	return slices.DeleteFunc(slices.Clone(Scenarios), func(name string) bool { return !slices.Contains(asked, name) })
}

func (p *prover) stage(options model.Options, aside []*manifest.Object) *stage {
	key := setting{options, fmt.Sprint(aside)}
	if p.stages[key] == nil {
		world := sim.NewWorld(model.New(p.cluster, options, aside...))
		s := &stage{solve.New(world, solve.Options{Steps: p.options.Steps, OnlyFits: p.options.OnlyFits}), world.Apply(),
			map[*filter.NodeSet][]int32{}}
		s.noteDoubts(p.options.Platforms)
		p.stages[key] = s
	}
	return p.stages[key]
}

// interests reports whether the caller wants a workload's own verdict.
func (p *prover) interests(scenario string, w *model.Workload) bool {
	return p.explains || p.options.Wanted != nil && p.options.Wanted(scenario, w.Object.String())
}

func (p *prover) steps() (steps int) {
	for _, s := range p.stages {
		steps += s.Steps
	}
	return steps
}

// ask gives a scenario's name its meaning: a start and an event.
func (p *prover) ask(name string, options model.Options, aside ...*manifest.Object) question {
	if name == v1alpha1.ScenarioUpgrade {
		options.Start = model.ToUpgrade
	} else if (name == v1alpha1.ScenarioDrain || name == v1alpha1.ScenarioZone) && p.cluster.IsRunning() {
		options.Start = model.AsRunning
	}
	s := p.stage(options, aside)
	q := question{name: name, stage: s, scenario: sim.Scenario{Event: s.apply}}
	switch name {
	case v1alpha1.ScenarioRollout:
		q.scenario = sim.Scenario{Start: s.apply, Event: s.Roll()}
	case v1alpha1.ScenarioUpgrade:
		q.notes = append(q.notes, p.cluster.Changes()...)
	case v1alpha1.ScenarioDrain:
		q.scenario = sim.Scenario{Start: s.apply, Event: s.Drain()}
		q.notes = append(q.notes, s.BudgetNotes()...)
	}
	if q.notes = append(q.notes, s.Notes...); !p.options.OnlyRoom {
		q.notes = append(q.notes, q.objectCounts()...)
	}
	return q
}

// objectCounts holds everything but pods to the quotas.
func (q question) objectCounts() note.List {
	var planned []admission.Planned
	for _, w := range q.Workloads {
		plan := admission.Planned{Workload: w.Workload, Pods: w.Size, Running: w.IsInstalled()}
		if plan.Rolls = slices.ContainsFunc(w.Revisions, q.scenario.Event.Replaces); plan.Rolls {
			plan.Surge = w.Surge
		}
		planned = append(planned, plan)
	}
	return q.Server.Counts(planned)
}
