package fn

import (
	"slices"
	"strings"

	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/workload"
)

// forgetDropped removes the run's pods whose workload the base no longer has. The new quota has no room for them,
// so a proof that counted them would refuse a push that prunes them first.
func forgetDropped(inv *inventory.Inventory, items []*manifest.Object, q *qualification) {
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
		if builtin && !remains && inventory.Labels(pod.Labels).Map()[q.RunLabel()] == q.Metadata.Name {
			dropped = append(dropped, pod)
		}
	}
	inv.RemovePods(dropped)
}
