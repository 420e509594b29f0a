package sim

import (
	"slices"

	"github.com/krm-harness/krm-harness/internal/prove/filter"
	"github.com/krm-harness/krm-harness/internal/prove/model"
)

// Horizon bounds the moves that are listed for one workload.
type Horizon struct {
	// Most is the number of nodes to offer for one step, and First where to start looking.
	Most, First int
	// HoldJobs keeps a Job's pod on its node until a step of its own, even where that cannot matter.
	HoldJobs bool
}

// Additions appends the workload's possible steps that create, bind or start a pod.
func (s *State) Additions(moves []Move, w *model.Workload, h Horizon) []Move {
	if s.Held(w) {
		return moves
	}
	target, start := s.Target(w), len(moves)
	for _, r := range w.Revisions {
		for _, pod := range s.At(r, model.Starting) {
			if s.stageOn(r, pod.Node) == model.Bound {
				moves = append(moves, Move{Revision: r, Pod: pod, From: model.Starting, To: model.Bound})
			}
		}
		if r.Spare > 0 {
			moves = s.spareAdditions(moves, r, h)
		}
	}
	if w.IsDaemon() {
		return s.daemonAdditions(moves, target, h)
	}
	for _, ordinal := range s.wanted(w) {
		pod := model.Pod{Node: model.Anywhere, Ordinal: ordinal}
		switch {
		case len(moves)-start >= h.Most:
		case !s.tracks(w):
			moves = s.bindings(moves, Move{Revision: target, Pod: pod}, h)
		case s.Exhausted(target) < 0:
			moves = append(moves, Move{Revision: target, Pod: pod, To: model.Waiting})
		}
	}
	for i, pod := range s.At(target, model.Waiting) {
		if i == 0 || w.Numbered && len(moves)-start < h.Most {
			moves = s.bindings(moves, Move{Revision: target, Pod: pod, From: model.Waiting}, h)
		}
	}
	return moves
}

// spareAdditions scales an outdated revision up, which happens only if its ReplicaSet is quicker than the update.
func (s *State) spareAdditions(moves []Move, r *model.Revision, h Horizon) []Move {
	w, pod := r.Workload, model.Pod{Node: model.Anywhere}
	c := s.Census(w)
	if s.Count(r, model.Owed) > 0 && c.Ready == 0 && c.Old > 0 && c.Old < w.Size && c.Old+c.Pending < w.Size+w.Surge && s.Exhausted(r) < 0 {
		moves = append(moves, Move{Revision: r, Pod: pod, From: model.Owed, To: model.Waiting, Optional: true})
	}
	if s.Count(r, model.Waiting) > 0 {
		moves = s.bindings(moves, Move{Revision: r, Pod: pod, From: model.Waiting}, h)
	}
	return moves
}

// bindings appends a copy of a move for each node that can take its pod.
func (s *State) bindings(moves []Move, mv Move, h Horizon) []Move {
	r := mv.Revision
	if moves, waits := s.provisions(moves, r, mv.Pod); waits {
		return moves
	}
	v, nodes := s.Look(r, mv.Ordinal), s.Rules.Of(r).Nodes.List
	for i, found := 0, 0; i < len(nodes) && found < h.Most; i++ {
		if mv.Node = nodes[(h.First+i)%len(nodes)]; v.Refuses(mv.Node) != filter.None {
			continue
		}
		if mv.To = s.stageOn(r, mv.Node); r.Workload.Finishes() && !r.Lingers && !h.HoldJobs {
			mv.To = model.Finished
		}
		moves = append(moves, mv)
		found++
	}
	return moves
}

func (s *State) daemonAdditions(moves []Move, r *model.Revision, h Horizon) []Move {
	w, start := r.Workload, len(moves)
	if s.Count(r, model.Waiting)+s.Count(r, model.Owed) == 0 {
		return moves
	}
	moves, waits := s.provisions(moves, r, model.Pod{Node: model.Anywhere})
	if waits {
		return moves
	}
	v := s.Look(r, 0)
	for _, from := range []model.Stage{model.Waiting, model.Owed} {
		for _, pod := range slices.Backward(s.At(r, from)) {
			switch {
			case len(moves)-start >= h.Most:
				return moves
			case from == model.Owed && !s.wantsPodOn(w, pod.Node):
			case from == model.Owed && w.Tracked:
				if s.Exhausted(r) < 0 {
					moves = append(moves, Move{Revision: r, Pod: pod, From: from, To: model.Waiting})
				}
			case v.Refuses(pod.Node) == filter.None:
				moves = append(moves, Move{Revision: r, Pod: pod, From: from, To: s.stageOn(r, pod.Node)})
			}
		}
	}
	return moves
}

// Removals appends the workload's possible steps that delete or evict a pod, or let one finish or vanish.
// A controller ranks its pods by age and more, so any of them may be next, unless they are numbered.
func (s *State) Removals(moves []Move, w *model.Workload, h Horizon) []Move {
	if s.Held(w) {
		return moves
	}
	e, c := s.Event(w), s.Census(w)
	may, optional := mayDelete(w, c)
	for _, r := range w.Revisions {
		mv := Move{Revision: r, From: model.Bound}
		if r.Lingers {
			mv.To = model.Leaving
		}
		moves = s.offer(moves, Move{Revision: r, From: model.Leaving}, h, nil)
		switch replaced := e.Replaces(r); {
		case w.Finishes():
			mv.To = model.Finished
			moves = s.offer(moves, mv, h, nil)
		case r.Generation == model.Surplus, !replaced && c.Ready > w.Size:
			moves = s.offer(moves, mv, h, nil)
		case replaced && may && c.OldPending > 0:
			// Pods that do not run go first.
			moves = s.offer(s.offer(moves, Move{Revision: r, From: model.Waiting}, h, nil), Move{Revision: r, From: model.Starting}, h, nil)
		case replaced && may:
			mv.Optional = optional
			moves = s.offer(moves, mv, h, s.nextToGo(w))
		case e.Evicts(w) && s.Cordoned != model.Anywhere && slices.Contains(s.Hosted[s.Cordoned], r) && s.Forbids(r) == nil:
			moves = s.offer(moves, mv, h, func(pod model.Pod) bool { return pod.Node == s.Cordoned })
		}
	}
	return moves
}

// offer appends a copy of a move for each pod that it applies to and that a test, if there is one, allows.
func (s *State) offer(moves []Move, mv Move, h Horizon, allowed func(model.Pod) bool) []Move {
	pods := s.At(mv.Revision, mv.From)
	for i, found := len(pods)-1, 0; i >= 0 && found < h.Most; i-- {
		s.Steps++
		if mv.Pod = pods[i]; allowed == nil || allowed(mv.Pod) {
			moves = append(moves, mv)
			found++
		}
	}
	return moves
}

// nextToGo returns the test for the old pods that a controller may delete next, or nil for any.
func (s *State) nextToGo(w *model.Workload) func(model.Pod) bool {
	switch {
	case w.IsDaemon() && w.Surge > 0:
		target := s.Target(w)
		return func(pod model.Pod) bool {
			return slices.Contains(s.Hosted[pod.Node], target) && !slices.Contains(s.At(target, model.Starting), pod)
		}
	case w.Numbered:
		var highest int32
		for _, r := range w.Revisions {
			for _, pod := range s.At(r, model.Bound) {
				if s.Event(w).Replaces(r) {
					highest = max(highest, pod.Ordinal)
				}
			}
		}
		return func(pod model.Pod) bool { return pod.Ordinal == highest }
	}
	return nil
}
