package filter

import (
	"slices"

	"github.com/krm-harness/krm-harness/internal/admission/note"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/prove/model"
	"github.com/krm-harness/krm-harness/internal/workload"
)

// Affinity is a pod's required affinity. The scheduler counts only the pods
// that match all the terms, and wants one in the node's domain of each.
type Affinity struct {
	Topologies []*model.Topology
	Revisions  []*model.Revision
	// Residents marks, for each topology, the domains where a matching pod stays.
	Residents [][]bool
	// MayLead lets the pod go anywhere while no pod matches: it matches itself, and no resident does.
	MayLead bool
}

// ByResidents reports whether the pods that stay satisfy the affinity on a node.
func (a *Affinity) ByResidents(n int32) bool {
	for i, t := range a.Topologies {
		if !t.Marked(a.Residents[i], n) {
			return false
		}
	}
	return true
}

func (s *Set) prepareAffinity(rules *Rules, bar bar) {
	r, w := rules.Revision, rules.Revision.Workload
	required, _ := workload.AffinityTerms(w.Pod.Spec.Affinity)
	if len(required) == 0 {
		return
	}
	terms := CompileTerms(required, w.Namespace, r.Labels)
	a, residents := &Affinity{Revisions: s.matchingRevisions(w, terms[0])}, s.matchingResidents(w, terms[0])
	for _, t := range terms[1:] {
		a.Revisions = slices.DeleteFunc(a.Revisions, func(o *model.Revision) bool { return !s.matches(w, t, o.Workload.Namespace, o.Labels) })
		residents = slices.DeleteFunc(residents, func(p *inventory.Pod) bool { return !s.matches(w, t, p.Namespace, inventory.Labels(p.Labels)) })
	}
	var nodes []int32
	for _, pod := range residents {
		if s.model.Stays(pod) {
			nodes = append(nodes, pod.Nodes...)
		} else if pod.Deleting {
			s.doubt(note.AffinityLeaves, w)
		}
	}
	a.MayLead = slices.Contains(a.Revisions, r)
	for _, t := range terms {
		if topology := s.model.Topology(t.TopologyKey); !slices.Contains(a.Topologies, topology) {
			marks := topology.DomainsOf(nodes)
			a.Topologies, a.Residents = append(a.Topologies, topology), append(a.Residents, marks)
			a.MayLead = a.MayLead && !slices.Contains(marks, true)
		}
	}
	if len(a.Revisions) == 0 {
		bar(NoAffinity, func(n int32) bool { return !a.ByResidents(n) })
		return
	}
	rules.Affinity = a
	for _, other := range a.Revisions {
		other.Lingers = true
	}
	bar(NoAffinity, func(n int32) bool {
		return slices.ContainsFunc(a.Topologies, func(t *model.Topology) bool { return t.Domain[n] == model.NoDomain })
	})
}

func (v *View) countAffinity() {
	if a := v.rules.Affinity; a != nil {
		v.leads = a.MayLead
		for i, t := range a.Topologies {
			v.leads = v.tally(v.table(&v.anchors, i, t), t, a.Revisions, nil) == 0 && v.leads
		}
	}
}

func (v *View) lacksAffinity(n int32) bool {
	if a := v.rules.Affinity; a != nil && !v.leads {
		for i, t := range a.Topologies {
			if d := t.Domain[n]; !a.Residents[i][d] && v.anchors[i][d] == 0 {
				return true
			}
		}
	}
	return false
}

func explainAffinity() explanation {
	return because("didn't match the pod affinity", "run a matching pod where this one has room, or make the affinity preferred")
}
