package run

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/krm-harness/krm-harness/fn"
	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/load"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/registry"
	"github.com/krm-harness/krm-harness/internal/text"
)

// ConfigFile is the name under which a run with no config saves the one that it used.
const ConfigFile = "qualification.yaml"

// renderAndPlan ends with a plan that may be applied, or with the reasons why not.
func (t *trial) renderAndPlan(ctx context.Context, inv *inventory.Inventory, seen sighting) (string, error) {
	clear(t.files)
	t.warnings = nil
	rendered, err := t.render(ctx, inv)
	if err != nil {
		return "", err
	}
	t.report.RenderReport = *rendered.Report
	// The run applies the tests itself.
	t.report.Findings = slices.DeleteFunc(t.report.Findings, func(f finding.Finding) bool { return f.Rule == finding.AcceptanceWithheld.ID })
	t.report.Limitations = slices.DeleteFunc(t.report.Limitations, func(line string) bool {
		return slices.ContainsFunc([]string{"Nothing was applied", "The inventory is a snapshot", "Admission webhooks"},
			func(start string) bool { return strings.HasPrefix(line, start) })
	})
	if t.Config == nil {
		speakOfFlags(t.report.Findings)
	}
	if !rendered.Report.OK {
		return headline(t.report.Findings), errFailed
	}
	var verdicts []string
	for name, scenario := range rendered.Report.Scenarios.All() {
		// spec.rules can make that finding a warning for a render, but what cannot finish is not worth a cluster's room.
		if scenario.Verdict == v1alpha1.DoesNotFit {
			return "", t.fail(about(finding.DoesNotFit, nil, "the "+name+" does not fit, so nothing is applied"))
		}
		verdicts = append(verdicts, name+" "+string(scenario.Verdict))
	}
	if err := t.newPlan(ctx, rendered, seen); err != nil {
		return "", err
	}
	maps.Copy(t.files, rendered.Files())
	detail := text.Count(len(rendered.Report.Resources), "object")
	if len(rendered.Report.NodeNames) > 0 {
		detail += " on " + text.List(rendered.Report.NodeNames)
	}
	return detail + ": " + strings.Join(verdicts, ", "), nil
}

func (t *trial) render(ctx context.Context, inv *inventory.Inventory) (*fn.RenderResult, error) {
	cluster := func() (sources []fn.Source) {
		for _, source := range inv.Sources() {
			sources = append(sources, fn.Source(source))
		}
		return sources
	}
	options := fn.RenderOptions{
		Prune: true, Rules: t.Rules, Service: t.readService, APIServer: t.readAPIServer,
		Base: t.base.sources(), Kinds: t.kinds.sources(), Inventory: cluster(), Set: t.overrides(), Images: t.Images, Resolve: registry.Resolve,
	}
	if t.Config != nil {
		options.Config = t.config[0]()
		return fn.Render(ctx, options)
	}
	// Only a render reads a borrowed Service from the cluster.
	offline := slices.DeleteFunc(t.overrides(), func(assignment string) bool { return strings.HasPrefix(assignment, "spec.borrow") })
	first, err := fn.Init(ctx, fn.InitOptions{
		Base: t.base.sources(), Kinds: t.kinds.sources(), Inventory: cluster(), Set: offline, NoImages: true, Prune: true,
	})
	if err != nil {
		return nil, err
	}
	if !first.Report.OK {
		return &fn.RenderResult{Report: &v1alpha1.RenderReport{
			Report: *first.Report, SourceSha: t.sha, ExecutionAcceptance: v1alpha1.AcceptanceNotRun,
		}}, nil
	}
	t.status("resolving digests, and proving")
	t.files[ConfigFile] = first.Config
	options.Config = fn.Source{Path: ConfigFile, Reader: bytes.NewReader(first.Config)}
	// init has written these lists with its own entries added.
	options.Set = slices.DeleteFunc(options.Set, func(assignment string) bool {
		return slices.ContainsFunc([]string{"spec.omit", "spec.keep", "spec.replicas", "spec.nodes.tolerate"}, func(list string) bool {
			return strings.HasPrefix(assignment, list)
		})
	})
	return fn.Render(ctx, options)
}

// speakOfFlags rewords findings about a config that the user never wrote.
func speakOfFlags(findings []finding.Finding) {
	flags := strings.NewReplacer(" (from an override, not the file)", "", "in metadata.name", "with --id", "another spec.namespace",
		"another --id")
	for i, f := range findings {
		if f.Resource != nil && f.Resource.Kind == v1alpha1.KindQualification {
			findings[i].Message, findings[i].Fix = flags.Replace(f.Message), flags.Replace(f.Fix)
		}
	}
}

func objectsOf(ctx context.Context, rendered *fn.RenderResult) (pool, acceptance []*manifest.Object, err error) {
	pool, _, err = load.Manifests(ctx, []load.Source{{Path: "pool.yaml", Reader: bytes.NewReader(rendered.Pool)}})
	if err == nil && len(rendered.Acceptance) > 0 {
		acceptance, _, err = load.Manifests(ctx, []load.Source{{Path: "acceptance.yaml", Reader: bytes.NewReader(rendered.Acceptance)}})
	}
	return pool, acceptance, err
}
