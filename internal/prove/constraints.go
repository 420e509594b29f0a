package prove

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/workload"
)

// conflict keeps a pod out of every domain that holds a pod of one of the classes.
type conflict struct {
	topology *topology
	classes  []*class
	obstacle obstacle
}

// attraction is a pod's required affinity. The scheduler counts only the pods
// that match all the terms, and wants one in the node's domain of each.
type attraction struct {
	topologies []*topology
	classes    []*class
	// residents marks, for each topology, the domains where a matching pod stays.
	residents [][]bool
	// mayLead lets the pod go anywhere while no pod matches: it matches itself, and no resident does.
	mayLead bool
}

// byResidents reports whether the pods that stay satisfy the affinity on a node.
func (a *attraction) byResidents(n int32) bool {
	for i, t := range a.topologies {
		if !t.marked(a.residents[i], n) {
			return false
		}
	}
	return true
}

// spread is one hard topology spread constraint.
type spread struct {
	topology            *topology
	maxSkew, minDomains int
	classes             []*class
	// self is 1 if the pod matches its own selector.
	self int
	// counted marks the nodes that take part, and domains lists their domains.
	counted []bool
	domains []int32
	// residents counts the matching pods that stay, by domain.
	residents    []int32
	honorsTaints bool
}

// constrain works out everything that a class's pods ask of nodes and of other pods.
func (m *model) constrain(c *class) {
	u := c.unit
	obstacles := slices.Clone(u.selection.obstacles)
	bar := func(o obstacle, barred func(n int32) bool) {
		for _, n := range u.selection.usable {
			if obstacles[n] == none && barred(n) {
				obstacles[n] = o
			}
		}
	}
	if len(u.ports) > 0 {
		bar(portTaken, m.avoidPorts(c))
	}
	bar(noRoom, func(n int32) bool { return !covers(m.free[n], u.request) })
	attract, repel := workload.AffinityTerms(u.pod.Spec.Affinity)
	unwelcome := m.repel(c, compileTerms(repel, u.Namespace, c.labels))
	// A pod with a nodeName never meets the scheduler, though other pods still avoid it.
	if u.pod.Spec.NodeName == "" {
		if m.addSpreads(c); len(c.spreads) > 0 {
			bar(noTopologyLabel, func(n int32) bool { return !c.spreads[0].counted[n] })
		}
		if len(attract) > 0 {
			bar(unattracted, m.attract(c, compileTerms(attract, u.Namespace, c.labels)))
		}
		m.addRepellers(c, unwelcome)
		for t, nodes := range unwelcome {
			marks := t.domainsOf(nodes)
			bar(repelled, func(n int32) bool { return t.marked(marks, n) })
		}
	}
	c.nodes = m.nodeSetOf(obstacles)
}

func (c *class) avoid(t *topology, other *class, o obstacle) {
	i := slices.IndexFunc(c.avoids, func(k conflict) bool { return k.topology == t })
	if i < 0 {
		i, c.avoids = len(c.avoids), append(c.avoids, conflict{topology: t, obstacle: o})
	}
	if k := &c.avoids[i]; !slices.Contains(k.classes, other) {
		k.classes = append(k.classes, other)
	}
}

// avoidPorts enters the conflicts over host ports, and returns the test for nodes where a resident holds one.
func (m *model) avoidPorts(c *class) func(int32) bool {
	for _, other := range m.classes {
		if other.unit.size > 0 && portsClash(c.unit.ports, other.unit.ports) {
			c.avoid(m.topologyOf(eachNode), other, portTaken)
		}
	}
	return func(n int32) bool {
		return slices.ContainsFunc(m.inv.Nodes[n].Pods, func(p *inventory.Pod) bool { return portsClash(c.unit.ports, p.HostPorts) && m.stays(p) })
	}
}

// repel enters a class's anti-affinity in both directions, and returns the nodes of the residents that it shuns.
func (m *model) repel(c *class, terms []term) map[*topology][]int32 {
	unwelcome := map[*topology][]int32{}
	for _, t := range terms {
		topology := m.topologyOf(t.topologyKey)
		for _, other := range m.matchingClasses(c.unit, t) {
			other.repelledBy = c.unit.String()
			for _, pair := range [][2]*class{{c, other}, {other, c}} {
				if pair[0].unit.pod.Spec.NodeName == "" && c.unit.size > 0 {
					pair[0].avoid(topology, pair[1], repelled)
				}
			}
		}
		for _, pod := range m.matchingResidents(c.unit, t) {
			if m.stays(pod) {
				unwelcome[topology] = append(unwelcome[topology], pod.Nodes...)
			}
		}
	}
	return unwelcome
}

// repeller is one anti-affinity term of a group of residents.
type repeller struct {
	term
	pod *inventory.Pod
}

func (m *model) findRepellers() {
	for _, pod := range m.inv.Pods {
		if len(pod.AntiAffinity) > 0 && m.stays(pod) {
			for _, t := range compileTerms(pod.AntiAffinity, pod.Namespace, inventory.Labels(pod.Labels)) {
				m.repellers = append(m.repellers, repeller{t, pod})
			}
		}
	}
}

// addRepellers adds the nodes of the residents that shun the class.
func (m *model) addRepellers(c *class, unwelcome map[*topology][]int32) {
	for _, r := range m.repellers {
		m.doubtOrdinals(c.unit, r.term)
		if !m.matches(c.unit, r.term, c.unit.Namespace, c.labels) {
			continue
		}
		if r.pod.Omitted {
			m.doubtOmitted(c.unit, "a pod there repels it by "+r.topologyKey)
		}
		c.repelledBy = cmp.Or(r.pod.Owner, "a pod") + " in namespace " + r.pod.Namespace
		topology := m.topologyOf(r.topologyKey)
		unwelcome[topology] = append(unwelcome[topology], r.pod.Nodes...)
	}
}

// attract enters a class's affinity, and returns the test for nodes that can never satisfy it.
func (m *model) attract(c *class, terms []term) func(int32) bool {
	u := c.unit
	a := &attraction{classes: m.matchingClasses(u, terms[0])}
	residents := m.matchingResidents(u, terms[0])
	for _, t := range terms[1:] {
		a.classes = slices.DeleteFunc(a.classes, func(other *class) bool { return !m.matches(u, t, other.unit.Namespace, other.labels) })
		residents = slices.DeleteFunc(residents, func(p *inventory.Pod) bool { return !m.matches(u, t, p.Namespace, inventory.Labels(p.Labels)) })
	}
	var nodes []int32
	for _, pod := range residents {
		if m.stays(pod) {
			nodes = append(nodes, pod.Nodes...)
		} else if pod.Deleting {
			m.doubt(u, "its pod affinity matches a pod that is terminating", "export the pods again once it has gone", true)
		}
	}
	a.mayLead = slices.Contains(a.classes, c)
	for _, t := range terms {
		if topology := m.topologyOf(t.topologyKey); !slices.Contains(a.topologies, topology) {
			marks := topology.domainsOf(nodes)
			a.topologies, a.residents = append(a.topologies, topology), append(a.residents, marks)
			a.mayLead = a.mayLead && !slices.Contains(marks, true)
		}
	}
	if len(a.classes) == 0 {
		return func(n int32) bool { return !a.byResidents(n) }
	}
	c.attraction = a
	for _, other := range a.classes {
		other.lingers = true
	}
	return func(n int32) bool {
		return slices.ContainsFunc(a.topologies, func(t *topology) bool { return t.domain[n] == noDomain })
	}
}

// hardSpreads leaves out ScheduleAnyway, which only affects scoring and so cannot break a proof.
func hardSpreads(pod *corev1.Pod) []corev1.TopologySpreadConstraint {
	return slices.DeleteFunc(slices.Clone(pod.Spec.TopologySpreadConstraints), func(c corev1.TopologySpreadConstraint) bool {
		return c.WhenUnsatisfiable != corev1.DoNotSchedule
	})
}

func (m *model) addSpreads(c *class) {
	constraints := hardSpreads(c.unit.pod)
	if c.unit.isDaemon() && len(constraints) > 0 {
		m.doubt(c.unit, "a DaemonSet's hard topology spread is not modelled", "remove it: a DaemonSet has one pod on each node anyway", false)
		return
	}
	for _, constraint := range constraints {
		s := &spread{topology: m.topologyOf(constraint.TopologyKey), maxSkew: int(constraint.MaxSkew), minDomains: 1}
		if constraint.MinDomains != nil {
			s.minDomains = int(*constraint.MinDomains)
		}
		s.honorsTaints = constraint.NodeTaintsPolicy != nil && *constraint.NodeTaintsPolicy == corev1.NodeInclusionPolicyHonor
		c.spreads = append(c.spreads, s)
	}
	for i, s := range c.spreads {
		m.findDomains(c, s, !ignoresAffinity(constraints[i]))
		m.findSpreadPods(c, s, constraints[i])
	}
}

func ignoresAffinity(c corev1.TopologySpreadConstraint) bool {
	return c.NodeAffinityPolicy != nil && *c.NodeAffinityPolicy == corev1.NodeInclusionPolicyIgnore
}

// findDomains leaves out a node that lacks the label of any of the pod's constraints, as the scheduler does.
func (m *model) findDomains(c *class, s *spread, honorsAffinity bool) {
	s.counted = make([]bool, len(m.inv.Nodes))
	seen := make([]bool, len(s.topology.sizes))
	for n := range s.counted {
		s.counted[n] = (!honorsAffinity || c.unit.selection.selected[n]) && (!s.honorsTaints || c.unit.selection.tolerated[n]) &&
			!slices.ContainsFunc(c.spreads, func(other *spread) bool { return other.topology.domain[n] == noDomain })
		if d := s.topology.domain[n]; s.counted[n] && !seen[d] {
			seen[d], s.domains = true, append(s.domains, d)
		}
	}
}

func (m *model) findSpreadPods(c *class, s *spread, constraint corev1.TopologySpreadConstraint) {
	t := compileTerms([]corev1.PodAffinityTerm{{LabelSelector: constraint.LabelSelector, MatchLabelKeys: constraint.MatchLabelKeys}}, c.unit.Namespace, c.labels)[0]
	s.residents = make([]int32, len(s.topology.sizes))
	if t.selector.Matches(c.labels) {
		s.self = 1
	}
	// The scheduler counts no pod for an empty selector.
	if t.selector.Empty() {
		return
	}
	s.classes = m.matchingClasses(c.unit, t)
	for _, other := range s.classes {
		// A terminating pod is not counted, but a Job's pod is until it finishes.
		other.lingers = other.lingers || other.unit.Finishes()
	}
	for _, pod := range m.matchingResidents(c.unit, t) {
		for _, n := range pod.Nodes {
			if s.counted[n] && m.stays(pod) {
				s.residents[s.topology.domain[n]]++
			}
		}
	}
}
