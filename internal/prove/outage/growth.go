package outage

import (
	"slices"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/admission/note"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/prove/model"
	"github.com/krm-harness/krm-harness/internal/prove/pools"
)

// wanting returns the groups for which another node might answer a question with fits.
func (q *question) wanting() []*group {
	groups := slices.Clone(q.waiting)
	for _, m := range q.movers {
		if !q.outright && !m.sure && !m.service.Bare() && !slices.Contains(groups, m.group) {
			groups = append(groups, m.group)
		}
	}
	return groups
}

// needsOf returns the pods that some outcomes leave without a place.
func needsOf(outcomes []*outcome) (needs []pools.Need) {
	seen := map[*group]bool{}
	for _, o := range outcomes {
		for _, q := range o.questions {
			for _, g := range q.wanting() {
				if !seen[g] {
					seen[g], needs = true, append(needs, pools.NeedOf(o.world.Model, g.revision()))
				}
			}
		}
	}
	return needs
}

// key identifies a question across worlds.
func (q *question) key() string {
	if q.harm == held {
		return q.budget.ref().String()
	}
	return string('0'+rune(q.harm)) + q.service.String()
}

// again judges some sites in a cluster with another inventory.
func (j *judge) again(inv *inventory.Inventory, outcomes []*outcome) (others []*outcome) {
	w := newWorld(j.On(inv), model.WholeOptions{})
	w.allowance /= 10
	for _, o := range outcomes {
		others = append(others, j.judge(w, o.site))
	}
	return others
}

// grow replaces the outcomes that are better once the autoscalers have added nodes.
func (j *judge) grow(outcomes []*outcome) {
	if len(j.Inventory.Pools) == 0 {
		return
	}
	ailing := func() []*outcome {
		return slices.DeleteFunc(slices.Clone(outcomes), func(o *outcome) bool { return len(needsOf([]*outcome{o})) == 0 })
	}
	failures := func(outcomes []*outcome) (count int) {
		for _, o := range outcomes {
			count += len(o.questions)
		}
		return count
	}
	before, lost := ailing(), ""
	if len(before) == 0 {
		return
	}
	if before[0].zone {
		lost = before[0].name
	}
	cluster := pools.Of(j.Inventory, lost)
	added, after := pools.Grow(cluster, needsOf(before), failures(before), max(5, j.mostTrials()),
		func(inv *inventory.Inventory) ([]*outcome, int) {
			others := j.again(inv, before)
			return others, failures(others)
		})
	for i, o := range after {
		if len(o.questions) < len(before[i].questions) {
			// No node is added for some pods, so what they lacked they may still lack.
			for _, q := range before[i].questions {
				ignored := slices.ContainsFunc(q.wanting(), func(g *group) bool { return !cluster.GrowsFor(pools.NeedOf(j.Model, g.revision())) })
				if ignored && !slices.ContainsFunc(o.questions, func(other *question) bool { return other.key() == q.key() }) {
					q.doubt, o.questions = note.PoolIgnores.About(q.service.Object), append(o.questions, q)
				}
			}
			*before[i], before[i].growth = *o, added
		}
	}
	grown := pools.Of(cluster.With(added), lost)
	j.imagine(grown, ailing())
	j.idle = append(j.idle, grown.Idle(needsOf(ailing()))...)
}

// imagine leaves unknown what a node of a size that the inventory does not show could mend.
func (j *judge) imagine(cluster *pools.Cluster, outcomes []*outcome) {
	inv, names := cluster.Imagine(needsOf(outcomes))
	if inv == nil {
		return
	}
	for i, other := range j.again(inv, outcomes) {
		o := outcomes[i]
		for _, q := range o.questions {
			fails := func(still *question) bool {
				return still.key() == q.key() && (still.advice || still.verdict() != v1alpha1.FitUnknown)
			}
			if !q.outright && !slices.ContainsFunc(other.questions, fails) {
				q.doubt = note.PoolMayServe.About(q.service.Object, names)
			}
		}
		o.questions = slices.DeleteFunc(o.questions, func(q *question) bool { return q.advice && q.doubt != nil })
	}
}
