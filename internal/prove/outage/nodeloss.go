package outage

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/prove/model"
)

// NodeLoss drains each node of a placement of the manifests' pods, with every team's pods on it: first by force, then under the budgets.
// The placement has each workload's pods together, in the order of their ordinals.
func NodeLoss(c *model.Cluster, placement []v1alpha1.PodPlacement) []v1alpha1.NodeLoss {
	losses := []v1alpha1.NodeLoss{}
	if len(placement) == 0 {
		return losses
	}
	// placed is by workload, and here by node.
	placed, here := map[string][]string{}, map[string][]v1alpha1.WorkloadLoss{}
	for _, p := range placement {
		placed[p.Workload] = append(placed[p.Workload], p.Node)
	}
	for _, a := range c.Admitted {
		name, pods := a.String(), map[string]int{}
		for _, node := range placed[name] {
			pods[node]++
		}
		for node, lost := range pods {
			here[node] = append(here[node], v1alpha1.WorkloadLoss{Workload: name, Replicas: len(placed[name]), Surviving: len(placed[name]) - lost})
		}
	}
	// An ordered StatefulSet's pod depends on the others of its controller.
	type owner struct{ namespace, name string }
	moving := map[owner]bool{}
	for name := range here {
		for _, pod := range c.Inventory.Node(name).Pods {
			moving[owner{pod.Namespace, pod.Owner}] = true
		}
	}
	w := newWorld(c, model.WholeOptions{Afresh: true, Moves: func(pod *inventory.Pod) bool { return moving[owner{pod.Namespace, pod.Owner}] }})
	w.allowance = quickSteps
	w.settle(placed)
	for _, name := range slices.Sorted(maps.Keys(here)) {
		loss, nodes := v1alpha1.NodeLoss{Node: name, Workloads: here[name]}, w.nodesOf(site{name: name})
		stuck := w.stuckWithout(nodes)
		refusals := w.refusals(nodes)
		loss.CanMove, loss.DrainAllowed, loss.Reasons = len(stuck) == 0, len(refusals) == 0, slices.Concat(stuck, refusals)
		losses = append(losses, loss)
	}
	return losses
}

// settle puts the manifests' pods on their nodes, each with volumes that serve it there.
func (w *world) settle(placed map[string][]string) {
	for _, g := range w.unborn {
		r, names := g.revision(), placed[g.service.String()]
		names = names[:min(len(names), g.Unborn)]
		for i, name := range names {
			pod := g.pod(i, w.NodeIndex(name))
			for _, claim := range r.ClaimsOf(pod.Ordinal) {
				choices := claim.Choices()
				serves := func(v *model.Volume) bool { return v.Reaches(pod.Node) && !w.now.Taken[v] }
				if at := slices.IndexFunc(choices, serves); at >= 0 && w.now.Volumes[claim.ID] == nil {
					w.now.Bind(claim, choices[at])
				}
			}
			w.now.Add(r, model.Bound, pod)
		}
		for _, b := range g.budgets {
			b.healthy, b.unborn = b.healthy+len(names), b.unborn-g.Unborn
		}
		g.service.up, g.Unborn = g.service.up+len(names), 0
	}
	w.unborn = nil
}

// stuckWithout says which pods find no place in a likely order, once a node is gone.
func (w *world) stuckWithout(nodes []int32) (reasons []string) {
	e := w.newEvent(nodes, false)
	defer e.close()
	e.forced = true
	e.play(0, nil)
	for _, b := range e.batches {
		i := slices.IndexFunc(b.movers, func(m *mover) bool { return m.first == staying && m.phase != placed })
		if i >= 0 && (b.service.Own != nil || !b.service.Bare()) {
			reasons = append(reasons, fmt.Sprintf("%s cannot move: %s", b.service, e.whyStuck(b.movers[i]).Message))
		}
	}
	return slices.Compact(reasons)
}

// refusals says what keeps a node from being emptied, or may.
func (w *world) refusals(nodes []int32) (reasons []string) {
	e := w.newEvent(nodes, false)
	defer e.close()
	if all(e.batches, func(b *batch) bool { return b.unguarded() }) && !slices.Contains(w.Inventory.Failed, "PodDisruptionBudget") {
		return nil
	}
	e.answer(scope{judges: func(*service) bool { return false }})
	for _, q := range e.questions {
		switch q.verdict() {
		case v1alpha1.Fits:
		case v1alpha1.DoesNotFit:
			reasons = append(reasons, fmt.Sprintf("no drain is possible: %s %s", q.budget.ref(), q.problem.Message))
		default:
			reasons = append(reasons,
				fmt.Sprintf("a drain may be refused: %s %s", q.budget.ref(), cmp.Or(q.problem.Message, "may allow too few evictions")))
		}
	}
	if slices.Contains(w.Inventory.Failed, "PodDisruptionBudget") {
		reasons = append(reasons, "a drain may be refused: the export of PodDisruptionBudgets failed")
	}
	return reasons
}
