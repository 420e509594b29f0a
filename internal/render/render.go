// Package render renders a base into an isolated, pinned run. Each step of
// that is one file.
package render

import (
	"fmt"
	"slices"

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
	// Judge lets spec.nodes.count search for nodes that fit.
	Judge Judge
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

	// base and pods are for a survey.
	base *base
	pods []pod
}

// Render runs every step, so that all findings are reported together. The steps
// up to findLeftovers deal with names, and simply run again on rendered input.
// Later ones record their edits with track, and takeBack reverts those first.
func Render(in Input) *Result {
	cfg, inv, out := newConfig(in), in.Inventory, &findings{}
	trials := newTrials(in)
	b := takeBack(in.Items, out)
	classify(cfg, b, out)
	unmodelled := guard(b, out)
	warnOfSharedThings(cfg, b, inv, out)
	warnOfWidenedSelectors(b, out)
	dropServerFields(b, out)
	moveNamespace(cfg, b, out)
	configured := applySettings(cfg, b, out)
	rehashConfigMaps(b)
	findLeftovers(cfg, b, out)

	labelRun(cfg, b, out)
	renameClusterRoles(cfg, b, out)
	refuseCollisions(b, out)
	makeServicesInternal(b, out)
	admitClients(cfg, b, out)
	replaceEgress(cfg, b, out)
	pinImages(cfg, b, out)
	setResources(cfg, b, out)
	setReplicas(cfg, b, out)
	lowerPriority(cfg, b)
	annotateChecksums(cfg, b, configured)

	pods := readPods(cfg, b, inv, out)
	guardPods(cfg, b, pods, out)
	nodes := chooseNodes(cfg, inv, pods, b.earlier.Nodes, trials, out)
	if b.memory.Nodes = cfg.Spec.Nodes.Names; len(b.memory.Nodes) == 0 {
		b.memory.Nodes = nodeNames(nodes)
	}
	pinNodes(b.workloads, b.memory.Nodes)
	spreadReplicas(cfg, pods, nodes)
	refuseTakenNames(cfg, inv, out)

	result := &Result{Nodes: b.memory.Nodes, Unmodelled: unmodelled, Untouched: map[*manifest.Object]bool{}}
	hard := ceiling(cfg, demandOf(b, inv, pods, nodes), pods, out)
	fresh := []*manifest.Object{newNamespace(cfg, b.memory), newQuota(cfg, hard), newPriorityClass(cfg)}
	result.Objects, result.Added = generate(b.items, fresh, out)
	result.Owned = slices.Clone(result.Objects)
	saveRecords(b, out)
	for _, it := range b.items {
		it.WrittenAs = nil
		if it.isApplied() {
			result.Objects = append(result.Objects, it.out())
		}
		if it.isOwned() {
			result.Owned = append(result.Owned, it.out())
		}
		result.Untouched[it.out()] = it.role == ignored
	}
	result.Findings, result.base, result.pods = *out, b, pods
	return result
}

// config is the Qualification of a run, and where it came from.
type config struct {
	*v1alpha1.Qualification
	id              string
	object          *manifest.Object
	invalid         bool
	preferredImages []string
}

func newConfig(in Input) config {
	return config{in.Config, in.Config.Metadata.Name, in.ConfigObject, in.ConfigInvalid, in.PreferredImages}
}

// field returns a field of the config, by a path made like a message.
func (cfg config) field(format string, args ...any) *manifest.Field {
	return cfg.object.Get().Lookup(fmt.Sprintf(format, args...))
}

// findings collects what the steps report.
type findings []finding.Finding

func (out *findings) add(rule *finding.Rule, at *manifest.Field, message, fix string) {
	*out = append(*out, rule.At(at.Place(), message, fix))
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
