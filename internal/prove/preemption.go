package prove

import (
	"math"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/admission/note"
	"github.com/krm-harness/krm-harness/internal/prove/filter"
	"github.com/krm-harness/krm-harness/internal/prove/model"
	"github.com/krm-harness/krm-harness/internal/prove/sim"
	"github.com/krm-harness/krm-harness/internal/prove/solve/certificate"
)

// doubtPreemption covers the workloads with a pod that may wait, and could then evict one of lower priority. What follows is not
// modelled, so it makes them unknown, and the rivals that they could evict or make room for. A does-not-fit stands if it also
// holds with every lower pod of the inventory gone.
func (p *prover) doubtPreemption(a *answer, variant model.Options) {
	variant.Preempted = true
	preempted := sync.OnceValue(func() *answer { return p.answer(a.name, variant) })
	doubt := func(w *model.Workload, n note.Note) {
		// The model without them does not have the manifests' own pods evicted.
		lower := slices.ContainsFunc(a.fates[w].Group.Workloads, func(other *model.Workload) bool {
			return other.Priority() < w.Priority() && (other.RunningPods() > 0 || a.fates[w].Shared || a.fates[w].Shortfall == nil)
		})
		// A pod that has a node and cannot start preempts nothing.
		if a.fates[w].Locked != nil && a.of(w.Object).verdict == v1alpha1.AtRisk {
			return
		}
		if o := a.of(w.Object); o.verdict != v1alpha1.DoesNotFit || lower || preempted().of(w.Object).verdict != v1alpha1.DoesNotFit {
			o.weaken(n)
		}
	}
	for _, w := range a.preemptors() {
		own := *note.Preemption.About(w.Object)
		doubt(w, own)
		for rival, fate := range a.rivalsOf(a.of(w.Object)) {
			if rival.Priority() < w.Priority() {
				doubt(rival, *note.Preempted.About(rival.Object, w))
			} else if fate.Shared {
				doubt(rival, own)
			}
		}
	}
	a.conclude()
}

func (q question) preemptors() (preemptors []*model.Workload) {
	lowest := q.lowestPriority()
	var waits []certificate.Waits
	for _, w := range q.Workloads {
		spec := &w.Pod.Spec
		if w.Size == 0 || w.Priority() <= lowest || spec.NodeName != "" || spec.PreemptionPolicy != nil &&
			*spec.PreemptionPolicy == corev1.PreemptNever {
			continue
		}
		if waits == nil {
			if waits = append(waits, q.Waits(q.scenario)); q.scenario.Start != nil {
				waits = append(waits, q.Waits(sim.Scenario{Event: q.scenario.Start}))
			}
		}
		if !slices.ContainsFunc(waits, func(may certificate.Waits) bool { return may.Ever(w) }) {
			continue
		}
		nodes, rules := q.nodesToClear(w), q.Rules.Of(w.Current)
		// Unless such pods are in the way by a constraint, evicting them only helps where room is short.
		inTheWay := slices.ContainsFunc(nodes, func(n int32) bool { return !rules.Nodes.Has(n) }) ||
			slices.ContainsFunc(rules.Related(), func(r *model.Revision) bool { return r.Workload.Priority() < w.Priority() }) ||
			slices.ContainsFunc(rules.Spreads, func(sp *filter.Spread) bool { return len(sp.ResidentsOn) > 0 })
		if len(nodes) > 0 && slices.ContainsFunc(waits,
			func(may certificate.Waits) bool { return may.Ever(w) && (inTheWay || may.ForRoom(w, nodes)) }) {
			preemptors = append(preemptors, w)
		}
	}
	return preemptors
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
			lowest = min(lowest, w.Priority())
		}
	}
	return lowest
}

// nodesToClear returns the nodes that may hold a pod of lower priority, and would have room for one of the workload without them.
func (q question) nodesToClear(w *model.Workload) []int32 {
	lower := slices.ContainsFunc(q.Workloads, func(other *model.Workload) bool { return other.HasPods() && other.Priority() < w.Priority() })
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
			if !q.Stays(pod) || q.Server.PriorityOf(pod) >= w.Priority() {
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
