package prove

import (
	"slices"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/admission/note"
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
	causes note.List
	// explained is what problems returns.
	explained []note.Problem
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
	a := &answer{question: q, verdict: v1alpha1.DoesNotFit, causes: q.notes.With(note.Refused)}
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

// weaken makes the verdict unknown if the truth about some note could overturn it.
func (a *answer) weaken(notes note.List) {
	doubts := notes.With(note.MayFail, note.MayDiffer)
	if len(doubts) > 0 && (a.verdict != v1alpha1.DoesNotFit || len(notes.With(note.MayDiffer)) > 0) {
		a.verdict, a.causes = v1alpha1.FitUnknown, append(doubts, a.causes...)
	}
	if eases := notes.With(note.MayEase); len(eases) > 0 && (a.verdict == v1alpha1.DoesNotFit || a.verdict == v1alpha1.AtRisk) {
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
		var notes note.List
		notes.Doubt(note.PassingPods, nil, a.verdict, without)
		a.weaken(notes)
	}
}
