package sim

import (
	"fmt"

	"github.com/krm-harness/krm-harness/internal/admission/note"
	"github.com/krm-harness/krm-harness/internal/prove/model"
	"github.com/krm-harness/krm-harness/internal/text"
)

// Evictable returns the revision of one of the workload's pods that must still leave the cordoned node, or nil.
func (s *State) Evictable(w *model.Workload) *model.Revision {
	if s.Cordoned == model.Anywhere || !s.Event(w).Evicts(w) {
		return nil
	}
	for _, r := range s.Hosted[s.Cordoned] {
		if r.Workload == w {
			return r
		}
	}
	return nil
}

// Forbids returns a budget that keeps a revision's pods from being evicted now, or nil.
func (s *State) Forbids(r *model.Revision) *model.Budget {
	if len(r.Budgets) == 0 {
		return nil
	}
	b := r.Budgets[0]
	healthy := b.Others
	for _, covered := range b.Revisions {
		healthy += s.Count(covered, model.Bound)
	}
	// The API server refuses to evict a pod that is under two budgets.
	if len(r.Budgets) > 1 || healthy <= b.Needs {
		return b
	}
	return nil
}

// WhyNoEviction explains a refusal by a revision's budgets.
func WhyNoEviction(r *model.Revision) note.Problem {
	b := r.Budgets[0]
	if len(r.Budgets) > 1 {
		return note.Problem{
			Object: r.Workload.Object,
			Message: fmt.Sprintf("its pods are under more than one PodDisruptionBudget (%s, %s), so they cannot be evicted", b.Name,
				r.Budgets[1].Name),
			Fix: "let only one PodDisruptionBudget select its pods",
		}
	}
	return note.Problem{
		Object: r.Workload.Object,
		Message: fmt.Sprintf("its pod cannot be evicted: PodDisruptionBudget %s lets %d of %s be down", b.Name, b.Allows,
			text.Count(b.Pods, "pod")),
		Fix: "let the budget allow one more pod to be down, or add a replica",
	}
}
