package model

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/admission"
	"github.com/krm-harness/krm-harness/internal/admission/note"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/workload"
)

// Limit is one line of a ResourceQuota that counts some of the run's pods.
type Limit struct {
	quota string
	name  corev1.ResourceName
	// used is what the pods that stay take of hard.
	hard, used int64
	// scale is how many of these numbers make a unit. It is 1 unless a pod asks for part of a byte, as 0.1Gi does.
	scale int64
}

// Room returns what the run's pods may take.
func (l Limit) Room() int64 { return l.hard - l.used }

// String says what the limit allows.
func (l Limit) String() string {
	allows := fmt.Sprintf("ResourceQuota %s allows %s", l.quota, l.format(l.hard))
	if l.used > 0 {
		return fmt.Sprintf("%s, of which other pods use %s", allows, l.format(l.used))
	}
	return allows
}

// Raise says how to make room for an amount.
func (l Limit) Raise(need int64) string {
	return fmt.Sprintf("raise %s in ResourceQuota %s to %s", l.name, l.quota, l.format(inventory.Add(l.used, need)))
}

// Phrase returns "500m cpu" or "1 pod".
func (l Limit) Phrase(amount int64) string {
	if l.name == corev1.ResourcePods && amount == 1 {
		return "1 pod"
	}
	return l.format(amount) + " " + string(l.name)
}

func (l Limit) format(amount int64) string {
	return inventory.Format(l.name, (amount+l.scale-1)/l.scale)
}

func (l Limit) amountOf(quantity resource.Quantity) int64 {
	quantity = quantity.DeepCopy()
	quantity.Mul(l.scale)
	return inventory.AmountOf(l.name, quantity)
}

const countPods = "count/pods"

// MostUsage returns the most that any of the workload's pods takes of a limit.
func (w *Workload) MostUsage(l int) (most int64) {
	for _, r := range w.Revisions {
		most = max(most, r.Usage[l])
	}
	return most
}

// Demand returns the most that some number of each workload's pods take of a limit.
func Demand(workloads []*Workload, l int, pods func(*Workload) int) (sum int64) {
	for _, w := range workloads {
		sum = inventory.Add(sum, inventory.Times(w.MostUsage(l), pods(w)))
	}
	return sum
}

func (m *Model) addLimits() {
	byNamespace := m.byNamespace()
	for _, quota := range m.Server.Quotas() {
		if workloads := byNamespace[quota.Namespace]; len(workloads) > 0 {
			m.addQuota(quota, workloads)
		}
	}
}

// TrackScarceQuota marks the workloads whose pods a quota can hold back. It needs to know which revisions linger.
func (m *Model) TrackScarceQuota() {
	for l, limit := range m.Limits {
		if Demand(m.Workloads, l, (*Workload).Most) > limit.Room() {
			for _, w := range m.Workloads {
				w.Tracked = w.Tracked || w.MostUsage(l) > 0
			}
		}
	}
	for _, w := range m.Workloads {
		// A Job's later pods meet nothing that its first ones do not.
		if w.Finishes() && !w.Tracked && !w.Current.Lingers {
			w.Total = w.Size
		}
	}
}

func (m *Model) addQuota(quota v1alpha1.InventoryQuota, workloads []*Workload) {
	usages := map[*Workload]admission.Usage{}
	for _, w := range workloads {
		if w.Size > 0 && inventory.InScope(quota.Spec, inventory.Scopes(w.Pod), w.Pod.Spec.PriorityClassName) {
			usages[w] = admission.PodUsage(w.Pod)
			m.Notes = append(m.Notes, admission.QuotaRefusals(w.Workload, w.Pod, quota)...)
			if m.Inventory.Selector != "" && slices.ContainsFunc(m.Inventory.PodsIn(w.Namespace), func(p *inventory.Pod) bool { return p.Omitted }) {
				m.NoteOmitted(w, "pods there count against ResourceQuota "+quota.Name)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(quota.Spec.Hard)) {
		if !slices.ContainsFunc(workloads, func(w *Workload) bool { return inventory.AmountOf(name, usages[w].Of(name)) > 0 }) {
			continue
		}
		// The scheduler rounds each pod up, but a quota adds exactly.
		l := Limit{quota: quota.Name, name: name, scale: 1}
		if slices.ContainsFunc(workloads, func(w *Workload) bool { return inventory.IsFractional(name, usages[w].Of(name)) }) {
			l.scale = 1000
		}
		l.hard, l.used = l.amountOf(quota.Spec.Hard[name]), inventory.Times(m.usedByOthers(quota, name), int(l.scale))
		m.Limits = append(m.Limits, l)
		for _, r := range m.Revisions {
			usage := l.amountOf(usages[r.Workload].Of(name))
			if r.source != nil {
				usage = inventory.Times(residentUsage(r.source, quota, name), int(l.scale))
			}
			r.Usage = append(r.Usage, usage)
		}
		if m.Start == ToUpgrade {
			m.notePendingPods(workloads, quota, len(m.Limits)-1)
		}
		if name == countPods {
			m.noteFinishedPods(workloads, len(m.Limits)-1)
		}
	}
}

// residentUsage returns what one pod of the inventory takes of a quota's line.
func residentUsage(pod *inventory.Pod, quota v1alpha1.InventoryQuota, name corev1.ResourceName) int64 {
	if pod.Namespace != quota.Namespace || !inventory.InScope(quota.Spec, pod.Scopes, pod.PriorityClassName) {
		return 0
	}
	return pod.Usage(admission.Dimension(name))
}

// usedByOthers trusts the quota's status where it is above the sum of the pods, which may be a partial export.
func (m *Model) usedByOthers(quota v1alpha1.InventoryQuota, name corev1.ResourceName) int64 {
	var all, leaving int64
	if name == countPods {
		all = int64(m.Inventory.FinishedPods(quota.Namespace))
	}
	for _, pod := range m.Inventory.PodsIn(quota.Namespace) {
		amount := inventory.Times(residentUsage(pod, quota, name), pod.Count())
		if all = inventory.Add(all, amount); !m.Stays(pod) {
			leaving = inventory.Add(leaving, amount)
		}
	}
	return max(all, inventory.AmountOf(name, quota.Used[name])) - leaving
}

// notePendingPods covers old pods that have no node. The model leaves them out, but they hold quota,
// and a Deployment that is short of pods keeps them until new ones run.
func (m *Model) notePendingPods(workloads []*Workload, quota v1alpha1.InventoryQuota, l int) {
	limit := m.Limits[l]
	var held int64
	var holder *Workload
	for _, w := range workloads {
		if w.Kind != workload.Deployment || w.Update != workload.Rolling || w.RunningPods() >= w.Size {
			continue
		}
		for _, pod := range w.own {
			if pod.Elsewhere > 0 && !pod.Deleting && !m.hasTemplate(w, pod) {
				held, holder = inventory.Add(held, inventory.Times(residentUsage(pod, quota, limit.name), pod.Elsewhere*int(limit.scale))), w
			}
		}
	}
	if held > 0 && inventory.Add(held, Demand(workloads, l, (*Workload).Most)) > limit.Room() {
		m.Notes.Doubt(note.PendingQuota, holder.Object, limit.Phrase(held), quota.Name)
	}
}

// noteFinishedPods covers count/pods, which a Job's pod holds even when it has finished.
func (m *Model) noteFinishedPods(workloads []*Workload, l int) {
	if Demand(workloads, l, func(w *Workload) int { return w.Total + w.Surge }) <= m.Limits[l].Room() {
		return
	}
	for _, w := range workloads {
		if w.Finishes() && w.Current.Usage[l] > 0 {
			m.Notes.Doubt(note.QuotaOfFinished, w.Object, m.Limits[l].quota)
		}
	}
}
