package refs

import (
	"bytes"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"
)

// Secret is what shows whether one has changed.
type Secret struct {
	metav1.ObjectMeta
	Keys []string
}

// Outdated reports whether a pod may have read a value that its Secret no longer has, and that so cannot be hidden
// in what the pod prints. secret returns nil for a Secret that does not exist.
func Outdated(pod *corev1.Pod, secret func(name string) *Secret) bool {
	var starts []time.Time
	for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		for _, state := range []corev1.ContainerState{c.State, c.LastTerminationState} {
			if state.Running != nil {
				starts = append(starts, state.Running.StartedAt.Time)
			} else if state.Terminated != nil {
				starts = append(starts, state.Terminated.StartedAt.Time)
			}
		}
	}
	return len(starts) > 0 && slices.ContainsFunc(Of(&pod.Spec), func(ref Ref) bool {
		if ref.Kind != "Secret" {
			return false
		}
		now := secret(ref.Name)
		if now == nil {
			return !ref.Optional
		}
		// A pod waits for a Secret that it needs, so one that is newer than a container has replaced another.
		replaced := !ref.Optional && now.CreationTimestamp.After(slices.MinFunc(starts, time.Time.Compare))
		lostKey := !ref.Optional && ref.Key != "" && !slices.Contains(now.Keys, ref.Key) || hasUnrecordedWrite(now, pod)
		return replaced || lostKey || slices.ContainsFunc(now.ManagedFields, func(write metav1.ManagedFieldsEntry) bool {
			return write.FieldsV1 != nil && holdsValues(write.FieldsV1) &&
				now.CreationTimestamp.Before(write.Time) && pod.CreationTimestamp.Before(write.Time)
		})
	})
}

// hasUnrecordedWrite finds the removal of a key, which leaves no time in managedFields. All versions come from one counter.
func hasUnrecordedWrite(secret *Secret, pod *corev1.Pod) bool {
	order, err := resourceversion.CompareResourceVersion(secret.ResourceVersion, pod.ResourceVersion)
	return err == nil && order > 0 && !slices.ContainsFunc(secret.ManagedFields, func(write metav1.ManagedFieldsEntry) bool {
		return pod.CreationTimestamp.Before(write.Time)
	})
}

func holdsValues(fields *metav1.FieldsV1) bool {
	return bytes.Contains(fields.GetRawBytes(), []byte(`"f:data"`)) || bytes.Contains(fields.GetRawBytes(), []byte(`"f:stringData"`))
}
