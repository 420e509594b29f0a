package filter

import (
	"cmp"
	"slices"

	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/prove/model"
)

// residentTerm is one anti-affinity term of a group of the inventory's pods.
type residentTerm struct {
	Term
	pod *inventory.Pod
}

func (s *Set) findShunning() {
	for _, pod := range s.model.Inventory.Pods {
		if len(pod.AntiAffinity) > 0 && s.model.Stays(pod) {
			for _, t := range CompileTerms(pod.AntiAffinity, pod.Namespace, inventory.Labels(pod.Labels)) {
				namespace := ""
				if t.namespaceSelector == nil && len(t.namespaces) == 1 {
					namespace = t.namespaces[0]
				}
				s.shunning[namespace] = append(s.shunning[namespace], residentTerm{t, pod})
			}
		}
	}
}

// prepareAntiAffinity enters the revision's terms in both directions, and those of the residents that shun it.
func (s *Set) prepareAntiAffinity(rules *Rules, bar bar) {
	r, w := rules.Revision, rules.Revision.Workload
	unwelcome := map[*model.Topology][]int32{}
	for _, t := range CompileTerms(r.AntiAffinity, w.Namespace, r.Labels) {
		topology := s.model.Topology(t.TopologyKey)
		for _, other := range s.matchingRevisions(w, t) {
			s.Of(other).shunnedBy = w.String()
			for _, pair := range [][2]*model.Revision{{r, other}, {other, r}} {
				if own := s.Of(pair[0]); own.scheduled() && w.HasPods() {
					own.avoid(topology, pair[1], AntiAffinity)
				}
			}
		}
		for _, pod := range s.matchingResidents(w, t) {
			if s.model.Stays(pod) {
				unwelcome[topology] = append(unwelcome[topology], pod.Nodes...)
			}
		}
	}
	if !rules.scheduled() {
		return
	}
	for _, t := range slices.Concat(s.shunning[""], s.shunning[w.Namespace]) {
		if s.noteOrdinals(w, t.Term); !s.matches(w, t.Term, w.Namespace, r.Labels) {
			continue
		}
		if t.pod.Omitted {
			s.model.NoteOmitted(w, "a pod there repels it by "+t.TopologyKey)
		}
		rules.shunnedBy = cmp.Or(t.pod.Owner, "a pod") + " in namespace " + t.pod.Namespace
		topology := s.model.Topology(t.TopologyKey)
		unwelcome[topology] = append(unwelcome[topology], t.pod.Nodes...)
	}
	for t, nodes := range unwelcome {
		marks := t.DomainsOf(nodes)
		bar(AntiAffinity, func(n int32) bool { return t.Marked(marks, n) })
	}
}

func (v *View) explainAntiAffinity() explanation {
	var fix string
	if by := v.rules.shunnedBy; by != "" && len(v.rules.Revision.AntiAffinity) == 0 {
		fix = "change the labels by which the anti-affinity of " + by + " selects this pod"
	}
	return because("didn't match pod anti-affinity", fix)
}
