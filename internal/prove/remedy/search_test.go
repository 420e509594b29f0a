package remedy

import (
	"fmt"
	"slices"
	"testing"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
)

// positions is a draft that only notes the level of each knob.
type positions map[string]int

func searchOver(knobs int, stepsEach int, fits func(positions, []string) bool) *search[positions] {
	s := &search[positions]{
		draft: func() positions { return positions{} },
		fits:  func(d positions, scenarios []string) (bool, int) { return fits(d, scenarios), stepsEach },
		write: func(positions) v1alpha1.Remedy { return v1alpha1.Remedy{} },
	}
	for i := range knobs {
		for f, prefix := range map[family]string{strategy: "s", replicas: "r"} {
			k, name := knob[positions]{family: f}, fmt.Sprint(prefix, i)
			for level := 1; level <= 2; level++ {
				k.changes = append(k.changes, change[positions]{level, fmt.Sprint(name, "=", level), func(d positions) { d[name] = level }})
			}
			s.knobs = append(s.knobs, k)
		}
	}
	return s
}

func summaries(s v1alpha1.Scenario) (all []string) {
	for _, r := range s.Remedies {
		all = append(all, r.Summary)
	}
	return all
}

func TestOnlyTheChangesThatAreNeededStayAndAtTheirGentlest(t *testing.T) {
	scenarios := v1alpha1.Scenarios{Install: v1alpha1.Scenario{Verdict: v1alpha1.AtRisk}}
	searchOver(40, 1, func(d positions, _ []string) bool { return d["s7"] >= 1 && d["s31"] >= 2 && d["r12"] >= 2 }).cure(&scenarios)
	if got, want := summaries(scenarios.Install), []string{"s7=1; s31=2; r12=2"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestASpentBudgetLeavesARemedyThatWasProved(t *testing.T) {
	scenarios, proofs := v1alpha1.Scenarios{Install: v1alpha1.Scenario{Verdict: v1alpha1.AtRisk}}, 0
	searchOver(4, budget/2, func(d positions, _ []string) bool {
		proofs++
		return d["s0"] > 0
	}).cure(&scenarios)
	if got, want := summaries(scenarios.Install), []string{"s0=2; s1=2"}; proofs != 2 || !slices.Equal(got, want) {
		t.Errorf("got %q after %d proofs, want %q after 2", got, proofs, want)
	}
}

func TestARemedyMaySpareAnIncurableScenarioButSpoilsNoneThatFits(t *testing.T) {
	scenarios := v1alpha1.Scenarios{
		Install: v1alpha1.Scenario{Verdict: v1alpha1.Fits}, Rollout: v1alpha1.Scenario{Verdict: v1alpha1.AtRisk},
		Drain: &v1alpha1.Scenario{Verdict: v1alpha1.DoesNotFit},
	}
	searchOver(1, 1, func(d positions, asked []string) bool {
		spoilt := slices.Contains(asked, v1alpha1.ScenarioInstall) && d["r0"] == 0
		return !slices.Contains(asked, v1alpha1.ScenarioDrain) && d["s0"] > 0 && !spoilt
	}).cure(&scenarios)
	if got, want := summaries(scenarios.Rollout), []string{"s0=1; r0=1"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if none := scenarios.Drain.Remedies; none == nil || len(none) > 0 || scenarios.Install.Remedies != nil {
		t.Errorf("want an empty list for the drain and none for the install, got %+v", scenarios)
	}
}
