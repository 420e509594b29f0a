package snapshot

import (
	"cmp"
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
		keepOnly(o.Get("metadata"), "name", "namespace", "uid", "labels", "ownerReferences", "creationTimestamp", "deletionTimestamp")
		keepOnly(o.Get("spec"), "initContainers", "containers", "ephemeralContainers", "volumes")
		for _, holder := range append(manifest.Containers(o.Get()), o.Get("spec", "volumes").Items()...) {
			keepOnly(holder, "name", "image")
		}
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

// Warning is an Event of that type.
type Warning struct {
	Reason, Message string
	// Time is when it was last seen, in the server's one form, whose text sorts as the times do.
	Time string
	uid  string
}

// IsEvent reports whether a kind is one of the two forms of an Event.
func IsEvent(kind Kind) bool { return kind.Name == Event.Name && kind.Builtin() }

// Event is the kind that export reads events as.
var Event = Kind{"", "Event"}

func (s *State) addEvent(o *manifest.Object) {
	if o.Get("type").String() != corev1.EventTypeWarning {
		return
	}
	about := o.Get("involvedObject")
	if !about.Exists() {
		about = o.Get("regarding")
	}
	w := Warning{Reason: o.Get("reason").String(), Message: cmp.Or(o.Get("message").String(), o.Get("note").String())}
	w.uid = about.Get("uid").String()
	for _, path := range []string{
		"metadata.creationTimestamp", "eventTime", "lastTimestamp", "deprecatedLastTimestamp", "series.lastObservedTime",
	} {
		w.Time = max(w.Time, o.Get().Lookup(path).String())
	}
	// Some reporters leave out the group, so the kind's name has to do.
	k := key{Kind{Name: about.Get("kind").String()}, cmp.Or(about.Get("namespace").String(), o.Namespace()), about.Get("name").String()}
	s.warnings[k] = append(s.warnings[k], w)
}

// Warnings returns the warnings about an object, and none about an earlier one of its name.
func (s *State) Warnings(o *manifest.Object) []Warning {
	// The events of what has no namespace are kept in the default one.
	all := s.warnings[key{Kind{Name: o.Kind()}, cmp.Or(o.Namespace(), corev1.NamespaceDefault), o.Name()}]
	uid := o.Get("metadata", "uid").String()
	return slices.DeleteFunc(slices.Clone(all), func(w Warning) bool { return uid != "" && w.uid != "" && w.uid != uid })
}
