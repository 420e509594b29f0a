package prove

import (
	"slices"
)

// stage is how far a pod has come. A bound pod is taken as Ready at once: that it
// is not yet only holds back a controller, which may be slow in any case.
type stage byte

const (
	// absent is no stage: the pod does not exist yet, or any more.
	absent stage = iota
	// owed is a DaemonSet's pod that is still to be created.
	owed
	waiting
	bound
	leaving
	finished
	stages
)

// anywhere is the node of a pod that is not tied to one.
const anywhere = -1

// move takes one pod from a stage to a later one. A move with neither gives its class's unit the new template.
type move struct {
	class    *class
	node     int32
	from, to stage
	// optional marks a step that some clusters take and others do not.
	optional bool
}

func (mv move) retemplates() bool { return mv.from == absent && mv.to == absent }

// frees reports whether the move is a step towards taking a pod off its node.
func (mv move) frees() bool { return mv.from == bound || mv.from == leaving }

// state is where the run's pods are.
type state struct {
	*model
	// pods has, by class and stage, the node of each pod.
	pods [][stages][]int32
	// left is by node and resource, and spent by limit.
	left  [][]int64
	spent []int64
	// hosted has, by node, the class of each pod that is bound or leaving.
	hosted  [][]*class
	rolling []bool
	// without is a node that is taken as lost, or anywhere.
	without int32
	// trail has the moves that led here.
	trail []move
	// steps counts the work done, so that a budget can bound it.
	steps int
	view  view
}

func newState(m *model) *state {
	s := &state{
		model: m, pods: make([][stages][]int32, len(m.classes)), left: make([][]int64, len(m.free)), spent: make([]int64, len(m.limits)),
		hosted: make([][]*class, len(m.free)), rolling: make([]bool, len(m.units)), without: anywhere,
	}
	for n, free := range m.free {
		s.left[n] = slices.Clone(free)
	}
	for _, u := range m.units {
		s.pods[u.current.id][owed] = slices.Clone(u.targets)
	}
	return s
}

func (s *state) at(c *class, st stage) []int32 { return s.pods[c.id][st] }

func (s *state) count(c *class, st stage) int { return len(s.pods[c.id][st]) }

func (s *state) apply(mv move) {
	s.trail = append(s.trail, mv)
	s.change(mv, 1)
}

// rewind takes moves back until the trail has that length.
func (s *state) rewind(length int) {
	for len(s.trail) > length {
		s.change(s.trail[len(s.trail)-1], -1)
		s.trail = s.trail[:len(s.trail)-1]
	}
}

// change makes a move, or with a sign of -1 takes it back.
func (s *state) change(mv move, sign int64) {
	s.steps++
	u := mv.class.unit
	if mv.retemplates() {
		s.rolling[u.id] = sign > 0
		// With a surge, each node is owed its new pod from the start. Without, it is once the old one is deleted.
		if s.pods[u.next.id][owed] = nil; sign > 0 && u.surge > 0 {
			s.pods[u.next.id][owed] = slices.Clone(u.targets)
		}
		return
	}
	s.adjust(mv.class, mv.from, mv.node, -sign)
	s.adjust(mv.class, mv.to, mv.node, sign)
	if u.isDaemon() && u.surge == 0 && mv.from == bound && s.rolling[u.id] {
		s.adjust(u.next, owed, mv.node, sign)
	}
}

func (s *state) adjust(c *class, st stage, n int32, by int64) {
	if st == absent {
		return
	}
	if st == finished || st == waiting && !c.unit.isDaemon() {
		n = anywhere
	}
	s.pods[c.id][st] = adjusted(s.pods[c.id][st], n, by)
	if st == waiting || st == bound || st == leaving {
		for l, amount := range c.unit.usage {
			s.spent[l] += by * amount
		}
	}
	if st == bound || st == leaving {
		s.hosted[n] = adjusted(s.hosted[n], c, by)
		for r, amount := range c.unit.request {
			s.left[n][r] -= by * amount
		}
	}
}

// adjusted adds an item to a list whose order means nothing, or takes one out.
func adjusted[T comparable](list []T, item T, by int64) []T {
	if by > 0 {
		return append(list, item)
	}
	last := len(list) - 1
	i := last
	for list[i] != item {
		i--
	}
	list[i] = list[last]
	return list[:last]
}

// exhausted returns the first limit that has no room for another of the unit's pods, or -1.
func (s *state) exhausted(u *unit) int {
	for l, amount := range u.usage {
		if amount > 0 && s.spent[l]+amount > s.limits[l].room() {
			return l
		}
	}
	return -1
}

// done reports whether a unit has no work left in a phase.
func (s *state) done(u *unit, p phase) bool {
	if p == install {
		return s.count(u.current, bound)+s.count(u.current, finished) == u.total
	}
	return u.next == nil || s.count(u.next, bound) == u.updates && s.count(u.current, bound) == u.size-u.updates
}

func (s *state) allDone(units []*unit, p phase) bool {
	return !slices.ContainsFunc(units, func(u *unit) bool { return !s.done(u, p) })
}

// retemplate starts the rollout.
func (s *state) retemplate(units []*unit) {
	for _, u := range units {
		if u.next != nil {
			s.apply(move{class: u.next, node: anywhere})
		}
	}
}
