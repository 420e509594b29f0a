package plan

import (
	"slices"
	"strings"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/render/fence"
	"github.com/krm-harness/krm-harness/internal/workload"
)

// Pruned returns the inventory less the run's pods whose workload the base no longer has. A proof that counted
// them could refuse the very push that frees their room.
func Pruned(inv *inventory.Inventory, items []*manifest.Object, q *v1alpha1.Qualification) *inventory.Inventory {
	if inv = inv.WithoutQuotaUse(q.Spec.Namespace); len(inv.PodsIn(q.Spec.Namespace)) == 0 {
		return inv
	}
	workloads, _ := workload.Read(items, inventory.DefaultVersion)
	return inv.WithoutPods(func(pod *inventory.Pod) bool {
		kind, name, _ := strings.Cut(pod.Owner, "/")
		builtin := slices.Contains([]string{"", "ReplicaSet", workload.StatefulSet, workload.DaemonSet, workload.Job}, kind)
		return pod.Namespace == q.Spec.Namespace && builtin && !strings.HasPrefix(name, fence.WitnessName) &&
			inventory.Labels(pod.Labels).Map()[q.RunLabel()] == q.Metadata.Name &&
			!slices.ContainsFunc(workloads, func(w *workload.Workload) bool {
				// The inventory keeps no pod's name, so any bare Pod of the base may be this one.
				return w.Owns(pod.Owner) || pod.Owner == "" && w.Kind == workload.Pod
			})
	})
}
