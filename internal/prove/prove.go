// Package prove answers whether a run installs on an inventory, rolls out, upgrades what
// is running and survives a drain, whatever order the controllers and the scheduler take.
//
// It picks the scenarios, and turns what solve finds into verdicts and their explanation.
package prove

import (
	"slices"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/admission"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/prove/model"
	"github.com/krm-harness/krm-harness/internal/workload"
)

// Options adjusts a proof.
type Options struct {
	// Namespace is for the objects that name none. Empty means default.
	Namespace string
	// Workloads, if set, take the place of those that the objects describe, so that a search need not read or edit any object.
	// They are changed clones of what admission.Read returns for the same objects, all of which must name their namespace.
	Workloads []*workload.Workload
	// OnlyRoom leaves out what is wrong with the objects on any nodes, for a search that only compares nodes. Its fits proves nothing.
	OnlyRoom bool
	// Platforms, if set, says what an image is built for, as OS/ARCHITECTURE, or nil. It is asked only where the nodes differ in that.
	Platforms func(image string) []string
	// Scenarios names those to answer. If it is empty they are install, rollout and, where it applies, upgrade.
	Scenarios []string
	// Steps bounds the search of each scenario. Zero means the usual budget.
	Steps int
	// OnlyFits stops at the first order that fails and the first scenario that does not fit, so at-risk may stand for does-not-fit.
	OnlyFits bool
	// Wanted, if set, has Verdicts speak only of the objects, as Kind/namespace/name, for which it is true in a scenario.
	// It then takes one that finishes in every order to fit, although it may preempt on the way.
	Wanted func(scenario, object string) bool
}

func (o Options) cluster(inv *inventory.Inventory, objects []*manifest.Object) (*model.Cluster, []finding.Finding) {
	return model.Trial{Workloads: o.Workloads, OnlyRoom: o.OnlyRoom}.NewCluster(inv, objects, o.Namespace)
}

// Prove judges the objects that are not local config. The proof is never nil: if
// an object is invalid, the findings say so and every verdict is unknown.
func Prove(inv *inventory.Inventory, written []*manifest.Object, options Options) (*v1alpha1.Proof, []finding.Finding) {
	objects := admission.Applied(written, options.Namespace)
	c, findings := options.cluster(inv, objects)
	add := func(rule *finding.Rule, message string) {
		findings = append(findings, rule.At(finding.Place{}, message, ""))
	}
	switch {
	case c == nil:
		return Unproven("an object is invalid", options.Scenarios...), findings
	case len(inv.Nodes) == 0:
		add(finding.InventoryNoNodes, "the inventory has no nodes")
		return Unproven("the inventory has no nodes", options.Scenarios...), findings
	case len(c.Admitted) == 0:
		add(finding.NothingToProve, "the manifests make no pods, so there is nothing to place")
	case !inv.Exported("Pod"):
		add(finding.InventoryNoPods, "the inventory has no pods, so its nodes are taken as empty")
	}
	p := newProver(c, options)
	p.explains = true
	answers, on := p.answers(), applied(objects, options)
	growth := p.grow(answers, on)
	proof, problems := proofOf(answers)
	for name, scenario := range proof.Scenarios.All() {
		scenario.Growth = growth[name]
	}
	if namespace, first := OmittedNamespace(written, options); first != nil {
		findings = append(findings, finding.NamespaceOmitted.At(first.Get().Place(),
			"it names no namespace, so it is proved in default, although other objects are in "+namespace, "pass --namespace "+namespace))
	}
	findings = append(findings, p.warnings(answers)...)
	return proof, slices.Concat(findings, problems, p.addOutages(proof, on))
}

// Verdicts is Prove without explanations, for a search among many inputs. It
// returns each scenario's verdict by name, and the steps that they took.
func Verdicts(inv *inventory.Inventory, objects []*manifest.Object, options Options) (verdicts map[string]v1alpha1.Fit, steps int) {
	verdicts = map[string]v1alpha1.Fit{}
	c, _ := options.cluster(inv, objects)
	if c == nil || len(inv.Nodes) == 0 {
		for name, scenario := range Unproven("", options.Scenarios...).Scenarios.All() {
			verdicts[name] = scenario.Verdict
		}
		return verdicts, 0
	}
	p := newProver(c, options)
	for _, a := range p.answers() {
		if verdicts[a.name] = p.wanted(a); verdicts[a.name] == v1alpha1.Fits {
			verdict, more := p.outageVerdict(a)
			verdicts[a.name], steps = verdict, steps+more
		}
	}
	return verdicts, steps + p.steps()
}

// Unproven returns the proof of a run that could not be judged in some scenarios, by default install and rollout.
func Unproven(reason string, scenarios ...string) *v1alpha1.Proof {
	if len(scenarios) == 0 {
		scenarios = []string{v1alpha1.ScenarioInstall, v1alpha1.ScenarioRollout}
	}
	proof := emptyProof()
	for _, name := range scenarios {
		*scenarioIn(proof, name) = v1alpha1.Scenario{Verdict: v1alpha1.FitUnknown, Placement: []v1alpha1.PodPlacement{},
			Reasons: []string{reason}}
	}
	return proof
}
