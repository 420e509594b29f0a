// Package prove proves that a run installs on an inventory and that its next
// rollout finishes, whatever order the controllers and the scheduler take.
//
// Admission turns each workload into a pod (cluster.go, admission.go), and the
// pods and nodes into numbers (model.go). The steps are in controllers.go and the
// scheduler's filters in filter.go. solve.go then looks for evidence: a
// certificate that nothing can stick, a shortfall that nothing can overcome,
// orders that are played out, and at last a search of them all.
package prove

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/redact"
)

// Options adjusts a proof.
type Options struct {
	// Namespace is for the objects that name none. Empty means default.
	Namespace string
	// Unmodelled are reasons, known to the caller, why the verdict can be no better than unknown.
	Unmodelled []string
}

// Prove judges the objects that are not local config. The proof is never nil: if
// an object is invalid, the findings say so and both verdicts are unknown.
func Prove(inv *inventory.Inventory, objects []*manifest.Object, options Options) (*v1alpha1.Proof, []finding.Finding) {
	c, findings := newCluster(inv, objects, options)
	switch {
	case c == nil:
		return Unproven("an object is invalid"), findings
	case len(inv.Nodes) == 0:
		return Unproven("the inventory has no nodes"), append(findings, finding.InventoryNoNodes.At(finding.Place{}, "the inventory has no nodes", ""))
	case len(c.workloads) == 0:
		findings = append(findings, finding.NothingToProve.At(finding.Place{}, "the manifests make no pods, so there is nothing to place", ""))
	case !inv.Exported("Pod"):
		findings = append(findings, finding.InventoryNoPods.At(finding.Place{}, "the inventory has no pods, so its nodes are taken as empty", ""))
	}
	m := newModel(c, c.remains)
	answers := m.answers()
	c.doubtPassingPods(&answers)
	return m.proof(answers), append(findings, findingsOf(answers)...)
}

// Unproven returns the proof of a run that could not be judged.
func Unproven(reason string) *v1alpha1.Proof {
	scenario := v1alpha1.Scenario{Verdict: v1alpha1.FitUnknown, Placement: []v1alpha1.PodPlacement{}, Reasons: []string{reason}}
	return &v1alpha1.Proof{
		Scenarios: v1alpha1.Scenarios{Install: scenario, Rollout: scenario}, FeasibleNodes: map[string][]string{},
		Assumptions: []string{}, NodeUsage: []v1alpha1.NodeUsage{}, NodeLoss: []v1alpha1.NodeLoss{},
	}
}

// answer is the verdict of one phase for the whole run.
type answer struct {
	verdict  v1alpha1.Fit
	problems []problem
	// success is nil unless an order is known that finishes. failure is the one that the problems describe.
	success, failure []move
}

// worstFirst orders the verdicts of parts. One order that fails is a fact, whatever is unknown elsewhere.
var worstFirst = []v1alpha1.Fit{v1alpha1.DoesNotFit, v1alpha1.AtRisk, v1alpha1.FitUnknown, v1alpha1.Fits}

func (m *model) answers() (answers [2]answer) {
	parts := m.solve()
	barriers := m.refusals
	for _, p := range phases {
		if barriers = slices.Concat(barriers, m.barriers[p]); len(barriers) > 0 {
			answers[p] = answer{verdict: v1alpha1.DoesNotFit, problems: barriers}
			continue
		}
		answers[p] = m.combine(parts, p)
		doubts := slices.Concat(m.unmodelled, m.doubts)
		if slices.ContainsFunc(parts, func(pt *part) bool { return !pt.evidence[p].certified }) {
			doubts = append(doubts, m.roaming...)
		}
		answers[p].weaken(slices.DeleteFunc(doubts, func(d doubt) bool { return d.from > p }))
	}
	return answers
}

func (m *model) combine(parts []*part, p phase) answer {
	a := answer{verdict: v1alpha1.Fits, success: []move{}}
	for _, pt := range parts {
		e := &pt.evidence[p]
		if slices.Index(worstFirst, e.verdict()) < slices.Index(worstFirst, a.verdict) {
			a.verdict = e.verdict()
		}
		if e.success == nil {
			a.success = nil
		} else if a.success != nil {
			a.success = append(a.success, e.success...)
		}
	}
	s := newState(m)
	for _, pt := range parts {
		if e := &pt.evidence[p]; e.verdict() == a.verdict && a.verdict != v1alpha1.Fits {
			a.problems = append(a.problems, s.explain(pt.units, e)...)
			if a.failure == nil {
				a.failure = e.failure
			}
		}
	}
	return a
}

// explain gives the reasons for a part's verdict.
func (s *state) explain(units []*unit, e *evidence) []problem {
	if e.verdict() == v1alpha1.FitUnknown {
		message := fmt.Sprintf("the search budget of %d steps ran out before every order was tried, though none that was tried failed", searchSteps)
		if tooMany(units) {
			message = fmt.Sprintf("the search budget does not cover more than %d pods", mostPods)
		}
		return []problem{{message: message, fix: "leave more room, or pin the run to fewer nodes"}}
	}
	var stuck []problem
	if e.failure != nil {
		for _, mv := range e.failure {
			s.apply(mv)
		}
		stuck = s.stuck(units)
		s.rewind(0)
	}
	if e.shortfall == nil {
		return stuck
	}
	return e.shortfall.with(stuck)
}

// with joins a shortfall and the scheduler's view of one order that it stopped.
func (short *shortfall) with(stuck []problem) []problem {
	i := slices.IndexFunc(stuck, func(p problem) bool { return short.unit == nil || p.object == short.unit.Object })
	switch {
	case short.message == "" && len(stuck) > 0:
		return stuck
	case short.message == "":
		return []problem{{message: "some pod has no node that could take it"}}
	case i < 0:
		return []problem{short.problem}
	}
	example := stuck[i].message
	if short.object == nil {
		example = stuck[i].String()
	}
	fix := cmp.Or(short.fix, stuck[i].fix)
	if short.missing > 1 {
		fix = fmt.Sprintf("%d pods need a place; for the first: %s", short.missing, fix)
	}
	return []problem{{short.object, short.message + "; " + example, fix}}
}

// weaken makes the verdict unknown, unless it is does-not-fit whatever the truth about the doubts.
func (a *answer) weaken(doubts []doubt) {
	if len(doubts) == 0 || a.verdict == v1alpha1.DoesNotFit && !slices.ContainsFunc(doubts, func(d doubt) bool { return d.mayHelp }) {
		return
	}
	var problems []problem
	seen := map[problem]bool{}
	for _, d := range doubts {
		if !seen[d.problem] {
			seen[d.problem], problems = true, append(problems, d.problem)
		}
	}
	if a.verdict != v1alpha1.FitUnknown {
		for i := range a.problems {
			a.problems[i].message = "as far as is modelled, it can get stuck: " + a.problems[i].message
		}
	}
	a.verdict, a.problems = v1alpha1.FitUnknown, append(problems, a.problems...)
}

// doubtPassingPods proves the run again without the pods that may not stay. A verdict stands only if it holds both ways.
func (c *cluster) doubtPassingPods(answers *[2]answer) {
	if len(c.passing) == 0 {
		return
	}
	without := newModel(c, func(pod *inventory.Pod) bool { return c.remains(pod) && !c.passing[pod] }).answers()
	differs := false
	for _, p := range phases {
		a := &answers[p]
		if differs = differs && a.verdict != v1alpha1.DoesNotFit || without[p].verdict != a.verdict; differs {
			a.weaken([]doubt{{mayHelp: true, problem: problem{
				message: fmt.Sprintf("the verdict is %s with, and %s without, the inventory's pods that belong to Jobs or look like a bare Pod of the manifests", a.verdict, without[p].verdict),
				fix:     "export the pods again once those have gone",
			}}})
		}
	}
}

func (m *model) proof(answers [2]answer) *v1alpha1.Proof {
	proof := &v1alpha1.Proof{FeasibleNodes: m.feasibleNodes(), Assumptions: m.allAssumptions(), NodeLoss: []v1alpha1.NodeLoss{}}
	shown := m.replayed(answers[install].failure)
	for p, scenario := range []*v1alpha1.Scenario{&proof.Scenarios.Install, &proof.Scenarios.Rollout} {
		a := answers[p]
		*scenario = v1alpha1.Scenario{Verdict: a.verdict, Placement: []v1alpha1.PodPlacement{}, Reasons: []string{}}
		for _, problem := range a.problems {
			scenario.Reasons = append(scenario.Reasons, redact.URLs(problem.String()))
		}
		if a.verdict == v1alpha1.AtRisk {
			scenario.FailingOrder = m.narrate(a.failure)
		}
		if a.success == nil {
			continue
		}
		shown = m.replayed(a.success)
		if scenario.Placement = shown.placement(phase(p)); phase(p) == install {
			proof.NodeLoss = shown.nodeLoss()
		}
	}
	proof.NodeUsage = shown.usage()
	return proof
}

var rules = map[v1alpha1.Fit]*finding.Rule{
	v1alpha1.DoesNotFit: finding.DoesNotFit, v1alpha1.AtRisk: finding.AtRisk, v1alpha1.FitUnknown: finding.ProofUnknown,
}

// findingsOf does not repeat for the rollout what it has said of the install.
func findingsOf(answers [2]answer) []finding.Finding {
	var findings []finding.Finding
	for _, p := range phases {
		for _, problem := range answers[p].problems {
			if first := answers[install]; p == rollout && first.verdict == answers[p].verdict && slices.Contains(first.problems, problem) {
				continue
			}
			var place finding.Place
			if problem.object != nil {
				place = problem.object.Get().Place()
			}
			findings = append(findings, rules[answers[p].verdict].At(place, p.String()+": "+problem.message, problem.fix))
		}
	}
	return findings
}
