package model

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/admission/note"
	"github.com/krm-harness/krm-harness/internal/text"
	"github.com/krm-harness/krm-harness/internal/workload"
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
	// unscaled is a controller with no scale of which it selects pods that are none of its revisions, or "".
	unscaled string
	// blocksFewest is set if it allows no eviction once the autoscalers have scaled down.
	blocksFewest bool
}

func (m *Model) addBudgets() {
	byNamespace, revisions := m.byNamespace(), m.IndexRevisions()
	for _, budget := range m.Server.Budgets() {
		var workloads []*Workload
		if len(byNamespace[budget.Namespace]) == 0 {
			continue
		}
		for _, r := range revisions.Matching(Selector(budget.Spec.Selector)) {
			if r.Workload.Namespace == budget.Namespace {
				workloads = append(workloads, r.Workload)
			}
		}
		m.addBudget(budget, slices.Compact(workloads))
	}
}

// BudgetNotes returns what a drain rests on.
func (m *Model) BudgetNotes() (notes note.List) {
	const kind = "PodDisruptionBudget"
	if slices.Contains(m.Inventory.Failed, kind) {
		notes.Doubt(note.BudgetsFailed, nil)
	} else if len(m.Inventory.DisruptionBudgets) == 0 && !m.Inventory.Exported(kind) {
		notes.AssumeRoutine("no PodDisruptionBudget applies but those of the manifests")
	}
	for _, r := range m.Revisions {
		w := r.Workload
		for _, b := range r.Budgets {
			m.noteBudget(&notes, b, w)
		}
	}
	return notes
}

func (m *Model) noteBudget(notes *note.List, b *Budget, w *Workload) {
	switch {
	case w.Size == 0 || !slices.ContainsFunc(b.Revisions, func(r *Revision) bool { return !r.Workload.IsDaemon() }):
	case b.byScale && (w.IsDaemon() || w.IsBare()):
		notes.Doubt(note.BudgetUnscaled, w.Object, b.Name, "its pods")
	case b.byScale && b.unscaled != "":
		notes.Doubt(note.BudgetUnscaled, w.Object, b.Name, "the pods of "+b.unscaled+" too")
	case m.Start == AsRunning && slices.ContainsFunc(w.own, isUnready):
		notes.Doubt(note.BudgetUnready, w.Object, b.Name)
	case b.blocksFewest && w.fewest() < w.Size:
		notes.Doubt(note.BudgetAtMinimum, w.Object, text.Count(w.fewest(), "pod"), b.Name)
	case b.byScale && m.Inventory.FinishedPods(w.Namespace) > 0:
		notes.Assume("PodDisruptionBudget %s/%s selects no finished pod of a Job: it would then allow no eviction", w.Namespace, b.Name)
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
	spare := 0
	for _, w := range workloads {
		if w.Finishes() && w.Replicas > 0 && !w.Suspended && selector.Matches(w.Current.Labels) && !workload.CleansUp(w.Object) {
			b.unscaled = w.Kind + "/" + w.Name
		}
		for _, r := range w.Revisions {
			if !w.Finishes() && selector.Matches(r.Labels) {
				b.Revisions, r.Budgets = append(b.Revisions, r), append(r.Budgets, b)
			}
		}
		if slices.Contains(w.Current.Budgets, b) {
			b.Pods, spare = b.Pods+w.Size, spare+w.Size-w.fewest()
		}
	}
	own := b.Pods
	for _, pod := range m.PodsIn(budget.Namespace, selector) {
		if m.Stays(pod) {
			if b.Pods += pod.Count(); !pod.NotReady {
				b.Others += len(pod.Nodes)
			}
			if kind, _, _ := strings.Cut(pod.Owner, "/"); kind == workload.DaemonSet || kind == workload.Job {
				b.unscaled = pod.Owner
			}
		}
	}
	b.byScale = spec.MaxUnavailable != nil || spec.MinAvailable != nil && spec.MinAvailable.Type == intstr.String
	b.Needs = workload.MustStay(spec, b.Pods)
	b.Allows = max(0, own+b.Others-b.Needs)
	b.blocksFewest = b.Allows > 0 && own-spare+b.Others <= workload.MustStay(spec, b.Pods-spare)
}

// fewest returns the least number of pods that a drain may meet. It meets a running workload as it is.
func (w *Workload) fewest() int {
	if w.Autoscaled && w.RunningPods() == 0 {
		return min(max(1, w.MinReplicas), w.Size)
	}
	return w.Size
}

// NeverEvicted reports whether its budgets refuse every eviction.
func (r *Revision) NeverEvicted() bool {
	return len(r.Budgets) > 1 || len(r.Budgets) == 1 && r.Budgets[0].Allows == 0
}
