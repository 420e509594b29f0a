package render

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/refs"
	"github.com/krm-harness/krm-harness/internal/text"
	"github.com/krm-harness/krm-harness/internal/workload"
)

// relaxBudgets leaves out the PodDisruptionBudgets that would keep a node, which is shared, from being drained.
func relaxBudgets(b *base, pods []pod, out *findings) {
	index, budgetOf, blocking := refs.NewIndex(pods, func(p pod) labels.Set { return p.Labels }), map[*corev1.Pod]*item{}, map[*item]bool{}
	for _, budget := range b.ownedOf("PodDisruptionBudget") {
		_, selector := podSelector(budget)
		if selector == nil || budget.invalid || budget.allowed {
			continue
		}
		var covered []pod
		why := ""
		for _, p := range index.Matching(selector) {
			if !p.workload.Finishes() && p.workload.Kind != workload.DaemonSet && p.workload.Replicas > 0 {
				if other := budgetOf[p.Pod]; other != nil && !blocking[other] {
					why = fmt.Sprintf("the budget %s covers the pods of %s too, and a pod under two cannot be evicted", other.Name(), p.workload.Name)
				}
				if covered = append(covered, p); why == "" {
					budgetOf[p.Pod] = budget
				}
			}
		}
		if why = cmp.Or(why, blockedDrain(budget.Get("spec"), covered)); why != "" {
			blocking[budget] = true
			out.add(finding.BudgetBlocksDrain, budget.Get("spec"), "it is left out, since it would block a node's drain: "+why, "")
		} else {
			// Otherwise a run that crashes would hold its nodes.
			budget.track(budget.Get("spec", "unhealthyPodEvictionPolicy")).SetString(string(policyv1.AlwaysAllow))
		}
	}
	b.leaveOut(func(it *item) bool { return blocking[it] })
}

// blockedDrain says why a budget would not let all of its pods leave a node, or returns "".
func blockedDrain(spec *manifest.Field, covered []pod) string {
	var budget policyv1.PodDisruptionBudgetSpec
	if len(spec.Decode(&budget)) > 0 || len(covered) == 0 {
		return ""
	}
	most, least := 0, 0
	for _, p := range covered {
		most, least = most+p.workload.Replicas, least+p.workload.Replicas
		if p.workload.Autoscaled {
			least += max(1, p.workload.MinReplicas) - p.workload.Replicas
		}
	}
	if least <= workload.MustStay(budget, least) {
		return fmt.Sprintf("of %s, it lets none be evicted", text.Count(least, "pod"))
	}
	// Evicted pods that cannot start elsewhere use up the budget.
	stranded := map[string]int{}
	for _, p := range covered {
		spread := p.spread || slices.ContainsFunc(p.Spec.TopologySpreadConstraints, isHardHostnameSpread)
		if n := len(p.nodes); n == 1 || spread && n <= p.workload.Replicas {
			for _, node := range p.nodes {
				stranded[node.Name] += (p.workload.Replicas + n - 1) / n
			}
		}
	}
	for _, node := range slices.Sorted(maps.Keys(stranded)) {
		if allowed := most - workload.MustStay(budget, most); stranded[node] > allowed {
			return fmt.Sprintf("%s on %s would have no other node to go to, and it lets %d be unavailable",
				text.Count(stranded[node], "pod"), node, allowed)
		}
	}
	return ""
}
