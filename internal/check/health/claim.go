package health

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/internal/check/graph"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/snapshot"
)

func (t *trial) claim() {
	phase := t.object.Get("status", "phase").String()
	className := t.object.Get("spec", "storageClassName").String()
	class := t.Find(snapshot.StorageClass, "", className)
	switch {
	case phase == string(corev1.ClaimBound):
	case phase == string(corev1.ClaimLost):
		t.fail(finding.ClaimUnbound, "it is Lost: its volume %s is gone", t.object.Get("spec", "volumeName").String())
	case class != nil && class.Get("volumeBindingMode").String() == "WaitForFirstConsumer" && !t.claimed():
		t.note("it stays Pending until a pod uses it, as StorageClass %s asks", className)
	case class == nil && className != "" && t.Listed(snapshot.StorageClass, ""):
		t.fail(finding.ClaimUnbound, "it is Pending, and its StorageClass %s does not exist", className)
	default:
		t.progressing("it is %s", cmp.Or(phase, "Pending"))
	}
}

func (t *trial) claimed() bool {
	return slices.ContainsFunc(t.PodsIn(t.object.Namespace()), func(pod *graph.Pod) bool {
		return pod.Active() && slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool {
			return v.PersistentVolumeClaim != nil && v.PersistentVolumeClaim.ClaimName == t.object.Name()
		})
	})
}
