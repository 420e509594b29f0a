package prove

import (
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/internal/admission/note"
	"github.com/krm-harness/krm-harness/internal/prove/filter"
	"github.com/krm-harness/krm-harness/internal/prove/model"
	"github.com/krm-harness/krm-harness/internal/prove/sim"
	"github.com/krm-harness/krm-harness/internal/prove/solve/certificate"
)

// preemptions notes the workloads with a pod that may wait, and could then evict one of lower priority. What follows is not modelled.
func (q question) preemptions() (notes note.List) {
	lowest := q.lowestPriority()
	var waits []certificate.Waits
	for _, w := range q.Workloads {
		spec := &w.Pod.Spec
		if w.Size == 0 || priorityOf(w) <= lowest || spec.NodeName != "" || spec.PreemptionPolicy != nil &&
			*spec.PreemptionPolicy == corev1.PreemptNever {
			continue
		}
		if waits == nil {
			if waits = append(waits, q.Waits(q.scenario)); q.scenario.Start != nil {
				waits = append(waits, q.Waits(sim.Scenario{Event: q.scenario.Start}))
			}
		}
		nodes, rules := q.nodesToClear(w), q.Rules.Of(w.Current)
		// Unless such pods are in the way by a constraint, evicting them only helps where room is short.
		inTheWay := slices.ContainsFunc(nodes, func(n int32) bool { return !rules.Nodes.Has(n) }) ||
			slices.ContainsFunc(rules.Related(), func(r *model.Revision) bool { return priorityOf(r.Workload) < priorityOf(w) }) ||
			slices.ContainsFunc(rules.Spreads, func(sp *filter.Spread) bool { return len(sp.ResidentsOn) > 0 })
		if len(nodes) > 0 && slices.ContainsFunc(waits,
			func(may certificate.Waits) bool { return may.Ever(w) && (inTheWay || may.ForRoom(w, nodes)) }) {
			notes.Doubt(note.Preemption, w.Object)
		}
	}
	return notes
}

func priorityOf(w *model.Workload) int32 {
	if w.Pod.Spec.Priority == nil {
		return 0
	}
	return *w.Pod.Spec.Priority
}

func (q question) lowestPriority() int32 {
	lowest := int32(math.MaxInt32)
	for _, pod := range q.Inventory.Pods {
		if len(pod.Nodes) > 0 && q.Stays(pod) {
			lowest = min(lowest, q.Server.PriorityOf(pod))
		}
	}
	for _, w := range q.Workloads {
		if w.HasPods() {
			lowest = min(lowest, priorityOf(w))
		}
	}
	return lowest
}

// nodesToClear returns the nodes that may hold a pod of lower priority, and would have room for one of the workload without them.
func (q question) nodesToClear(w *model.Workload) []int32 {
	lower := slices.ContainsFunc(q.Workloads, func(other *model.Workload) bool { return other.HasPods() && priorityOf(other) < priorityOf(w) })
	rules := q.Rules.Of(w.Current)
	var nodes []int32
	for n, node := range q.Inventory.Nodes {
		// Evicting a pod changes no label, and moves no volume.
		if reason := rules.Nodes.Reasons[n]; rules.Selection.Reasons[n] != filter.None || reason == filter.NoVolume ||
			reason == filter.NoTopologyLabel || reason == filter.NoAffinity {
			continue
		}
		free, found := slices.Clone(q.Free[n]), lower
		for _, pod := range node.Pods {
			if !q.Stays(pod) || q.Server.PriorityOf(pod) >= priorityOf(w) {
				continue
			}
			found, free[0] = true, free[0]+1
			for r, name := range q.Resources {
				if free[r] += pod.Requested[name]; q.IsAttachLimit(r) {
					free[r] += int64(len(pod.ClaimNames()))
				}
			}
		}
		if found && model.Covers(free, w.Current.Request) {
			nodes = append(nodes, int32(n))
		}
	}
	return nodes
}
