package fn

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/admission"
	"github.com/krm-harness/krm-harness/internal/baseline"
	"github.com/krm-harness/krm-harness/internal/config"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/kinds"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/prove"
	"github.com/krm-harness/krm-harness/internal/prove/remedy"
	"github.com/krm-harness/krm-harness/internal/text"
)

// ProveOptions are the inputs of Prove.
type ProveOptions struct {
	// Manifests are the objects to judge, rendered or not. Nodes and Inventory objects among them join the inventory.
	Manifests []Source
	// Inventory are exports of the cluster, or an Inventory object.
	Inventory []Source
	// Namespace is for the manifests that name none. Empty means default.
	Namespace string
	// Rules changes the severity of findings, by rule id. It never changes a verdict.
	Rules map[string]v1alpha1.Severity
	// Kinds hold KindCatalogs, besides those among the manifests.
	Kinds []Source
	// KubeVersion, such as 1.30, takes the place of the version that the inventory shows.
	KubeVersion string
	// Scenarios picks among install, rollout, upgrade, drain and zone. Empty means the first two, and upgrade where it applies.
	Scenarios []string
	// MaxRisk, such as 1%, lets a scenario pass whose forecast sticks no more often than that.
	MaxRisk string
	// Baseline are the manifests before a change. The report is then OK unless a workload got worse.
	Baseline []Source
	// Running judges the workloads that the inventory shows, in the scenarios drain and zone, and takes no manifests.
	// Namespace then keeps the verdicts to the workloads of one.
	Running bool
	// Progress, if set, is told with Running how many of the nodes and zones have been judged.
	Progress func(done, total int)
	// DryRun, if set, has the cluster's API server try each object and one pod of each workload. The proof then uses its answers.
	DryRun v1alpha1.DryRunner
}

// Prove answers whether the manifests install on the inventory, and whether their rollout, upgrade or a drain
// finishes, without preempting anything. The report is OK only if each scenario fits or has a risk that
// MaxRisk accepts. An error means that an input could not be read.
func Prove(ctx context.Context, options ProveOptions) (*v1alpha1.Report, error) {
	if err := options.check(); err != nil {
		return nil, err
	}
	before, after, err := options.readSides(ctx)
	if err != nil {
		return nil, err
	}
	inv, notes, err := loadInventory(ctx, loadSources(options.Inventory), after.objects)
	if err != nil {
		return nil, err
	}
	if inv, err = inv.WithVersion(options.KubeVersion); err != nil {
		return nil, err
	}
	if options.Running {
		if err := hasPodsIn(inv, options.Namespace); err != nil {
			return nil, err
		}
		return options.judge(inv, side{findings: notes}, options.running), ctx.Err()
	}
	// Both sides need the catalogs, and a stream can be read only once.
	catalogs, err := config.ReadKinds(ctx, loadSources(options.Kinds))
	if err != nil {
		return nil, err
	}
	dryRun := remembering(options.DryRun)
	judge := func(inv *inventory.Inventory, s side, prover prover) (*v1alpha1.Report, error) {
		_, kindFindings := manifest.LearnKinds(new(kinds.Table).With(nil, inv.Kinds), s.objects, catalogs)
		tried, err := admission.WithDryRuns(ctx, inv, s.objects, options.Namespace, dryRun)
		if err != nil {
			return nil, err
		}
		return options.judge(tried, side{s.objects, slices.Concat(s.findings, kindFindings, notes)}, prover), ctx.Err()
	}
	if len(options.Baseline) == 0 {
		return judge(inv, after, remedy.Prove)
	}
	earlier, changed := baseline.Inventories(inv, before.objects, after.objects, after.findings, options.Namespace)
	was, err := judge(earlier, before, prove.Prove)
	if err != nil {
		return nil, err
	}
	report, err := judge(changed, after, remedy.Since(was.Proof))
	if err != nil {
		return nil, err
	}
	return baseline.Compare(was, report, baseline.Shortages(inv, before.objects, after.objects, options.Namespace)), nil
}

// remembering asks the server once about a write that both sides of a change have.
func remembering(runner v1alpha1.DryRunner) v1alpha1.DryRunner {
	if runner == nil {
		return nil
	}
	answers := map[string]v1alpha1.DryRun{}
	key := func(w v1alpha1.DryRun) string { return fmt.Sprint(w.Resource, w.Create, string(w.Object)) }
	return func(ctx context.Context, writes []v1alpha1.DryRun) error {
		fresh := slices.DeleteFunc(slices.Clone(writes), func(w v1alpha1.DryRun) bool { _, known := answers[key(w)]; return known })
		err := runner(ctx, fresh)
		for _, w := range fresh {
			answers[key(w)] = w
		}
		for i, w := range writes {
			writes[i] = answers[key(w)]
		}
		return err
	}
}

type prover func(*inventory.Inventory, []*manifest.Object, prove.Options) (*v1alpha1.Proof, []finding.Finding)

func (o ProveOptions) judge(inv *inventory.Inventory, s side, prover prover) *v1alpha1.Report {
	scenarios := o.Scenarios
	if o.Running && len(scenarios) == 0 {
		scenarios = []string{v1alpha1.ScenarioDrain, v1alpha1.ScenarioZone}
	}
	proof, findings := prove.Unproven("the input has errors", scenarios...), s.findings
	if !finding.HasError(findings) {
		var notes []finding.Finding
		proof, notes = prover(inv, s.objects, prove.Options{Namespace: o.Namespace, Scenarios: o.Scenarios})
		findings = append(findings, prove.AcceptRisk(proof, notes, o.MaxRisk, finding.RiskTooHigh.Severity)...)
		findings = s.attribute(proof, findings)
	}
	report := finding.NewReport(finding.Overrides(o.Rules).Apply(findings))
	report.Proof, report.OK = proof, report.OK && prove.Passes(proof)
	return report
}

func (o ProveOptions) check() error {
	var errs []error
	if o.Namespace != "" && len(validation.IsDNS1123Label(o.Namespace)) > 0 {
		errs = append(errs, fmt.Errorf("%q is not the name of a namespace: use lower-case letters, digits and dashes", o.Namespace))
	}
	for _, name := range o.Scenarios {
		if !slices.Contains(prove.Scenarios, name) {
			errs = append(errs, fmt.Errorf("--scenario: %q is not a scenario%s: use %s", name, text.Suggest(name, prove.Scenarios),
				strings.Join(prove.Scenarios, ", ")))
		}
	}
	if _, err := v1alpha1.ParseRisk(o.MaxRisk); o.MaxRisk != "" && err != nil {
		errs = append(errs, fmt.Errorf("--max-risk: %w", err))
	}
	for _, p := range finding.Overrides(o.Rules).Problems("") {
		errs = append(errs, fmt.Errorf("%s: %s", p.Message, p.Fix))
	}
	if o.Running {
		errs = append(errs, o.checkRunning())
	}
	return errors.Join(errs...)
}
