package reach

import (
	"slices"
	"strings"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/kinds"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/text"
)

// Run tells what is the run's from what is not.
type Run struct {
	namespace string
	sources   map[string]bool
	hosts     []string
	// objects holds each moved object under its kind, and under *.
	objects map[named]bool
	// operated holds the names of the custom resources that make pods, after which their Services are named.
	operated map[string]bool
}

type named struct{ kind, name string }

// NewRun describes a run by its namespace, those that it moves away from, its own public host names and its moved objects.
func NewRun(namespace string, sources map[string]bool, hosts []string, moved []*manifest.Object) *Run {
	r := &Run{namespace: namespace, sources: sources, hosts: hosts, objects: map[named]bool{}, operated: map[string]bool{}}
	for _, o := range moved {
		for _, name := range append([]string{o.Name()}, o.FormerNames...) {
			r.objects[named{"*", name}] = true
		}
		r.objects[named{o.Kind(), o.Name()}] = true
		if o.Info().Listed && o.SignOfPods() != nil {
			r.operated[o.Name()] = true
		}
	}
	return r
}

func (r *Run) holdsParent(o *manifest.Object, parent *v1alpha1.KindParent) bool {
	return parent != nil && slices.ContainsFunc(o.Get().Select(parent.At), func(f *manifest.Field) bool {
		return r.objects[named{parent.Names, f.String()}]
	})
}

// namesOutside reports whether a value, or what the effect's group called name captures in it, is not the run's.
func (r *Run) namesOutside(value string, effect v1alpha1.KindEffect) bool {
	re := kinds.Regexp(effect.Matches)
	group := re.SubexpIndex("name")
	if group < 0 {
		return r.isOutside(effect.Outside, value)
	}
	return slices.ContainsFunc(re.FindAllStringSubmatch(value, -1), func(match []string) bool {
		return r.isOutside(effect.Outside, match[group])
	})
}

// isOutside reports whether a value names a namespace, a host or an object of a kind that is not the run's.
func (r *Run) isOutside(what, value string) bool {
	switch what {
	case "namespace":
		return value != r.namespace && value != "." && value != ""
	case "host":
		return slices.ContainsFunc(slices.Collect(Names(strings.ToLower(value))), r.isOutsideHost)
	}
	return !r.objects[named{what, value}]
}

func (r *Run) isOutsideHost(n Name) bool {
	short := n.Text == n.Service+"."+n.Namespace
	// The last is a StatefulSet's pod under its Service.
	if n.Namespace == r.namespace && (n.Certain || strings.Count(n.Text, ".") < 3) || strings.HasPrefix(n.Text, "127.") ||
		n.Text == "0.0.0.0" || short && !r.IsSource(n.Namespace) && r.objects[named{"Service", n.Namespace}] {
		return false
	}
	// A name with no dot is looked up in the object's own namespace.
	return (n.Namespace != "" || n.Text == "*") && !slices.Contains(r.hosts, n.Text)
}

// follow moves the references that the table lists for a kind.
func (r *Run) follow(it Item) {
	for _, path := range it.Info().Follows {
		for _, f := range it.Get().Select(path) {
			if moved := r.moved(f); moved != f.String() {
				it.Track(f).SetString(moved)
			}
		}
	}
}

var principalPattern = text.Pattern(`/ns/[a-z0-9-]+/`)

func (r *Run) moved(f *manifest.Field) string {
	value := f.String()
	if r.IsSource(value) && namesNamespace(f) {
		return r.namespace
	}
	value = principalPattern().ReplaceAllStringFunc(value, func(part string) string {
		if r.IsSource(part[len("/ns/") : len(part)-1]) {
			return "/ns/" + r.namespace + "/"
		}
		return part
	})
	return ReplaceNames(value, func(n Name) string {
		if r.IsSource(n.Namespace) && r.hasService(n.Service) && (n.Certain || strings.Count(n.Text, ".") == 1) {
			return n.In(r.namespace)
		}
		return n.Text
	})
}

// namesNamespace tells a namespace from a Service or a queue of the same name.
func namesNamespace(f *manifest.Field) bool {
	return strings.Contains(strings.ToLower(f.Path()), "namespace")
}

// IsSource reports whether the run moves away from a namespace, or is in it.
func (r *Run) IsSource(namespace string) bool { return namespace != "" && r.sources[namespace] }

func (r *Run) hasService(name string) bool {
	for prefix := name; prefix != ""; prefix = prefix[:max(strings.LastIndex(prefix, "-"), 0)] {
		if r.operated[prefix] {
			return true
		}
	}
	return name == "*" || r.objects[named{"Service", name}]
}
