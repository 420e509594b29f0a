package health

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/snapshot"
)

func (t *trial) claim() {
	phase := t.object.Get("status", "phase").String()
	className := t.object.Get("spec", "storageClassName").String()
	class := t.Find(snapshot.StorageClass, "", className)
	mounted := t.mounted[[2]string{t.object.Namespace(), t.object.Name()}]
	switch {
	case phase == string(corev1.ClaimBound):
	case phase == string(corev1.ClaimLost):
		t.fail(finding.ClaimUnbound, "it is Lost: its volume %s is gone", t.object.Get("spec", "volumeName").String())
	case class != nil && class.Get("volumeBindingMode").String() == "WaitForFirstConsumer" && !mounted:
		t.note("it stays Pending until a pod uses it, as StorageClass %s asks", className)
	case class == nil && className != "" && t.Listed(snapshot.StorageClass, ""):
		t.fail(finding.ClaimUnbound, "it is Pending, and its StorageClass %s does not exist", className)
	default:
		t.progressing("it is %s", cmp.Or(phase, "Pending"))
	}
}
