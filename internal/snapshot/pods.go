package snapshot

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/manifest"
)

// Unread names what a check will not read as nodes, which take ten times the memory of Go types.
type Unread struct {
	// PodSpecs leaves a controller's pod only the names and images of its spec.
	PodSpecs, PodStatuses bool
	// NodeStatuses leaves a Node only the conditions of its status, which is most of its size.
	NodeStatuses bool
	// Events keeps an Event only as a Warning.
	Events bool
}

// TypedPod is the whole of an exported pod.
type TypedPod struct {
	corev1.Pod
	// Invalid has a finding for each value that could not be read.
	Invalid []finding.Finding
}

// TypedPod returns the content of a Pod of the state.
func (s *State) TypedPod(o *manifest.Object) *TypedPod { return s.pods[o] }

func (s *State) addPod(o *manifest.Object) {
	pod := &TypedPod{}
	pod.Invalid = o.Get().Decode(&pod.Pod)
	s.pods[o] = pod
	if s.Unread.PodStatuses {
		keepOnly(o.Get("status"))
	}
	if s.Unread.PodSpecs && len(pod.OwnerReferences) > 0 {
		trimSpec(o, &pod.Spec)
	}
}

// trimSpec leaves what health and the summary read of a controller's pod.
func trimSpec(o *manifest.Object, spec *corev1.PodSpec) {
	keepOnly(o.Get("metadata"), "name", "namespace", "uid", "labels", "ownerReferences", "creationTimestamp", "deletionTimestamp")
	keys := []string{"initContainers", "containers", "ephemeralContainers"}
	if slices.ContainsFunc(spec.Volumes, func(v corev1.Volume) bool { return v.Image != nil }) {
		keys = append(keys, "volumes")
	}
	keepOnly(o.Get("spec"), keys...)
	for _, container := range manifest.Containers(o.Get()) {
		keepOnly(container, "name", "image")
	}
}

func keepOnly(mapping *manifest.Field, keys ...string) {
	if !mapping.IsMap() {
		return
	}
	var kept []*yaml.Node
	for entry := range slices.Chunk(mapping.Node().Content, 2) {
		if slices.Contains(keys, entry[0].Value) {
			kept = append(kept, entry...)
		}
	}
	mapping.Node().Content = kept
}
