package fn

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/inventory"
)

// InventoryOptions are the inputs of Inventory.
type InventoryOptions struct {
	// Exports are exports of the cluster.
	Exports []Source
	// Selector, a label selector as kubectl takes it, keeps only the nodes that match.
	Selector string
}

// Inventory reduces exports to an Inventory object, and returns it as YAML. It
// returns none if the report is not OK. An error means that an input could not be read.
func Inventory(ctx context.Context, options InventoryOptions) ([]byte, *v1alpha1.Report, error) {
	selector, err := labels.Parse(options.Selector)
	if err != nil {
		return nil, nil, fmt.Errorf("invalid selector %q: %w", options.Selector, err)
	}
	inv, findings, err := loadInventory(ctx, loadSources(options.Exports), nil)
	if err != nil {
		return nil, nil, err
	}
	stored, err := inv.Stored(selector)
	if err != nil {
		return nil, nil, err
	}
	switch {
	case len(inv.Nodes) == 0:
		findings = append(findings, finding.InventoryNoNodes.At(finding.Place{}, "the exports have no nodes", ""))
	case len(stored.Spec.Nodes) == 0:
		findings = append(findings, finding.InventoryNoNodes.At(finding.Place{}, "no node matches "+selector.String(),
			"use labels that `kubectl get nodes --show-labels` shows"))
	case !inv.Exported("Pod"):
		findings = append(findings, finding.InventoryNoPods.At(finding.Place{},
			"the exports have no pods, so proofs will take the nodes as empty", ""))
	}
	report := finding.NewReport(findings)
	if !report.OK {
		return nil, report, nil
	}
	data, err := inventory.Marshal(stored)
	return data, report, err
}
