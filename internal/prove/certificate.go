package prove

import (
	"cmp"
	"slices"

	"github.com/krm-harness/krm-harness/internal/inventory"
)

// certifier shows by counting that no order gets stuck.
//
// In a stuck state no step is possible, so no pod is terminating, no Job's pod
// is running, and no controller has an old pod that it may delete. Each workload
// therefore has at most its size in bound pods, whatever its surge. If so few
// pods cannot shut every node to a class, that class never waits in a stuck state.
type certifier struct {
	*model
	units []*unit
	phase phase
	// settled marks the units that have finished their work in every stuck state.
	settled map[*unit]bool
	// byRequest has the units by falling request, for each resource.
	byRequest [][]*unit
	overlaps  map[[2]*nodeSet]bool
	densities map[*unit]density
}

// uncertain returns the units that the certificate cannot clear in a phase. For a rollout, it takes the install as done.
func (m *model) uncertain(units []*unit, p phase) []*unit {
	z := &certifier{model: m, units: units, phase: p, settled: map[*unit]bool{}, overlaps: map[[2]*nodeSet]bool{}}
	for r := range m.resources {
		z.byRequest = append(z.byRequest, slices.SortedStableFunc(slices.Values(units), func(a, b *unit) int { return cmp.Compare(b.request[r], a.request[r]) }))
	}
	for _, u := range units {
		z.settled[u] = u.classIn(p) == nil
	}
	// With the quota out of the way, a unit that can always bind is settled, which may help to clear others.
	atPeak := z.overQuota(func(u *unit) int { return u.size + u.surge*int(p) }, false)
	z.measureDensities(len(atPeak) == 0)
	open := slices.DeleteFunc(slices.Clone(units), func(u *unit) bool { return z.settled[u] })
	for before := -1; len(open) != before; {
		before = len(open)
		open = slices.DeleteFunc(open, func(u *unit) bool {
			binds := z.alwaysBinds(u.classIn(p))
			z.settled[u] = binds && !slices.Contains(atPeak, u)
			return binds
		})
	}
	if len(open) > 0 {
		return open
	}
	// No pod waits for a node, so only the bound ones hold quota.
	return z.overQuota((*unit).lasting, true)
}

// lasting is the number of the unit's pods that stay.
func (u *unit) lasting() int {
	if u.Finishes() {
		return 0
	}
	return u.size
}

// overQuota returns the units that use a limit which so many pods of each would
// pass, with oneMore for a unit whose next pod is not among those.
func (z *certifier) overQuota(pods func(*unit) int, oneMore bool) []*unit {
	var over []*unit
	for l, limit := range z.limits {
		demand := z.demand(z.units, l, pods)
		for _, u := range z.units {
			need := demand
			if oneMore && (u.Finishes() || u.mustSurge(z.phase)) {
				need += u.usage[l]
			}
			if u.usage[l] > 0 && u.classIn(z.phase) != nil && need > limit.room() {
				over = append(over, u)
			}
		}
	}
	return over
}

// alwaysBinds reports whether a pod of the class has a node in every state that could be stuck.
func (z *certifier) alwaysBinds(c *class) bool {
	nodes, a := c.nodes.list, c.attraction
	if a != nil {
		if z.alwaysFollows(c) {
			return true
		}
		nodes = slices.DeleteFunc(slices.Clone(nodes), func(n int32) bool { return !a.byResidents(n) })
	}
	if c.unit.isDaemon() {
		siege := z.besiege(c, nil)
		return len(nodes) == c.unit.size && !slices.ContainsFunc(nodes, func(n int32) bool { return siege.cost(n) != impregnable })
	}
	if len(c.spreads) == 0 {
		return z.besiege(c, nil).mostShut([][]int32{nodes}) == 0
	}
	return slices.ContainsFunc(c.spreads, func(sp *spread) bool { return z.alwaysSpreads(c, sp, nodes) })
}

// alwaysSpreads rests on this: a spread never shuts its emptiest domain, unless
// the domains are too few, and shutting any other takes matching pods.
func (z *certifier) alwaysSpreads(c *class, sp *spread, nodes []int32) bool {
	groups := groupNodes(sp.topology, sp.domains, nodes)
	shut := z.besiege(c, sp).mostShut(groups)
	if len(groups) >= sp.minDomains && (shut == 0 || z.emptiestStayOpen(c, sp, groups)) {
		return true
	}
	var costs []int64
	threat := z.spreadThreat(c, sp)
	for i, d := range sp.domains {
		if len(groups[i]) > 0 {
			costs = append(costs, threat.cost(d))
		}
	}
	return shut+affordable(costs, threat.pods) < len(groups)
}

// emptiestStayOpen rests on this: the emptiest domains of a spread have few of the unit's own pods to help fill them.
func (z *certifier) emptiestStayOpen(c *class, sp *spread, groups [][]int32) bool {
	u := c.unit
	var counted, uncounted int
	switch {
	case sp.countsOnly(u.current, u.next):
		counted = z.others(c, u)
	case sp.countsOnly(c):
		if counted = u.size - 1; c == u.next {
			uncounted = u.current.perNode()
		}
	default:
		return false
	}
	return z.besiegeWith(c, sp, counted/len(groups)+uncounted).mostShut(groups) < max(1, len(groups)-counted)
}

// alwaysFollows reports whether a pod with affinity has a pod to follow, or may
// lead, and finds a node in whichever domain that pod is.
func (z *certifier) alwaysFollows(c *class) bool {
	a := c.attraction
	if len(a.topologies) > 1 || c.unit.isDaemon() {
		return false
	}
	t := a.topologies[0]
	allOpen := func(leaders []int32) bool {
		var domains []int32
		for d, marked := range t.domainsOf(leaders) {
			if marked {
				domains = append(domains, int32(d))
			}
		}
		return len(domains) > 0 && z.besiege(c, nil).mostShut(groupNodes(t, domains, c.nodes.list)) == 0
	}
	var leaders []int32
	for _, leader := range a.classes {
		w, nodes := leader.unit, leader.nodes.list
		present := z.settled[w] && !w.Finishes() && leader == cmp.Or(w.classIn(z.phase), w.current)
		if present && !slices.ContainsFunc(nodes, func(n int32) bool { return t.domain[n] == noDomain }) && allOpen(nodes) {
			return true
		}
		leaders = append(leaders, nodes...)
	}
	return a.mayLead && allOpen(leaders)
}

// groupNodes returns the nodes of each of the domains.
func groupNodes(t *topology, domains, nodes []int32) [][]int32 {
	byDomain := make([][]int32, len(t.sizes))
	for i, n := range nodes {
		if d := t.domain[n]; t.fine {
			byDomain[d] = nodes[i : i+1]
		} else {
			byDomain[d] = append(byDomain[d], n)
		}
	}
	groups := make([][]int32, len(domains))
	for i, d := range domains {
		groups[i] = byDomain[d]
	}
	return groups
}

// others returns the most pods of a unit that are bound while a pod of the class waits in a stuck state.
func (z *certifier) others(c *class, w *unit) int {
	if w == c.unit && !w.Finishes() && !w.mustSurge(z.phase) {
		return w.size - 1
	}
	return w.lasting()
}

// among is others for some classes together.
func (z *certifier) among(c *class, classes []*class) int64 {
	byUnit := map[*unit]int{}
	for _, other := range classes {
		w := other.unit
		switch {
		case other == c:
			byUnit[w] += w.size - 1
		case other == w.current || z.phase == rollout:
			byUnit[w] += w.size
		}
	}
	var sum int64
	for w, pods := range byUnit {
		sum += int64(min(pods, z.others(c, w)))
	}
	return sum
}

// ownConflict returns a topology in whose domains a pod of the class never joins one of the other, on any of its nodes.
func (c *class) ownConflict(other *class) *topology {
	var coarsest *topology
	for _, k := range c.avoids {
		if slices.Contains(k.classes, other) && !slices.ContainsFunc(c.nodes.list, func(n int32) bool { return k.topology.domain[n] == noDomain }) &&
			(coarsest == nil || len(k.topology.sizes) < len(coarsest.sizes)) {
			coarsest = k.topology
		}
	}
	return coarsest
}

// mayMeet reports whether a unit's pods can be on any of the class's nodes.
func (z *certifier) mayMeet(c *class, w *unit) bool {
	return slices.ContainsFunc(w.nodeSets(), func(set *nodeSet) bool {
		key := [2]*nodeSet{c.nodes, set}
		if _, known := z.overlaps[key]; !known {
			z.overlaps[key] = c.nodes.overlaps(set)
		}
		return z.overlaps[key]
	})
}

// affordable returns how many of the costs a budget can pay at most. It sorts them.
func affordable(costs []int64, budget int64) int {
	slices.Sort(costs)
	var spent int64
	for i, cost := range costs {
		if spent = inventory.Add(spent, cost); spent > budget {
			return i
		}
	}
	return len(costs)
}
