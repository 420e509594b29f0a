package solve

import (
	"fmt"
	"slices"

	"github.com/krm-harness/krm-harness/internal/admission/note"
	"github.com/krm-harness/krm-harness/internal/prove/filter"
	"github.com/krm-harness/krm-harness/internal/prove/model"
	"github.com/krm-harness/krm-harness/internal/prove/sim"
	"github.com/krm-harness/krm-harness/internal/prove/solve/outlook"
	"github.com/krm-harness/krm-harness/internal/text"
)

// noFirstStep looks at a workload whose running pods all stay until its first new one runs,
// with every other pod out of the way that can leave at all.
func (z census) noFirstStep() *Shortfall {
	var s *sim.State
	for _, t := range z.Tasks {
		if z.Start != nil || t.Lead() == 0 || !t.Whole || t.IsDaemon() {
			continue
		}
		if s == nil {
			s = sim.NewState(z.World)
			for _, other := range z.Outlook.Tasks {
				for _, r := range other.Revisions {
					if !slices.Contains(other.Standing, r) {
						each([]*model.Revision{r}, s.Remove)
					}
				}
			}
		}
		each(t.Old, s.Add)
		overQuota, v := s.Exhausted(t.Target) >= 0, s.Look(t.Target, 0)
		// More pods can satisfy a spread or an affinity, but nothing else.
		if overQuota || !slices.ContainsFunc(t.Rules.Nodes.List, func(n int32) bool {
			return slices.Contains([]filter.Reason{filter.None, filter.Skewed, filter.NoAffinity, filter.NoVolume}, v.Refuses(n))
		}) {
			return &Shortfall{Workload: t.Workload, Alone: true}
		}
		each(t.Old, s.Remove)
	}
	return nil
}

func each(revisions []*model.Revision, change func(*model.Revision, model.Stage, model.Pod)) {
	for _, r := range revisions {
		for _, pod := range r.Running {
			change(r, model.Bound, pod)
		}
	}
}

// neverDrained finds a workload for which some node that it is on cannot be drained, wherever it starts.
func (z census) neverDrained() *Shortfall {
	for _, t := range z.Tasks {
		if !t.Binds {
			continue
		}
		if t.IsBare() {
			return &Shortfall{Workload: t.Workload, Alone: true}
		}
		if !slices.ContainsFunc(t.Present(), func(r *model.Revision) bool { return !r.NeverEvicted() }) {
			return &Shortfall{Problem: sim.WhyNoEviction(t.Target), Workload: t.Workload, Alone: true}
		}
		sites, anywhere := z.Sites(t, t.Rules.Nodes.List)
		if !anywhere && len(sites) > 0 && t.RunningPods() == 0 && !slices.ContainsFunc(sites, func(site []int32) bool { return len(site) > 1 }) {
			return &Shortfall{Workload: t.Workload, Alone: true}
		}
		if places := z.placesAfterDrain(t); t.RunningPods() == 0 && places < int64(t.Size) {
			message := fmt.Sprintf("it needs %s, and once one of its nodes is drained the others can take only %d",
				text.Count(t.Size, "pod"), places)
			return &Shortfall{Problem: note.Problem{Object: t.Object, Message: message}, Workload: t.Workload, Alone: true}
		}
	}
	return nil
}

// placesAfterDrain returns the most places that a task has without one of the nodes that can take its pods.
func (z census) placesAfterDrain(t *outlook.Task) (most int64) {
	byNode, bound := z.placesByNode(t, z.Free)
	var sum, least int64
	for _, places := range byNode {
		if places = min(places, int64(t.Size)); places > 0 && (least == 0 || places < least) {
			least = places
		}
		sum += places
	}
	return min(bound, sum-least)
}
