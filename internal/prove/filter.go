package prove

import (
	"math"
	"slices"
)

// view is what the scheduler works out for one pod before it looks at the nodes.
// A state has one, whose memory is used again for each pod.
type view struct {
	state *state
	class *class
	// Each has a count of pods by domain, for each of the class's constraints of that sort.
	rivals, anchors, spreads [][]int32
	// floors has, for each spread, the count against which its skew is measured.
	floors []int32
	// leads is set for the first pod of a group that attracts itself.
	leads bool
}

// look returns the view of a pod of the class. It is valid until the next look or move.
func (s *state) look(c *class) *view {
	v := &s.view
	v.state, v.class = s, c
	for i, k := range c.avoids {
		v.tally(&v.rivals, i, k.topology, k.classes, nil)
	}
	if a := c.attraction; a != nil {
		v.leads = a.mayLead
		for i, t := range a.topologies {
			v.leads = v.tally(&v.anchors, i, t, a.classes, nil) == 0 && v.leads
		}
	}
	v.floors = v.floors[:0]
	for i, sp := range c.spreads {
		v.tally(&v.spreads, i, sp.topology, sp.classes, sp.counted)
		v.floors = append(v.floors, sp.floor(v.spreads[i], s.without))
	}
	return v
}

// tally counts the pods of some classes into the i-th table, and returns their number.
// For a spread, which passes the nodes that it counts, terminating pods are left out.
func (v *view) tally(tables *[][]int32, i int, t *topology, classes []*class, counted []bool) (total int) {
	if i == len(*tables) {
		*tables = append(*tables, nil)
	}
	table := slices.Grow((*tables)[i][:0], len(t.sizes))[:len(t.sizes)]
	clear(table)
	(*tables)[i] = table
	last := leaving
	if counted != nil {
		last = bound
	}
	for _, c := range classes {
		for st := bound; st <= last; st++ {
			for _, n := range v.state.at(c, st) {
				if d := t.domain[n]; d != noDomain && (counted == nil || counted[n]) {
					table[d]++
					total++
				}
			}
		}
	}
	v.state.steps += total + len(classes) + len(table)/16
	return total
}

// floor returns the fewest matching pods in any domain, or 0 if the domains are
// too few. A lost node stays a domain unless the constraint honours taints.
func (sp *spread) floor(pods []int32, without int32) int32 {
	gone := int32(noDomain)
	if without != anywhere && sp.honorsTaints && sp.counted[without] && sp.topology.sizes[sp.topology.domain[without]] == 1 {
		gone = sp.topology.domain[without]
	}
	fewest, domains := int32(math.MaxInt32), len(sp.domains)
	if gone != noDomain {
		domains--
	}
	if domains < sp.minDomains {
		return 0
	}
	for _, d := range sp.domains {
		if d != gone {
			if fewest = min(fewest, sp.residents[d]+pods[d]); fewest == 0 {
				break
			}
		}
	}
	return fewest
}

// obstacle runs the scheduler's filters on one node.
func (v *view) obstacle(n int32) obstacle {
	s, c := v.state, v.class
	s.steps++
	switch {
	case n == s.without:
		return lost
	case !c.nodes.has(n):
		return c.nodes.obstacles[n]
	}
	for i, k := range c.avoids {
		if d := k.topology.domain[n]; d != noDomain && v.rivals[i][d] > 0 {
			return k.obstacle
		}
	}
	if !covers(s.left[n], c.unit.request) {
		return noRoom
	}
	return v.misplaced(n)
}

// misplaced runs the filters for spread and affinity, on one of the class's nodes.
func (v *view) misplaced(n int32) obstacle {
	c := v.class
	for i, sp := range c.spreads {
		if d := sp.topology.domain[n]; int(sp.residents[d]+v.spreads[i][d]-v.floors[i])+sp.self > sp.maxSkew {
			return skewed
		}
	}
	if a := c.attraction; a != nil && !v.leads {
		for i, t := range a.topologies {
			if d := t.domain[n]; !a.residents[i][d] && v.anchors[i][d] == 0 {
				return unattracted
			}
		}
	}
	return none
}
