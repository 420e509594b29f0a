package filter

import (
	"fmt"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/internal/admission/note"
	"github.com/krm-harness/krm-harness/internal/prove/model"
	"github.com/krm-harness/krm-harness/internal/workload"
)

// Spread is one hard topology spread constraint.
type Spread struct {
	Topology            *model.Topology
	MaxSkew, MinDomains int
	Revisions           []*model.Revision
	// Self is 1 if the pod matches its own selector.
	Self int
	// Counted marks the nodes that take part, and Domains lists their domains.
	Counted []bool
	Domains []int32
	// Residents counts the matching pods that stay, by domain, and ResidentsOn by node.
	Residents   []int32
	ResidentsOn map[int32]int32
	// DropsCordoned is set if a node stops taking part when it is cordoned.
	DropsCordoned bool

	// nodes counts those that take part, by domain.
	nodes []int32
}

func (s *Set) prepareSpreads(rules *Rules, bar bar) {
	w := rules.Revision.Workload
	constraints := model.HardSpreads(w.Pod)
	if len(constraints) == 0 || w.IsDaemon() && w.Size == 0 {
		return
	}
	if w.IsDaemon() {
		s.model.Notes.Doubt(note.DaemonSpread, w.Object)
		return
	}
	for _, constraint := range constraints {
		sp := &Spread{Topology: s.model.Topology(constraint.TopologyKey), MaxSkew: int(constraint.MaxSkew), MinDomains: 1}
		if constraint.MinDomains != nil {
			sp.MinDomains = int(*constraint.MinDomains)
		}
		rules.Spreads = append(rules.Spreads, sp)
	}
	for i, sp := range rules.Spreads {
		sp.findDomains(rules, constraints[i])
		s.findSpreadPods(rules.Revision, sp, constraints[i])
	}
	bar(NoTopologyLabel, func(n int32) bool { return !rules.Spreads[0].Counted[n] })
}

// findDomains leaves out a node that lacks the label of any of the pod's constraints, as the scheduler does.
func (sp *Spread) findDomains(rules *Rules, constraint corev1.TopologySpreadConstraint) {
	selection := rules.Selection
	honorsTaints := constraint.NodeTaintsPolicy != nil && *constraint.NodeTaintsPolicy == corev1.NodeInclusionPolicyHonor
	sp.DropsCordoned = honorsTaints && !selection.ToleratesCordon
	sp.Counted, sp.nodes = make([]bool, len(selection.selected)), make([]int32, len(sp.Topology.Sizes))
	for n := range sp.Counted {
		sp.Counted[n] = (model.IgnoresAffinity(constraint) || selection.selected[n]) && (!honorsTaints || selection.tolerated[n]) &&
			!slices.ContainsFunc(rules.Spreads, func(other *Spread) bool { return other.Topology.Domain[n] == model.NoDomain })
		if d := sp.Topology.Domain[n]; sp.Counted[n] {
			if sp.nodes[d]++; sp.nodes[d] == 1 {
				sp.Domains = append(sp.Domains, d)
			}
		}
	}
}

func (s *Set) findSpreadPods(r *model.Revision, sp *Spread, constraint corev1.TopologySpreadConstraint) {
	w, term := r.Workload, corev1.PodAffinityTerm{LabelSelector: constraint.LabelSelector, MatchLabelKeys: constraint.MatchLabelKeys}
	t := CompileTerms([]corev1.PodAffinityTerm{term}, w.Namespace, r.Labels)[0]
	sp.Residents, sp.ResidentsOn = make([]int32, len(sp.Topology.Sizes)), map[int32]int32{}
	if t.selector.Matches(r.Labels) {
		sp.Self = 1
	}
	// The scheduler counts no pod for an empty selector.
	if t.selector.Empty() {
		return
	}
	sp.Revisions = s.matchingRevisions(w, t)
	for _, other := range sp.Revisions {
		// A terminating pod is not counted, but a Job's pod is until it finishes.
		other.Lingers = other.Lingers || other.Workload.Finishes()
	}
	for _, pod := range s.matchingResidents(w, t) {
		for _, n := range pod.Nodes {
			if sp.Counted[n] && s.model.Stays(pod) {
				sp.Residents[sp.Topology.Domain[n]]++
				sp.ResidentsOn[n]++
			}
		}
	}
}

// CountsOnly reports whether the spread counts the pods of these revisions, and no others.
func (sp *Spread) CountsOnly(revisions ...*model.Revision) bool {
	return len(sp.Domains) > 0 && len(sp.ResidentsOn) == 0 && len(sp.Revisions) == len(revisions) &&
		!slices.ContainsFunc(revisions, func(r *model.Revision) bool { return !slices.Contains(sp.Revisions, r) })
}

// Floor returns the count against which the skew is measured, given the matching pods by domain and a domain that is gone.
func (sp *Spread) Floor(pods []int32, gone int32) int32 {
	fewest, domains := int32(math.MaxInt32), len(sp.Domains)
	if gone != model.NoDomain {
		domains--
	}
	for i := 0; i < len(sp.Domains) && fewest > 0; i++ {
		if d := sp.Domains[i]; d != gone {
			fewest = min(fewest, pods[d])
		}
	}
	return int32(workload.SpreadFloor(int(fewest), domains, sp.MinDomains))
}

func (v *View) countSpreads() {
	v.floors = v.floors[:0]
	for i, sp := range v.rules.Spreads {
		pods, dropped, gone := v.table(&v.spreads, i, sp.Topology), int32(model.Anywhere), int32(model.NoDomain)
		copy(pods, sp.Residents)
		if n := v.now.Cordoned; n != model.Anywhere && sp.DropsCordoned && sp.Counted[n] {
			d := sp.Topology.Domain[n]
			if dropped, pods[d] = n, pods[d]-sp.ResidentsOn[n]; sp.nodes[d] == 1 {
				gone = d
			}
		}
		v.tally(pods, sp.Topology, sp.Revisions, func(n int32) bool { return sp.Counted[n] && n != dropped })
		v.floors = append(v.floors, sp.Floor(pods, gone))
	}
}

func (v *View) skewed(n int32) bool {
	for i, sp := range v.rules.Spreads {
		if int(v.spreads[i][sp.Topology.Domain[n]]-v.floors[i])+sp.Self > sp.MaxSkew {
			return true
		}
	}
	return false
}

func (v *View) explainSpread(reason Reason) explanation {
	const words = "didn't match the topology spread"
	if reason == NoTopologyLabel {
		return because("lacked a topology spread label", "label the nodes with the topologyKey, or correct it")
	}
	for _, sp := range v.rules.Spreads {
		if len(sp.Domains) < sp.MinDomains {
			return because(words, fmt.Sprintf("lower minDomains to %d, or add nodes with other values of %s", len(sp.Domains), sp.Topology.Key))
		}
		for i, counted := range sp.Counted {
			n := int32(i)
			if counted && (v.rules.Nodes.Reasons[n] == Tainted || v.cordoned(n) && !sp.DropsCordoned) && sp.nodes[sp.Topology.Domain[n]] == 1 {
				return because(words, "set nodeTaintsPolicy: Honor, so that "+v.set.model.NodeName(n)+" does not count as an empty domain")
			}
		}
	}
	return because(words, "")
}
