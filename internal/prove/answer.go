package prove

import (
	"cmp"
	"iter"
	"slices"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/admission/note"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/prove/model"
	"github.com/krm-harness/krm-harness/internal/prove/solve"
)

// answer is what one scenario does with each object.
type answer struct {
	question
	// verdict is the worst of the outcomes.
	verdict v1alpha1.Fit
	// outcomes has one for each workload's object, and one for each other object that has a note. That may be nil.
	outcomes []*outcome
	byObject map[*manifest.Object]*outcome
	// fates is nil if the verdict needs no evidence.
	fates map[*model.Workload]*solve.Fate
	// refused is set if the server refuses something, so that no order is whole.
	refused bool
}

// outcome is the verdict for one object.
type outcome struct {
	object *manifest.Object
	// workloads are those of its own that have a fate, and modelled is the worst of those.
	workloads         []*model.Workload
	verdict, modelled v1alpha1.Fit
	// causes are the refusals or the doubts that decide the verdict.
	causes note.List
}

func (p *prover) answers() []*answer {
	var answers []*answer
	for _, name := range p.names() {
		a := p.answer(name, model.Options{})
		if p.cluster.HasPassingPods() && !p.givesUp(a) {
			p.doubtPassingPods(a, answers)
		}
		if !p.givesUp(a) {
			p.doubtUnseen(a)
		}
		if answers = append(answers, a); p.givesUp(a) {
			break
		}
	}
	return answers
}

// givesUp reports whether the caller has learnt all that it wants to know.
func (p *prover) givesUp(a *answer) bool { return p.options.OnlyFits && p.wanted(a) != v1alpha1.Fits }

// wanted returns the worst verdict of the objects that the caller asks about.
func (p *prover) wanted(a *answer) v1alpha1.Fit {
	worst := v1alpha1.Fits
	for _, o := range a.outcomes {
		preempts := o.modelled == v1alpha1.Fits && len(o.causes) == 1 && o.causes[0].Doubt == note.Preemption
		if p.options.Wanted == nil || o.verdict != v1alpha1.Fits && o.object != nil && !preempts && p.options.Wanted(a.name, o.object.String()) {
			worst = worst.Worse(o.verdict)
		}
	}
	return worst
}

// answer solves a scenario, and then lets the notes have their say. A workload that the server refuses is set aside for that.
func (p *prover) answer(name string, variant model.Options) *answer {
	a := &answer{question: p.ask(name, variant), byObject: map[*manifest.Object]*outcome{}}
	for _, w := range a.Workloads {
		a.of(w.Object)
	}
	var aside []*manifest.Object
	for _, n := range a.notes.With(note.Refused) {
		for _, o := range a.about(n) {
			o.verdict, o.causes = v1alpha1.DoesNotFit, append(o.causes, n)
		}
		if a.refused = true; !n.TakesRoom && n.Object != nil {
			aside = append(aside, n.Object)
		}
	}
	if a.conclude(); p.givesUp(a) {
		return a
	}
	if notes := a.notes; len(aside) > 0 {
		a.question = p.ask(name, variant, aside...)
		a.notes = notes
	}
	a.fates = a.Fates(a.scenario, func(w *model.Workload) bool { return p.interests(name, w) })
	for _, w := range a.Workloads {
		if o := a.of(w.Object); a.fates[w] != nil && len(o.causes) == 0 {
			o.workloads, o.modelled = append(o.workloads, w), o.modelled.Worse(a.fates[w].Verdict())
			o.verdict = o.modelled
		}
	}
	a.weaken(a.notes)
	a.weaken(slices.DeleteFunc(slices.Clone(a.Roaming), func(n note.Note) bool {
		return !slices.ContainsFunc(a.of(n.Object).workloads, func(w *model.Workload) bool { return !a.fates[w].Group.Certified })
	}))
	if !variant.Preempted && !p.givesUp(a) {
		p.doubtPreemption(a, variant)
	}
	return a
}

func (a *answer) of(object *manifest.Object) *outcome {
	if a.byObject[object] == nil {
		a.byObject[object] = &outcome{object: object, verdict: v1alpha1.Fits, modelled: v1alpha1.Fits}
		a.outcomes = append(a.outcomes, a.byObject[object])
	}
	return a.byObject[object]
}

// about returns the outcomes that a note bears on.
func (a *answer) about(n note.Note) []*outcome {
	about := []*outcome{a.of(n.Object)}
	for _, w := range a.Workloads {
		if n.Object == nil && cmp.Or(n.Namespace, w.Namespace) == w.Namespace && w.HasPods() {
			about = append(about, a.of(w.Object))
		}
	}
	return about
}

func (a *answer) conclude() {
	a.verdict = v1alpha1.Fits
	for _, o := range a.outcomes {
		a.verdict = a.verdict.Worse(o.verdict)
	}
}

// weaken makes unknown each verdict that the truth about some doubt could overturn. A doubt about one workload
// also overturns what its rivals lack only because of it.
func (a *answer) weaken(notes note.List) {
	defer a.conclude()
	// Those that can overturn does-not-fit go first, so that the others then count too.
	for _, n := range slices.Concat(notes.With(note.MayDiffer), notes.With(note.MayEase), notes.With(note.MayFail)) {
		for _, o := range a.about(n) {
			o.weaken(n)
		}
		if n.Effect == note.MayFail || n.Object == nil {
			continue
		}
		for rival, fate := range a.rivalsOf(a.of(n.Object)) {
			if fate.Shared || n.Effect == note.MayEase && fate.Verdict() == v1alpha1.AtRisk {
				a.of(rival.Object).weaken(n)
			}
		}
	}
}

// rivalsOf yields the other workloads that an object's can affect.
func (a *answer) rivalsOf(o *outcome) iter.Seq2[*model.Workload, *solve.Fate] {
	return func(yield func(*model.Workload, *solve.Fate) bool) {
		for _, own := range o.workloads {
			for _, w := range a.fates[own].Group.Workloads {
				if w.Object != o.object && !yield(w, a.fates[w]) {
					return
				}
			}
		}
	}
}

func (o *outcome) weaken(n note.Note) {
	switch {
	case len(o.causes) > 0 && o.causes[0].Effect == note.Refused:
	case n.Effect == note.MayFail && o.verdict == v1alpha1.DoesNotFit, n.Effect == note.MayEase && o.modelled == v1alpha1.Fits:
	default:
		o.verdict, o.causes = v1alpha1.FitUnknown, append(o.causes, n)
	}
}

// doubtPassingPods answers again without the pods that may not stay. A verdict stands only if it holds both ways.
func (p *prover) doubtPassingPods(a *answer, earlier []*answer) {
	without := p.answer(a.name, model.Options{WithoutPassing: true})
	// What is not known of a start is not known of what follows.
	start := slices.IndexFunc(earlier, func(e *answer) bool { return e.scenario.Event == a.scenario.Start })
	for _, o := range a.outcomes {
		other := without.of(o.object).verdict
		unsure := start >= 0 && earlier[start].of(o.object).verdict == v1alpha1.FitUnknown
		if o.object != nil && (other != o.verdict || unsure && o.verdict != v1alpha1.DoesNotFit && o.verdict != v1alpha1.FitUnknown) {
			o.causes = o.causes.With(note.MayFail, note.MayDiffer, note.MayEase)
			o.leaveUnknown(note.PassingPods, o.verdict, other)
		}
	}
	a.conclude()
}

// doubtUnseen answers again with the sidecars that pods may get. A fits stands only if it holds with them too.
func (p *prover) doubtUnseen(a *answer) {
	causes := map[*manifest.Object]string{}
	for _, w := range a.Workloads {
		if w.Unseen != "" && w.Size > 0 {
			causes[w.Object] = w.Unseen
		}
	}
	if len(causes) == 0 {
		return
	}
	with := p.answer(a.name, model.Options{WithUnseen: true})
	var notes note.List
	for _, o := range a.outcomes {
		other := with.of(o.object).verdict
		if o.object != nil && other != v1alpha1.Fits && (o.verdict == v1alpha1.Fits || o.verdict == v1alpha1.AtRisk && other != o.verdict) {
			notes.Doubt(note.Injection, o.object, cmp.Or(causes[o.object], "another workload's pods may get a sidecar"), other)
		}
	}
	a.weaken(notes)
}
