package solve

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/prove/filter"
	"github.com/krm-harness/krm-harness/internal/prove/model"
	"github.com/krm-harness/krm-harness/internal/prove/sim"
)

// keys gives one key to the states that differ only in which of some like nodes has which pods.
type keys struct {
	*sim.State
	workloads []*model.Workload
	claims    []*model.Claim
	// kinds numbers the nodes. Two with one number can swap their pods and nothing changes. The last is for pods that have no node.
	kinds []int32

	// These keep their memory from one state to the next.
	entries []uint64
	parts   [][]byte
	scratch []byte
	key     []byte
}

// An entry is a node in its high bits, and a pod's ordinal, revision and stage in these low ones.
const podBits = 44

func newKeys(s *sim.State, workloads []*model.Workload, scarce [][]bool) *keys {
	k := &keys{State: s, workloads: workloads}
	seen := map[*model.Claim]bool{}
	for _, w := range workloads {
		claims := slices.Concat(w.PodClaims...)
		for _, r := range w.Revisions {
			claims = append(claims, r.Claims...)
		}
		for _, claim := range claims {
			if !seen[claim] {
				seen[claim], k.claims = true, append(k.claims, claim)
			}
		}
	}
	numbers := map[string]int32{}
	var traits []byte
	for n := range s.Free {
		traits = k.appendTraits(traits[:0], int32(n), scarce[n])
		if _, known := numbers[string(traits)]; !known {
			numbers[string(traits)] = int32(len(numbers))
		}
		k.kinds = append(k.kinds, numbers[string(traits)])
	}
	k.kinds = append(k.kinds, int32(len(numbers)))
	return k
}

// of returns the key of the state as it is now. It is valid until the next call.
func (k *keys) of(begun bool) []byte {
	k.key, k.entries = appendFlag(k.key[:0], begun), k.entries[:0]
	for _, w := range k.workloads {
		for _, r := range w.Revisions {
			k.enter(r)
		}
		k.key = appendFlag(k.key, k.Event(w).Drains)
	}
	for _, claim := range k.claims {
		number := 0
		if volume := k.Volumes[claim.ID]; volume != nil {
			number = volume.ID + 1
		}
		k.key = binary.AppendUvarint(k.key, uint64(number))
	}
	if k.Cordoned != model.Anywhere {
		// No pod has this entry, whose stage is Absent.
		k.entries = append(k.entries, uint64(k.Cordoned)<<podBits|uint64(model.Stages))
	}
	k.appendNodes()
	k.Steps += len(k.key)
	return k.key
}

func (k *keys) enter(r *model.Revision) {
	k.key = binary.AppendUvarint(k.key, uint64(k.Count(r, model.Finished)))
	for stage := model.Owed; stage < model.Finished; stage++ {
		for _, pod := range k.At(r, stage) {
			node := uint64(pod.Node)
			if pod.Node == model.Anywhere {
				node = uint64(len(k.Free))
			}
			k.entries = append(k.entries, node<<podBits|uint64((int(pod.Ordinal)*len(k.Revisions)+r.ID)*int(model.Stages)+int(stage)))
		}
	}
}

// appendNodes writes each node that has pods as its kind and its pods, in an order that does not depend on which node it is.
func (k *keys) appendNodes() {
	slices.Sort(k.entries)
	k.parts, k.scratch = k.parts[:0], slices.Grow(k.scratch[:0], len(k.entries)*(2*binary.MaxVarintLen64+1))
	for i := 0; i < len(k.entries); {
		node, start := k.entries[i]>>podBits, len(k.scratch)
		k.scratch = binary.AppendUvarint(k.scratch, uint64(k.kinds[node]))
		for ; i < len(k.entries) && k.entries[i]>>podBits == node; i++ {
			k.scratch = binary.AppendUvarint(k.scratch, k.entries[i]&(1<<podBits-1))
		}
		k.scratch = append(k.scratch, 0)
		k.parts = append(k.parts, k.scratch[start:])
	}
	slices.SortFunc(k.parts, bytes.Compare)
	for _, part := range k.parts {
		k.key = append(k.key, part...)
	}
}

func appendFlag(key []byte, set bool) []byte {
	if set {
		return append(key, 1)
	}
	return append(key, 0)
}

// appendTraits writes all that the workloads can see of a node.
func (k *keys) appendTraits(traits []byte, n int32, scarce []bool) []byte {
	for r, free := range k.Free[n] {
		if !scarce[r] {
			free = inventory.Most
		}
		traits = binary.AppendVarint(traits, free)
	}
	for _, w := range k.workloads {
		for _, r := range w.Revisions {
			traits = appendRuleTraits(traits, k.Rules.Of(r), n)
		}
	}
	for _, claim := range k.claims {
		traits = appendFlag(appendFlag(traits, claim.Reaches(n)), slices.Contains(claim.HeldOn, n))
		if claim.Volume != nil {
			continue
		}
		for _, volume := range append(slices.Clip(claim.Supply.StaticOn[n]), claim.Supply.MadeFor[n]) {
			if volume != nil {
				traits = binary.AppendUvarint(traits, uint64(volume.ID+1))
			}
		}
		traits = append(traits, 0)
	}
	return traits
}

func appendRuleTraits(traits []byte, rules *filter.Rules, n int32) []byte {
	// A domain of one node has no identity beyond what is in it.
	domain := func(t *model.Topology) {
		d := t.Domain[n]
		if d != model.NoDomain && t.Sizes[d] == 1 {
			d = model.NoDomain - 1
		}
		traits = binary.AppendVarint(traits, int64(d))
	}
	traits = appendFlag(traits, rules.Nodes.Has(n))
	for _, k := range rules.Conflicts {
		domain(k.Topology)
	}
	for _, sp := range rules.Spreads {
		if traits = appendFlag(traits, sp.Counted[n]); sp.Counted[n] {
			domain(sp.Topology)
			traits = binary.AppendVarint(traits, int64(sp.ResidentsOn[n]))
		}
	}
	if a := rules.Affinity; a != nil {
		for i, t := range a.Topologies {
			domain(t)
			traits = appendFlag(traits, t.Marked(a.Residents[i], n))
		}
	}
	return traits
}
