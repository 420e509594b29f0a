package fn

import (
	"slices"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/prove"
	"github.com/krm-harness/krm-harness/internal/prove/remedy"
	"github.com/krm-harness/krm-harness/internal/render"
)

// proveManifests is a proof with its remedies.
func proveManifests(inv *inventory.Inventory, objects []*manifest.Object, options prove.Options) (*v1alpha1.Proof, []finding.Finding) {
	proof, findings := prove.Prove(inv, objects, options)
	if remedy.Wanted(&proof.Scenarios) {
		remedy.ForManifests(inv, objects, &proof.Scenarios, quickProver(options))
	}
	return proof, withRemedies(findings, proof)
}

// proveRun is the proof of a render, with remedies that change its Qualification. The base is a copy from before the render.
func proveRun(q *qualification, in render.Input, base []*manifest.Object, run *render.Result) (*v1alpha1.Proof, []finding.Finding) {
	options := prove.Options{Namespace: q.Spec.Namespace}
	proof, findings := prove.Prove(in.Inventory, run.Named(), options)
	again := func(spec *v1alpha1.QualificationSpec, scenarios []string) (fits bool, steps int) {
		changed := in
		changed.Config, changed.Items = new(*in.Config), copyItems(base)
		changed.Config.Spec = *spec
		changed.Judge = func(run *render.Result) []v1alpha1.Fit {
			steps += quickSteps
			return in.Judge(run)
		}
		run := render.Render(changed)
		if finding.HasError(q.grade(run.Findings)) {
			return false, steps
		}
		fits, proving := quickProver(options)(in.Inventory, run.Named(), scenarios)
		return fits, steps + proving
	}
	if remedy.Wanted(&proof.Scenarios) {
		remedy.ForRun(remedy.Run{Config: in.Config, Inventory: in.Inventory, Objects: run.Named(), Prove: again}, &proof.Scenarios)
	}
	return proof, acceptRisk(proof, withRemedies(findings, proof), q.Spec.MaxRisk, v1alpha1.SeverityError)
}

// copyItems copies what a render may edit. It leaves out the inventory, which can be large.
func copyItems(items []*manifest.Object) []*manifest.Object {
	var copies []*manifest.Object
	for _, o := range items {
		if !inventory.IsItem(o) {
			copies = append(copies, o.Copy())
		}
	}
	return copies
}

// quickSteps bounds each proof of a change. One that only a long search could prove leaves little room, and is a poor remedy.
const quickSteps = 500_000

func quickProver(options prove.Options) remedy.Prover {
	return func(inv *inventory.Inventory, objects []*manifest.Object, scenarios []string) (bool, int) {
		options.Scenarios, options.Steps, options.OnlyFits = scenarios, quickSteps, true
		verdicts, steps := prove.Verdicts(inv, objects, options)
		return !slices.ContainsFunc(scenarios, func(name string) bool { return verdicts[name] != v1alpha1.Fits }), steps
	}
}

// withRemedies gives each scenario's findings its first remedy as their fix, since a function's host shows nothing else.
func withRemedies(findings []finding.Finding, proof *v1alpha1.Proof) []finding.Finding {
	for name, s := range proof.Scenarios.All() {
		fix := "no change that was tried is proved to cure it"
		if len(s.Remedies) > 0 {
			fix = s.Remedies[0].Summary
		}
		for i, f := range findings {
			if isOf(f, name, finding.AtRisk, finding.DoesNotFit) && (f.Fix == finding.AtRisk.Fix || f.Fix == finding.DoesNotFit.Fix) {
				findings[i].Fix = fix
			}
		}
	}
	return findings
}
