package prove

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/admission/note"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/prove/model"
	"github.com/krm-harness/krm-harness/internal/prove/solve"
	"github.com/krm-harness/krm-harness/internal/text"
)

// decisive returns the evidence that keeps the verdict from being fits.
func (a *answer) decisive() []*solve.Evidence {
	return slices.DeleteFunc(slices.Clone(a.evidence), func(e *solve.Evidence) bool {
		return e.Verdict() != a.modelled || a.modelled == v1alpha1.Fits
	})
}

// problems gives the reasons for the verdict.
func (a *answer) problems() []note.Problem {
	if a.explained == nil {
		a.explained = a.withDeclaredPods(a.causes)
		for _, e := range a.decisive() {
			for _, p := range a.explain(e) {
				if a.verdict != a.modelled {
					p.Message = "as far as is modelled, it can get stuck: " + p.Message
				}
				a.explained = append(a.explained, p)
			}
		}
	}
	return a.explained
}

// withDeclaredPods adds to the first doubt about each operator's object that the pods which it declares fit, if they do.
func (a *answer) withDeclaredPods(notes note.List) (causes []note.Problem) {
	declared := map[*manifest.Object]int{}
	for _, w := range a.Workloads {
		if w.LowerBound && a.modelled == v1alpha1.Fits {
			declared[w.Object] += w.Size
		}
	}
	for i, cause := range notes {
		causes = append(causes, cause.Problem)
		if pods := declared[cause.Object]; pods > 0 {
			causes[i].Message = fmt.Sprintf("its declared pods (%d) fit, as a lower bound; %s", pods, cause.Message)
			delete(declared, cause.Object)
		}
	}
	return causes
}

func (a *answer) explain(e *solve.Evidence) []note.Problem {
	if e.Verdict() == v1alpha1.FitUnknown {
		message := fmt.Sprintf("the search budget of %d steps ran out before every order was tried, though none that was tried failed",
			solve.SearchSteps)
		if e.TooLarge() {
			message = fmt.Sprintf("the search budget does not cover more than %d pods", model.MostPods)
		}
		return []note.Problem{{Message: message, Fix: "leave more room, or pin the run to fewer nodes"}}
	}
	var stuck []note.Problem
	if e.Failure != nil {
		for _, mv := range e.Failure {
			a.Apply(mv)
		}
		if stuck = a.Stuck(e.Workloads); e.Verdict() == v1alpha1.AtRisk {
			stuck = a.risks(e.Workloads)
		}
		a.Rewind(0)
	}
	if e.Shortfall == nil {
		return stuck
	}
	return withExample(e.Shortfall, stuck)
}

// risks says of a stuck state who waits, for what, and who took its room. A fix for
// this one order may only move the risk to another, so only a volume's problem keeps its own.
func (a *answer) risks(workloads []*model.Workload) []note.Problem {
	var problems []note.Problem
	for _, w := range workloads {
		for _, p := range a.Stuck([]*model.Workload{w}) {
			takers := a.whoTookRoom(w)
			if takers != "" || len(a.Target(w).ClaimsOf(0)) == 0 {
				p.Fix = ""
			}
			p.Message += takers
			problems = append(problems, p)
		}
	}
	return problems
}

// whoTookRoom names the run's pods on the nodes that would take a workload's next pod but for them, the largest share first.
func (a *answer) whoTookRoom(w *model.Workload) string {
	const few = 3
	r := a.Target(w)
	if a.Count(r, model.Starting) > 0 || a.Census(w).Ready >= w.Size {
		return ""
	}
	ordinal, nodes := a.Next(w)
	view := a.Look(r, ordinal)
	nodes = slices.DeleteFunc(nodes, func(n int32) bool { return !view.Crowded(n) })
	pods, share := map[*model.Workload]int{}, map[*model.Workload]float64{}
	for _, n := range nodes {
		for _, other := range a.Hosted[n] {
			pods[other.Workload]++
			for i, amount := range r.Request {
				if amount > a.Left[n][i] && amount > 0 {
					share[other.Workload] += float64(other.Request[i]) / float64(amount)
				}
			}
		}
	}
	var takers []string
	for _, other := range slices.SortedFunc(maps.Keys(share),
		func(x, y *model.Workload) int { return cmp.Or(cmp.Compare(share[y], share[x]), x.ID-y.ID) }) {
		if share[other] > 0 {
			takers = append(takers, fmt.Sprintf("%s (%s)", other.Name, text.Count(pods[other], "pod")))
		}
	}
	if len(takers) == 0 {
		return ""
	}
	if len(takers) > few {
		takers = append(takers[:few], text.Count(len(takers)-few, "more workload"))
	}
	where := text.Count(len(nodes), "node")
	if len(nodes) <= few {
		where = text.List(a.NodeNames(nodes))
	}
	return fmt.Sprintf("; its room on %s went to %s", where, strings.Join(takers, ", "))
}

// withExample joins a shortfall and the scheduler's view of one order that it stopped.
func withExample(short *solve.Shortfall, stuck []note.Problem) []note.Problem {
	i := slices.IndexFunc(stuck, func(p note.Problem) bool { return short.Workload == nil || p.Object == short.Workload.Object })
	switch {
	case short.Message == "" && len(stuck) > 0:
		return stuck
	case short.Message == "":
		return []note.Problem{{Message: "some pod has no node that could take it"}}
	case i < 0:
		return []note.Problem{short.Problem}
	case strings.HasSuffix(stuck[i].Message, short.Message):
		return stuck[i : i+1]
	}
	example := stuck[i].Message
	if short.Object == nil {
		example = stuck[i].String()
	}
	return []note.Problem{{Object: short.Object, Message: short.Message + "; " + example, Fix: cmp.Or(short.Fix, stuck[i].Fix)}}
}

var rules = map[v1alpha1.Fit]*finding.Rule{
	v1alpha1.DoesNotFit: finding.DoesNotFit, v1alpha1.AtRisk: finding.AtRisk, v1alpha1.FitUnknown: finding.ProofUnknown,
}

// findingsOf does not repeat for one scenario what it has said of an earlier one.
func findingsOf(answers []*answer) []finding.Finding {
	type statement struct {
		verdict v1alpha1.Fit
		note.Problem
	}
	var findings []finding.Finding
	said := map[statement]bool{}
	for _, a := range answers {
		for _, p := range a.problems() {
			if said[statement{a.verdict, p}] {
				continue
			}
			said[statement{a.verdict, p}] = true
			var place finding.Place
			if p.Object != nil {
				place = p.Object.Get().Place()
			}
			f := rules[a.verdict].At(place, p.Message, p.Fix)
			if f.Scenario = a.name; p.Object != nil {
				f.Workload = p.Object.String()
			}
			findings = append(findings, f)
		}
	}
	return findings
}
