package model

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/inventory"
)

// Budget is a PodDisruptionBudget that covers some of the run's pods.
type Budget struct {
	Name      string
	Revisions []*Revision
	// Pods is the number that it expects, and Others how many of them are healthy and not the run's.
	Pods, Others int
	// Needs is the number that must stay healthy, and Allows how many may be down while the run is whole.
	Needs, Allows int
	// byScale is set if it reads the size of each pod's controller.
	byScale bool
}

func (m *Model) addBudgets() {
	byNamespace := m.byNamespace()
	for _, budget := range m.Server.Budgets() {
		if workloads := byNamespace[budget.Namespace]; len(workloads) > 0 {
			m.addBudget(budget, workloads)
		}
	}
}

// BudgetNotes returns what a drain rests on.
func (m *Model) BudgetNotes() (notes Notes) {
	const kind = "PodDisruptionBudget"
	if slices.Contains(m.Inventory.Failed, kind) {
		notes.MayFail(nil, "the export of PodDisruptionBudgets failed, and one may forbid an eviction", "export the cluster again")
	} else if len(m.Inventory.DisruptionBudgets) == 0 && !m.Inventory.Exported(kind) {
		notes.Assume("no PodDisruptionBudget applies but those of the manifests")
	}
	notes.Assume("other pods stay on a drained node, or take no room that the run needs")
	for _, r := range m.Revisions {
		w := r.Workload
		for _, b := range r.Budgets {
			m.noteBudget(&notes, b, w)
		}
	}
	return notes
}

func (m *Model) noteBudget(notes *Notes, b *Budget, w *Workload) {
	unready := func(pod *inventory.Pod) bool { return pod.NotReady && !pod.Deleting }
	switch {
	case w.Size == 0 || !slices.ContainsFunc(b.Revisions, func(r *Revision) bool { return !r.Workload.IsDaemon() }):
	case b.byScale && (w.IsDaemon() || w.IsBare()):
		notes.MayFail(w.Object, "PodDisruptionBudget "+b.Name+" selects its pods, and cannot count them without a scale, so it may allow nothing",
			"give the budget a whole number as minAvailable, or narrow its selector")
	case m.Start == AsRunning && slices.ContainsFunc(w.own, unready):
		notes.MayFail(w.Object, "some of its pods are not Ready, and PodDisruptionBudget "+b.Name+" may allow no eviction until they are",
			"make the pods Ready, and export the cluster again")
	case w.Autoscaled && w.RunningPods() == 0:
		notes.Assume("%s is drained at its autoscaler's maximum: with fewer pods, PodDisruptionBudget %s may allow no eviction", w, b.Name)
	}
}

func (m *Model) byNamespace() map[string][]*Workload {
	byNamespace := map[string][]*Workload{}
	for _, w := range m.Workloads {
		byNamespace[w.Namespace] = append(byNamespace[w.Namespace], w)
	}
	return byNamespace
}

func (m *Model) addBudget(budget v1alpha1.InventoryBudget, workloads []*Workload) {
	b, spec, selector := &Budget{Name: budget.Name}, budget.Spec, Selector(budget.Spec.Selector)
	for _, w := range workloads {
		for _, r := range w.Revisions {
			if !w.Finishes() && selector.Matches(r.Labels) {
				b.Revisions, r.Budgets = append(b.Revisions, r), append(r.Budgets, b)
			}
		}
		if slices.Contains(w.Current.Budgets, b) {
			b.Pods += w.Size
		}
	}
	own := b.Pods
	for _, pod := range m.Inventory.PodsIn(budget.Namespace) {
		if m.Stays(pod) && selector.Matches(inventory.Labels(pod.Labels)) {
			if b.Pods += pod.Count(); !pod.NotReady {
				b.Others += len(pod.Nodes)
			}
		}
	}
	bound := cmp.Or(spec.MaxUnavailable, spec.MinAvailable)
	// The controller rounds both kinds of percentage up. With neither bound it expects no pod, and allows nothing.
	b.Needs, _ = intstr.GetScaledValueFromIntOrPercent(bound, b.Pods, true)
	switch {
	case bound == nil:
		b.Needs = b.Pods
	case spec.MaxUnavailable != nil:
		b.Needs = max(0, b.Pods-b.Needs)
	}
	b.byScale = spec.MaxUnavailable != nil || bound != nil && bound.Type == intstr.String
	b.Allows = max(0, own+b.Others-b.Needs)
}
