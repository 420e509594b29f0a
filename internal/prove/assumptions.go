package prove

import (
	"fmt"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/text"
)

// allAssumptions returns what the inventory did not show, with what admission has already noted.
func (c *cluster) allAssumptions() []string {
	all := slices.Clone(c.assumptions)
	add := func(holds bool, format string, args ...any) {
		if holds {
			all = append(all, fmt.Sprintf(format, args...))
		}
	}
	var own, terminating, elsewhere int
	for _, pod := range c.inv.Pods {
		switch {
		case c.own[pod]:
			own += pod.Count()
		case pod.Deleting:
			terminating += pod.Count()
		default:
			elsewhere += pod.Elsewhere
		}
	}
	add(!c.inv.Exported("Pod"), "the nodes are empty: the inventory has no pods")
	add(own > 0, "the workloads' own pods are gone first: the inventory has %d", own)
	add(terminating > 0, "terminating pods leave: the inventory has %d", terminating)
	add(elsewhere > 0, "pods that are pending, or on a node that was not exported, stay out of the way: the inventory has %d", elsewhere)
	add(c.inv.Selector != "", "only the nodes that match %s are known", c.inv.Selector)
	add(len(c.customKinds) > 0, "no operator makes or changes pods for %s", text.List(slices.Sorted(slices.Values(c.customKinds))))
	preemptors := c.preemptors()
	add(len(preemptors) > 0, "no pod preempts, though a pod of %s would evict one of lower priority rather than wait for room", text.List(preemptors))
	var unbounded, undefaulted []string
	for i, a := range c.workloads {
		if i > 0 && c.workloads[i-1].Namespace == a.Namespace {
			continue
		}
		if !slices.ContainsFunc(sortedNames(c.quotas), func(name v1alpha1.InventoryName) bool { return name.Namespace == a.Namespace }) {
			unbounded = append(unbounded, a.Namespace)
		}
		if !slices.ContainsFunc(c.defaults.LimitRanges, func(r corev1.LimitRange) bool { return r.Namespace == a.Namespace }) {
			undefaulted = append(undefaulted, a.Namespace)
		}
	}
	add(len(unbounded) > 0, "no ResourceQuota applies in %s", text.List(unbounded))
	add(len(undefaulted) > 0, "no LimitRange applies in %s", text.List(undefaulted))
	add(true, "no admission webhook or policy changes or refuses the pods")
	slices.Sort(all)
	return slices.Compact(all)
}

// preemptors returns the workloads whose priority lets them evict some pod of the inventory.
func (c *cluster) preemptors() []string {
	lowest := int32(math.MaxInt32)
	for _, pod := range c.inv.Pods {
		if len(pod.Nodes) > 0 && c.remains(pod) {
			lowest = min(lowest, c.priorityClasses[pod.PriorityClassName].Value)
		}
	}
	var names []string
	for _, a := range c.workloads {
		if class := c.priorityClasses[a.pod.Spec.PriorityClassName]; class.Value > lowest && class.PreemptionPolicy != corev1.PreemptNever {
			names = append(names, a.String())
		}
	}
	return names
}
