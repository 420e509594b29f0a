package sim

import (
	"maps"
	"slices"

	"github.com/krm-harness/krm-harness/internal/prove/filter"
	"github.com/krm-harness/krm-harness/internal/prove/model"
)

// Move is one step. Most take one pod of a revision from a stage to a later one.
type Move struct {
	Revision *model.Revision
	model.Pod
	From, To model.Stage
	// Optional marks a step that some clusters take and others do not.
	Optional bool
	// Event is set if the move begins it for the revision's workload or, with no revision, cordons the node.
	Event *Event
	// Claim is set if the move binds it to Volume, for a pod of the revision.
	Claim  *model.Claim
	Volume *model.Volume
}

// Binds reports whether the move is the scheduler's choice of a node.
func (mv Move) Binds() bool { return mv.From < model.Starting && mv.To >= model.Starting }

// Frees reports whether the move is a step towards taking a pod off its node.
func (mv Move) Frees() bool { return mv.From == model.Bound || mv.From == model.Leaving }

// State is a placement, and the moves that led to it.
type State struct {
	*World
	*model.Placement
	Trail []Move

	view *filter.View
	// events has, by workload, those that have begun.
	events [][]*Event
	// boundAt has, by claim, the length of the trail when the scheduler bound it.
	boundAt []int
	missing []int32
}

// NewState returns the state before any event.
func NewState(w *World) *State {
	now := w.NewPlacement()
	return &State{
		World: w, Placement: now, view: w.Rules.NewView(now), events: make([][]*Event, len(w.Workloads)), boundAt: make([]int, len(w.Claims)),
	}
}

// Look returns the scheduler's view of a pod. It is valid until the next look or move.
func (s *State) Look(r *model.Revision, ordinal int32) *filter.View { return s.view.Look(r, ordinal) }

// Event returns the last event that began for a workload, or nil.
func (s *State) Event(w *model.Workload) *Event {
	if events := s.events[w.ID]; len(events) > 0 {
		return events[len(events)-1]
	}
	return nil
}

// Target returns the revision that a workload's controller is making.
func (s *State) Target(w *model.Workload) *model.Revision { return s.Event(w).Targets[w.ID] }

// Variants returns the nodes with which an event can begin. Each of them must end well.
// It is just Anywhere, unless the event drains a node that holds some of the workloads' pods.
func (s *State) Variants(e *Event, workloads []*model.Workload) []int32 {
	nodes := map[int32]bool{}
	for _, w := range workloads {
		if !e.Evicts(w) {
			continue
		}
		for _, r := range w.Revisions {
			for _, pod := range s.At(r, model.Bound) {
				nodes[pod.Node] = true
			}
		}
	}
	if len(nodes) == 0 {
		return []int32{model.Anywhere}
	}
	return slices.Sorted(maps.Keys(nodes))
}

// Begin sets the workloads' controllers to work, in one of the event's variants.
func (s *State) Begin(e *Event, workloads []*model.Workload, node int32) {
	if node != model.Anywhere {
		s.Apply(Move{Event: e, Pod: model.Pod{Node: node}})
	}
	for _, w := range workloads {
		evicted := node != model.Anywhere && e.Evicts(w) &&
			slices.ContainsFunc(s.Hosted[node], func(r *model.Revision) bool { return r.Workload == w })
		if s.Event(w) == nil || s.Target(w) != e.Targets[w.ID] || evicted {
			s.Apply(Move{Event: e, Revision: e.Targets[w.ID], Pod: model.Pod{Node: model.Anywhere}})
		}
	}
}

// Apply makes a move.
func (s *State) Apply(mv Move) {
	s.Steps++
	s.Trail = append(s.Trail, mv)
	r := mv.Revision
	switch {
	case mv.Claim != nil:
		s.Bind(mv.Claim, mv.Volume)
	case r == nil:
		s.Cordoned = mv.Node
	case mv.Event != nil:
		s.events[r.Workload.ID] = append(s.events[r.Workload.ID], mv.Event)
		s.owe(r.Workload)
	default:
		if mv.Binds() {
			s.bindClaims(mv)
		}
		s.Remove(r, mv.From, mv.Pod)
		s.Add(r, mv.To, mv.Pod)
		if s.leavesGap(mv) {
			s.Add(s.Target(r.Workload), model.Owed, mv.Pod)
		}
	}
}

// Rewind takes moves back until the trail has that length.
func (s *State) Rewind(length int) {
	for len(s.Trail) > length {
		s.undo(s.Trail[len(s.Trail)-1])
		s.Trail = s.Trail[:len(s.Trail)-1]
	}
}

func (s *State) undo(mv Move) {
	s.Steps++
	r := mv.Revision
	switch {
	case mv.Claim != nil:
		s.Bind(mv.Claim, nil)
	case r == nil:
		s.Cordoned = model.Anywhere
	case mv.Event != nil:
		s.CancelOwed(r.Workload)
		s.events[r.Workload.ID] = s.events[r.Workload.ID][:len(s.events[r.Workload.ID])-1]
	default:
		if s.leavesGap(mv) {
			s.Remove(s.Target(r.Workload), model.Owed, mv.Pod)
		}
		s.Remove(r, mv.To, mv.Pod)
		s.Add(r, mv.From, mv.Pod)
		if mv.Binds() {
			s.unbindClaims(mv)
		}
	}
}

// owe enters the pods that a workload is owed when its event begins.
func (s *State) owe(w *model.Workload) {
	e := s.Event(w)
	for _, r := range w.Revisions {
		for range r.Spare {
			s.Add(r, model.Owed, model.Pod{Node: model.Anywhere})
		}
	}
	for _, n := range w.Targets {
		// With a surge, a node is owed its new pod from the start. Without, it is once the old one is deleted.
		served := func(r *model.Revision) bool { return r.Workload == w && (w.Surge == 0 || !e.Replaces(r)) }
		if !slices.ContainsFunc(s.Hosted[n], served) {
			s.Add(e.Targets[w.ID], model.Owed, model.Pod{Node: n})
		}
	}
}

// leavesGap reports whether a move deletes a DaemonSet's pod that is yet to be replaced.
func (s *State) leavesGap(mv Move) bool {
	w := mv.Revision.Workload
	return mv.From == model.Bound && w.IsDaemon() && w.Surge == 0 && s.Event(w).Replaces(mv.Revision)
}

// bindClaims gives a pod's claims their volumes as it gets its node.
func (s *State) bindClaims(mv Move) {
	claims := mv.Revision.ClaimsOf(mv.Ordinal)
	if !slices.ContainsFunc(claims, func(c *model.Claim) bool { return s.Volumes[c.ID] == nil }) {
		return
	}
	for i, volume := range s.Look(mv.Revision, mv.Ordinal).Volumes(mv.Node) {
		if claim := claims[i]; s.Volumes[claim.ID] == nil {
			s.Bind(claim, volume)
			s.boundAt[claim.ID] = len(s.Trail)
		}
	}
}

func (s *State) unbindClaims(mv Move) {
	for _, claim := range mv.Revision.ClaimsOf(mv.Ordinal) {
		if s.boundAt[claim.ID] == len(s.Trail) {
			s.Bind(claim, nil)
			s.boundAt[claim.ID] = 0
		}
	}
}
