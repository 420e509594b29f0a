package filter

import (
	"math"
	"slices"

	"github.com/krm-harness/krm-harness/internal/prove/model"
)

// Loss is some nodes that are unreachable. They are still domains of a spread, unless it honours taints.
type Loss struct {
	// Nodes marks them.
	Nodes []bool
	left  map[*Spread][]int32
}

// Domains returns the domains of a spread that count beside the view's cordoned node and the loss, which may be nil.
func (v *View) Domains(sp *Spread, loss *Loss) []int32 {
	switch n := v.now.Cordoned; {
	case !sp.DropsCordoned:
	case loss != nil:
		return loss.domains(sp)
	case n != model.Anywhere && sp.Counted[n] && sp.nodes[sp.Topology.Domain[n]] == 1:
		return slices.DeleteFunc(slices.Clone(sp.Domains), func(d int32) bool { return d == sp.Topology.Domain[n] })
	}
	return sp.Domains
}

func (l *Loss) domains(sp *Spread) []int32 {
	if left, known := l.left[sp]; known {
		return left
	}
	alive := make([]bool, len(sp.nodes))
	for n, counted := range sp.Counted {
		if counted && !l.Nodes[n] {
			alive[sp.Topology.Domain[n]] = true
		}
	}
	if l.left == nil {
		l.left = map[*Spread][]int32{}
	}
	l.left[sp] = slices.DeleteFunc(slices.Clone(sp.Domains), func(d int32) bool { return !alive[d] })
	return l.left[sp]
}

// After takes a loss, which may be nil, into the spreads of the pod that the view has just been turned to.
func (v *View) After(loss *Loss) *View {
	for i, sp := range v.rules.Spreads {
		if loss != nil && sp.DropsCordoned {
			left := Spread{Domains: loss.domains(sp), MinDomains: sp.MinDomains}
			v.floors[i] = left.Floor(v.spreads[i], model.NoDomain)
		}
	}
	return v
}

// Counts returns the pods by domain that the pod's i-th spread counts. They are valid until the view is turned.
func (v *View) Counts(i int) []int32 { return v.spreads[i] }

// WithoutSpread lets the pod's i-th spread refuse no node.
func (v *View) WithoutSpread(i int) { v.floors[i] = math.MaxInt32 }

// WithoutAffinity lets the pod go where no pod attracts it yet.
func (v *View) WithoutAffinity() { v.leads = true }

// Leads reports whether the pod is the first of a group that has affinity to itself.
func (v *View) Leads() bool { return v.rules.Affinity != nil && v.leads }

// LacksOnlyRoom reports whether a node that was refused for its room passes the filters after that one.
func (v *View) LacksOnlyRoom(n int32) bool { return v.misplaced(n) == None }
