package prove

import (
	"fmt"
	"slices"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/admission"
	"github.com/krm-harness/krm-harness/internal/prove/model"
	"github.com/krm-harness/krm-harness/internal/prove/solve"
)

// answer is the verdict of one scenario for the whole run.
type answer struct {
	question
	verdict v1alpha1.Fit
	// evidence is nil if the verdict needs none, and modelled is what it shows.
	evidence []*solve.Evidence
	modelled v1alpha1.Fit
	// causes are the refusals or the doubts that decide the verdict.
	causes []model.Problem
	// explained is what problems returns.
	explained []model.Problem
}

func (p *prover) answers() []*answer {
	var answers []*answer
	for _, name := range p.names() {
		a := p.ask(name, false).answer()
		if p.cluster.HasPassingPods() {
			p.doubtPassingPods(a, answers)
		}
		if answers = append(answers, a); p.options.OnlyFits && a.verdict != v1alpha1.Fits {
			break
		}
	}
	return answers
}

func (q question) answer() *answer {
	a := &answer{question: q, verdict: v1alpha1.DoesNotFit, causes: problemsOf(q.notes, admission.Refused)}
	if len(a.causes) > 0 {
		return a
	}
	a.evidence = q.Solve(q.scenario)
	a.modelled = solve.Worst(a.evidence)
	notes := q.notes
	if slices.ContainsFunc(a.evidence, func(e *solve.Evidence) bool { return !e.Certified }) {
		notes = slices.Concat(notes, q.Roaming)
	}
	a.verdict = a.modelled
	a.weaken(notes)
	return a
}

func problemsOf(notes model.Notes, effects ...admission.Effect) []model.Problem {
	var problems []model.Problem
	seen := map[model.Problem]bool{}
	for _, note := range notes {
		if p := (model.Problem{Object: note.Object, Message: note.Message, Fix: note.Fix}); slices.Contains(effects, note.Effect) && !seen[p] {
			seen[p], problems = true, append(problems, p)
		}
	}
	return problems
}

// weaken makes the verdict unknown if the truth about some note could overturn it.
func (a *answer) weaken(notes model.Notes) {
	doubts := problemsOf(notes, admission.MayFail, admission.MayDiffer)
	if len(doubts) > 0 && (a.verdict != v1alpha1.DoesNotFit || len(problemsOf(notes, admission.MayDiffer)) > 0) {
		a.verdict, a.causes = v1alpha1.FitUnknown, append(doubts, a.causes...)
	}
	if eases := problemsOf(notes, admission.MayEase); len(eases) > 0 && (a.verdict == v1alpha1.DoesNotFit || a.verdict == v1alpha1.AtRisk) {
		a.verdict, a.causes = v1alpha1.FitUnknown, append(eases, a.causes...)
	}
}

// doubtPassingPods answers again without the pods that may not stay. A verdict stands only if it holds both ways.
func (p *prover) doubtPassingPods(a *answer, earlier []*answer) {
	without := p.ask(a.name, true).answer().verdict
	// What is not known of a start is not known of what follows.
	unsure := slices.ContainsFunc(earlier, func(e *answer) bool {
		return e.scenario.Event == a.scenario.Start &&
			e.verdict == v1alpha1.FitUnknown
	})
	if without != a.verdict || unsure && a.verdict != v1alpha1.DoesNotFit && a.verdict != v1alpha1.FitUnknown {
		var notes model.Notes
		notes.MayDiffer(nil, fmt.Sprintf("the verdict is %s with, and %s without, the inventory's pods that belong to Jobs, "+
			"look like a bare Pod of the manifests, or may be adopted", a.verdict, without), "export the pods again once those have gone")
		a.weaken(notes)
	}
}
