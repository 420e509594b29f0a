package prove

import (
	"slices"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/prove/model"
	"github.com/krm-harness/krm-harness/internal/prove/outage"
)

// The search of package solve moves the manifests' pods alone: in drain from every start, and in zone only to the start.
// Package outage then moves every team's, and each verdict is the worse of the two.

// applied returns the cluster that some objects, which are known to be valid, make of an inventory.
func applied(objects []*manifest.Object, options Options) func(*inventory.Inventory) *model.Cluster {
	return func(inv *inventory.Inventory) *model.Cluster {
		c, _ := options.cluster(inv, objects)
		return c
	}
}

// addOutages completes the scenarios drain and zone of a proof.
func (p *prover) addOutages(proof *v1alpha1.Proof, on func(*inventory.Inventory) *model.Cluster) []finding.Finding {
	drain, zone := proof.Scenarios.Drain, proof.Scenarios.Zone
	if drain == nil && zone == nil {
		return nil
	}
	options := outage.Options{Drain: drain != nil, Zone: zone != nil, On: on}
	if drain != nil {
		options.Alone = drain.Workloads
	}
	result := outage.Judge(p.cluster, options)
	amend(drain, result.Drain)
	amend(zone, result.Zone)
	proof.Cluster = result.Cluster
	assume(proof, result.Assumed)
	return result.Findings
}

func amend(s, whole *v1alpha1.Scenario) {
	if s == nil {
		return
	}
	if s.Verdict == v1alpha1.Fits {
		s.Remedies, s.WorkloadRemedies = whole.Remedies, whole.WorkloadRemedies
	}
	if whole.Verdict != v1alpha1.Fits {
		// Neither knows of the other teams' pods.
		s.Forecast = nil
	}
	for name, verdict := range whole.Workloads {
		s.Workloads[name] = verdict.Worse(s.Workloads[name])
	}
	s.Verdict, s.Nodes, s.Zones, s.Reasons = s.Verdict.Worse(whole.Verdict), whole.Nodes, whole.Zones, append(s.Reasons, whole.Reasons...)
	s.Doubts = slices.Compact(slices.Sorted(slices.Values(append(s.Doubts, whole.Doubts...))))
	if len(whole.Growth) > 0 {
		s.Growth = whole.Growth
	}
}

// outageVerdict is addOutages for Verdicts, of one answer that fits so far.
func (p *prover) outageVerdict(a *answer) (verdict v1alpha1.Fit, steps int) {
	options := outage.Options{Drain: a.name == v1alpha1.ScenarioDrain, Zone: a.name == v1alpha1.ScenarioZone, Quick: true}
	if !options.Drain && !options.Zone {
		return v1alpha1.Fits, 0
	}
	options.Alone = a.verdicts().Workloads
	result := outage.Judge(p.cluster, options)
	s := result.Drain
	if options.Zone {
		s = result.Zone
	}
	if p.options.Wanted == nil {
		return s.Verdict, result.Steps
	}
	verdict = v1alpha1.Fits
	for name, its := range s.Workloads {
		if p.options.Wanted(a.name, name) {
			verdict = verdict.Worse(its)
		}
	}
	return verdict, result.Steps
}
