package fn

import (
	"errors"
	"fmt"
	"slices"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/prove"
	"github.com/krm-harness/krm-harness/internal/text"
)

// running is the prover of the workloads that the inventory shows.
func (o ProveOptions) running(inv *inventory.Inventory, _ []*manifest.Object, options prove.Options) (*v1alpha1.Proof, []finding.Finding) {
	return prove.Running(inv, options, o.Progress)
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
		if slices.Contains(prove.Scenarios, name) && name != v1alpha1.ScenarioDrain && name != v1alpha1.ScenarioZone {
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
