package check

import (
	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/check/graph"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/refs"
	"github.com/krm-harness/krm-harness/internal/snapshot"
)

// index answers what the steps ask once for each object.
type index struct {
	// byName also has a ConfigMap or Secret under its name without kustomize's hash.
	byName map[string][]*manifest.Object
	// hashed has the name that a template uses for what kustomize hashed.
	hashed map[identity]string
	// credentials has the Secrets that name a Deployment.
	credentials map[identity][]*manifest.Object
	// probes has the positions of the state's probes, by their pod's name.
	probes  map[string][]int
	entries map[*manifest.Object]map[string]string
}

func newIndex(g *graph.Graph, all []*manifest.Object) *index {
	x := &index{
		byName: map[string][]*manifest.Object{}, hashed: map[identity]string{}, credentials: map[identity][]*manifest.Object{},
		probes: map[string][]int{}, entries: map[*manifest.Object]map[string]string{},
	}
	for _, o := range all {
		x.byName[o.Name()] = append(x.byName[o.Name()], o)
		if o.Is("ConfigMap", "Secret") && unhashed(o.Name()) != o.Name() {
			x.byName[unhashed(o.Name())] = append(x.byName[unhashed(o.Name())], o)
		}
		if name := o.Annotation(v1alpha1.CredentialDeploymentAnnotation); name != "" && o.Is("Secret") {
			deployment := identity{snapshot.Deployment, o.Namespace(), name}
			x.credentials[deployment] = append(x.credentials[deployment], o)
		}
		if w := g.Workload(o); w != nil && w.Parent == nil {
			for _, input := range manifest.Inputs(w.Template()) {
				if source := (identity{snapshot.Kind{Name: input.Kind}, o.Namespace(), unhashed(input.Name)}); x.hashed[source] == "" {
					x.hashed[source] = input.Name
				}
			}
		}
	}
	for i, probe := range g.Probes {
		x.probes[probe.Pod] = append(x.probes[probe.Pod], i)
	}
	return x
}

// entriesOf is refs.Entries, once for each object. The result must not be changed.
func (x *index) entriesOf(o *manifest.Object) map[string]string {
	if x.entries[o] == nil {
		x.entries[o] = refs.Entries(o)
	}
	return x.entries[o]
}
