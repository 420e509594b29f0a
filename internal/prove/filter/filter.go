// Package filter has the scheduler's filters. Each file holds one: what it works
// out beforehand, its test of a node, and the reason that it gives.
package filter

import (
	"slices"

	"github.com/krm-harness/krm-harness/internal/prove/model"
	"github.com/krm-harness/krm-harness/internal/refs"
)

// Reason is why a node cannot take a pod. They are in the order of the scheduler's filters.
type Reason byte

// The reasons.
const (
	None Reason = iota
	OtherName
	Tainted
	Unselected
	Cordoned
	PortTaken
	NoRoom
	ClaimInUse
	NoVolume
	NoTopologyLabel
	Skewed
	NoAffinity
	AntiAffinity
)

// Rules is all that one revision's pods ask of nodes and of other pods.
type Rules struct {
	Revision  *model.Revision
	Selection *Selection
	// Nodes are those that could take one pod if the run had no other.
	Nodes     *NodeSet
	Conflicts []*Conflict
	// Affinity is nil unless it can be satisfied by the run's pods.
	Affinity *Affinity
	Spreads  []*Spread
	// shunnedBy names one of those whose anti-affinity selects the revision.
	shunnedBy string
}

// Set has the rules of every revision of a model.
type Set struct {
	model      *model.Model
	rules      []*Rules
	nodeSets   map[string]*NodeSet
	selections map[string]*Selection
	revisions  *refs.Index[*model.Revision]
	// shunning has the anti-affinity terms of the pods that stay, or were left out, by the namespace that they select, or "" for several.
	shunning map[string][]residentTerm
}

// NewSet works out the rules. It adds to the model's notes, and marks the revisions that linger.
func NewSet(m *model.Model) *Set {
	s := &Set{model: m, revisions: m.IndexRevisions(), nodeSets: map[string]*NodeSet{}, selections: map[string]*Selection{},
		shunning: map[string][]residentTerm{}}
	for _, r := range m.Revisions {
		s.rules = append(s.rules, &Rules{Revision: r, Selection: s.selectionOf(r.Workload.Pod)})
	}
	s.findShunning()
	for _, rules := range s.rules {
		s.prepare(rules)
	}
	return s
}

// Of returns a revision's rules.
func (s *Set) Of(r *model.Revision) *Rules { return s.rules[r.ID] }

// bar closes to a revision, for good, the nodes that a test picks.
type bar func(reason Reason, barred func(n int32) bool)

func (s *Set) prepare(rules *Rules) {
	reasons := slices.Clone(rules.Selection.Reasons)
	bar := func(reason Reason, barred func(n int32) bool) {
		for _, n := range rules.Selection.usable {
			if reasons[n] == None && barred(n) {
				reasons[n] = reason
			}
		}
	}
	s.preparePorts(rules, bar)
	s.prepareRoom(rules, bar)
	s.prepareVolumes(rules, bar)
	// The inventory does not show an old pod's spreads and affinity, so a further one may go anywhere.
	if rules.scheduled() && rules.Revision.Generation >= model.UpToDate {
		s.prepareSpreads(rules, bar)
		s.prepareAffinity(rules, bar)
	}
	s.prepareAntiAffinity(rules, bar)
	rules.Nodes = s.NodeSetOf(reasons)
}

// scheduled is false for a pod with a nodeName. It never meets the scheduler, though other pods still avoid it.
func (r *Rules) scheduled() bool { return r.Revision.Workload.Pod.Spec.NodeName == "" }

// Related returns the revisions whose pods a pod under these rules heeds.
func (r *Rules) Related() []*model.Revision {
	var related []*model.Revision
	for _, k := range r.Conflicts {
		related = append(related, k.Revisions...)
	}
	for _, sp := range r.Spreads {
		related = append(related, sp.Revisions...)
	}
	if r.Affinity != nil {
		related = append(related, r.Affinity.Revisions...)
	}
	return related
}

// View is what the scheduler works out for one pod before it looks at the nodes. Its memory serves one pod after another.
type View struct {
	set   *Set
	now   *model.Placement
	rules *Rules
	// Each has a count of pods by domain, for each of the pod's constraints of that sort.
	rivals, anchors, spreads [][]int32
	// floors has, for each spread, the count against which its skew is measured.
	floors []int32
	// leads is set for the first pod of a group that has affinity to itself.
	leads  bool
	claims []*model.Claim
	chosen []*model.Volume
}

// NewView returns a view of a placement.
func (s *Set) NewView(now *model.Placement) *View { return &View{set: s, now: now} }

// Look turns the view to one of a revision's pods. It is valid until the placement changes.
func (v *View) Look(r *model.Revision, ordinal int32) *View {
	v.rules, v.claims = v.set.Of(r), r.ClaimsOf(ordinal)
	v.countConflicts()
	v.countAffinity()
	v.countSpreads()
	return v
}

// Refuses runs the filters on one node.
func (v *View) Refuses(n int32) Reason {
	v.now.Steps++
	if v.cordoned(n) {
		return Cordoned
	}
	if reason := v.rules.Nodes.Reasons[n]; reason != None {
		return reason
	}
	if reason := v.conflicts(n); reason != None {
		return reason
	}
	if !v.hasRoom(n) {
		return NoRoom
	}
	return v.misplaced(n)
}

// misplaced runs the filters that come after the one for room.
func (v *View) misplaced(n int32) Reason {
	switch {
	case len(v.claims) > 0 && v.Volumes(n) == nil:
		return NoVolume
	case v.skewed(n):
		return Skewed
	case v.lacksAffinity(n):
		return NoAffinity
	}
	return None
}

// table returns the i-th of some tables, with a zero for each domain.
func (v *View) table(tables *[][]int32, i int, t *model.Topology) []int32 {
	if i == len(*tables) {
		*tables = append(*tables, nil)
	}
	table := slices.Grow((*tables)[i][:0], len(t.Sizes))[:len(t.Sizes)]
	clear(table)
	(*tables)[i] = table
	return table
}

// tally counts some revisions' pods into a table by domain, and returns their number.
// For a spread, which passes the nodes that it counts, terminating pods are left out.
func (v *View) tally(table []int32, t *model.Topology, revisions []*model.Revision, counts func(n int32) bool) (total int) {
	last := model.Leaving
	if counts != nil {
		last = model.Bound
	}
	for _, r := range revisions {
		for stage := model.Starting; stage <= last; stage++ {
			for _, pod := range v.now.At(r, stage) {
				if d := t.Domain[pod.Node]; d != model.NoDomain && (counts == nil || counts(pod.Node)) {
					table[d]++
					total++
				}
			}
		}
	}
	v.now.Steps += total + len(revisions) + len(table)/16
	return total
}
