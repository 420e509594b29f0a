package credential

import (
	"fmt"
	"path"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
)

// deploymentDrift returns the reasons why a new template would not simply
// replace the one pod that holds the old token with one that holds the new.
func deploymentDrift(deployment *appsv1.Deployment, key secretKey) []string {
	var drift []string
	spec := deployment.Spec
	if deployment.DeletionTimestamp != nil {
		drift = append(drift, "it is being deleted; wait, and apply it again")
	}
	if spec.Replicas != nil && *spec.Replicas != 1 {
		drift = append(drift, fmt.Sprintf("spec.replicas is %d; set it to 1", *spec.Replicas))
	}
	if spec.Strategy.Type != appsv1.RecreateDeploymentStrategyType {
		drift = append(drift, fmt.Sprintf("spec.strategy.type is %s, which runs the old and the new token side by side; set it to Recreate",
			spec.Strategy.Type))
	}
	if spec.Paused {
		drift = append(drift, "spec.paused is true, so its pod would keep the old token; resume it")
	}
	if !key.readBy(&spec.Template.Spec) {
		drift = append(drift, fmt.Sprintf("no container reads key %s of Secret %s; add a secretKeyRef, an envFrom or a mounted volume", key.key,
			key.secret))
	}
	if other := spec.Template.Annotations[v1alpha1.CredentialSecretAnnotation]; other != "" && other != key.secret {
		drift = append(drift, fmt.Sprintf("it takes deliveries through Secret %s, and can follow only one; if that has ended, "+
			"remove the template's annotation %s",
			other, v1alpha1.CredentialSecretAnnotation))
	}
	return drift
}

// secretKey is one key of one Secret.
type secretKey struct{ secret, key string }

// readBy reports whether the key's value reaches a container. Merely naming the
// Secret, in a volume that nothing mounts or as a pull secret, is not enough.
func (k secretKey) readBy(pod *corev1.PodSpec) bool {
	return slices.ContainsFunc(slices.Concat(pod.InitContainers, pod.Containers), func(container corev1.Container) bool {
		return k.inEnvironment(container) ||
			slices.ContainsFunc(container.VolumeMounts, func(mount corev1.VolumeMount) bool { return k.inMount(mount, pod.Volumes) })
	})
}

// inEnvironment lets a later variable hide an earlier one, as the kubelet does.
func (k secretKey) inEnvironment(container corev1.Container) bool {
	variables := map[string]bool{}
	for _, source := range container.EnvFrom {
		if source.SecretRef != nil && source.SecretRef.Name == k.secret {
			variables[source.Prefix+k.key] = true
		}
	}
	for _, env := range container.Env {
		from := env.ValueFrom
		if from != nil && from.SecretKeyRef != nil && k == (secretKey{from.SecretKeyRef.Name, from.SecretKeyRef.Key}) {
			variables[env.Name] = true
		} else if !strings.Contains(env.Value, "$("+env.Name+")") {
			delete(variables, env.Name)
		}
	}
	return len(variables) > 0
}

func (k secretKey) inMount(mount corev1.VolumeMount, volumes []corev1.Volume) bool {
	i := slices.IndexFunc(volumes, func(volume corev1.Volume) bool { return volume.Name == mount.Name })
	return i >= 0 && slices.ContainsFunc(k.filesIn(volumes[i]), func(file string) bool {
		shown := path.Clean(mount.SubPath)
		return shown == "." || strings.HasPrefix(path.Clean(file)+"/", shown+"/")
	})
}

// filesIn returns the paths at which a volume holds the key.
func (k secretKey) filesIn(volume corev1.Volume) []string {
	var files []string
	add := func(secret string, items []corev1.KeyToPath) {
		if secret != k.secret {
			return
		}
		if len(items) == 0 {
			files = append(files, k.key)
		}
		for _, item := range items {
			if item.Key == k.key {
				files = append(files, item.Path)
			}
		}
	}
	if volume.Secret != nil {
		add(volume.Secret.SecretName, volume.Secret.Items)
	}
	if volume.Projected != nil {
		for _, source := range volume.Projected.Sources {
			if source.Secret != nil {
				add(source.Secret.Name, source.Secret.Items)
			}
		}
	}
	return files
}
