package snapshot

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/kinds"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/text"
)

// Kind is a kind of object, in any version.
type Kind struct {
	Group, Name string
}

// anyGroup is the group of a custom kind that is known only by a word, such as
// a file's name. That word may be in lower case, and plural.
const anyGroup = "*"

// The kinds that a check asks about by name.
var (
	ConfigMap     = Kind{"", "ConfigMap"}
	Namespace     = Kind{"", "Namespace"}
	Node          = Kind{"", "Node"}
	Claim         = Kind{"", "PersistentVolumeClaim"}
	Pod           = Kind{"", "Pod"}
	Quota         = Kind{"", "ResourceQuota"}
	Secret        = Kind{"", "Secret"}
	Service       = Kind{"", "Service"}
	DaemonSet     = Kind{"apps", "DaemonSet"}
	Deployment    = Kind{"apps", "Deployment"}
	ReplicaSet    = Kind{"apps", "ReplicaSet"}
	StatefulSet   = Kind{"apps", "StatefulSet"}
	Autoscaler    = Kind{"autoscaling", "HorizontalPodAutoscaler"}
	CronJob       = Kind{"batch", "CronJob"}
	Job           = Kind{"batch", "Job"}
	EndpointSlice = Kind{"discovery.k8s.io", "EndpointSlice"}
	HTTPRoute     = Kind{"gateway.networking.k8s.io", "HTTPRoute"}
	Ingress       = Kind{"networking.k8s.io", "Ingress"}
	NetworkPolicy = Kind{"networking.k8s.io", "NetworkPolicy"}
	PriorityClass = Kind{"scheduling.k8s.io", "PriorityClass"}
	StorageClass  = Kind{"storage.k8s.io", "StorageClass"}
)

// Workloads are the kinds that people write to run pods.
var Workloads = []Kind{Deployment, StatefulSet, DaemonSet, Job, CronJob}

// IsStandardRoute reports whether the kind is a route of the Gateway API or of OpenShift, which people know without its group.
func (k Kind) IsStandardRoute() bool {
	return (k.Group == HTTPRoute.Group || k.Group == "route.openshift.io") && strings.HasSuffix(k.Name, "Route")
}

// RoutesOf returns every custom kind that a table knows as a route.
func RoutesOf(table *kinds.Table) []Kind {
	var routes []Kind
	for _, route := range table.Routes() {
		routes = append(routes, Kind{route.Group, route.Kind})
	}
	return routes
}

// shortNames are kubectl's, and the words that people name export files with.
var shortNames = map[string]string{
	"cm": "ConfigMap", "cj": "CronJob", "crd": "CustomResourceDefinition", "deploy": "Deployment", "ds": "DaemonSet",
	"ep": "Endpoints", "hpa": "HorizontalPodAutoscaler", "ing": "Ingress", "limit": "LimitRange", "netpol": "NetworkPolicy",
	"no": "Node", "ns": "Namespace", "pc": "PriorityClass", "pdb": "PodDisruptionBudget", "po": "Pod", "pv": "PersistentVolume",
	"pvc": "PersistentVolumeClaim", "quota": "ResourceQuota", "rc": "ReplicationController", "rs": "ReplicaSet",
	"sa": "ServiceAccount", "sc": "StorageClass", "sts": "StatefulSet", "svc": "Service",
}

var kindsByWord = sync.OnceValue(func() map[string]Kind {
	known := map[string]Kind{}
	add := func(word string, kind Kind) { known[word], known[kinds.Plural(word)] = kind, kind }
	for builtin := range kinds.Builtins() {
		if builtin.Group != "extensions" && builtin.Group != "events.k8s.io" {
			add(strings.ToLower(builtin.Kind), Kind{builtin.Group, builtin.Kind})
		}
	}
	for _, route := range RoutesOf(nil) {
		if route.IsStandardRoute() {
			add(strings.ToLower(route.Name), route)
		}
	}
	for short, name := range shortNames {
		add(short, known[strings.ToLower(name)])
	}
	return known
})

// NewKind returns the kind that an apiVersion and a kind name.
func NewKind(apiVersion, name string) Kind {
	group := manifest.GroupOf(apiVersion)
	if group == "extensions" && kinds.IsBuiltin(group, name) {
		return ParseKind(name)
	}
	return Kind{group, name}
}

// KindOf returns an object's kind.
func KindOf(o *manifest.Object) Kind { return NewKind(o.APIVersion(), o.Kind()) }

// ParseKind reads a word such as Ingress, pvc, network-policies or
// certificates.cert-manager.io.
func ParseKind(word string) Kind {
	name, group, _ := strings.Cut(word, ".")
	name = strings.NewReplacer("-", "", "_", "").Replace(name)
	known, ok := kindsByWord()[strings.ToLower(name)]
	// What follows a dot is a group only if it looks like one: pods.old.json holds pods.
	if !strings.Contains(group, ".") {
		group = ""
	}
	if ok && (group == "" || strings.HasSuffix(group, cmp.Or(known.Group, "core"))) {
		return known
	}
	return Kind{cmp.Or(group, anyGroup), name}
}

// Misspelling returns the built-in kind that a word is probably a slip for, or "".
func (k Kind) Misspelling() string {
	const shortest = 6
	if k.Recognized() || len(k.Name) < shortest {
		return ""
	}
	for _, word := range slices.Sorted(maps.Keys(kindsByWord())) {
		if text.Distance(word, strings.ToLower(k.Name)) <= 1 {
			return kindsByWord()[word].Name
		}
	}
	return ""
}

// Matches reports whether two kinds can be the same.
func (k Kind) Matches(other Kind) bool {
	if k == other {
		return true
	}
	if k.Group != other.Group && k.Group != anyGroup && other.Group != anyGroup {
		return false
	}
	a, b := strings.ToLower(k.Name), strings.ToLower(other.Name)
	return a == b || kinds.Plural(a) == b || kinds.Plural(b) == a
}

// Recognized reports whether the kind is more than a word that might name one.
func (k Kind) Recognized() bool { return k.Group != anyGroup }

// Builtin reports whether Kubernetes itself defines the kind.
func (k Kind) Builtin() bool { return kinds.IsBuiltin(k.Group, k.Name) }

// ClusterScoped reports whether the kind is known to have no namespace.
func (k Kind) ClusterScoped() bool {
	return kinds.Lookup(k.Group, k.Name).Scope == v1alpha1.ScopeCluster
}

// Resource returns the plural, in lower case, by which kubectl usually knows the kind.
func (k Kind) Resource() string {
	word := strings.ToLower(k.Name)
	// Only a word from a file's name is in lower case, and that is plural already.
	if word == k.Name {
		return word
	}
	return kinds.Lookup(k.Group, k.Name).Resource()
}

// Supporting reports whether the kind only refines the judgement of others.
func (k Kind) Supporting() bool {
	switch k {
	case ReplicaSet, EndpointSlice, StorageClass, Autoscaler, Node:
		return true
	}
	return k.Group == HTTPRoute.Group || k.Group == "route.openshift.io"
}

// ParseKinds parses words with spaces between.
func ParseKinds(words string) []Kind {
	var parsed []Kind
	for word := range strings.FieldsSeq(words) {
		parsed = append(parsed, ParseKind(word))
	}
	return parsed
}
