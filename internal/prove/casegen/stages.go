package casegen

import (
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/krm-harness/krm-harness/internal/order"
)

// stage adds a hook, and gives some of the workloads a wave.
func (g *generator) stage(workloads []any) []any {
	for _, w := range workloads {
		if o, ok := w.(metav1.Object); ok && g.chance(30) {
			o.SetAnnotations(map[string]string{order.ArgoWave: pick(g, "-1", "1")})
		}
	}
	if g.chance(40) {
		return workloads
	}
	hook := &batchv1.Job{TypeMeta: typeOf("batch/v1", "Job"), ObjectMeta: g.meta("hook")}
	hook.Annotations = map[string]string{order.HelmHook: pick(g, "pre-install,pre-upgrade", "pre-upgrade", "post-install,post-upgrade")}
	hook.Spec.Template.Spec = corev1.PodSpec{
		RestartPolicy: corev1.RestartPolicyNever, NodeSelector: map[string]string{g.key("pool"): "all"},
		Containers: []corev1.Container{container("app", pick(g, 250, 500, 1000, 1500))},
	}
	return append(workloads, hook)
}
