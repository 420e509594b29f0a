package prove

import (
	"fmt"
	"slices"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/admission/note"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/prove/model"
	"github.com/krm-harness/krm-harness/internal/prove/outage"
)

// Running judges the workloads that the inventory shows, or those of the options' namespace, in a drain and in the loss of a zone.
// Progress, if set, is told how many of the nodes and zones have been judged.
func Running(inv *inventory.Inventory, options Options, progress func(done, total int)) (*v1alpha1.Proof, []finding.Finding) {
	var findings []finding.Finding
	names := options.Scenarios
	if zones := outage.Zones(inv); len(names) == 0 && len(zones) > 1 {
		names = []string{v1alpha1.ScenarioDrain, v1alpha1.ScenarioZone}
	} else if len(names) == 0 {
		names = []string{v1alpha1.ScenarioDrain}
		message := "no node has the label topology.kubernetes.io/zone, so the loss of a zone is not asked"
		if len(zones) == 1 {
			message = fmt.Sprintf("the only zone is %s, so its loss is not asked: nothing would be left", zones[0])
		}
		findings = append(findings, finding.ZoneNotAsked.At(finding.Place{}, message, ""))
	}
	if len(inv.Nodes) == 0 {
		return Unproven("the inventory has no nodes", names...),
			[]finding.Finding{finding.InventoryNoNodes.At(finding.Place{}, "the inventory has no nodes", "")}
	}
	on := func(inv *inventory.Inventory) *model.Cluster {
		// With no objects, none can be invalid.
		c, _ := model.NewCluster(inv, nil, "")
		return c
	}
	result := outage.Judge(on(inv), outage.Options{
		Drain: slices.Contains(names, v1alpha1.ScenarioDrain), Zone: slices.Contains(names, v1alpha1.ScenarioZone),
		Running: true, Namespace: options.Namespace, On: on, Progress: progress,
	})
	proof := emptyProof()
	proof.Scenarios.Drain, proof.Scenarios.Zone, proof.Cluster = result.Drain, result.Zone, result.Cluster
	assume(proof, result.Assumed)
	return proof, append(findings, result.Findings...)
}

func assume(proof *v1alpha1.Proof, notes note.List) {
	for _, n := range notes {
		proof.Assumptions = append(proof.Assumptions, n.Message)
	}
	slices.Sort(proof.Assumptions)
	proof.Assumptions = slices.Compact(proof.Assumptions)
}
