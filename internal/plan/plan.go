// Package plan joins a render to its proof: it chooses the nodes, proves the run, and seeks remedies.
// A base is rendered once. Every other set of nodes, and every remedy, is tried on its workloads.
package plan

import (
	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/prove"
	"github.com/krm-harness/krm-harness/internal/prove/remedy"
	"github.com/krm-harness/krm-harness/internal/render"
	"github.com/krm-harness/krm-harness/internal/workload"
)

// Render renders a base, on nodes that are proved to fit if the config only counts them.
func Render(in render.Input) *render.Result {
	in.Pick = func(c render.Choice) ([]*inventory.Node, []string) {
		r := newRanking(in.Config, in.Inventory, c)
		s := &search{ranking: r, fitting: map[string]bool{}}
		if c.Trial != nil {
			s.try = func(nodes []*inventory.Node) map[string]v1alpha1.Fit {
				options := prove.Options{Namespace: in.Config.Spec.Namespace, OnlyRoom: true}
				options.Workloads = c.Trial.Workloads(in.Config.Spec.Nodes, nodes, nil)
				verdicts, _ := prove.Verdicts(in.Inventory, c.Trial.Objects, options)
				return verdicts
			}
		}
		return r.nodes(s.exactly(c.Count)), r.unusable
	}
	return render.Render(in)
}

// Prove proves a rendered run, with remedies that change its Qualification.
func Prove(q *v1alpha1.Qualification, run *render.Result, platforms func(image string) []string) (*v1alpha1.Proof, []finding.Finding) {
	inv, options := run.Inventory, prove.Options{Namespace: q.Spec.Namespace, Platforms: platforms}
	proof, findings := prove.Prove(inv, run.Named(), options)
	if remedy.Wanted(&proof.Scenarios) {
		trial := run.Trial()
		ranked := newRanking(q, inv, trial.Choice)
		again := func(choice v1alpha1.NodeChoice, edit func(*workload.Workload), scenarios []string) (bool, int) {
			var nodes []*inventory.Node
			names := choice.Names
			if choice.Count != nil && int(*choice.Count) != len(run.Nodes) {
				nodes = ranked.nodes(ranked.order(preferences[0], int(*choice.Count)))
			} else if choice.Count != nil {
				names = run.Nodes
			}
			for _, name := range names {
				if node := inv.Node(name); node != nil {
					nodes = append(nodes, node)
				}
			}
			options.Workloads = trial.Workloads(choice, nodes, edit)
			return remedy.Quick(options)(inv, trial.Objects, scenarios)
		}
		remedy.ForRun(remedy.Run{Config: q, Inventory: inv, Objects: run.Named(), Eligible: trial.Choice.Eligible, Prove: again},
			&proof.Scenarios)
	}
	return proof, prove.AcceptRisk(proof, remedy.Fixes(findings, proof), q.Spec.MaxRisk, v1alpha1.SeverityError)
}
