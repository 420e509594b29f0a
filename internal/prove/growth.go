package prove

import (
	"slices"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/admission/note"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/prove/model"
	"github.com/krm-harness/krm-harness/internal/prove/pools"
)

// growthSteps bounds each proof of a grown cluster. More nodes make an easier question than a longer search would.
const growthSteps = 2_000_000

// grow replaces each answer that is better once the autoscalers have added nodes, and returns those nodes by scenario.
func (p *prover) grow(answers []*answer, on func(*inventory.Inventory) *model.Cluster) map[string][]v1alpha1.AddedNodes {
	const work, fewestTries, mostTries = 2_000_000, 5, 20
	inv, growth := p.cluster.Inventory, map[string][]v1alpha1.AddedNodes{}
	for i, a := range answers {
		if len(inv.Pools) == 0 || len(a.needs()) == 0 {
			continue
		}
		again := func(inv *inventory.Inventory) (*answer, int) {
			options := p.options
			options.Scenarios, options.Steps = []string{a.name}, growthSteps
			other := newProver(on(inv), options)
			other.explains = true
			grown := other.answers()[0]
			return grown, grown.failures()
		}
		cluster, tries := pools.Of(inv, ""), min(max(work/(len(a.Workloads)*(len(inv.Nodes)+300)), fewestTries), mostTries)
		if added, grown := pools.Grow(cluster, a.needs(), a.failures(), tries, again); grown != nil {
			grown.doubtGrowth(a, cluster)
			grown.notes.Assume("for %s, the autoscaler adds %s", a.name, pools.Words(inv, added))
			answers[i], growth[a.name] = grown, added
		}
		cluster = pools.Of(answers[i].Inventory, "")
		for _, reason := range cluster.Idle(answers[i].needs()) {
			answers[i].notes.Assume("%s", reason)
		}
		if imagined, names := cluster.Imagine(answers[i].needs()); imagined != nil {
			other, _ := again(imagined)
			answers[i].doubtPools(other, names)
		}
	}
	return growth
}

func (o *outcome) fails() bool {
	return o.verdict == v1alpha1.AtRisk || o.verdict == v1alpha1.DoesNotFit
}

// needs returns the pods of the workloads that may be left waiting. No node is added for a DaemonSet's.
func (a *answer) needs() (needs []pools.Need) {
	for _, o := range a.outcomes {
		for _, w := range o.workloads {
			if o.modelled != v1alpha1.Fits && !w.IsDaemon() {
				needs = append(needs, pools.NeedOf(a.Model, w.Current))
			}
		}
	}
	return needs
}

func (a *answer) failures() (count int) {
	for _, o := range a.outcomes {
		if o.modelled != v1alpha1.Fits {
			count++
		}
	}
	return count
}

func (o *outcome) leaveUnknown(d *note.Doubt, values ...any) {
	o.verdict = v1alpha1.FitUnknown
	o.causes.Doubt(d, o.object, values...)
}

// doubtGrowth covers the pods that fit on the added nodes, and may never see one: the scheduler
// preempts before any autoscaler acts, and the cluster autoscaler ignores the lowest priorities.
func (a *answer) doubtGrowth(before *answer, cluster *pools.Cluster) {
	for _, was := range before.outcomes {
		if was.verdict == v1alpha1.Fits {
			continue
		}
		ignored := slices.ContainsFunc(was.workloads,
			func(w *model.Workload) bool { return !cluster.GrowsFor(pools.NeedOf(before.Model, w.Current)) })
		switch o := a.byObject[was.object]; {
		case o == nil || o.object == nil || o.verdict != v1alpha1.Fits:
		case slices.ContainsFunc(was.causes, func(n note.Note) bool { return n.Doubt == note.Preemption }):
			o.leaveUnknown(note.Preemption)
		case ignored:
			o.leaveUnknown(note.PoolIgnores)
		}
	}
	a.conclude()
}

// doubtPools leaves unknown each failure that is gone in a cluster with imagined nodes.
func (a *answer) doubtPools(imagined *answer, pools string) {
	for _, o := range a.outcomes {
		if !o.fails() || len(o.workloads) == 0 {
			continue
		}
		if other := imagined.byObject[o.object]; other != nil && !other.fails() {
			o.leaveUnknown(note.PoolMayServe, pools)
		}
	}
	a.conclude()
}
