package sim

import (
	"slices"

	"github.com/krm-harness/krm-harness/internal/prove/model"
)

// provisions appends the ways to bind the first of a pod's Immediate claims that is not bound, and reports whether there is one.
func (s *State) provisions(moves []Move, r *model.Revision, pod model.Pod) (_ []Move, waits bool) {
	for _, claim := range r.ClaimsOf(pod.Ordinal) {
		if s.Volumes[claim.ID] == nil && claim.Supply.Immediate {
			for _, volume := range s.ImmediateChoices(claim) {
				moves = append(moves, Move{Revision: r, Pod: pod, Claim: claim, Volume: volume})
			}
			return moves, true
		}
	}
	return moves, false
}

// stageOn returns the stage of a pod that is on a node.
func (s *State) stageOn(r *model.Revision, n int32) model.Stage {
	if claim, _ := s.attachedElsewhere(r, n); claim != nil || n == s.Cordoned && s.Event(r.Workload).Evicts(r.Workload) {
		return model.Starting
	}
	return model.Bound
}

// attachedElsewhere returns a claim that a pod cannot have on a node, and the node that has it.
// The scheduler does not look at this: it binds the pod, which then waits.
func (s *State) attachedElsewhere(r *model.Revision, n int32) (*model.Claim, int32) {
	for _, claim := range r.Claims {
		if volume := s.Volumes[claim.ID]; volume == nil || !claim.AttachesOnce(volume) {
			continue
		}
		if i := slices.IndexFunc(claim.HeldOn, func(other int32) bool { return other != n }); i >= 0 {
			return claim, claim.HeldOn[i]
		}
		for _, user := range claim.Users {
			for stage := model.Bound; stage <= model.Leaving; stage++ {
				// All the pods that have it are on one node.
				if pods := s.At(user, stage); len(pods) > 0 && pods[0].Node != n {
					return claim, pods[0].Node
				}
			}
		}
	}
	return nil, model.Anywhere
}
