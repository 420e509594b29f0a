package prove

import (
	"fmt"
	"slices"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/prove/model"
	"github.com/krm-harness/krm-harness/internal/prove/sim"
	"github.com/krm-harness/krm-harness/internal/prove/solve"
	"github.com/krm-harness/krm-harness/internal/text"
)

// nodeLoss drains each node in turn out of a state in which the manifests have been applied: first by force, then under the budgets.
func nodeLoss(s *sim.State) []v1alpha1.NodeLoss {
	var nodes []int32
	for n, hosted := range s.Hosted {
		if len(hosted) > 0 {
			nodes = append(nodes, int32(n))
		}
	}
	for _, w := range s.Workloads {
		for w.Finishes() && s.Count(w.Current, model.Bound) > 0 {
			s.Apply(sim.Move{Revision: w.Current, Pod: s.At(w.Current, model.Bound)[0], From: model.Bound, To: model.Finished})
		}
	}
	drain, lose := s.Drain(), s.Drain()
	lose.Loses = true
	losses := []v1alpha1.NodeLoss{}
	for _, n := range nodes {
		losses = append(losses, lossOf(s, n, lose, drain))
	}
	return losses
}

func lossOf(s *sim.State, n int32, lose, drain *sim.Event) v1alpha1.NodeLoss {
	loss := v1alpha1.NodeLoss{Node: s.NodeName(n), Workloads: []v1alpha1.WorkloadLoss{}, CanMove: true, DrainAllowed: true}
	here := map[*model.Workload]int{}
	var workloads []*model.Workload
	for _, r := range s.Hosted[n] {
		if here[r.Workload]++; here[r.Workload] == 1 {
			workloads = append(workloads, r.Workload)
		}
	}
	slices.SortFunc(workloads, func(a, b *model.Workload) int { return a.ID - b.ID })
	for _, w := range workloads {
		loss.Workloads = append(loss.Workloads, v1alpha1.WorkloadLoss{Workload: w.String(), Replicas: w.Size, Surviving: w.Size - here[w]})
	}
	play := func(e *sim.Event, unfinished func(*model.Workload)) {
		defer s.Rewind(len(s.Trail))
		s.Begin(e, workloads, n)
		solve.Finish(s, workloads)
		for _, w := range workloads {
			if !s.Done(w) {
				unfinished(w)
			}
		}
	}
	play(lose, func(w *model.Workload) {
		why, _ := s.WhyStuck(w)
		loss.CanMove, loss.Reasons = false, append(loss.Reasons, fmt.Sprintf("%s cannot move: %s", w, why))
	})
	if slices.ContainsFunc(s.Hosted[n], func(r *model.Revision) bool { return len(r.Budgets) > 0 }) {
		play(drain, func(w *model.Workload) {
			if r := s.Evictable(w); r != nil && s.Forbids(r) != nil {
				loss.DrainAllowed, loss.Reasons = false, append(loss.Reasons, drainRefusal(r, here[w]))
			}
		})
	}
	return loss
}

func drainRefusal(r *model.Revision, pods int) string {
	if len(r.Budgets) > 1 {
		return fmt.Sprintf("%s is under more than one PodDisruptionBudget, so its pods cannot be evicted", r.Workload)
	}
	b := r.Budgets[0]
	return fmt.Sprintf("no drain is possible: PodDisruptionBudget %s lets %d of %s be down, and %d must leave the node",
		b.Name, b.Allows, text.Count(b.Pods, "pod"), pods)
}
