// Package drift finds the fields in which a live object is not what was
// expected, and overlooks what the API server and its webhooks add.
package drift

import (
	"reflect"
	"slices"
	"strings"

	"github.com/krm-harness/krm-harness/internal/kinds"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/redact"
)

// Difference is a field that does not hold. Either side may not exist.
type Difference struct {
	Want, Got *manifest.Field
	// Dropped marks a missing field that the server may not keep.
	Dropped bool
}

// Expectation is a manifest that a live object is held to.
type Expectation struct {
	*manifest.Object
	// Partial marks one that was written only to be compared. It may set
	// status, and leaving a field out says nothing about it.
	Partial bool
	// Minor is the minor version of the server, or 0 if that is not known.
	Minor int
}

// Compare returns where live does not hold what the expectation sets. It leaves
// out a Secret's values, which no Difference may carry.
func (e Expectation) Compare(live *manifest.Object) []Difference {
	want := e.Object
	if e.APIVersion() != live.APIVersion() && e.Is("HorizontalPodAutoscaler") {
		want, live = autoscalerV2(want), autoscalerV2(live)
	}
	if !e.Partial {
		want = withImplied(want)
	}
	c := comparison{custom: !want.Info().Builtin, pod: want.Is("Pod"), partial: e.Partial, minor: e.Minor}
	root := shapeOf(want)
	for _, field := range want.Get().Entries() {
		switch key := field.Key(); {
		case key == "apiVersion", key == "kind", key == "status" && !e.Partial:
		case want.Is("Secret") && (key == "data" || key == "stringData"):
		case key == "rules" && want.Get("aggregationRule").Exists(): // a controller fills them in
		default:
			c.field(field, live.Get(key), root.member(key))
		}
	}
	return append(c.differences, c.dropped...)
}

// ComparePod returns where a pod does not hold what the template of an expected workload sets.
func (e Expectation) ComparePod(pod *manifest.Object) []Difference {
	c := comparison{pod: true, derived: true, partial: e.Partial, minor: e.Minor}
	template, root := e.Template(), shapeOf(pod)
	for _, key := range []string{"metadata", "spec"} {
		c.field(template.Get(key), pod.Get(key), root.member(key))
	}
	return slices.DeleteFunc(c.differences, func(d Difference) bool {
		return e.Is("DaemonSet") && setByDaemonController(d)
	})
}

// setByDaemonController reports whether a difference is in the affinity, which
// names the pod's node, or in a toleration of a node condition, which never ends.
func setByDaemonController(d Difference) bool {
	return strings.HasPrefix(d.Got.Path(), "spec.affinity.nodeAffinity") ||
		strings.HasPrefix(d.Got.Path(), "spec.tolerations") && strings.HasPrefix(d.Want.Get("key").String(), "node.kubernetes.io/")
}

type comparison struct {
	// custom is set for a kind whose types and defaults we do not know.
	custom bool
	// pod is set when the live object is a pod, which admission changes more than a template.
	pod bool
	// derived is set when the expectation is of the pod's template, and not of the pod.
	derived bool
	// partial is set when leaving a field out says nothing about it.
	partial              bool
	minor                int
	differences, dropped []Difference
}

func (c *comparison) differ(want, got *manifest.Field) {
	c.differences = append(c.differences, Difference{Want: want, Got: got})
}

// holds reports whether got holds want, and records nothing.
func (c comparison) holds(want, got *manifest.Field, s shape) bool {
	c.differences = nil
	c.field(want, got, s)
	return len(c.differences) == 0
}

func (c *comparison) field(want, got *manifest.Field, s shape) {
	if c.pod && s.key == "nodeSelector" {
		s.exact = false // a RuntimeClass or the namespace adds to it
	}
	switch {
	case !want.Exists(), c.overlooks(want, s), isTrackingLabel(got):
	case !got.Exists() && s.mayDrop(c.minor) && !c.omissible(want, s):
		c.dropped = append(c.dropped, Difference{Want: want, Got: got, Dropped: true})
	case !got.Exists() && !want.IsMap():
		if !c.omissible(want, s) {
			c.differ(want, got)
		}
	case want.IsScalar():
		if !got.IsScalar() || !s.unsetMeansDefault(want) && !sameScalar(want, got, s) {
			c.differ(want, got)
		}
	case got.Exists() && (want.IsMap() != got.IsMap() || want.IsList() != got.IsList()):
		c.differ(want, got)
	case want.IsMap():
		c.mapping(want, got, s)
	default:
		c.list(want, got, s)
	}
}

// omissible reports whether the server leaves this value out when it writes the object.
func (c *comparison) omissible(want *manifest.Field, s shape) bool {
	if want.IsList() {
		return len(want.Items()) == 0
	}
	if s.goType == nil {
		misspelt := s.parent != nil && s.parent != untypedObject
		return !c.custom && !misspelt && !s.entry && isZero(want, s)
	}
	return !s.pointer && !s.entry && isZero(want, s)
}

func (c *comparison) mapping(want, got *manifest.Field, s shape) {
	// An empty selector selects everything, and a missing one nothing.
	if !got.Exists() && (s.pointer && s.exact || s.parent == volumeType) {
		c.differ(want, got)
		return
	}
	before := len(c.differences)
	inGot := entriesOf(got)
	for _, entry := range want.Entries() {
		c.field(entry, inGot(entry.Key()), s.member(entry.Key()))
	}
	if !got.Exists() && len(c.differences) > before+1 {
		c.differences = append(c.differences[:before], Difference{Want: want, Got: got})
	}
	if !s.exact {
		return
	}
	inWant := entriesOf(want)
	for _, entry := range got.Entries() {
		if extra := inWant(entry.Key()); !extra.Exists() && !c.added(entry, s.member(entry.Key())) {
			c.differ(extra, entry)
		}
	}
}

// entriesOf returns a mapping's Get, without its scan for a key that is there. A ConfigMap can have thousands.
func entriesOf(mapping *manifest.Field) func(key string) *manifest.Field {
	entries := map[string]*manifest.Field{}
	for _, entry := range mapping.Entries() {
		entries[entry.Key()] = entry
	}
	return func(key string) *manifest.Field {
		if entry := entries[key]; entry != nil {
			return entry
		}
		return mapping.Get(key)
	}
}

// added reports whether a field that was not asked for means nothing, or is the server's doing.
func (c *comparison) added(got *manifest.Field, s shape) bool {
	switch {
	case !got.Exists(), s.isDefault(got):
		return true
	case got.IsMap():
		return !s.pointer && len(got.Entries()) == 0
	case c.pod && s.key == "matchExpressions" && got.IsList():
		return len(ownExpressions(got)) == 0
	}
	return c.omissible(got, s)
}

// isTrackingLabel recognises the label that Argo CD before 3.0 overwrites with its Application's name.
func isTrackingLabel(got *manifest.Field) bool {
	return got.Key() == "app.kubernetes.io/instance" && got.Exists() && got.Up(1).Path() == "metadata.labels" && !got.Object().Is("Pod")
}

// overlooks reports whether a field is not for the expectation to decide.
func (c *comparison) overlooks(want *manifest.Field, s shape) bool {
	switch key := want.Key(); {
	case s.parent == metadataType:
		return key != "labels" && key != "annotations" && key != "finalizers" && (key != "name" || !s.nested)
	case s.parent == podSpecType && key == "serviceAccount":
		// The server overwrites the old field with the new one.
		return want.Up(1).Get("serviceAccountName").String() != ""
	case s.parent == claimType && s.nested:
		return key == "status" || key == "apiVersion" || key == "kind"
	case s.entry && s.holder == "annotations" && c.derived:
		// Meshes rewrite a pod's annotations. Those that name a revision are left alone.
		return !strings.HasSuffix(key, "/source-sha") && !strings.Contains(key, "checksum")
	case s.entry && s.holder == "annotations":
		return kinds.IsBuildKey(key) || redact.IsCopy(key) || key == "deployment.kubernetes.io/revision" ||
			key == "argocd.argoproj.io/tracking-id"
	}
	// Meshes send probes through their proxy, admission may force pulls, and a StatefulSet names its pods.
	return c.derived && (s.goType == probeType || s.key == "imagePullPolicy" ||
		s.parent == podSpecType && (s.key == "hostname" || s.key == "subdomain"))
}

func isZero(f *manifest.Field, s shape) bool {
	if s.goType != nil && s.goType.Kind() == reflect.String {
		return f.String() == ""
	}
	value := f.Scalar()
	return value == "" || value == false || value == int64(0)
}
