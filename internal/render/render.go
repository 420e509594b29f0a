// Package render renders a base into an isolated, pinned run. Each step of
// that is one file.
package render

import (
	"fmt"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/manifest"
)

// Input is what a render works on.
type Input struct {
	// Config has its defaults.
	Config *v1alpha1.Qualification
	// ConfigInvalid says that the steps run only to find what else is wrong.
	ConfigInvalid bool
	// ConfigObject is where Config came from, for the places of findings.
	ConfigObject *manifest.Object
	// PreferredImages are the names of image entries that win over all others.
	PreferredImages []string
	// Items are edited in place, also when the render fails.
	Items     []*manifest.Object
	Inventory *inventory.Inventory
}

// Result is a rendered run. With an error among its findings, it must not be applied.
type Result struct {
	// Objects are what is to be applied, generated objects first.
	Objects []*manifest.Object
	// Added are the Objects that are not among the items.
	Added []*manifest.Object
	// Owned are the Objects that carry the run label, and that a clean-up deletes.
	Owned []*manifest.Object
	// Untouched holds the items that are exactly as they came.
	Untouched map[*manifest.Object]bool
	Nodes     []string
	// Unmodelled says why no proof of these objects can be certain.
	Unmodelled []string
	Findings   []finding.Finding
}

// steps run in this order. The ones up to findLeftovers deal with names and
// simply run again on rendered input. Later ones record their edits with
// track, and takeBack reverts those first.
var steps = []func(*run){
	takeBack,
	classify,
	guard,
	warnOfSharedThings,
	warnOfWidenedSelectors,
	dropServerFields,
	moveNamespace,
	applySettings,
	rehashConfigMaps,
	findLeftovers,
	labelRun,
	renameClusterRoles,
	refuseCollisions,
	makeServicesInternal,
	admitClients,
	replaceEgress,
	pinImages,
	setResources,
	setReplicas,
	lowerPriority,
	annotateChecksums,
	readPods,
	guardPods,
	chooseNodes,
	pinNodes,
	spreadReplicas,
	refuseTakenNames,
	generate,
	saveRecords,
}

// run is the state that the steps share.
type run struct {
	Input
	spec *v1alpha1.QualificationSpec
	id   string

	items []*item
	// moved and owned are the items that get the run's namespace and its label.
	moved, owned []*item
	// namespaces are the Namespace objects of the base.
	namespaces []*item
	// earlier is what the last render of these items remembered, and memory what this one will.
	earlier, memory memory
	// sources are the namespaces that the run moves away from.
	sources map[string]bool
	// configured are the ConfigMaps that settings were applied to.
	configured []*item
	pods       []pod
	nodes      []*inventory.Node
	result     Result
}

// Render runs every step, so that all findings are reported together.
func Render(in Input) *Result {
	r := newRun(in)
	for _, step := range steps {
		step(r)
	}
	r.result.Untouched = map[*manifest.Object]bool{}
	for _, it := range r.items {
		it.WrittenAs = nil
		if it.isApplied() {
			r.result.Objects = append(r.result.Objects, it.out())
		}
		if it.isOwned() {
			r.result.Owned = append(r.result.Owned, it.out())
		}
		r.result.Untouched[it.out()] = it.role == ignored
	}
	return &r.result
}

func newRun(in Input) *run {
	r := &run{Input: in, spec: &in.Config.Spec, id: in.Config.Metadata.Name}
	for _, o := range in.Items {
		r.items = append(r.items, &item{Object: o})
	}
	return r
}

func (r *run) report(rule *finding.Rule, at *manifest.Field, message, fix string) {
	r.result.Findings = append(r.result.Findings, rule.At(at.Place(), message, fix))
}

// configField returns a field of the config, by a path made like a message.
func (r *run) configField(format string, args ...any) *manifest.Field {
	return r.ConfigObject.Get().Lookup(fmt.Sprintf(format, args...))
}

// ownedOf returns the run's own objects of some of Kubernetes' kinds.
func (r *run) ownedOf(kinds ...string) []*item {
	return filter(r.owned, func(it *item) bool { return it.Is(kinds...) })
}

// workloads returns the run's objects that make pods.
func (r *run) workloads() []*item {
	return filter(r.moved, func(it *item) bool { return it.Template() != nil })
}

func filter[T any](all []T, keep func(T) bool) []T {
	var kept []T
	for _, element := range all {
		if keep(element) {
			kept = append(kept, element)
		}
	}
	return kept
}
