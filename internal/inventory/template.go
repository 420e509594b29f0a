package inventory

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"

	"github.com/distribution/reference"
	json "github.com/go-json-experiment/json/v1"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/krm-harness/krm-harness/internal/image"
)

// RolloutRevisionLabel is to an Argo Rollout what pod-template-hash is to a Deployment.
const RolloutRevisionLabel = "rollouts-pod-template-hash"

// TemplateDigest is equal for two pod templates if the API server would store them alike.
func TemplateDigest(template *corev1.PodTemplateSpec) string {
	t := template.DeepCopy()
	t.ObjectMeta = metav1.ObjectMeta{Labels: t.Labels, Annotations: t.Annotations}
	// A controller or the server adds these.
	for _, key := range []string{
		appsv1.DefaultDeploymentUniqueLabelKey, RolloutRevisionLabel,
		batchv1.JobNameLabel, batchv1.ControllerUidLabel, "job-name", "controller-uid",
	} {
		delete(t.Labels, key)
	}
	DefaultTemplate(&t.Spec)
	for _, list := range resourceLists(&t.Spec) {
		canonicalize(list)
	}
	return digest(t)
}

func digest(value any) string {
	// Kubernetes' own types always marshal.
	data, _ := json.Marshal(value)
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:8])
}

// canonicalize spells equal quantities, such as 1Ki and 1024, alike.
func canonicalize(list corev1.ResourceList) {
	for name, quantity := range list {
		list[name] = *resource.NewDecimalQuantity(*quantity.AsDec(), resource.DecimalSI)
	}
}

// Containers returns a pod's init containers and its ordinary ones.
func Containers(spec *corev1.PodSpec) []*corev1.Container {
	var all []*corev1.Container
	for _, list := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range list {
			all = append(all, &list[i])
		}
	}
	return all
}

func resourceLists(spec *corev1.PodSpec) []corev1.ResourceList {
	lists := []corev1.ResourceList{spec.Overhead, valueOf(spec.Resources).Requests, valueOf(spec.Resources).Limits}
	for _, c := range Containers(spec) {
		lists = append(lists, c.Resources.Requests, c.Resources.Limits)
	}
	return lists
}

func orDefault[T comparable](field *T, value T) { *field = cmp.Or(*field, value) }

// DefaultTemplate fills in what the API server does in a template. A pod gets more.
func DefaultTemplate(spec *corev1.PodSpec) {
	orDefault(&spec.RestartPolicy, corev1.RestartPolicyAlways)
	orDefault(&spec.DNSPolicy, corev1.DNSClusterFirst)
	orDefault(&spec.SchedulerName, corev1.DefaultSchedulerName)
	orDefault(&spec.SecurityContext, &corev1.PodSecurityContext{})
	orDefault(&spec.TerminationGracePeriodSeconds, new(int64(corev1.DefaultTerminationGracePeriodSeconds)))
	orDefault(&spec.ServiceAccountName, spec.DeprecatedServiceAccount)
	spec.DeprecatedServiceAccount = spec.ServiceAccountName
	for _, list := range resourceLists(spec) {
		for name, quantity := range list {
			quantity.RoundUp(resource.Milli)
			list[name] = quantity
		}
	}
	for _, c := range Containers(spec) {
		defaultContainer(c)
	}
	for i := range spec.Volumes {
		defaultVolume(&spec.Volumes[i].VolumeSource)
	}
}

func pullPolicy(ref string) corev1.PullPolicy {
	if _, tag, digest := image.Split(ref); tag == "latest" || tag+digest == "" {
		if _, err := reference.ParseNormalizedNamed(ref); err == nil {
			return corev1.PullAlways
		}
	}
	return corev1.PullIfNotPresent
}

func defaultContainer(c *corev1.Container) {
	if c.ImagePullPolicy == "" {
		c.ImagePullPolicy = pullPolicy(c.Image)
	}
	orDefault(&c.TerminationMessagePath, corev1.TerminationMessagePathDefault)
	orDefault(&c.TerminationMessagePolicy, corev1.TerminationMessageReadFile)
	for i := range c.Ports {
		orDefault(&c.Ports[i].Protocol, corev1.ProtocolTCP)
	}
	for _, env := range c.Env {
		defaultFieldRef(valueOf(env.ValueFrom).FieldRef)
		if ref := valueOf(env.ValueFrom).FileKeyRef; ref != nil {
			orDefault(&ref.Optional, new(false))
		}
	}
	for _, probe := range []*corev1.Probe{c.LivenessProbe, c.ReadinessProbe, c.StartupProbe} {
		if probe == nil {
			continue
		}
		orDefault(&probe.TimeoutSeconds, 1)
		orDefault(&probe.PeriodSeconds, 10)
		orDefault(&probe.SuccessThreshold, 1)
		orDefault(&probe.FailureThreshold, 3)
		defaultHTTP(probe.HTTPGet)
		if probe.GRPC != nil {
			orDefault(&probe.GRPC.Service, new(""))
		}
	}
	defaultHTTP(valueOf(valueOf(c.Lifecycle).PostStart).HTTPGet)
	defaultHTTP(valueOf(valueOf(c.Lifecycle).PreStop).HTTPGet)
}

func defaultHTTP(get *corev1.HTTPGetAction) {
	if get != nil {
		orDefault(&get.Path, "/")
		orDefault(&get.Scheme, corev1.URISchemeHTTP)
	}
}

func defaultFieldRef(ref *corev1.ObjectFieldSelector) {
	if ref != nil {
		orDefault(&ref.APIVersion, "v1")
	}
}

func defaultVolume(v *corev1.VolumeSource) {
	mode := new(corev1.SecretVolumeSourceDefaultMode)
	var files []corev1.DownwardAPIVolumeFile
	switch {
	case *v == corev1.VolumeSource{}:
		v.EmptyDir = &corev1.EmptyDirVolumeSource{}
	case v.Secret != nil:
		orDefault(&v.Secret.DefaultMode, mode)
	case v.ConfigMap != nil:
		orDefault(&v.ConfigMap.DefaultMode, mode)
	case v.DownwardAPI != nil:
		orDefault(&v.DownwardAPI.DefaultMode, mode)
		files = v.DownwardAPI.Items
	case v.Projected != nil:
		orDefault(&v.Projected.DefaultMode, mode)
		for _, source := range v.Projected.Sources {
			files = append(files, valueOf(source.DownwardAPI).Items...)
			if token := source.ServiceAccountToken; token != nil {
				orDefault(&token.ExpirationSeconds, new(int64(3600)))
			}
		}
	case v.HostPath != nil:
		orDefault(&v.HostPath.Type, new(corev1.HostPathUnset))
	case v.Image != nil:
		orDefault(&v.Image.PullPolicy, pullPolicy(v.Image.Reference))
	case v.ISCSI != nil:
		orDefault(&v.ISCSI.ISCSIInterface, "default")
	case v.Ephemeral != nil && v.Ephemeral.VolumeClaimTemplate != nil:
		defaultClaim(&v.Ephemeral.VolumeClaimTemplate.Spec)
	}
	for _, file := range files {
		defaultFieldRef(file.FieldRef)
	}
}

func defaultClaim(spec *corev1.PersistentVolumeClaimSpec) {
	orDefault(&spec.VolumeMode, new(corev1.PersistentVolumeFilesystem))
}
