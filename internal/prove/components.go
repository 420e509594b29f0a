package prove

import "slices"

// contended returns, by node and resource, whether the run's pods could ever ask for more than is free.
func (m *model) contended() [][]bool {
	bySet := map[*nodeSet][]int64{}
	for _, u := range m.units {
		pods := u.most()
		if u.isDaemon() {
			pods = min(pods, 2)
		}
		for _, set := range u.nodeSets() {
			if bySet[set] == nil {
				bySet[set] = make([]int64, len(m.resources))
			}
			addTimes(bySet[set], u.request, pods)
		}
	}
	load := make([]int64, len(m.free)*len(m.resources))
	loadOf := func(n int) []int64 { return load[n*len(m.resources):][:len(m.resources)] }
	for set, demand := range bySet {
		for _, n := range set.list {
			addTimes(loadOf(int(n)), demand, 1)
		}
	}
	scarce := make([][]bool, len(m.free))
	for n, free := range m.free {
		scarce[n] = make([]bool, len(free))
		for r, demand := range loadOf(n) {
			scarce[n][r] = demand > 0 && demand > free[r]
		}
	}
	return scarce
}

func (u *unit) nodeSets() []*nodeSet {
	if u.next == nil || u.next.nodes == u.current.nodes {
		return []*nodeSet{u.current.nodes}
	}
	return []*nodeSet{u.current.nodes, u.next.nodes}
}

// related returns the classes whose pods a pod of this one heeds.
func (c *class) related() []*class {
	var classes []*class
	for _, k := range c.avoids {
		classes = append(classes, k.classes...)
	}
	for _, sp := range c.spreads {
		classes = append(classes, sp.classes...)
	}
	if c.attraction != nil {
		classes = append(classes, c.attraction.classes...)
	}
	return classes
}

// partition is a union-find structure.
type partition []int

func (p partition) root(i int) int {
	for p[i] != i {
		p[i] = p[p[i]]
		i = p[i]
	}
	return i
}

func (p partition) join(i, j int) { p[p.root(i)] = p.root(j) }

// components divides the units that have pods into groups that cannot affect each
// other: they share no constraint, no scarce quota and no node that could fill.
func (m *model) components(scarce [][]bool) [][]*unit {
	firstNode, firstLimit := len(m.units), len(m.units)+len(m.free)
	p := make(partition, firstLimit+len(m.limits))
	for i := range p {
		p[i] = i
	}
	// A set's nodes are joined once, and its other users join the first.
	sharedBy := map[*nodeSet]int{}
	for _, c := range m.classes {
		u := c.unit
		if u.size == 0 {
			continue
		}
		for _, other := range c.related() {
			p.join(u.id, other.unit.id)
		}
		for l, amount := range u.usage {
			if amount > 0 && u.tracked {
				p.join(u.id, firstLimit+l)
			}
		}
		if _, seen := sharedBy[c.nodes]; !seen {
			sharedBy[c.nodes] = -1
			for _, n := range c.nodes.list {
				if slices.Contains(scarce[n], true) {
					p.join(u.id, firstNode+int(n))
					sharedBy[c.nodes] = u.id
				}
			}
		}
		if first := sharedBy[c.nodes]; first >= 0 {
			p.join(u.id, first)
		}
	}
	return p.groups(m.units)
}

func (p partition) groups(units []*unit) [][]*unit {
	var groups [][]*unit
	index := map[int]int{}
	for _, u := range units {
		if u.size == 0 {
			continue
		}
		i, seen := index[p.root(u.id)]
		if !seen {
			i, index[p.root(u.id)], groups = len(groups), len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], u)
	}
	return groups
}
