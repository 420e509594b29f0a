package certificate

import (
	"slices"

	"github.com/krm-harness/krm-harness/internal/prove/filter"
	"github.com/krm-harness/krm-harness/internal/prove/model"
	"github.com/krm-harness/krm-harness/internal/workload"
)

// density is the most pods, old and new, that a task in a rollout has on a node that is short of room in a stuck state.
type density struct {
	// settled is for when the task is known to be done.
	unsettled, settled int
}

// density returns the most pods that a task can have bound on one node: of a revision or, in a rollout, of both.
func (z *certifier) density(t *task, r *model.Revision) int {
	d, rolls := z.densities[t]
	switch {
	case z.anyMoment:
		return 2 * t.Size
	case !rolls:
		return z.perNode(r)
	case z.settled[t]:
		return d.settled
	}
	return d.unsettled
}

// measureDensities takes whether the quota covers every task's peak, so that only nodes can hold one up.
func (z *certifier) measureDensities(quotaSuffices bool) {
	z.densities = map[*task]density{}
	var lockstep []*task
	for _, t := range z.Tasks {
		if t.Target == t.Next {
			z.densities[t] = z.densityOf(t)
			if quotaSuffices && z.rollsInLockstep(t) {
				lockstep = append(lockstep, t)
			}
		}
	}
	// All of these are judged by the first densities, so that no argument rests on itself.
	oneShort := map[*filter.NodeSet]bool{}
	for _, t := range lockstep {
		if _, known := oneShort[t.Rules.Nodes]; !known {
			oneShort[t.Rules.Nodes] = z.atMostOneShort(t.Rules.Nodes)
		}
	}
	for _, t := range lockstep {
		if d := z.densities[t]; oneShort[t.Rules.Nodes] {
			z.densities[t] = density{min(d.unsettled, max(d.settled, z.whileHeldUp(t))), d.settled}
		}
	}
}

func (z *certifier) densityOf(t *task) density {
	old, fresh := z.perNode(t.Current), z.perNode(t.Next)
	both := old + fresh
	if t.Rules.Apart(t.Current) != nil {
		both = max(old, fresh)
	}
	for i, sp := range t.Rules.Spreads {
		// Old and new pods are counted together, and a surge adds to their number.
		if sp.CountsOnly(t.Current, t.Next) && z.Rules.Of(t.Current).Spreads[i].CountsOnly(t.Current, t.Next) {
			both = min(both, fullest(sp, t.Size+t.Surge))
		}
	}
	if t.Keeps > 0 {
		return density{both, both}
	}
	return density{both, min(both, fresh)}
}

// perNode returns the most pods of a revision that its own constraints let bind on one node.
func (z *certifier) perNode(r *model.Revision) int {
	w, rules := r.Workload, z.Rules.Of(r)
	if rules.Apart(r) != nil {
		return 1
	}
	most := w.Size
	for _, sp := range rules.Spreads {
		// No new pod exists while the first ones are placed. Old pods that are counted, however, can herd the new ones together.
		if (sp.CountsOnly(r) || r == w.Current && sp.CountsOnly(r, w.Next)) && (!z.Event.Drains || !sp.DropsCordoned) {
			most = min(most, fullest(sp, w.Size))
		}
	}
	return most
}

// fullest returns the most of so many pods that one domain can have: when its last one bound, no other was more than maxSkew behind.
func fullest(sp *filter.Spread, pods int) int {
	return (pods + (len(sp.Domains)-1)*sp.MaxSkew) / len(sp.Domains)
}

// rollsInLockstep reports whether nothing binds a Deployment's new pods but room,
// and a spread that has them visit its nodes in rounds. Render makes such Deployments.
func (z *certifier) rollsInLockstep(t *task) bool {
	rules := t.Rules
	if t.Kind != workload.Deployment || len(rules.Spreads) != 1 || len(rules.Conflicts)+len(t.Target.Claims) > 0 || rules.Affinity != nil {
		return false
	}
	sp := rules.Spreads[0]
	return sp.Topology.Fine && sp.MaxSkew == 1 && sp.CountsOnly(t.Target) && len(sp.Domains) >= sp.MinDomains &&
		len(sp.Domains) == len(rules.Nodes.List) && rules.Nodes == z.Rules.Of(t.Current).Nodes
}

// atMostOneShort reports whether two of the nodes cannot both be too full for the largest requests.
func (z *certifier) atMostOneShort(nodes *filter.NodeSet) bool {
	_, blocked := z.newPacker(&task{Rules: &filter.Rules{Nodes: nodes}}, anyOf(0)).Block(z.largestRequests(), nodes.List, len(nodes.List)-2)
	return !blocked
}

// whileHeldUp returns the most pods that a task in lockstep has on the one full node
// that holds it up. Every other node is a new pod ahead, or the task could go on there.
func (z *certifier) whileHeldUp(t *task) int {
	nodes, oldPerNode := len(t.Rules.Nodes.List), z.perNode(t.Current)
	held := []int{0}
	for here := 0; here*nodes+nodes-1 < t.Size; here++ {
		held = append(held, here+min(max(0, t.Size-t.Unavailable-(here*nodes+nodes-1)), oldPerNode))
	}
	return slices.Max(held)
}
