package fn

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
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
	// Scenarios picks among install, rollout, upgrade and drain. Empty means the first two, and upgrade where it applies.
	Scenarios []string
	// MaxRisk, such as 1%, lets a scenario pass whose forecast sticks no more often than that.
	MaxRisk string
}

// Prove answers whether the manifests install on the inventory, and whether their rollout, upgrade or a drain
// finishes, without preempting anything. The report is OK only if each scenario fits or has a risk that
// MaxRisk accepts. An error means that an input could not be read.
func Prove(ctx context.Context, options ProveOptions) (*v1alpha1.Report, error) {
	if err := options.check(); err != nil {
		return nil, err
	}
	objects, findings, err := loadManifests(ctx, loadSources(options.Manifests), loadSources(options.Inventory))
	if err != nil {
		return nil, err
	}
	// A build that failed leaves an empty pipe, which would fit anywhere.
	if len(objects) == 0 && len(options.Manifests) > 0 {
		return nil, fmt.Errorf("%s: holds no object to prove: name the manifests, and see that what made them succeeded",
			options.Manifests[0].Path)
	}
	inv, notes, err := loadInventory(ctx, loadSources(options.Inventory), objects)
	if err != nil {
		return nil, err
	}
	if err := inv.SetVersion(options.KubeVersion); err != nil {
		return nil, err
	}
	kindFindings, err := learnKinds(ctx, options.Kinds, objects, inv.Kinds...)
	if err != nil {
		return nil, err
	}
	proof := prove.Unproven("the input has errors", options.Scenarios...)
	if findings = slices.Concat(findings, kindFindings, notes); !finding.HasError(findings) {
		proof, notes = remedy.Prove(inv, objects, prove.Options{Namespace: options.Namespace, Scenarios: options.Scenarios})
		findings = append(findings, prove.AcceptRisk(proof, notes, options.MaxRisk, finding.RiskTooHigh.Severity)...)
	}
	report := finding.NewReport(finding.Overrides(options.Rules).Apply(findings))
	report.Proof, report.OK = proof, report.OK && prove.Passes(proof)
	return report, ctx.Err()
}

var scenarioNames = []string{v1alpha1.ScenarioInstall, v1alpha1.ScenarioRollout, v1alpha1.ScenarioUpgrade, v1alpha1.ScenarioDrain}

func (o ProveOptions) check() error {
	var errs []error
	if o.Namespace != "" && len(validation.IsDNS1123Label(o.Namespace)) > 0 {
		errs = append(errs, fmt.Errorf("%q is not the name of a namespace: use lower-case letters, digits and dashes", o.Namespace))
	}
	for _, name := range o.Scenarios {
		if !slices.Contains(scenarioNames, name) {
			errs = append(errs, fmt.Errorf("--scenario: %q is not a scenario%s: use %s", name, text.Suggest(name, scenarioNames),
				strings.Join(scenarioNames, ", ")))
		}
	}
	if _, err := v1alpha1.ParseRisk(o.MaxRisk); o.MaxRisk != "" && err != nil {
		errs = append(errs, fmt.Errorf("--max-risk: %w", err))
	}
	for _, p := range finding.Overrides(o.Rules).Problems("") {
		errs = append(errs, fmt.Errorf("%s: %s", p.Message, p.Fix))
	}
	return errors.Join(errs...)
}
