//go:build e2e

package e2e

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
)

// tally counts the answers to one question against what really happened.
type tally struct {
	cases    int
	verdicts map[v1alpha1.Fit]ends
	// sure, unsure and doomed are the forecasts of 99% or more, of less, and of 1% or less.
	sure, unsure, doomed ends
	squaredErrors        float64
	curable, cured       int
	// late counts the cases that finished only after the scheduler's sweep, and overrun those that are left out.
	late, overrun int
}

type ends struct{ finished, stuck int }

func (e ends) plus(finished bool) ends {
	if finished {
		return ends{e.finished + 1, e.stuck}
	}
	return ends{e.finished, e.stuck + 1}
}

func (e ends) total() int { return e.finished + e.stuck }

func (y *tally) add(s *v1alpha1.Scenario, o outcome) {
	finished := o.Finished
	if o.Late {
		y.late++
	}
	if y.cases++; y.verdicts == nil {
		y.verdicts = map[v1alpha1.Fit]ends{}
	}
	y.verdicts[s.Verdict] = y.verdicts[s.Verdict].plus(finished)
	if s.Verdict == v1alpha1.AtRisk || s.Verdict == v1alpha1.DoesNotFit {
		y.curable++
		y.cured += min(len(s.Remedies), 1)
	}
	if s.Forecast == nil {
		return
	}
	chance, group := float64(s.Forecast.Finished)/float64(s.Forecast.Runs), &y.unsure
	if chance >= 0.99 {
		group = &y.sure
	} else if chance <= 0.01 {
		group = &y.doomed
	}
	if *group = group.plus(finished); finished {
		chance = 1 - chance
	}
	y.squaredErrors += chance * chance
}

func (y *tally) String() string {
	var out strings.Builder
	row := func(name any, e ends) {
		fmt.Fprintf(&out, "  %-22s %4d finished %4d stuck\n", name, e.finished, e.stuck)
	}
	for _, verdict := range []v1alpha1.Fit{v1alpha1.Fits, v1alpha1.DoesNotFit, v1alpha1.AtRisk, v1alpha1.FitUnknown} {
		row(verdict, y.verdicts[verdict])
	}
	if forecasts := y.sure.total() + y.unsure.total() + y.doomed.total(); forecasts > 0 {
		row("forecast 99% or more", y.sure)
		row("forecast in between", y.unsure)
		row("forecast 1% or less", y.doomed)
		fmt.Fprintf(&out, "  Brier score %.3f over %d forecasts\n", y.squaredErrors/float64(forecasts), forecasts)
	}
	fmt.Fprintf(&out, "  a remedy for %d of %d; %d finished late; %d left out", y.cured, y.curable, y.late, y.overrun)
	return out.String()
}

func printTallies(t *testing.T, tallies map[string]*tally) {
	for _, question := range slices.Sorted(maps.Keys(tallies)) {
		y := tallies[question]
		t.Logf("%s, %d cases\n%s", question, y.cases, y)
		if y.overrun > 1+y.cases/50 {
			t.Errorf("%s: %d cases overran a quota, too many to be its controller's race", question, y.overrun)
		}
		// No wrong verdict is easy with no verdict. The shares of a few cases are chance.
		if unknown := y.verdicts[v1alpha1.FitUnknown].total(); y.cases >= 150 && unknown*10 > y.cases {
			t.Errorf("%s: %d of %d are unknown: want at most a tenth", question, unknown, y.cases)
		}
	}
}
