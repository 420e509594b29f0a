package fence

import (
	"fmt"
	"maps"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/manifest"
)

// WitnessName names the witness's Deployment and its Service.
const WitnessName = "qualification-witness"

// The witness's ports. The denied one is the last, so that one range holds all others.
const (
	allowedPort = 65534
	deniedPort  = 65535
)

// witnessScript serves the allowed port only while the denied one is served too: it starts later, and dies with process 1.
// It writes to /dev/shm, since an emptyDir would hold up a drain.
var witnessScript = fmt.Sprintf(`cd /dev/shm && echo $POD_IP >index.html || exit
(until nc $POD_IP %[2]d </dev/null 2>/dev/null; do sleep 0.1; done; exec httpd -f -p %[1]d) &
exec httpd -f -p %[2]d
`, allowedPort, deniedPort)

// Witness is what the witness takes over from the run.
type Witness struct {
	Image, PriorityClass string
	// Tolerate are the keys of the taints that the run's nodes may have.
	Tolerate    []string
	PullSecrets []string
	// Limits are those of the base's LimitRanges.
	Limits []corev1.LimitRangeItem
}

// witnessLabels are its own, the run label, and those that keep Istio's proxies off its ports.
func (f Fence) witnessLabels() labels.Set {
	set := labels.Set{Label: witness, "sidecar.istio.io/inject": "false", "istio.io/dataplane-mode": "none"}
	for key, value := range f.Namespace {
		if strings.HasSuffix(key, v1alpha1.RunLabelSuffix) {
			set[key] = value
		}
	}
	return set
}

// Witness returns the Service and the Deployment, with no namespace or labels.
func (f Fence) Witness(w Witness) (service, deployment *manifest.Object) {
	container := busybox("witness", w.Image, witnessScript)
	container.Resources = witnessResources(w.Limits)
	container.Env = []corev1.EnvVar{
		{Name: "POD_IP", ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "status.podIP"}}},
	}
	notWindows := corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{
		{Key: corev1.LabelOSStable, Operator: corev1.NodeSelectorOpNotIn, Values: []string{string(corev1.Windows)}},
	}}
	pod := corev1.PodSpec{
		Containers: []corev1.Container{container}, AutomountServiceAccountToken: new(false), TerminationGracePeriodSeconds: new(int64(1)),
		PriorityClassName: w.PriorityClass, PreemptionPolicy: new(corev1.PreemptNever),
		Affinity: &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{notWindows}},
		}},
	}
	for _, key := range w.Tolerate {
		pod.Tolerations = append(pod.Tolerations, corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists})
	}
	for _, name := range w.PullSecrets {
		pod.ImagePullSecrets = append(pod.ImagePullSecrets, corev1.LocalObjectReference{Name: name})
	}
	selector := map[string]string{Label: witness}
	service = newObject("v1", "Service", WitnessName, v1alpha1.RoleWitness, corev1.ServiceSpec{
		Selector: selector, Ports: []corev1.ServicePort{{Port: allowedPort, TargetPort: intstr.FromInt32(allowedPort)}},
	})
	return service, newObject("apps/v1", "Deployment", WitnessName, v1alpha1.RoleWitness, appsv1.DeploymentSpec{
		Replicas: new(int32(1)), Selector: &metav1.LabelSelector{MatchLabels: selector},
		Strategy: appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType},
		Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: f.witnessLabels(), Annotations: map[string]string{"linkerd.io/inject": "disabled"}},
			Spec:       pod,
		},
	})
}

// witnessResources are small, and within the bounds of the LimitRanges.
func witnessResources(limits []corev1.LimitRangeItem) corev1.ResourceRequirements {
	r := corev1.ResourceRequirements{
		Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("10m"), corev1.ResourceMemory: resource.MustParse("32Mi")},
		Limits:   corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("500m"), corev1.ResourceMemory: resource.MustParse("32Mi")},
	}
	for _, limit := range limits {
		if limit.Type == corev1.LimitTypePersistentVolumeClaim {
			continue
		}
		for _, side := range []corev1.ResourceList{r.Requests, r.Limits} {
			for name, amount := range side {
				if least, set := limit.Min[name]; set && amount.Cmp(least) < 0 {
					side[name] = least
				} else if most, set := limit.Max[name]; set && amount.Cmp(most) > 0 {
					side[name] = most
				}
			}
		}
		if _, set := limit.MaxLimitRequestRatio[corev1.ResourceCPU]; set {
			r.Requests = maps.Clone(r.Limits)
		}
	}
	return r
}
