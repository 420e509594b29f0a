package prove

import (
	"slices"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/admission"
	"github.com/krm-harness/krm-harness/internal/admission/note"
	"github.com/krm-harness/krm-harness/internal/prove/model"
	"github.com/krm-harness/krm-harness/internal/prove/sim"
	"github.com/krm-harness/krm-harness/internal/prove/solve"
)

// prover builds each model that its scenarios need once.
type prover struct {
	cluster *model.Cluster
	options Options
	stages  map[model.Options]*stage
}

// stage is one model with its solver, and the event that the manifests are applied to it.
type stage struct {
	*solve.Solver
	apply *sim.Event
}

// question is a scenario on its stage, with all that its verdict rests on besides the numbers.
type question struct {
	name string
	*stage
	scenario sim.Scenario
	notes    note.List
}

func newProver(c *model.Cluster, options Options) *prover {
	return &prover{cluster: c, options: options, stages: map[model.Options]*stage{}}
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
	all := []string{v1alpha1.ScenarioInstall, v1alpha1.ScenarioRollout, v1alpha1.ScenarioUpgrade, v1alpha1.ScenarioDrain}
	return slices.DeleteFunc(all, func(name string) bool { return !slices.Contains(asked, name) })
}

func (p *prover) stage(options model.Options) *stage {
	if p.stages[options] == nil {
		world := sim.NewWorld(model.New(p.cluster, options))
		s := &stage{solve.New(world, solve.Options{Steps: p.options.Steps, OnlyFits: p.options.OnlyFits}), world.Apply()}
		s.noteDoubts()
		p.stages[options] = s
	}
	return p.stages[options]
}

func (p *prover) steps() (steps int) {
	for _, s := range p.stages {
		steps += s.Steps
	}
	return steps
}

// ask gives a scenario's name its meaning: a start and an event.
func (p *prover) ask(name string, withoutPassing bool) question {
	options := model.Options{WithoutPassing: withoutPassing}
	if name == v1alpha1.ScenarioUpgrade {
		options.Start = model.ToUpgrade
	} else if name == v1alpha1.ScenarioDrain && p.cluster.IsRunning() {
		options.Start = model.AsRunning
	}
	s := p.stage(options)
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
	q.notes = slices.Concat(q.notes, s.Notes, q.objectCounts(), q.preemptions())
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
