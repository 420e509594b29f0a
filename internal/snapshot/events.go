package snapshot

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/internal/manifest"
)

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
