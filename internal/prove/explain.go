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
	"github.com/krm-harness/krm-harness/internal/prove/model"
	"github.com/krm-harness/krm-harness/internal/prove/solve"
	"github.com/krm-harness/krm-harness/internal/text"
)

// reason is a problem, and the verdict that it leads to.
type reason struct {
	verdict v1alpha1.Fit
	note.Problem
	// doubt is nil for any other problem.
	doubt *note.Doubt
	// reported is set if another finding says it already.
	reported bool
}

// reasons explains each verdict but fits, the worst first.
func (a *answer) reasons() (reasons []reason) {
	stuck, said := a.stuckIn(), map[reason]bool{}
	for _, o := range a.outcomes {
		problems := slices.DeleteFunc(slices.Clone(o.causes), func(cause note.Note) bool { return cause.Object != o.object })
		o.addDeclaredPods(problems)
		for _, w := range o.workloads {
			if a.fates[w].Verdict() != o.modelled || o.modelled == v1alpha1.Fits {
				continue
			}
			for _, p := range a.explain(w, stuck) {
				if o.verdict != o.modelled {
					p.Message = "apart from what is not modelled, it can get stuck: " + p.Message
				}
				problems = append(problems, note.Note{Problem: p})
			}
		}
		for _, p := range problems {
			if r := (reason{o.verdict, p.Problem, p.Doubt, len(o.causes) > 0 && o.causes[0].Doubt == note.Unreadable}); !said[r] {
				said[r], reasons = true, append(reasons, r)
			}
		}
	}
	worstFirst := []v1alpha1.Fit{v1alpha1.DoesNotFit, v1alpha1.AtRisk, v1alpha1.FitUnknown, v1alpha1.Fits}
	slices.SortStableFunc(reasons, func(x, y reason) int {
		return slices.Index(worstFirst, x.verdict) - slices.Index(worstFirst, y.verdict)
	})
	return reasons
}

// addDeclaredPods adds to the first doubt about an operator's object that the pods which it declares fit, if they do.
func (o *outcome) addDeclaredPods(doubts note.List) {
	pods := 0
	for _, w := range o.workloads {
		if w.LowerBound && o.modelled == v1alpha1.Fits {
			pods += w.Size
		}
	}
	if pods > 0 && len(doubts) > 0 {
		doubts[0].Message = fmt.Sprintf("the pods that it declares (%d) fit, but %s", pods, doubts[0].Message)
	}
}

// stuckIn plays each order that leaves some workload stuck once, and returns what keeps each from its next step.
func (a *answer) stuckIn() map[*model.Workload][]note.Problem {
	var orders []*solve.Order
	stuck, victims := map[*model.Workload][]note.Problem{}, map[*solve.Order][]*model.Workload{}
	for _, w := range a.Workloads {
		for _, order := range a.ordersOf(w) {
			if victims[order] = append(victims[order], w); len(victims[order]) == 1 {
				orders = append(orders, order)
			}
		}
	}
	for _, order := range orders {
		for _, mv := range order.Moves {
			a.Apply(mv)
		}
		for _, w := range victims[order] {
			for _, p := range a.Stuck([]*model.Workload{w}) {
				// A fix for this one order may only move a risk to another, so only a volume's problem keeps its own.
				if a.fates[w].Verdict() == v1alpha1.AtRisk {
					takers := a.whoTookRoom(w)
					if p.Message += takers; takers != "" || len(a.Target(w).ClaimsOf(0)) == 0 {
						p.Fix = ""
					}
				}
				stuck[w] = append(stuck[w], p)
			}
		}
		a.Rewind(0)
	}
	return stuck
}

// ordersOf returns the orders that show why a workload is stuck. One that shares too little room may have a fault of its own too.
func (a *answer) ordersOf(w *model.Workload) []*solve.Order {
	switch f := a.fates[w]; {
	case f == nil || f.Failure == nil && f.Locked == nil:
		return nil
	case f.Shared && f.Failure != nil && f.Locked != nil:
		return []*solve.Order{f.Failure, f.Locked}
	default:
		return []*solve.Order{cmp.Or(f.Locked, f.Failure)}
	}
}

func (a *answer) explain(w *model.Workload, stuck map[*model.Workload][]note.Problem) []note.Problem {
	f := a.fates[w]
	switch short := f.Shortfall; {
	case f.Verdict() == v1alpha1.FitUnknown && f.Group.Verdict() != v1alpha1.FitUnknown:
		// It may well fit once its rivals do, and those have their findings.
		return nil
	case f.Verdict() == v1alpha1.FitUnknown:
		message := fmt.Sprintf("the search budget of %d steps ran out before every order was tried, though none that was tried failed",
			solve.SearchSteps)
		if f.Group.TooLarge() {
			message = fmt.Sprintf("the search budget does not cover more than %d pods", model.MostPods)
		}
		return []note.Problem{{Object: w.Object, Message: message, Fix: "leave more room, or ask for fewer replicas"}}
	case (short == nil || short.Message == "") && len(stuck[w]) > 0:
		return stuck[w]
	case short == nil || short.Message == "":
		return []note.Problem{{Object: w.Object, Message: "no node can take one of its pods"}}
	case len(stuck[w]) == 0, short.Quota && !f.Shared:
		return []note.Problem{{Object: w.Object, Message: short.Message, Fix: short.Fix}}
	case f.Shared:
		// The rivals have one cause, which a report says once.
		locked := slices.DeleteFunc(slices.Clone(stuck[w]), func(p note.Problem) bool { return len(stuck[w]) == 1 || p.Fix == "" })
		return append([]note.Problem{{Object: w.Object, Message: short.Message, Fix: short.Fix}}, locked...)
	case strings.HasSuffix(stuck[w][0].Message, short.Message):
		return stuck[w]
	default:
		return []note.Problem{{Object: w.Object, Message: short.Message + "; " + stuck[w][0].Message, Fix: cmp.Or(short.Fix, stuck[w][0].Fix)}}
	}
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
	return fmt.Sprintf("; the room that it needed on %s went to %s", where, strings.Join(takers, ", "))
}

var rules = map[v1alpha1.Fit]*finding.Rule{
	v1alpha1.DoesNotFit: finding.DoesNotFit, v1alpha1.AtRisk: finding.AtRisk, v1alpha1.FitUnknown: finding.ProofUnknown,
}

func (r reason) finding(scenario string) finding.Finding {
	var place finding.Place
	var workload string
	if r.Object != nil {
		place, workload = r.Object.Get().Place(), r.Object.String()
	}
	f := rules[r.verdict].At(place, r.Message, r.Fix)
	if f.Scenario, f.Workload = scenario, workload; r.doubt != nil && r.verdict == v1alpha1.FitUnknown {
		f.Doubt = r.doubt.ID
	}
	return f
}
