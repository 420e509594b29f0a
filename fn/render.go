package fn

import (
	"context"
	"slices"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/load"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/prove"
	"github.com/krm-harness/krm-harness/internal/render"
	"github.com/krm-harness/krm-harness/internal/snapshot"
)

// RenderOptions are the inputs of Render.
type RenderOptions struct {
	// Config holds one Qualification.
	Config Source
	// Base holds the manifests. A directory with a kustomization is built.
	Base []Source
	// Inventory holds exports or Inventory objects, besides the config's inventoryFiles.
	Inventory []Source
	// Set overrides fields of the config, each as PATH=VALUE.
	Set []string
	// Images pins repositories, each as NAME=REF, and wins over the config's entries.
	Images []string
}

// RenderResult is what Render makes.
type RenderResult struct {
	Report *v1alpha1.RenderReport
	// Manifests is the run as YAML. It is nil unless the report is OK.
	Manifests []byte
	// Cleanup names what the run owns, for kubectl delete -f. It is nil unless the report is OK.
	Cleanup []byte
}

// Render turns a base into an isolated, pinned run, and proves that it fits.
func Render(ctx context.Context, options RenderOptions) (*RenderResult, error) {
	q, err := readQualification(ctx, options.Config, options.Set, options.Images)
	if err != nil {
		return nil, err
	}
	items, notes, err := loadManifests(ctx, loadSources(options.Base), append(q.inventoryFiles(), loadSources(options.Inventory)...))
	if err != nil {
		return nil, err
	}
	run, report, err := renderItems(ctx, q, items, loadSources(options.Inventory), notes)
	if err != nil {
		return nil, err
	}
	result := &RenderResult{Report: &v1alpha1.RenderReport{
		Report: *report, SourceSha: q.Spec.SourceSha, ExecutionAcceptance: "NOT_RUN", Limitations: slices.Clone(limitations),
		NodeNames: []string{}, Resources: []v1alpha1.ResourceRef{}, OperatorInputs: []v1alpha1.OperatorInput{},
	}}
	if !report.OK {
		return result, nil
	}
	if result.Manifests, err = manifest.Marshal(run.Objects); err != nil {
		return nil, err
	}
	if result.Cleanup, err = manifest.Marshal(run.Cleanup()); err != nil {
		return nil, err
	}
	for _, o := range run.Objects {
		result.Report.Resources = append(result.Report.Resources, o.Ref())
	}
	result.Report.Rendered, result.Report.NodeNames, result.Report.OperatorInputs = true, run.Nodes, run.OperatorInputs()
	return result, nil
}

var limitations = []string{
	"Nothing was applied, and the candidate build was not run.",
	"The inventory is a snapshot: nodes and their load may have changed since it was exported.",
	"Image digests were not looked up in a registry.",
	"Admission webhooks and policies of the cluster were not consulted.",
	"A NetworkPolicy isolates only where the cluster's network plugin enforces it.",
}

// renderItems is the one path of the command line and the function. It edits
// the items in place. The run is nil when the config is of another kind.
func renderItems(ctx context.Context, q *qualification, items []*manifest.Object, exports []load.Source,
	notes []finding.Finding) (*render.Result, *v1alpha1.Report, error) {
	if !q.decoded() {
		return nil, finding.NewReport(q.problems), nil
	}
	inv, inventoryFindings, err := loadInventory(ctx, append(q.inventoryFiles(), exports...), items)
	if err != nil {
		return nil, nil, err
	}
	_, kindFindings := manifest.LearnKinds(nil, items)
	run := render.Render(render.Input{
		Config: &q.Qualification, ConfigInvalid: len(q.problems) > 0, ConfigObject: q.object, PreferredImages: q.preferredImages,
		Items: items, Inventory: inv, Judge: judge(inv),
	})
	findings := slices.Concat(notes, inventoryFindings, kindFindings, run.Findings)
	// A proof of a run with errors would only repeat them, or judge what will not be applied.
	var proof *v1alpha1.Proof
	if !finding.HasError(q.grade(findings)) {
		proof, notes = prove.Prove(inv, run.Objects, prove.Options{Namespace: q.Spec.Namespace, Unmodelled: run.Unmodelled})
		findings = append(findings, notes...)
	}
	report := finding.NewReport(q.grade(findings))
	report.Proof = proof
	return run, report, ctx.Err()
}

// loadInventory reads the exports, and the inventory that is among the items.
func loadInventory(ctx context.Context, exports []load.Source, items []*manifest.Object) (*inventory.Inventory, []finding.Finding, error) {
	return snapshot.Inventory(ctx, exports, slices.DeleteFunc(slices.Clone(items),
		func(o *manifest.Object) bool { return !inventory.IsItem(o) }))
}
