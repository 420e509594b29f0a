package filter

import (
	"slices"

	"github.com/krm-harness/krm-harness/internal/prove/model"
)

// Conflict keeps a pod out of every domain that holds a pod of one of the revisions.
// Host ports, anti-affinity and ReadWriteOncePod all come down to it.
type Conflict struct {
	Topology  *model.Topology
	Revisions []*model.Revision
	reason    Reason
}

func (r *Rules) avoid(t *model.Topology, other *model.Revision, reason Reason) {
	i := slices.IndexFunc(r.Conflicts, func(k *Conflict) bool { return k.Topology == t })
	if i < 0 {
		i, r.Conflicts = len(r.Conflicts), append(r.Conflicts, &Conflict{Topology: t, reason: reason})
	}
	if k := r.Conflicts[i]; !slices.Contains(k.Revisions, other) {
		k.Revisions = append(k.Revisions, other)
	}
}

// Apart returns the coarsest topology in whose domains the pod never joins one of another revision, on any of its nodes, or nil.
func (r *Rules) Apart(other *model.Revision) *model.Topology {
	var coarsest *model.Topology
	for _, k := range r.Conflicts {
		unlabelled := func(n int32) bool { return k.Topology.Domain[n] == model.NoDomain }
		if slices.Contains(k.Revisions, other) && !slices.ContainsFunc(r.Nodes.List, unlabelled) &&
			(coarsest == nil || len(k.Topology.Sizes) < len(coarsest.Sizes)) {
			coarsest = k.Topology
		}
	}
	return coarsest
}

func (v *View) countConflicts() {
	for i, k := range v.rules.Conflicts {
		v.tally(v.table(&v.rivals, i, k.Topology), k.Topology, k.Revisions, nil)
	}
}

func (v *View) conflicts(n int32) Reason {
	for i, k := range v.rules.Conflicts {
		if d := k.Topology.Domain[n]; d != model.NoDomain && v.rivals[i][d] > 0 {
			return k.reason
		}
	}
	return None
}
