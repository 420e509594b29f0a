package prove

import (
	"slices"

	"github.com/krm-harness/krm-harness/internal/workload"
)

// horizon bounds the moves that are listed for one unit.
type horizon struct {
	// most is the number of nodes to offer for one step, and first where to start looking.
	most, first int
	// holdJobs keeps a Job's pod on its node until a step of its own, even where that cannot matter.
	holdJobs bool
}

// active returns the class that the unit's controller is making.
func (s *state) active(u *unit) *class {
	if s.rolling[u.id] {
		return u.next
	}
	return u.current
}

// wantsPod reports whether the controller would create a pod now, quota aside. It is not for a DaemonSet.
func (s *state) wantsPod(u *unit) bool {
	c := s.active(u)
	pending := s.count(c, waiting)
	made := pending + s.count(c, bound)
	if u.Ordered && pending > 0 {
		return false
	}
	if c == u.current {
		return made < u.size && made+s.count(c, finished) < u.total
	}
	old, terminating := s.count(u.current, bound), s.count(u.current, leaving)
	switch {
	case u.Update == workload.Recreate:
		return old+terminating == 0 && made < u.size
	case u.Kind == workload.StatefulSet:
		// The new pod takes the old one's name, so that must be gone.
		return old+terminating+made < u.size
	}
	return made < u.size && old+made < u.size+u.surge
}

// wantsPodOn is wantsPod for a DaemonSet and a node that is owed one.
func (s *state) wantsPodOn(u *unit, n int32) bool {
	switch {
	case !s.rolling[u.id]:
		return true
	case u.surge > 0:
		return s.count(u.next, waiting) < u.surge
	}
	return !slices.Contains(s.hosted[n], u.current)
}

// additions appends the unit's possible steps that create or bind a pod.
func (s *state) additions(moves []move, u *unit, h horizon) []move {
	if u.isDaemon() {
		return s.daemonAdditions(moves, u, h)
	}
	c, from := s.active(u), absent
	if u.tracked {
		if s.wantsPod(u) && s.exhausted(u) < 0 {
			moves = append(moves, move{class: c, node: anywhere, to: waiting})
		}
		from = waiting
	}
	if u.tracked && s.count(c, waiting) == 0 || !u.tracked && !s.wantsPod(u) {
		return moves
	}
	to := bound
	if u.Finishes() && !c.lingers && !h.holdJobs {
		to = finished
	}
	v, nodes := s.look(c), c.nodes.list
	for i, found := 0, 0; i < len(nodes) && found < h.most; i++ {
		if n := nodes[(h.first+i)%len(nodes)]; v.obstacle(n) == none {
			moves = append(moves, move{class: c, node: n, from: from, to: to})
			found++
		}
	}
	return moves
}

func (s *state) daemonAdditions(moves []move, u *unit, h horizon) []move {
	c, start := s.active(u), len(moves)
	if s.count(c, waiting)+s.count(c, owed) == 0 {
		return moves
	}
	v := s.look(c)
	for _, from := range []stage{waiting, owed} {
		for _, n := range slices.Backward(s.at(c, from)) {
			switch {
			case len(moves)-start >= h.most:
				return moves
			case from == owed && !s.wantsPodOn(u, n):
			case from == owed && u.tracked:
				if s.exhausted(u) < 0 {
					moves = append(moves, move{class: c, node: n, from: owed, to: waiting})
				}
			case v.obstacle(n) == none:
				moves = append(moves, move{class: c, node: n, from: from, to: bound})
			}
		}
	}
	return moves
}

// mayDelete reports whether the controller would delete an old pod now, and whether only some clusters would.
func (s *state) mayDelete(u *unit) (may, optional bool) {
	old := s.count(u.current, bound)
	missing := u.size - old - s.count(u.next, bound)
	switch {
	case old == u.size-u.updates:
		return false, false
	case u.Update == workload.Recreate:
		return true, false
	case u.Kind == workload.StatefulSet:
		// maxUnavailable is behind a feature gate. Without it, one pod goes at a time.
		return missing < u.unavailable, missing > 0
	}
	return missing < u.unavailable, false
}

// removals appends the unit's possible steps that delete a pod, or let one finish or vanish.
// A controller ranks the old pods by age and more, so any of them may be next.
func (s *state) removals(moves []move, u *unit, h horizon) []move {
	c := u.current
	offer := func(from, to stage, optional bool, allowed func(n int32) bool) {
		found := 0
		for _, n := range slices.Backward(s.at(c, from)) {
			if s.steps++; found < h.most && (allowed == nil || allowed(n)) {
				moves = append(moves, move{c, n, from, to, optional})
				found++
			} else if found == h.most {
				return
			}
		}
	}
	if u.Finishes() {
		offer(bound, finished, false, nil)
	}
	if !s.rolling[u.id] {
		return moves
	}
	offer(leaving, absent, false, nil)
	if may, optional := s.mayDelete(u); may {
		var replaced func(int32) bool
		if u.isDaemon() && u.surge > 0 {
			replaced = func(n int32) bool { return slices.Contains(s.hosted[n], u.next) }
		}
		to := absent
		if c.lingers {
			to = leaving
		}
		offer(bound, to, optional, replaced)
	}
	return moves
}
