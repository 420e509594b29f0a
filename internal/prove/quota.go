package prove

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/workload"
)

// limit is one line of a ResourceQuota that counts some of the run's pods.
type limit struct {
	quota string
	name  corev1.ResourceName
	// used is what the pods that stay take of hard.
	hard, used int64
	// scale is how many of these numbers make a unit. It is 1 unless a pod asks for part of a byte, as 0.1Gi does.
	scale int64
}

func (l limit) room() int64 { return l.hard - l.used }

func (l limit) amountOf(quantity resource.Quantity) int64 {
	quantity = quantity.DeepCopy()
	quantity.Mul(l.scale)
	return inventory.AmountOf(l.name, quantity)
}

const countPods = "count/pods"

// usageName returns the name under which a pod's usage has what a quota's line bounds.
func usageName(name corev1.ResourceName) corev1.ResourceName {
	switch {
	case name == countPods:
		return corev1.ResourcePods
	case name == corev1.ResourceCPU, name == corev1.ResourceMemory, name == corev1.ResourceEphemeralStorage,
		strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix):
		return corev1.DefaultResourceRequestsPrefix + name
	}
	return name
}

func (m *model) addQuotas() {
	byNamespace := map[string][]*unit{}
	for _, u := range m.units {
		byNamespace[u.Namespace] = append(byNamespace[u.Namespace], u)
	}
	for _, name := range sortedNames(m.quotas) {
		if units := byNamespace[name.Namespace]; len(units) > 0 {
			m.addQuota(m.quotas[name], units)
			m.countObjects(m.quotas[name], units)
		}
		m.doubtOtherObjects(m.quotas[name])
	}
	for l, limit := range m.limits {
		if m.demand(m.units, l, (*unit).most) > limit.room() {
			for _, u := range m.units {
				u.tracked = u.tracked || u.usage[l] > 0
			}
		}
	}
}

// demand returns what some number of each unit's pods take of a limit.
func (m *model) demand(units []*unit, l int, pods func(*unit) int) int64 {
	var sum int64
	for _, u := range units {
		sum = inventory.Add(sum, inventory.Times(u.usage[l], pods(u)))
	}
	return sum
}

func (m *model) addQuota(quota v1alpha1.InventoryQuota, units []*unit) {
	usages := map[*unit]corev1.ResourceList{}
	for _, u := range units {
		if u.size > 0 && inventory.InScope(quota.Spec, inventory.Scopes(u.pod), u.pod.Spec.PriorityClassName) {
			usages[u] = workload.QuotaUsage(u.pod)
			m.checkQuotaApplies(u, quota)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(quota.Spec.Hard)) {
		if !slices.ContainsFunc(units, func(u *unit) bool { return inventory.AmountOf(name, usages[u][usageName(name)]) > 0 }) {
			continue
		}
		// The scheduler rounds each pod up, but a quota adds exactly.
		l := limit{quota: quota.Name, name: name, scale: 1}
		if slices.ContainsFunc(units, func(u *unit) bool { return inventory.IsFractional(name, usages[u][usageName(name)]) }) {
			l.scale = 1000
		}
		l.hard, l.used = l.amountOf(quota.Spec.Hard[name]), inventory.Times(m.usedByOthers(quota, name), int(l.scale))
		m.limits = append(m.limits, l)
		for _, u := range m.units {
			u.usage = append(u.usage, l.amountOf(usages[u][usageName(name)]))
		}
		if name == countPods {
			m.doubtFinishedPods(units, len(m.limits)-1)
		}
	}
}

func (m *model) checkQuotaApplies(u *unit, quota v1alpha1.InventoryQuota) {
	for _, name := range slices.Sorted(maps.Keys(quota.Spec.Hard)) {
		if unset := workload.UnsetForQuota(u.pod, name); len(unset) > 0 {
			m.barriers[install] = append(m.barriers[install], problem{
				u.Object, fmt.Sprintf("its pods are refused: ResourceQuota %s bounds %s, which is not set for container %s", quota.Name, name, strings.Join(unset, ", ")),
				fmt.Sprintf("set %s for every container, or give the namespace a LimitRange with a default", name),
			})
		}
	}
	if slices.ContainsFunc(m.inv.PodsIn(u.Namespace), func(p *inventory.Pod) bool { return p.Omitted }) {
		m.doubtOmitted(u, "pods there count against ResourceQuota "+quota.Name)
	}
}

// usedByOthers trusts the quota's status where it is above the sum of the pods, which may be a partial export.
func (m *model) usedByOthers(quota v1alpha1.InventoryQuota, name corev1.ResourceName) int64 {
	var all, leaving int64
	for _, pod := range m.inv.PodsIn(quota.Namespace) {
		if inventory.InScope(quota.Spec, pod.Scopes, pod.PriorityClassName) {
			amount := inventory.Times(pod.Usage(usageName(name)), pod.Count())
			if all = inventory.Add(all, amount); !m.stays(pod) {
				leaving = inventory.Add(leaving, amount)
			}
		}
	}
	return max(all, inventory.AmountOf(name, quota.Used[name])) - leaving
}

// doubtFinishedPods covers count/pods, which a Job's pod holds even when it has finished.
func (m *model) doubtFinishedPods(units []*unit, l int) {
	if m.demand(units, l, func(u *unit) int { return u.total + u.surge }) <= m.limits[l].room() {
		return
	}
	for _, u := range units {
		if u.Finishes() && u.usage[l] > 0 {
			m.doubt(u, "its finished pods count against count/pods of ResourceQuota "+m.limits[l].quota+", which is not modelled", "raise count/pods, or bound pods instead", false)
		}
	}
}
