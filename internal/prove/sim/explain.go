package sim

import (
	"fmt"
	"slices"

	"github.com/krm-harness/krm-harness/internal/admission/note"
	"github.com/krm-harness/krm-harness/internal/order"
	"github.com/krm-harness/krm-harness/internal/prove/model"
	"github.com/krm-harness/krm-harness/internal/text"
)

// Stuck explains, for each workload that has work left, what keeps it from its next step.
func (s *State) Stuck(workloads []*model.Workload) []note.Problem {
	var problems []note.Problem
	for _, w := range workloads {
		if !s.Waiting(w) {
			continue
		}
		message, fix := s.WhyStuck(w)
		if s.Cordoned != model.Anywhere {
			message = "when " + s.NodeName(s.Cordoned) + " is drained, " + message
		}
		if s.Event(w).Staged && w.Phase == order.Pre && s.Start == model.ToUpgrade {
			message = "as a hook it runs while the old pods still do, and " + message
		}
		problems = append(problems, note.Problem{Object: w.Object, Message: message, Fix: fix})
	}
	return problems
}

// WhyStuck says what keeps a workload that has work left from its next step. It gives a fix only
// where that is a fact, such as a missing label. Whether more room or another strategy helps takes a proof of its own.
func (s *State) WhyStuck(w *model.Workload) (message, fix string) {
	r, c := s.Target(w), s.Census(w)
	which := fmt.Sprintf("pod %d of %d", c.Ready+c.Finished+1, w.Total)
	if r == w.Next || c.Old > 0 {
		which = fmt.Sprintf("new pod %d of %d", c.Ready+1, w.Size-w.Keeps)
	}
	switch evictable := s.Evictable(w); {
	case s.Count(r, model.Starting) > 0:
		return s.whyNotStarted(r, which)
	case evictable != nil && c.Ready >= w.Size:
		p := WhyNoEviction(evictable)
		return p.Message, p.Fix
	case w.IsBare() && s.Event(w).Drains:
		return "nothing replaces a bare Pod", "run it as a Deployment"
	}
	return s.whyNotBound(r, which)
}

func (s *State) whyNotStarted(r *model.Revision, which string) (message, fix string) {
	n := s.At(r, model.Starting)[0].Node
	claim, other := s.attachedElsewhere(r, n)
	if claim == nil {
		return which + " comes back to that node, since it names it or tolerates the cordon", "keep its pods off cordoned nodes"
	}
	fix = "give each pod a claim of its own, as a StatefulSet does, or use a ReadWriteMany claim"
	if s.Census(r.Workload).Old > 0 && r.Workload.Size == 1 {
		fix = "set strategy.type: Recreate, so that the old pod frees the volume first, or use a ReadWriteMany claim"
	}
	return fmt.Sprintf("%s is scheduled on %s and never starts (Multi-Attach): claim %s is ReadWriteOnce, and its volume is attached to %s",
		which, s.NodeName(n), claim.Name, s.NodeName(other)), fix
}

// Next returns the pod that a workload is trying to place, and the nodes that it is tried on.
func (s *State) Next(w *model.Workload) (ordinal int32, nodes []int32) {
	r := s.Target(w)
	pods := s.At(r, model.Waiting)
	if w.IsDaemon() {
		if len(pods) == 0 {
			pods = s.At(r, model.Owed)
		}
		for _, pod := range pods {
			nodes = append(nodes, pod.Node)
		}
		slices.Sort(nodes)
		return 0, nodes
	}
	for n := range s.Free {
		nodes = append(nodes, int32(n))
	}
	if wanted := s.wanted(w); len(pods) == 0 && len(wanted) > 0 {
		return wanted[0], nodes
	} else if len(pods) > 0 {
		return pods[0].Ordinal, nodes
	}
	return 0, nodes
}

func (s *State) whyNotBound(r *model.Revision, which string) (message, fix string) {
	w := r.Workload
	if l := s.Exhausted(r); l >= 0 && w.Tracked && s.Count(r, model.Waiting) == 0 {
		limit, need := s.Limits[l], s.Spent[l]+r.Usage[l]
		return fmt.Sprintf("%s is refused: it brings the total to %s, and %s", which, limit.Phrase(need), limit), limit.Raise(need)
	}
	ordinal, nodes := s.Next(w)
	if !w.IsDaemon() || len(nodes) == 0 {
		summary, fix := s.Look(r, ordinal).Summary(nodes)
		return which + " has no node: " + summary, fix
	}
	summary, fix := s.Look(r, ordinal).Summary(nodes[:1])
	if others := nodes[1:]; len(others) > 0 {
		summary += "; it also lacks a pod on " + text.List(s.NodeNames(others))
	}
	return "its pod for " + s.NodeName(nodes[0]) + " has no node: " + summary, fix
}
