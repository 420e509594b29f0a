package fn

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/prove"
	"github.com/krm-harness/krm-harness/internal/text"
)

// proveRunning is Prove for the workloads that the inventory shows.
func proveRunning(ctx context.Context, options ProveOptions) (*v1alpha1.Report, error) {
	if err := options.checkRunning(); err != nil {
		return nil, err
	}
	inv, findings, err := loadInventory(ctx, loadSources(options.Inventory), nil)
	if err != nil {
		return nil, err
	}
	if inv, err = inv.WithVersion(options.KubeVersion); err != nil {
		return nil, err
	}
	if err := hasPodsIn(inv, options.Namespace); err != nil {
		return nil, err
	}
	scenarios := options.Scenarios
	if len(scenarios) == 0 {
		scenarios = []string{v1alpha1.ScenarioDrain, v1alpha1.ScenarioZone}
	}
	proof := prove.Unproven("the input has errors", scenarios...)
	if !finding.HasError(findings) {
		var more []finding.Finding
		proof, more = prove.Running(inv, prove.Options{Namespace: options.Namespace, Scenarios: options.Scenarios}, options.Progress)
		findings = append(findings, more...)
	}
	report := finding.NewReport(finding.Overrides(options.Rules).Apply(findings))
	report.Proof, report.OK = proof, report.OK && prove.Passes(proof)
	return report, ctx.Err()
}

func (o ProveOptions) checkRunning() error {
	var errs []error
	if len(o.Manifests)+len(o.Baseline) > 0 {
		errs = append(errs, errors.New("--running takes its workloads from the cluster: name its export with --inventory, and leave out "+
			"manifests and --baseline; to judge manifests, use --scenario drain,zone in place of --running"))
	}
	if o.MaxRisk != "" {
		errs = append(errs, errors.New("--running makes no forecast for --max-risk to accept: leave that out"))
	}
	for _, name := range o.Scenarios {
		if name != v1alpha1.ScenarioDrain && name != v1alpha1.ScenarioZone {
			errs = append(errs, fmt.Errorf("--scenario: %s needs manifests: with --running, use drain or zone", name))
		}
	}
	return errors.Join(errs...)
}

// hasPodsIn keeps a misspelt namespace from passing.
func hasPodsIn(inv *inventory.Inventory, namespace string) error {
	if namespace == "" || len(inv.Pods) == 0 || len(inv.PodsIn(namespace)) > 0 {
		return nil
	}
	var names []string
	for _, pod := range inv.Pods {
		names = append(names, pod.Namespace)
	}
	return fmt.Errorf("--namespace: the cluster has no pod in %q%s", namespace, text.Suggest(namespace, slices.Compact(names)))
}
