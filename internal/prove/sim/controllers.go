package sim

import (
	"slices"

	"github.com/krm-harness/krm-harness/internal/prove/model"
	"github.com/krm-harness/krm-harness/internal/workload"
)

// Census is a workload's pods as its controller counts them.
type Census struct {
	// Ready, Pending and Finished count the pods that need not be replaced.
	Ready, Pending, Finished int
	// Old counts those that must be, and OldPending the ones among them that do not run.
	Old, OldPending  int
	Leaving, Surplus int
}

// Census counts a workload's pods.
func (s *State) Census(w *model.Workload) (c Census) {
	e := s.Event(w)
	for _, r := range w.Revisions {
		bound, pending := s.Count(r, model.Bound), s.Count(r, model.Waiting)+s.Count(r, model.Starting)
		switch {
		case r.Generation == model.Surplus:
			c.Surplus += bound
			continue
		case e.Replaces(r):
			c.Old, c.OldPending = c.Old+bound+pending, c.OldPending+pending
		default:
			c.Ready, c.Pending, c.Finished = c.Ready+bound, c.Pending+pending, c.Finished+s.Count(r, model.Finished)
		}
		c.Leaving += s.Count(r, model.Leaving)
	}
	return c
}

// Done reports whether a workload has no work left.
func (s *State) Done(w *model.Workload) bool {
	c := s.Census(w)
	return c.Ready+c.Finished+c.Old == w.Total && c.Old <= w.Keeps && c.Surplus == 0 && s.Evictable(w) == nil
}

// Held reports whether a workload's stage has yet to begin. Of the earlier ones, it heeds those whose event has begun.
func (s *State) Held(w *model.Workload) bool {
	return s.Event(w).Staged && slices.ContainsFunc(w.After, func(earlier *model.Workload) bool {
		e := s.Event(earlier)
		return e != nil && e.Staged && (!s.Done(earlier) || earlier.Finishes() && s.Count(earlier.Current, model.Bound) > 0)
	})
}

// Waiting reports whether a workload has begun, and has work left. Where no step is possible, it is stuck.
func (s *State) Waiting(w *model.Workload) bool { return s.Event(w) != nil && !s.Done(w) && !s.Held(w) }

// AllDone reports whether none of the workloads has work left.
func (s *State) AllDone(workloads []*model.Workload) bool {
	return !slices.ContainsFunc(workloads, func(w *model.Workload) bool { return !s.Done(w) })
}

// wantsPod reports whether the controller would create a pod now, quota aside. It is not for a DaemonSet.
func (s *State) wantsPod(w *model.Workload, c Census) bool {
	made := c.Ready + c.Pending
	switch {
	case made >= w.Size, w.IsBare() && s.Event(w).Drains, w.Ordered && !w.Numbered && c.Pending > 0:
		return false
	case w.Finishes():
		return made+c.Finished < w.Total
	case w.Kind == workload.StatefulSet:
		// The new pod takes the old one's name, so that must be gone.
		return c.Old+c.Leaving+made < w.Size
	case w.Update == workload.Recreate && !s.Event(w).Drains:
		return c.Old+c.Leaving == 0
	}
	return c.Old+made < w.Size+w.Surge
}

// wanted returns the ordinals of the pods of which the controller would create any one now. It is valid until the next call.
func (s *State) wanted(w *model.Workload) []int32 {
	s.missing = s.missing[:0]
	switch {
	case !s.wantsPod(w, s.Census(w)):
		return nil
	case !w.Numbered:
		return append(s.missing, 0)
	}
	stages := make([]model.Stage, w.Size)
	for _, r := range w.Revisions {
		for stage := model.Waiting; stage <= model.Leaving && r.Generation != model.Surplus; stage++ {
			for _, pod := range s.At(r, stage) {
				stages[pod.Ordinal] = stage
			}
		}
	}
	for ordinal, stage := range stages {
		if stage == model.Absent {
			s.missing = append(s.missing, int32(ordinal))
		}
		if w.Ordered && stage != model.Bound {
			break
		}
	}
	s.Steps += w.Size / 4
	return s.missing
}

// tracks reports whether a pod is created in a step of its own. In a drain, a lower ordinal may go missing while a higher one waits.
func (s *State) tracks(w *model.Workload) bool {
	return w.Tracked || w.Numbered && w.Ordered && s.Event(w).Drains
}

// hasOld reports whether a node holds a pod of the workload that must be replaced.
func (s *State) hasOld(w *model.Workload, n int32) bool {
	return slices.ContainsFunc(s.Hosted[n], func(r *model.Revision) bool { return r.Workload == w && s.Event(w).Replaces(r) })
}

// wantsPodOn is wantsPod for a DaemonSet and a node that is owed one.
func (s *State) wantsPodOn(w *model.Workload, n int32) bool {
	return !s.hasOld(w, n) || s.Count(s.Target(w), model.Waiting) < w.Surge
}

// mayDelete reports whether the controller would delete an old pod now, and whether only some clusters would.
func mayDelete(w *model.Workload, c Census) (may, optional bool) {
	missing := w.Size - c.Old - c.Ready
	switch {
	case c.Old <= w.Keeps:
		return false, false
	case w.Update == workload.Recreate, w.IsDaemon() && w.Surge > 0:
		return true, false
	case w.AllAtOnce:
		return c.Ready == w.Size || -missing >= w.Surge, false
	case w.Kind == workload.StatefulSet:
		// maxUnavailable is behind a feature gate. Without it, one pod goes at a time.
		return missing < max(1, w.Unavailable), missing > 0
	}
	return missing < w.Unavailable, false
}

// Exhausted returns the first limit that has no room for another of a revision's pods, or -1.
func (s *State) Exhausted(r *model.Revision) int {
	for l, amount := range r.Usage {
		if amount > 0 && s.Spent[l]+amount > s.Limits[l].Room() {
			return l
		}
	}
	return -1
}
