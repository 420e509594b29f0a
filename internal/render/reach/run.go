package reach

import (
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/kinds"
	"github.com/krm-harness/krm-harness/internal/manifest"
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
	// excused holds the names outside the run that a setting may have with no warning.
	excused sets.Set[string]
}

type named struct{ kind, name string }

// NewRun describes a run by its namespace, those that it moves away from, its own public host names and its moved objects.
func NewRun(namespace string, sources map[string]bool, hosts []string, moved []*manifest.Object) *Run {
	r := &Run{namespace: namespace, sources: sources, hosts: hosts, objects: map[named]bool{}, operated: map[string]bool{}}
	r.excused = sets.New[string]()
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

// Excuse lets settings name the hosts in a text with no warning.
func (r *Run) Excuse(text string) {
	anyHost := v1alpha1.KindEffect{FieldMatch: v1alpha1.FieldMatch{Matches: `(?P<name>[\w.-]+)`}, Outside: "host"}
	r.excused.Insert(r.outsideNames(text, anyHost)...)
}

func (r *Run) holdsParent(o *manifest.Object, parent *v1alpha1.KindParent) bool {
	return parent != nil && slices.ContainsFunc(o.Get().Select(parent.At), func(f *manifest.Field) bool {
		return r.objects[named{parent.Names, f.String()}]
	})
}

// outsideNames returns what is not the run's: of a value, or of what the effect's group called name captures in it.
func (r *Run) outsideNames(value string, effect v1alpha1.KindEffect) (names []string) {
	// Most settings have no dot, and so name no host outside the run. The expressions for hosts are slow.
	if effect.Outside == "host" && !strings.ContainsAny(value, ".*") {
		return nil
	}
	re := kinds.Regexp(effect.Matches)
	group := re.SubexpIndex("name")
	if group < 0 {
		if re.MatchString(value) && r.isOutside(effect.Outside, value) {
			return []string{value}
		}
		return nil
	}
	for _, match := range re.FindAllStringSubmatch(value, -1) {
		// A host in a source namespace is reported as a leftover reference, and every pod may call Kubernetes itself.
		name := match[group]
		labels := strings.Split(hostPattern.FindString(name), ".")
		if i := namespaceIndex(labels); i > 0 {
			if name = labels[i-1] + "." + labels[i]; r.isSource(labels[i]) || name == "kubernetes.default" || name == "kube-dns.kube-system" {
				continue
			}
		}
		if r.isOutside(effect.Outside, match[group]) {
			names = append(names, name)
		}
	}
	return names
}

// isOutside reports whether a value names a namespace, a host or an object of a kind that is not the run's.
func (r *Run) isOutside(what, value string) bool {
	switch what {
	case "namespace":
		return value != r.namespace && value != "." && value != ""
	case "host":
		return slices.ContainsFunc(hostPattern.FindAllString(value, -1), r.isOutsideHost)
	}
	return !r.objects[named{what, value}]
}

var hostPattern = regexp.MustCompile(`[\w*.-]+`)

func (r *Run) isOutsideHost(host string) bool {
	host = strings.TrimSuffix(strings.ToLower(host), ".")
	labels := strings.Split(host, ".")
	// The last is a StatefulSet's pod under its Service.
	if i := namespaceIndex(labels); i > 0 && labels[i] == r.namespace || strings.HasPrefix(host, "127.") || host == "0.0.0.0" ||
		len(labels) == 2 && !r.isSource(labels[1]) && r.objects[named{"Service", labels[1]}] {
		return false
	}
	// A name with no dot is looked up in the object's own namespace.
	return (len(labels) > 1 || host == "*") && !slices.Contains(r.hosts, host)
}

// namespaceIndex returns which of a host's labels would be a Service's namespace, or a negative number.
func namespaceIndex(labels []string) int {
	if len(labels) == 2 && labels[1] != "svc" {
		return 1
	}
	return slices.Index(labels, "svc") - 1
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

var principalPattern = regexp.MustCompile(`/ns/[a-z0-9-]+/`)

func (r *Run) moved(f *manifest.Field) string {
	value := f.String()
	if r.isSource(value) && namesNamespace(f) {
		return r.namespace
	}
	value = principalPattern.ReplaceAllStringFunc(value, func(part string) string {
		if r.isSource(part[len("/ns/") : len(part)-1]) {
			return "/ns/" + r.namespace + "/"
		}
		return part
	})
	return hostPattern.ReplaceAllStringFunc(value, func(host string) string {
		labels := strings.Split(host, ".")
		if i := namespaceIndex(labels); i > 0 && r.isSource(labels[i]) && r.hasService(labels[i-1]) {
			labels[i] = r.namespace
		}
		return strings.Join(labels, ".")
	})
}

// namesNamespace tells a namespace from a Service or a queue of the same name.
func namesNamespace(f *manifest.Field) bool {
	return strings.Contains(strings.ToLower(f.Path()), "namespace")
}

func (r *Run) isSource(namespace string) bool { return namespace != "" && r.sources[namespace] }

func (r *Run) hasService(name string) bool {
	for prefix := name; prefix != ""; prefix = prefix[:max(strings.LastIndex(prefix, "-"), 0)] {
		if r.operated[prefix] {
			return true
		}
	}
	return name == "*" || r.objects[named{"Service", name}]
}
