package outage

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/krm-harness/krm-harness/internal/admission/note"
	"github.com/krm-harness/krm-harness/internal/prove/filter"
	"github.com/krm-harness/krm-harness/internal/text"
)

// witness notes that the present state does a question's harm, and why.
func (e *event) witness(q *question) {
	if q.fails {
		return
	}
	q.fails = true
	var stuck *mover
	for _, b := range e.core(q) {
		for _, m := range b.movers {
			if m.phase != pending && m.phase != gone || m.first == pending || q.harm == held && !slices.Contains(m.budgets, q.budget) {
				continue
			}
			if !slices.Contains(q.waiting, m.group) && m.phase == pending {
				q.waiting = append(q.waiting, m.group)
			}
			if stuck == nil || e.waitsFor(stuck) != nil && m.service == stuck.service {
				stuck = m
			}
		}
	}
	switch {
	case q.harm == waits:
	case q.harm == held:
		q.problem = e.whyHeld(q, stuck)
	case stuck != nil:
		q.problem = e.whyStuck(stuck)
	}
}

// whyHeld says what a budget does, as a phrase that has the budget for its subject.
func (e *event) whyHeld(q *question, stuck *mover) note.Problem {
	b := q.budget
	needs := fmt.Sprintf("it needs %d of %s healthy", b.needs, text.Count(b.expected, "pod"))
	moreThan := fmt.Sprintf("it needs more than %d of %s healthy", b.needs, text.Count(b.expected, "pod"))
	switch {
	case q.overlap != nil:
		return note.Problem{
			Message: fmt.Sprintf("selects pods of %s that PodDisruptionBudget %s selects too, and a pod with two budgets cannot be evicted",
				q.service, q.overlap.Name),
			Fix: "let only one PodDisruptionBudget select each pod",
		}
	case b.Spec.MinAvailable == nil && b.Spec.MaxUnavailable == nil:
		return note.Problem{Message: "allows no eviction: it has neither minAvailable nor maxUnavailable", Fix: "set maxUnavailable: 1"}
	case b.broken && b.unscaled != nil:
		return note.Problem{
			Message: fmt.Sprintf("allows no eviction: it selects pods of %s, which has no scale to count them by", b.unscaled),
			Fix:     "give it a whole number as minAvailable, or narrow its selector",
		}
	case b.broken:
		return note.Problem{
			Message: "allows no eviction: its controller cannot count the pods that it should have",
			Fix:     "give it a whole number as minAvailable",
		}
	case b.needs >= b.expected:
		return note.Problem{Message: "allows no eviction: " + needs, Fix: "give the budget maxUnavailable: 1 instead, or add a replica"}
	case b.needs == 0 && b.healthy == 0:
		return note.Problem{
			Message: "lets a pod that is not Ready go only while another is Ready, and none is",
			Fix:     "set unhealthyPodEvictionPolicy: AlwaysAllow",
		}
	case q.outright && b.pods < b.expected:
		return note.Problem{
			Message: fmt.Sprintf("waits for a pod that does not exist: %s to spare one, and has %d", moreThan, b.healthy),
			Fix:     fmt.Sprintf("find out why %s lacks a pod, with `krm-harness check --live -n %s`", q.service, b.Namespace),
		}
	case stuck == nil || q.outright:
		return note.Problem{
			Message: fmt.Sprintf("waits for a pod that is not Ready: %s to spare one, and has %d", moreThan, b.healthy),
			Fix:     fmt.Sprintf("make the pods of %s Ready; `krm-harness check --live -n %s` says why they are not", q.service, b.Namespace),
		}
	case stuck.phase == gone:
		return note.Problem{
			Message: fmt.Sprintf("waits for a replacement of %s, which nothing makes: %s", stuck.service, needs),
			Fix:     "run the pod from a Deployment, or let the budget allow more to be down",
		}
	}
	why := e.whyStuck(stuck)
	why.Message = fmt.Sprintf("waits for a replacement pod of %s that no node can take: %s", stuck.service, why.Message)
	return why
}

// subject is a service in a drain, or in the loss of a zone.
type subject struct {
	*service
	zone bool
}

// mostExplained bounds the nodes that are looked at to explain, which is far slower than to judge.
// Only on a few nodes does each event get an explanation of its own.
const mostExplained, fewNodes = 1_000_000, 60

var neverReplaced = note.Problem{Message: "nothing replaces a bare Pod", Fix: "run it from a Deployment"}

// whyStuck gives the scheduler's summary for a pod that is pending.
func (e *event) whyStuck(m *mover) note.Problem {
	if m.phase == gone {
		return neverReplaced
	}
	key := subject{m.service, e.loss != nil}
	if known, ok := e.explained[key]; ok && len(e.out) > fewNodes {
		return known
	}
	why := note.Problem{Message: "no node that is left takes it"}
	switch g := e.waitsFor(m); {
	case g != nil:
		return note.Problem{
			Message: fmt.Sprintf("its controller makes no pod while the one with ordinal %d is not Ready", g.ordinal),
			Fix:     "make that pod Ready, or use podManagementPolicy: Parallel",
		}
	case m.service.Pinned:
		why = note.Problem{Message: "its template names its node", Fix: "remove nodeName"}
	case len(e.explained)*len(e.out) < mostExplained:
		var nodes []int32
		for n, out := range e.out {
			if !out && (!e.silent[n] || !m.Nodes.Has(int32(n))) || out && e.loss == nil && !m.returns() {
				nodes = append(nodes, int32(n))
			}
		}
		if len(nodes) > 0 {
			why.Message, why.Fix = e.look(m).Summary(nodes)
			why.Fix = cmp.Or(e.fixFor(m), why.Fix)
		}
	}
	e.explained[key] = why
	return why
}

// fixFor covers the two ties that keep a pod to the nodes of an event however much room there is.
func (e *event) fixFor(m *mover) string {
	left := func(reaches func(n int32) bool) bool {
		for n, out := range e.out {
			if !out && reaches(int32(n)) {
				return true
			}
		}
		return false
	}
	for _, claim := range m.revision().ClaimsOf(m.pod.Ordinal) {
		if volume := e.now.Volumes[claim.ID]; volume != nil && !left(volume.Reaches) {
			return "run a replica with a volume of its own elsewhere, or move claim " + claim.Name + " to storage that other nodes reach"
		}
	}
	if !left(func(n int32) bool { return m.Selection.Reasons[n] == filter.None }) {
		return "let its nodeSelector, affinity and tolerations allow other nodes too, or add a node that they allow"
	}
	return ""
}
