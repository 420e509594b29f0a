package snapshot

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/redact"
	"github.com/krm-harness/krm-harness/internal/refs"
)

// Reach is the namespaces that one export looked in. Nil means all of them.
type Reach []string

// Covers reports whether the export looked in a namespace. A question about no
// namespace in particular is answered by any export.
func (r Reach) Covers(namespace string) bool {
	return r == nil || namespace == "" || slices.Contains(r, namespace)
}

// Listing says that every object of a kind was exported. With a Name, it says
// so only of that name: the server was asked for it and had none.
type Listing struct {
	Kind  Kind
	Name  string
	Reach Reach
}

// Failure is an export that was tried and gave nothing to rely on.
type Failure struct {
	// Kind is not Recognized when nothing says what the export was of.
	Kind   Kind
	Reach  Reach
	File   string
	Reason string
}

type key struct {
	kind            Kind
	namespace, name string
}

// State is what is known of a cluster. The zero value knows nothing.
type State struct {
	Listings []Listing
	Failures []Failure
	Probes   []Probe
	// Complete is the user's word that what was not exported does not exist.
	Complete bool
	// Gathered is set for a must-gather, whose Secrets have no values.
	Gathered bool
	// EarlierKnown is set if the check is given the values that the Secrets had before.
	EarlierKnown bool
	// Skipped counts the objects that were read and left out as out of scope.
	Skipped int
	Unread  Unread
	// Log, if set, returns the last lines of the log of a container's last instance to have ended. Only a live state has any.
	Log func(namespace, pod string, container corev1.ContainerStatus) string
	// Attempts, if set, returns what kept a Job from finishing in the pods that it has deleted.
	Attempts func(job *manifest.Object) []Attempt
	// Discoveries are what servers said of themselves. They are no objects of the cluster.
	Discoveries []*manifest.Object

	// shared is set only while an export is read, since a function hands its items back.
	shared   sharedNodes
	pods     map[*manifest.Object]*TypedPod
	warnings map[key][]Warning
	// listings has, for each kind that was asked about, the namespaces and names that Listings settle.
	listings map[Kind]map[[2]string]bool
	byKey    map[key]*manifest.Object
	byKind   map[Kind]map[string][]*manifest.Object
}

// Attempt is what was seen of a container of a Job.
type Attempt struct {
	Pod       *corev1.Pod
	Container string
	// Crash words its last crash, and is empty if it had none.
	Crash string
	// Log returns the last lines of that crash, or else of all that it wrote.
	Log func() string
}

// Add enters an object. If one has its identity already, that one stays and is returned.
func (s *State) Add(o *manifest.Object) (earlier *manifest.Object) {
	k := key{KindOf(o), o.Namespace(), o.Name()}
	if earlier := s.byKey[k]; earlier != nil {
		return earlier
	}
	if s.byKey == nil {
		s.byKey, s.byKind = map[key]*manifest.Object{}, map[Kind]map[string][]*manifest.Object{}
		s.pods, s.warnings = map[*manifest.Object]*TypedPod{}, map[key][]Warning{}
	}
	switch {
	case k.kind == Discovery:
		s.Discoveries = append(s.Discoveries, o)
		return nil
	case k.kind == Pod:
		s.addPod(o)
	case k.kind == Node && s.Unread.NodeStatuses:
		keepOnly(o.Get("status"), "conditions")
	case IsEvent(k.kind):
		if s.addEvent(o); s.Unread.Events {
			s.Skipped++
			return nil
		}
	}
	if len(s.byKey) >= keptApart && s.shared != nil {
		for _, part := range o.Get().Entries() {
			s.shared.shareBelow(part.Node())
		}
	}
	if s.byKind[k.kind] == nil {
		s.byKind[k.kind] = map[string][]*manifest.Object{}
	}
	s.byKey[k] = o
	s.byKind[k.kind][k.namespace] = append(s.byKind[k.kind][k.namespace], o)
	return nil
}

func (s *State) remove(k key) {
	if o := s.byKey[k]; o != nil {
		delete(s.byKey, k)
		s.byKind[k.kind][k.namespace] = slices.DeleteFunc(s.byKind[k.kind][k.namespace], func(other *manifest.Object) bool { return other == o })
	}
}

// Withheld returns what stands in for a log or an event of a namespace, or "" if the state has the Secrets that it may repeat.
// The pod is the one that printed it, or nil. export has dealt with the events that it wrote.
func (s *State) Withheld(namespace string, pod *corev1.Pod) string {
	if s.Gathered || !s.Listed(Secret, namespace) {
		return redact.Withheld
	}
	if pod != nil && !s.EarlierKnown && refs.Outdated(pod, func(name string) (now *refs.Secret) {
		if secret := s.Find(Secret, namespace, name); secret != nil {
			now = &refs.Secret{Keys: slices.Collect(maps.Keys(refs.Entries(secret)))}
			secret.Get("metadata").Decode(&now.ObjectMeta)
		}
		return now
	}) {
		return redact.Outdated
	}
	return ""
}

// Discovery is the kind in which an export keeps what the server says of itself.
var Discovery = Kind{v1alpha1.Group, v1alpha1.KindDiscovery}

// Empty reports whether the export held nothing at all.
func (s *State) Empty() bool { return len(s.byKey)+len(s.Listings)+s.Skipped == 0 }

// All returns every object, by namespace, kind and name.
func (s *State) All() []*manifest.Object {
	keys := slices.SortedFunc(maps.Keys(s.byKey), func(a, b key) int {
		return cmp.Or(cmp.Compare(a.namespace, b.namespace), cmp.Compare(a.kind.Name, b.kind.Name),
			cmp.Compare(a.name, b.name), cmp.Compare(a.kind.Group, b.kind.Group))
	})
	objects := make([]*manifest.Object, len(keys))
	for i, k := range keys {
		objects[i] = s.byKey[k]
	}
	return objects
}

// Of returns the objects of a kind that are in a namespace or in none. An empty
// namespace means all of them.
func (s *State) Of(kind Kind, namespace string) []*manifest.Object {
	var objects []*manifest.Object
	for held, byNamespace := range s.byKind {
		switch {
		case !held.Matches(kind):
		case namespace == "":
			objects = slices.Concat(append(slices.Collect(maps.Values(byNamespace)), objects)...)
		default:
			objects = slices.Concat(objects, byNamespace[namespace], byNamespace[""])
		}
	}
	slices.SortFunc(objects, func(a, b *manifest.Object) int {
		return cmp.Or(cmp.Compare(a.Namespace(), b.Namespace()), cmp.Compare(a.Name(), b.Name()))
	})
	return objects
}

// Find returns an object, or nil. One that has no namespace is found from any.
func (s *State) Find(kind Kind, namespace, name string) *manifest.Object {
	return cmp.Or(s.byKey[key{kind, namespace, name}], s.byKey[key{kind, "", name}])
}

// Listed reports whether the export shows every object of a kind in a namespace.
func (s *State) Listed(kind Kind, namespace string) bool { return s.Settled(kind, namespace, "") }

// Settled reports whether an object would be in the export if it existed.
func (s *State) Settled(kind Kind, namespace, name string) bool {
	if kind.ClusterScoped() {
		namespace = ""
	}
	listed := s.listingsOf(kind)
	if listed[[2]string{AllNamespaces, ""}] || listed[[2]string{AllNamespaces, name}] ||
		listed[[2]string{namespace, ""}] || listed[[2]string{namespace, name}] {
		return true
	}
	// A failed export of who knows what may have been of this kind.
	return s.Complete && !slices.ContainsFunc(s.Failures, func(f Failure) bool {
		return (f.Kind.Matches(kind) || !f.Kind.Recognized()) && f.Reach.Covers(namespace)
	})
}

// listingsOf indexes a kind's listings by namespace and name. Listings must not change afterwards.
func (s *State) listingsOf(kind Kind) map[[2]string]bool {
	if listed, ok := s.listings[kind]; ok {
		return listed
	}
	listed := map[[2]string]bool{}
	for _, l := range s.Listings {
		if !l.Kind.Matches(kind) {
			continue
		}
		listed[[2]string{"", l.Name}] = true
		if l.Reach == nil {
			listed[[2]string{AllNamespaces, l.Name}] = true
		}
		for _, namespace := range l.Reach {
			listed[[2]string{namespace, l.Name}] = true
		}
	}
	if s.listings == nil {
		s.listings = map[Kind]map[[2]string]bool{}
	}
	s.listings[kind] = listed
	return listed
}

// Failure returns the failed export of a kind in a namespace, or nil.
func (s *State) Failure(kind Kind, namespace string) *Failure {
	for i, f := range s.Failures {
		if f.Kind.Matches(kind) && (kind.ClusterScoped() || f.Reach.Covers(namespace)) {
			return &s.Failures[i]
		}
	}
	return nil
}

// Gap says why the export does not list a kind in a namespace, and what to do about it.
func (s *State) Gap(kind Kind, namespace string) (reason, fix string) {
	if f := s.Failure(kind, namespace); f != nil {
		return fmt.Sprintf("the export of %s failed (%s)", kind.Resource(), f.Reason), "remove the cause of the failure, and export again"
	}
	where, flag := "", ""
	if namespace != "" && !kind.ClusterScoped() {
		where, flag = " in namespace "+namespace, " -n "+namespace
	}
	return fmt.Sprintf("the export has no list of %s%s", kind.Resource(), where),
		fmt.Sprintf("add `kubectl get %[1]s%[2]s -o json > %[1]s.json` to it, or pass --complete if it holds all that exist", kind.Resource(),
			flag)
}
