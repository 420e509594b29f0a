package check

import (
	"cmp"

	"github.com/krm-harness/krm-harness/internal/check/graph"
	"github.com/krm-harness/krm-harness/internal/check/health"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/snapshot"
	"github.com/krm-harness/krm-harness/internal/text"
)

// checkStrays finds what carries the run label without being part of the run.
// Other runs share the cluster, so outside the scope only this run's id counts.
func (c *checker) checkStrays() {
	if len(c.manifests) == 0 {
		return
	}
	s := strays{checker: c, wanted: map[identity]bool{}, stems: map[identity]bool{}}
	for _, e := range c.expectations {
		s.wanted[identityOf(cmp.Or(e.live, e.Object))] = true
		s.stems[identity{snapshot.KindOf(e.Object), e.Namespace(), unhashed(e.Name())}] = e.Is("ConfigMap", "Secret")
		for _, template := range e.Get("spec", "volumeClaimTemplates").Items() {
			s.stems[identity{snapshot.Claim, e.Namespace(), template.Get("metadata", "name").String() + "-" + e.Name()}] = true
		}
	}
	for _, secret := range c.secrets {
		s.wanted[identity{snapshot.Secret, c.defaultNamespace, secret.Name}] = true
	}
	for _, o := range c.state.All() {
		if s.marked(o) && !s.derived(o, 0) {
			s.reportStray(o)
		}
	}
}

type strays struct {
	*checker
	wanted map[identity]bool
	// stems has the expected names without kustomize's hash, and those of a StatefulSet's claims without their ordinal.
	stems map[identity]bool
}

func (s strays) marked(o *manifest.Object) bool {
	objectLabels := o.Get("metadata", "labels").StringMap()
	inside := o.Namespace() != "" && (inSorted(s.scope, o.Namespace()) || o.Namespace() == s.defaultNamespace)
	return s.OfRun(objectLabels) || inside && len(runsOf(objectLabels)) > 0
}

// derived reports whether an object is expected, or was made for one that is.
func (s strays) derived(o *manifest.Object, depth int) bool {
	// Owner references can form a cycle.
	const deepest = 8
	if s.wanted[identityOf(o)] || s.madeByName(o) || addedByHost(o) && s.OfRun(o.Get("metadata", "labels").StringMap()) {
		return true
	}
	if pod := s.graph.Pod(o); pod != nil && pod.Owner != nil {
		return s.derived(pod.Owner.Object, depth)
	}
	ref := graph.ControllerRef(o)
	if ref == nil || depth == deepest {
		return false
	}
	if owner := s.graph.Resolve(ref); owner != nil {
		return s.derived(owner, depth+1)
	}
	kind, name := graph.RefKind(ref), ref.Get("name").String()
	return s.wanted[identity{kind, o.Namespace(), name}] || s.wanted[identity{kind, "", name}]
}

var ordinalSuffix = text.Pattern(`-[0-9]+$`)

// madeByName knows the objects that controllers tie to their source only by name.
func (s strays) madeByName(o *manifest.Object) bool {
	switch {
	case o.Group() == "metrics.k8s.io":
		return true // a view of a pod, which is judged itself
	case o.Is("Endpoints"):
		return s.wanted[identity{snapshot.Service, o.Namespace(), o.Name()}]
	case o.Is("EndpointSlice"):
		return s.wanted[identity{snapshot.Service, o.Namespace(), o.Label(health.ServiceNameLabel)}]
	case o.Is("PersistentVolumeClaim"):
		return s.stems[identity{snapshot.Claim, o.Namespace(), ordinalSuffix().ReplaceAllString(o.Name(), "")}]
	}
	return false
}

func (s strays) reportStray(o *manifest.Object) {
	ref := graph.ControllerRef(o)
	owner := s.graph.Resolve(ref)
	if pod := s.graph.Pod(o); pod != nil && pod.Owner != nil {
		owner = pod.Owner.Object
	}
	switch {
	case owner != nil && s.marked(owner) && (o.Is("Pod") || graph.ControllerRef(owner) == nil):
		// The owner is reported, and this goes with it.
	case o.Get("metadata", "deletionTimestamp").Exists():
		s.report(finding.Progressing, o.Get(), "it is not expected, and is being deleted")
	case owner == nil && ref != nil && !s.state.Settled(graph.RefKind(ref), o.Namespace(), ref.Get("name").String()):
		s.cannotTell(ref.Place(), "whether an expected object made it", graph.RefKind(ref), o.Namespace())
	case s.superseded(o):
		s.report(finding.StrayGenerated, o.Get(), "it has the run label, and a later version of it is expected")
	default:
		s.report(finding.StrayObject, o.Get(), "it has the label of run %s, and is neither expected nor made by an expected object",
			text.List(runsOf(o.Get("metadata", "labels").StringMap())))
	}
}

// superseded reports whether an object differs from an expected one only in
// kustomize's hash. kubectl apply leaves one behind at every change.
func (s strays) superseded(o *manifest.Object) bool {
	return unhashed(o.Name()) != o.Name() && s.stems[identity{snapshot.KindOf(o), o.Namespace(), unhashed(o.Name())}]
}
