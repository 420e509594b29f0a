package forecast

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"

	"github.com/krm-harness/krm-harness/internal/prove/model"
	"github.com/krm-harness/krm-harness/internal/prove/sim"
)

// Each plugin scores a node from 0 to topScore, and the default profile weighs them so.
// The two of resources weigh 1. So does image locality, which no inventory shows.
const (
	topScore           = 100
	taintWeight        = 3
	nodeAffinityWeight = 2
	spreadWeight       = 2
	podAffinityWeight  = 2
)

// scorer holds what the scores need that no move changes.
type scorer struct {
	*sim.World
	resources *resources
	// preferences is by revision, and filled on demand.
	preferences []*preferences
	attracted   [][]tally
}

// preferences is what a revision's pods would like of nodes, and of each other.
type preferences struct {
	// taints and affinity are raw scores by node, or nil where all are 0.
	taints, affinity []int64
	spreads          []softSpread
}

func newScorer(world *sim.World) *scorer {
	s := &scorer{World: world, resources: newResources(world.Model), preferences: make([]*preferences, len(world.Revisions))}
	s.attracted = s.attractions()
	return s
}

// score returns the scheduler's total for each of the feasible nodes.
func (s *scorer) score(now *model.Placement, r *model.Revision, nodes []int32) []int64 {
	totals := make([]int64, len(nodes))
	if len(nodes) == 1 {
		return totals
	}
	if s.preferences[r.ID] == nil {
		pod := r.Workload.Pod
		s.preferences[r.ID] = &preferences{s.taintScores(pod), s.affinityScores(pod), s.softSpreads(r)}
	}
	wants := s.preferences[r.ID]
	add := func(weight int64, scores []int64) {
		for i, score := range scores {
			totals[i] += weight * score
		}
	}
	add(1, s.resources.scores(now, r, nodes))
	add(-taintWeight, shares(wants.taints, nodes))
	add(nodeAffinityWeight, shares(wants.affinity, nodes))
	add(spreadWeight, spreadScores(now, wants.spreads, nodes))
	add(podAffinityWeight, attractionScores(now, s.attracted[r.ID], nodes))
	return totals
}

// shares scales some nodes' raw scores so that the highest is topScore.
func shares(raw []int64, nodes []int32) []int64 {
	if raw == nil {
		return nil
	}
	scores := make([]int64, len(nodes))
	for i, n := range nodes {
		scores[i] = raw[n]
	}
	highest := max(1, slices.Max(scores))
	for i := range scores {
		scores[i] = topScore * scores[i] / highest
	}
	return scores
}

// taintScores counts each node's PreferNoSchedule taints that the pod does not tolerate.
func (s *scorer) taintScores(pod *corev1.Pod) (counts []int64) {
	for n, node := range s.Inventory.Nodes {
		for _, taint := range node.Taints {
			if taint.Effect != corev1.TaintEffectPreferNoSchedule ||
				corev1helpers.TolerationsTolerateTaint(klog.Logger{}, pod.Spec.Tolerations, &taint, false) {
				continue
			}
			if counts == nil {
				counts = make([]int64, len(s.Free))
			}
			counts[n]++
		}
	}
	return counts
}

// affinityScores adds up the weights of the preferred node affinity terms that each node meets.
func (s *scorer) affinityScores(pod *corev1.Pod) []int64 {
	if pod.Spec.Affinity == nil || pod.Spec.Affinity.NodeAffinity == nil {
		return nil
	}
	terms, err := nodeaffinity.NewPreferredSchedulingTerms(pod.Spec.Affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution)
	if err != nil {
		return nil // admission reports it
	}
	sums := make([]int64, len(s.Free))
	for n, node := range s.Inventory.Nodes {
		var labelled corev1.Node
		labelled.Name, labelled.Labels = node.Name, node.Labels
		sums[n] = terms.Score(&labelled)
	}
	return sums
}
