package prove

import (
	"slices"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/admission"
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
	notes    model.Notes
}

func newProver(c *model.Cluster, options Options) *prover {
	return &prover{cluster: c, options: options, stages: map[model.Options]*stage{}}
}

// names returns the scenarios to answer, in the order of a report.
func (p *prover) names() []string {
	return slices.DeleteFunc([]string{v1alpha1.ScenarioInstall, v1alpha1.ScenarioRollout}, func(name string) bool {
		return len(p.options.Scenarios) > 0 && !slices.Contains(p.options.Scenarios, name)
	})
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

func (p *prover) ask(name string, options model.Options) question {
	s := p.stage(options)
	q := question{name: name, stage: s, scenario: sim.Scenario{Event: s.apply}}
	if name == v1alpha1.ScenarioRollout {
		q.scenario = sim.Scenario{Start: s.apply, Event: s.Roll()}
	}
	for _, reason := range p.options.Unmodelled {
		q.notes.MayFail(nil, reason, "")
	}
	q.notes = slices.Concat(q.notes, s.Notes, q.objectCounts())
	return q
}

// objectCounts holds everything but pods to the quotas.
func (q question) objectCounts() model.Notes {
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
