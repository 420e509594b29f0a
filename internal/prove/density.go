package prove

import (
	"slices"

	"github.com/krm-harness/krm-harness/internal/workload"
)

// density is the most pods of a unit that a stuck state can have on a node that is short of room.
type density struct {
	// settled is for when the unit is known to have finished its work.
	unsettled, settled int
}

func (z *certifier) perNode(w *unit) int {
	if z.settled[w] {
		return z.densities[w].settled
	}
	return z.densities[w].unsettled
}

// measureDensities takes whether the quota covers every unit's peak, so that only nodes can hold a unit up.
func (z *certifier) measureDensities(quotaSuffices bool) {
	z.densities = map[*unit]density{}
	for _, w := range z.units {
		z.densities[w] = z.densityOf(w)
	}
	if z.phase == install || !quotaSuffices {
		return
	}
	// All of these are judged by the first densities, so that no argument rests on itself.
	oneShort := map[*nodeSet]bool{}
	lockstep := slices.DeleteFunc(slices.Clone(z.units), func(w *unit) bool { return !w.rollsInLockstep() })
	for _, w := range lockstep {
		if _, known := oneShort[w.next.nodes]; !known {
			oneShort[w.next.nodes] = z.atMostOneShort(w.next.nodes)
		}
	}
	for _, w := range lockstep {
		if d := z.densities[w]; oneShort[w.next.nodes] {
			z.densities[w] = density{min(d.unsettled, max(d.settled, w.whileHeldUp())), d.settled}
		}
	}
}

func (z *certifier) densityOf(w *unit) density {
	old := w.current.perNode()
	if w.classIn(z.phase) == nil || z.phase == install {
		return density{old, old}
	}
	fresh := w.next.perNode()
	both := old + fresh
	if w.next.ownConflict(w.current) != nil {
		both = max(old, fresh)
	}
	for i, sp := range w.next.spreads {
		// Old and new pods are counted together, and a surge adds to their number.
		if sp.countsOnly(w.current, w.next) && w.current.spreads[i].countsOnly(w.current, w.next) {
			both = min(both, sp.fullest(w.size+w.surge))
		}
	}
	if w.updates < w.size {
		return density{both, both}
	}
	return density{both, min(both, fresh)}
}

// perNode returns the most pods of the class that its own constraints allow on one node.
func (c *class) perNode() int {
	most := c.unit.size
	if c.ownConflict(c) != nil {
		return 1
	}
	for _, sp := range c.spreads {
		// No new pod exists while the first ones are placed. Old pods that are counted, however, can herd the new ones together.
		if sp.countsOnly(c) || c == c.unit.current && sp.countsOnly(c, c.unit.next) {
			most = min(most, sp.fullest(c.unit.size))
		}
	}
	return most
}

// countsOnly reports whether the spread counts the pods of these classes, and no others.
func (sp *spread) countsOnly(classes ...*class) bool {
	return len(sp.domains) > 0 && slices.Max(sp.residents) == 0 && len(sp.classes) == len(classes) &&
		!slices.ContainsFunc(classes, func(c *class) bool { return !slices.Contains(sp.classes, c) })
}

// fullest returns the most of so many pods that one domain can have: when its last one bound, no other was more than maxSkew behind.
func (sp *spread) fullest(pods int) int {
	return (pods + (len(sp.domains)-1)*sp.maxSkew) / len(sp.domains)
}

// rollsInLockstep reports whether nothing binds a Deployment's new pods but room,
// and a spread that has them visit its nodes in rounds. Render makes such Deployments.
func (u *unit) rollsInLockstep() bool {
	c := u.next
	if c == nil || u.Kind != workload.Deployment || len(c.spreads) != 1 || len(c.avoids) > 0 || c.attraction != nil {
		return false
	}
	sp := c.spreads[0]
	return sp.topology.fine && sp.maxSkew == 1 && sp.countsOnly(c) && len(sp.domains) >= sp.minDomains &&
		len(sp.domains) == len(c.nodes.list) && c.nodes == u.current.nodes
}

// atMostOneShort reports whether two of the nodes cannot both be too full for the largest requests.
func (z *certifier) atMostOneShort(nodes *nodeSet) bool {
	largest := &class{nodes: nodes, unit: &unit{request: make([]int64, len(z.resources))}}
	for r, units := range z.byRequest {
		largest.unit.request[r] = units[0].request[r]
	}
	return z.besiege(largest, nil).mostShut(slices.Collect(slices.Chunk(nodes.list, 1))) <= 1
}

// whileHeldUp returns the most pods that a unit in lockstep has on the one full node
// that holds it up. Every other node is a new pod ahead, or the unit could go on there.
func (u *unit) whileHeldUp() int {
	nodes, oldPerNode, most := len(u.next.nodes.list), u.current.perNode(), 0
	for here := 0; here*nodes+nodes-1 < u.size; here++ {
		old := max(0, u.size-u.unavailable-(here*nodes+nodes-1))
		most = max(most, here+min(old, oldPerNode))
	}
	return most
}
