package casegen

import (
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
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

// surround marks some of the templates for Linkerd, and returns autoscalers for some of the Deployments.
func (g *generator) surround(workloads []any) (autoscalers []any) {
	mark := func(template *corev1.PodTemplateSpec) {
		if g.chance(50) {
			metav1.SetMetaDataAnnotation(&template.ObjectMeta, "linkerd.io/inject", "enabled")
		}
	}
	for _, workload := range workloads {
		switch w := workload.(type) {
		case *appsv1.StatefulSet:
			mark(&w.Spec.Template)
		case *appsv1.DaemonSet:
			mark(&w.Spec.Template)
		case *appsv1.Deployment:
			if mark(&w.Spec.Template); g.chance(35) {
				target := autoscalingv2.CrossVersionObjectReference{APIVersion: w.APIVersion, Kind: w.Kind, Name: w.Name}
				autoscalers = append(autoscalers, autoscalingv2.HorizontalPodAutoscaler{
					TypeMeta: typeOf("autoscaling/v2", "HorizontalPodAutoscaler"), ObjectMeta: g.meta(w.Name),
					Spec: autoscalingv2.HorizontalPodAutoscalerSpec{ScaleTargetRef: target, MaxReplicas: int32(g.between(2, g.Replicas+1))},
				})
			}
		}
	}
	return autoscalers
}
