package render

import (
	"cmp"
	"fmt"
	"slices"

	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/text"
	"github.com/krm-harness/krm-harness/internal/workload"
)

// warnOfBudgets reports the PodDisruptionBudgets that would keep one of the run's nodes, which are shared, from being drained.
func warnOfBudgets(b *base, pods []pod, nodes []*inventory.Node, out *findings) {
	podLabels := make([]labels.Set, len(pods))
	for i, p := range pods {
		podLabels[i] = p.Labels
	}
	index, budgetOf := indexLabels(podLabels), map[int]*item{}
	for _, budget := range b.ownedOf("PodDisruptionBudget") {
		_, selector := podSelector(budget)
		if selector == nil || budget.invalid {
			continue
		}
		var covered []pod
		why := ""
		for i := range index.matching(selector) {
			if p := pods[i]; !p.workload.Finishes() && p.workload.Kind != workload.DaemonSet && p.workload.Replicas > 0 {
				if other := budgetOf[i]; other != nil {
					why = fmt.Sprintf("the budget %s covers the pods of %s too, and a pod under two cannot be evicted", other.Name(), p.workload.Name)
				}
				covered, budgetOf[i] = append(covered, p), budget
			}
		}
		if why = cmp.Or(why, blockedDrain(budget.Get("spec"), covered, nodes)); why != "" {
			out.add(finding.BudgetBlocksDrain, budget.Get("spec"), "it would block a node's drain: "+why, "")
		}
	}
}

// blockedDrain says why a budget would not let all of its pods leave a node, or returns "".
func blockedDrain(spec *manifest.Field, covered []pod, nodes []*inventory.Node) string {
	var budget policyv1.PodDisruptionBudgetSpec
	if len(spec.Decode(&budget)) > 0 || len(covered) == 0 || len(nodes) == 0 {
		return ""
	}
	most, least := 0, 0
	for _, p := range covered {
		most, least = most+p.workload.Replicas, least+p.least
	}
	if evictable(budget, least) < 1 {
		return fmt.Sprintf("of %s, it lets none be evicted", text.Count(least, "pod"))
	}
	// Evicted pods that cannot start elsewhere use up the budget.
	stranded := map[*inventory.Node]int{}
	for _, p := range covered {
		usable := p.usable(nodes)
		for _, node := range usable {
			if len(usable) == 1 || p.spread || slices.ContainsFunc(p.Spec.TopologySpreadConstraints, isHardHostnameSpread) {
				stranded[node] += (p.workload.Replicas + len(usable) - 1) / len(usable)
			}
		}
	}
	for _, node := range nodes {
		if allowed := evictable(budget, most); stranded[node] > allowed {
			return fmt.Sprintf("%s on %s would have no other node to go to, and it lets %d be unavailable",
				text.Count(stranded[node], "pod"), node.Name, allowed)
		}
	}
	return ""
}

// evictable returns how many of some healthy pods a budget lets go. Percentages round up.
func evictable(budget policyv1.PodDisruptionBudgetSpec, pods int) int {
	if n, err := intstr.GetScaledValueFromIntOrPercent(budget.MaxUnavailable, pods, true); err == nil {
		return n
	}
	n, _ := intstr.GetScaledValueFromIntOrPercent(budget.MinAvailable, pods, true) // with neither, all may go
	return pods - n
}
