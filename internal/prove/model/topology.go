package model

// NoDomain is the domain of a node that lacks the topology's label.
const NoDomain = -1

// These keys are no labels. Under EachNode every node is its own domain, and under AllNodes they share one.
const (
	EachNode = " each node"
	AllNodes = " all nodes"
)

// Topology divides the nodes by the value of one label.
type Topology struct {
	Key string
	// Domain is by node, and Sizes by domain.
	Domain, Sizes []int32
	// Fine is set when no two nodes share a domain.
	Fine bool
}

// Topology returns the topology of a label. It is not safe for concurrent use.
func (m *Model) Topology(key string) *Topology {
	if t := m.topologies[key]; t != nil {
		return t
	}
	t := &Topology{Key: key, Domain: make([]int32, len(m.Inventory.Nodes)), Fine: true}
	domains := map[string]int32{}
	for n, node := range m.Inventory.Nodes {
		value, labelled := node.Labels[key]
		if key == EachNode {
			value = node.Name
		}
		domain, seen := domains[value]
		switch {
		case !labelled && key != EachNode && key != AllNodes:
			domain = NoDomain
		case seen:
			t.Sizes[domain]++
			t.Fine = false
		default:
			domain = int32(len(t.Sizes))
			domains[value], t.Sizes = domain, append(t.Sizes, 1)
		}
		t.Domain[n] = domain
	}
	m.topologies[key] = t
	return t
}

// DomainsOf marks the domains that hold any of the nodes.
func (t *Topology) DomainsOf(nodes []int32) []bool {
	marks := make([]bool, len(t.Sizes))
	for _, n := range nodes {
		if d := t.Domain[n]; d != NoDomain {
			marks[d] = true
		}
	}
	return marks
}

// Marked reports whether a node is in one of the marked domains.
func (t *Topology) Marked(marks []bool, n int32) bool {
	return t.Domain[n] != NoDomain && marks[t.Domain[n]]
}

// Group returns the nodes by domain, leaving out those in none.
func (t *Topology) Group(nodes []int32) [][]int32 {
	groups := make([][]int32, len(t.Sizes))
	for i, n := range nodes {
		switch d := t.Domain[n]; {
		case d == NoDomain:
		case t.Fine:
			groups[d] = nodes[i : i+1]
		default:
			groups[d] = append(groups[d], n)
		}
	}
	return groups
}
