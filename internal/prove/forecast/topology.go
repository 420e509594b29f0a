package forecast

import (
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/internal/prove/filter"
	"github.com/krm-harness/krm-harness/internal/prove/model"
	"github.com/krm-harness/krm-harness/internal/workload"
)

// tally counts some pods in each domain of a topology.
type tally struct {
	topology *model.Topology
	// residents is by domain, and may be nil.
	residents []int64
	revisions []*model.Revision
	weight    int64
}

// tallyOf counts the pods that one of a revision's terms selects.
func (s *scorer) tallyOf(r *model.Revision, term corev1.PodAffinityTerm) tally {
	revisions, pods := s.Rules.Selected(filter.CompileTerms([]corev1.PodAffinityTerm{term}, r.Workload.Namespace, r.Labels)[0])
	t := tally{topology: s.Topology(term.TopologyKey), revisions: revisions, weight: 1}
	t.residents = make([]int64, len(t.topology.Sizes))
	for _, pod := range pods {
		for _, n := range pod.Nodes {
			if s.Stays(pod) {
				t.enter(t.residents, n)
			}
		}
	}
	return t
}

func (t tally) enter(counts []int64, n int32) {
	if domain := t.topology.Domain[n]; domain != model.NoDomain {
		counts[domain]++
	}
}

// counts returns the pods in each domain, up to a stage.
func (t tally) counts(now *model.Placement, last model.Stage) []int64 {
	counts := make([]int64, len(t.topology.Sizes))
	copy(counts, t.residents)
	for _, r := range t.revisions {
		for stage := model.Starting; stage <= last; stage++ {
			now.Steps += now.Count(r, stage)
			for _, pod := range now.At(r, stage) {
				t.enter(counts, pod.Node)
			}
		}
	}
	return counts
}

// softSpread is a ScheduleAnyway constraint.
type softSpread struct {
	tally
	maxSkew int32
	// own is set unless the scheduler added it. A node that lacks the key of a pod's own constraint scores 0.
	own bool
}

func (s *scorer) softSpreads(r *model.Revision) (spreads []softSpread) {
	w := r.Workload
	for _, c := range w.Pod.Spec.TopologySpreadConstraints {
		if c.WhenUnsatisfiable == corev1.ScheduleAnyway {
			term := corev1.PodAffinityTerm{TopologyKey: c.TopologyKey, LabelSelector: c.LabelSelector, MatchLabelKeys: c.MatchLabelKeys}
			spreads = append(spreads, softSpread{s.tallyOf(r, term), c.MaxSkew, true})
		}
	}
	if len(w.Pod.Spec.TopologySpreadConstraints) > 0 || w.Selector == nil || w.Finishes() {
		return spreads
	}
	// A pod with no constraint is spread among those of its owner, which for a Deployment is one ReplicaSet.
	byOwner := func(key string, maxSkew int32) softSpread {
		term := corev1.PodAffinityTerm{TopologyKey: key, LabelSelector: w.Selector}
		t := s.tallyOf(r, term)
		if w.Kind != workload.StatefulSet {
			t.revisions, t.residents = []*model.Revision{r}, nil
		}
		return softSpread{tally: t, maxSkew: maxSkew}
	}
	return []softSpread{byOwner(corev1.LabelHostname, 3), byOwner(corev1.LabelTopologyZone, 5)}
}

// spreadScores favours the domains with the fewest pods, and weighs a topology by how many domains the nodes span.
func spreadScores(now *model.Placement, spreads []softSpread, nodes []int32) []int64 {
	ignored := func(n int32) bool {
		return slices.ContainsFunc(spreads, func(s softSpread) bool { return s.own && s.topology.Domain[n] == model.NoDomain })
	}
	scored := slices.DeleteFunc(slices.Clone(nodes), ignored)
	if len(spreads) == 0 || len(scored) == 0 {
		return nil
	}
	sums := make([]float64, len(scored))
	for _, s := range spreads {
		counts, weight := s.counts(now, model.Bound), math.Log(float64(s.span(scored)+2))
		for i, n := range scored {
			if domain := s.topology.Domain[n]; domain != model.NoDomain {
				// The conversion keeps the product from being fused with the sum, which only some processors do.
				sums[i] += float64(float64(counts[domain])*weight) + float64(s.maxSkew-1)
			}
		}
	}
	lowest, highest := int64(math.Round(slices.Min(sums))), int64(math.Round(slices.Max(sums)))
	scores := make([]int64, len(nodes))
	for i, n := range nodes {
		if ignored(n) {
			continue
		}
		if scores[i] = topScore; highest > 0 {
			scores[i] = topScore * (highest + lowest - int64(math.Round(sums[0]))) / highest
		}
		sums = sums[1:]
	}
	return scores
}

// span counts the domains of some nodes. Those without the label count as one more.
func (t tally) span(nodes []int32) (domains int) {
	seen := make([]bool, len(t.topology.Sizes)+1)
	for _, n := range nodes {
		if i := t.topology.Domain[n] - model.NoDomain; !seen[i] {
			seen[i] = true
			domains++
		}
	}
	return domains
}

// softTerms returns a pod's preferred terms, those of anti-affinity with negative weights.
func softTerms(affinity *corev1.Affinity) (terms []corev1.WeightedPodAffinityTerm) {
	if affinity != nil && affinity.PodAffinity != nil {
		terms = slices.Clone(affinity.PodAffinity.PreferredDuringSchedulingIgnoredDuringExecution)
	}
	if affinity != nil && affinity.PodAntiAffinity != nil {
		for _, term := range affinity.PodAntiAffinity.PreferredDuringSchedulingIgnoredDuringExecution {
			term.Weight = -term.Weight
			terms = append(terms, term)
		}
	}
	return terms
}

// attractions returns, by revision, its own soft terms, and the terms of the run's other pods that select it.
// The inventory does not keep the soft terms of running pods, so an old revision is taken to have its workload's.
func (s *scorer) attractions() [][]tally {
	tallies := make([][]tally, len(s.Revisions))
	for _, r := range s.Revisions {
		enter := func(term corev1.PodAffinityTerm, weight int32) tally {
			t := s.tallyOf(r, term)
			t.weight = int64(weight)
			for _, other := range t.revisions {
				tallies[other.ID] = append(tallies[other.ID], tally{topology: t.topology, revisions: []*model.Revision{r}, weight: t.weight})
			}
			return t
		}
		for _, term := range softTerms(r.Workload.Pod.Spec.Affinity) {
			own := enter(term.PodAffinityTerm, term.Weight)
			tallies[r.ID] = append(tallies[r.ID], own)
		}
		attract, _ := workload.AffinityTerms(r.Workload.Pod.Spec.Affinity)
		for _, term := range attract {
			enter(term, 1)
		}
	}
	return tallies
}

// attractionScores adds up the weights of the pods in each node's domains, and stretches the sums from 0 to topScore.
func attractionScores(now *model.Placement, tallies []tally, nodes []int32) []int64 {
	if len(tallies) == 0 {
		return nil
	}
	scores := make([]int64, len(nodes))
	for _, t := range tallies {
		counts := t.counts(now, model.Leaving)
		for i, n := range nodes {
			if domain := t.topology.Domain[n]; domain != model.NoDomain {
				scores[i] += t.weight * counts[domain]
			}
		}
	}
	lowest, highest := slices.Min(scores), slices.Max(scores)
	for i := range scores {
		scores[i] = topScore * (scores[i] - lowest) / max(1, highest-lowest)
	}
	return scores
}
