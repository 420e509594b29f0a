package prove

import (
	"cmp"
	"slices"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/admission/note"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/prove/filter"
	"github.com/krm-harness/krm-harness/internal/prove/forecast"
	"github.com/krm-harness/krm-harness/internal/prove/model"
	"github.com/krm-harness/krm-harness/internal/prove/outage"
	"github.com/krm-harness/krm-harness/internal/prove/sim"
	"github.com/krm-harness/krm-harness/internal/redact"
)

func emptyProof() *v1alpha1.Proof {
	return &v1alpha1.Proof{
		FeasibleNodes: map[string][]string{}, Assumptions: []string{}, NodeUsage: []v1alpha1.NodeUsage{}, NodeLoss: []v1alpha1.NodeLoss{},
	}
}

// scenarioIn returns the place for a scenario's answer.
func scenarioIn(proof *v1alpha1.Proof, name string) *v1alpha1.Scenario {
	scenario := &v1alpha1.Scenario{}
	switch name {
	case v1alpha1.ScenarioInstall:
		return &proof.Scenarios.Install
	case v1alpha1.ScenarioRollout:
		return &proof.Scenarios.Rollout
	case v1alpha1.ScenarioUpgrade:
		proof.Scenarios.Upgrade = scenario
	case v1alpha1.ScenarioDrain:
		proof.Scenarios.Drain = scenario
	case v1alpha1.ScenarioZone:
		proof.Scenarios.Zone = scenario
	}
	return scenario
}

// proofOf does not repeat in the findings for one scenario what it has said of an earlier one.
func proofOf(answers []*answer) (proof *v1alpha1.Proof, findings []finding.Finding) {
	proof, said := emptyProof(), map[reason]bool{}
	var chart, stuck *replay
	for _, a := range answers {
		scenario := scenarioIn(proof, a.name)
		*scenario = a.verdicts()
		for _, r := range a.reasons() {
			if scenario.Reasons = append(scenario.Reasons, redact.URLs(r.String())); !said[r] && !r.reported {
				said[r], findings = true, append(findings, r.finding(a.name))
			}
		}
		for _, p := range a.notes.With(note.Assumed) {
			if proof.Assumptions = append(proof.Assumptions, p.Message); p.Routine {
				proof.Routine = append(proof.Routine, p.Message)
			}
		}
		if a.verdict == v1alpha1.AtRisk {
			scenario.FailingOrder = narrate(a.World, a.failure())
		}
		if stuck == nil && a.verdict != v1alpha1.FitUnknown && a.failure() != nil {
			stuck = replayed(a.World, a.failure())
			stuck.showStuck()
		}
		if a.verdict == v1alpha1.AtRisk || a.verdict == v1alpha1.FitUnknown && len(scenario.Doubts) == 0 {
			scenario.Forecast = forecast.Run(a.World, a.scenario)
		}
		if success := a.success(); success != nil {
			chart = replayed(a.World, success)
			if scenario.Placement = chart.placement(a.name != v1alpha1.ScenarioRollout); len(proof.NodeLoss) == 0 &&
				a.name != v1alpha1.ScenarioRollout {
				proof.NodeLoss = outage.NodeLoss(a.Cluster, scenario.Placement)
			}
		} else if chart == nil {
			chart = replayed(a.World, a.failure())
		}
	}
	if chart = cmp.Or(stuck, chart); chart != nil {
		proof.NodeUsage, proof.FeasibleNodes = chart.usage(), feasibleNodes(answers[0].World)
	}
	slices.Sort(proof.Assumptions)
	proof.Assumptions = slices.Compact(proof.Assumptions)
	return proof, findings
}

func (a *answer) verdicts() v1alpha1.Scenario {
	s := v1alpha1.Scenario{Verdict: a.verdict, Workloads: map[string]v1alpha1.Fit{}, Placement: []v1alpha1.PodPlacement{}, Reasons: []string{}}
	for _, o := range a.outcomes {
		if o.object != nil {
			s.Workloads[o.object.String()] = o.verdict.Worse(s.Workloads[o.object.String()])
		}
		if o.verdict == v1alpha1.DoesNotFit && slices.ContainsFunc(o.workloads, func(w *model.Workload) bool { return a.fates[w].Shared }) {
			s.Competing = append(s.Competing, o.object.String())
		}
		for _, cause := range o.causes {
			if o.verdict == v1alpha1.FitUnknown && !slices.Contains(s.Doubts, cause.Doubt.ID) {
				s.Doubts = append(s.Doubts, cause.Doubt.ID)
			}
		}
	}
	slices.Sort(s.Doubts)
	return s
}

// success returns an order that finishes, or nil if none is known.
func (a *answer) success() []sim.Move {
	if a.refused {
		return nil
	}
	order := []sim.Move{}
	for _, e := range a.Solve(a.scenario) {
		if e.Success == nil {
			return nil
		}
		order = append(order, e.Success...)
	}
	return order
}

// failure returns the order that the first of the reasons describes, or nil.
func (a *answer) failure() []sim.Move {
	for _, o := range a.outcomes {
		for _, w := range o.workloads {
			if orders := a.ordersOf(w); o.verdict == a.verdict && len(orders) > 0 {
				return orders[0].Moves
			}
		}
	}
	return nil
}

func feasibleNodes(world *sim.World) map[string][]string {
	feasible, names := map[string][]string{}, map[*filter.NodeSet][]string{}
	for _, w := range world.Workloads {
		set := world.Rules.Of(w.Current).Nodes
		if names[set] == nil {
			names[set] = world.NodeNames(set.List)
		}
		feasible[w.String()] = names[set]
	}
	return feasible
}
