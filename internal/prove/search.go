package prove

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"

	"github.com/krm-harness/krm-harness/internal/inventory"
)

// search visits every state that some units can reach, once. Every step brings a
// pod nearer its end, so there are no cycles, and an order either finishes or gets stuck.
type search struct {
	*state
	units []*unit
	// goal is the phase whose outcomes are wanted, and found what is known of them.
	goal  phase
	found *evidence
	// until is the count of steps at which to give up.
	until int
	// kinds numbers the nodes. Two with one number can swap their pods and nothing changes.
	kinds   []int32
	visited map[string]struct{}

	// These keep their memory from one state to the next.
	entries []uint64
	parts   [][]byte
	scratch []byte
	key     []byte
}

// run reports whether it saw every state, or all that was asked for.
func (x *search) run() (complete bool) {
	x.visited = map[string]struct{}{}
	x.visit(install)
	return x.steps <= x.until
}

func (x *search) stopped() bool { return x.steps > x.until || x.found.decided() }

func (x *search) visit(p phase) {
	if x.seen(p) {
		return
	}
	start := len(x.trail)
	if x.allDone(x.units, p) {
		if p == x.goal {
			x.found.record(x.trail, true)
			return
		}
		x.retemplate(x.units)
		x.visit(rollout)
		x.rewind(start)
		return
	}
	moves := x.moves()
	if !slices.ContainsFunc(moves, func(mv move) bool { return !mv.optional }) {
		x.found.record(x.trail, false)
	}
	for i := 0; i < len(moves) && !x.stopped(); i++ {
		x.apply(moves[i])
		x.visit(p)
		x.rewind(start)
	}
}

// moves lists every possible step, with one empty node standing for all of its kind.
func (x *search) moves() []move {
	var moves []move
	for _, u := range x.units {
		h, start := horizon{most: math.MaxInt}, len(moves)
		moves = x.removals(x.additions(moves, u, h), u, h)
		kept := moves[:start]
		for _, mv := range moves[start:] {
			x.steps += len(kept) - start
			if !slices.ContainsFunc(kept[start:], func(other move) bool { return x.alike(mv, other) }) {
				kept = append(kept, mv)
			}
		}
		moves = kept
	}
	return moves
}

func (x *search) alike(a, b move) bool {
	if a.from != b.from || a.to != b.to {
		return false
	}
	// A DaemonSet's pod is tied to its node before it is bound, so even an empty node may differ.
	return a.node == b.node || x.kinds[a.node] == x.kinds[b.node] && len(x.hosted[a.node])+len(x.hosted[b.node]) == 0 &&
		!slices.ContainsFunc(x.units, (*unit).isDaemon)
}

// seen records the state, and reports whether one like it was visited before.
func (x *search) seen(p phase) bool {
	x.key, x.entries = append(x.key[:0], byte(p)), x.entries[:0]
	for _, u := range x.units {
		for _, c := range [...]*class{u.current, u.next} {
			for st := owed; st < stages && c != nil; st++ {
				if st == finished || st == waiting && !u.isDaemon() {
					x.key = binary.AppendUvarint(x.key, uint64(x.count(c, st)))
					continue
				}
				for _, n := range x.at(c, st) {
					x.entries = append(x.entries, uint64(n)<<32|uint64(c.id)*uint64(stages)+uint64(st))
				}
			}
		}
	}
	x.appendNodes()
	x.steps += len(x.key)
	if _, seen := x.visited[string(x.key)]; seen {
		return true
	}
	x.visited[string(x.key)] = struct{}{}
	return false
}

// appendNodes writes each node that has pods as its kind and its pods, in an order that does not depend on which node it is.
func (x *search) appendNodes() {
	slices.Sort(x.entries)
	x.parts, x.scratch = x.parts[:0], slices.Grow(x.scratch[:0], len(x.entries)*(2*binary.MaxVarintLen32+1))
	for i := 0; i < len(x.entries); {
		node, start := x.entries[i]>>32, len(x.scratch)
		x.scratch = binary.AppendUvarint(x.scratch, uint64(x.kinds[node]))
		for ; i < len(x.entries) && x.entries[i]>>32 == node; i++ {
			x.scratch = binary.AppendUvarint(x.scratch, x.entries[i]&math.MaxUint32)
		}
		x.scratch = append(x.scratch, 0)
		x.parts = append(x.parts, x.scratch[start:])
	}
	slices.SortFunc(x.parts, bytes.Compare)
	for _, part := range x.parts {
		x.key = append(x.key, part...)
	}
}

// nodeKinds gives one number to the nodes that nothing about these units tells apart.
func (m *model) nodeKinds(units []*unit, scarce [][]bool) []int32 {
	kinds, numbers := make([]int32, len(m.free)), map[string]int32{}
	var traits []byte
	for n := range kinds {
		traits = traits[:0]
		for r, free := range m.free[n] {
			if !scarce[n][r] {
				free = inventory.Most
			}
			traits = binary.AppendVarint(traits, free)
		}
		for _, u := range units {
			for _, c := range u.classesIn(rollout) {
				traits = c.appendTraits(traits, int32(n))
			}
		}
		if _, known := numbers[string(traits)]; !known {
			numbers[string(traits)] = int32(len(numbers))
		}
		kinds[n] = numbers[string(traits)]
	}
	return kinds
}

// appendTraits writes all that the class's constraints see of a node.
func (c *class) appendTraits(traits []byte, n int32) []byte {
	flag := func(set bool) {
		if traits = append(traits, 0); set {
			traits[len(traits)-1] = 1
		}
	}
	// A domain of one node has no identity beyond what is in it.
	domain := func(t *topology) {
		d := t.domain[n]
		if d != noDomain && t.sizes[d] == 1 {
			d = noDomain - 1
		}
		traits = binary.AppendVarint(traits, int64(d))
	}
	flag(c.nodes.has(n))
	for _, k := range c.avoids {
		domain(k.topology)
	}
	for _, sp := range c.spreads {
		if flag(sp.counted[n]); sp.counted[n] {
			domain(sp.topology)
			traits = binary.AppendVarint(traits, int64(sp.residents[sp.topology.domain[n]]))
		}
	}
	if a := c.attraction; a != nil {
		for i, t := range a.topologies {
			domain(t)
			flag(t.marked(a.residents[i], n))
		}
	}
	return traits
}
