package fn

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/render/fence"
	"github.com/krm-harness/krm-harness/internal/workload"
)

// forgetDropped removes the run's pods whose workload the base no longer has. A proof that counted
// them could refuse the very push that frees their room.
func forgetDropped(inv *inventory.Inventory, items []*manifest.Object, q *qualification) {
	for i, quota := range inv.Quotas {
		// A quota's status still counts what is to be pruned. Without it, the proof adds up what remains.
		if quota.Namespace == q.Spec.Namespace && quota.Used != nil {
			inv.Quotas[i].Used = corev1.ResourceList{}
		}
	}
	running := inv.PodsIn(q.Spec.Namespace)
	if len(running) == 0 {
		return
	}
	workloads, _ := workload.Read(items, inventory.DefaultVersion)
	var dropped []*inventory.Pod
	for _, pod := range running {
		kind, _, _ := strings.Cut(pod.Owner, "/")
		remains := slices.ContainsFunc(workloads, func(w *workload.Workload) bool {
			// The inventory keeps no pod's name, so any bare Pod of the base may be this one.
			return w.Owns(pod.Owner) || pod.Owner == "" && w.Kind == workload.Pod
		})
		builtin := slices.Contains([]string{"", "ReplicaSet", workload.StatefulSet, workload.DaemonSet, workload.Job}, kind)
		if builtin && !remains && !strings.HasPrefix(pod.Owner, "ReplicaSet/"+fence.WitnessName) &&
			inventory.Labels(pod.Labels).Map()[q.RunLabel()] == q.Metadata.Name {
			dropped = append(dropped, pod)
		}
	}
	inv.RemovePods(dropped)
}
