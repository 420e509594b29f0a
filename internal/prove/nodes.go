package prove

import (
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/workload"
)

// obstacle is why a node cannot take a pod. They are in the order of the scheduler's filters.
type obstacle byte

const (
	none obstacle = iota
	otherName
	tainted
	unselected
	portTaken
	noRoom
	noTopologyLabel
	skewed
	unattracted
	repelled
	lost
)

// nodeSet is the nodes that could take a pod, and the obstacle on each other. Equal sets are shared.
type nodeSet struct {
	obstacles []obstacle
	list      []int32
}

func (s *nodeSet) has(n int32) bool { return s.obstacles[n] == none }

func (s *nodeSet) overlaps(other *nodeSet) bool { return slices.ContainsFunc(s.list, other.has) }

func (s *nodeSet) within(other *nodeSet) bool {
	return s == other || !slices.ContainsFunc(s.list, func(n int32) bool { return !other.has(n) })
}

func (m *model) nodeSetOf(obstacles []obstacle) *nodeSet {
	key := string(obstacles)
	if m.nodeSets[key] == nil {
		set := &nodeSet{obstacles: obstacles}
		for n, o := range obstacles {
			if o == none {
				set.list = append(set.list, int32(n))
			}
		}
		m.nodeSets[key] = set
	}
	return m.nodeSets[key]
}

// selection is how a pod's own demands on a node come out, whatever runs there.
type selection struct {
	filter *workload.NodeFilter
	// selected and tolerated are by node.
	selected, tolerated []bool
	obstacles           []obstacle
	usable              []int32
}

// selectionOf remembers its results, since all the pods of a rendered run make the same demands.
func (m *model) selectionOf(pod *corev1.Pod) *selection {
	// A list, since building the encoder of a whole PodSpec costs more than a small proof.
	demands := []any{pod.Spec.NodeName, pod.Spec.NodeSelector, pod.Spec.Tolerations}
	if pod.Spec.Affinity != nil {
		demands = append(demands, pod.Spec.Affinity.NodeAffinity)
	}
	key, err := json.Marshal(demands)
	if known := m.selections[string(key)]; known != nil && err == nil {
		return known
	}
	count := len(m.inv.Nodes)
	s := &selection{filter: workload.NewNodeFilter(pod), selected: make([]bool, count), tolerated: make([]bool, count), obstacles: make([]obstacle, count)}
	for n, node := range m.inv.Nodes {
		s.selected[n], s.tolerated[n] = s.filter.Selects(node), s.filter.Untolerated(node) == nil
		switch {
		case pod.Spec.NodeName != "" && pod.Spec.NodeName != node.Name:
			s.obstacles[n] = otherName
		case !s.selected[n]:
			s.obstacles[n] = unselected
		case !s.tolerated[n]:
			s.obstacles[n] = tainted
		default:
			s.usable = append(s.usable, int32(n))
		}
	}
	m.selections[string(key)] = s
	return s
}

// noDomain is the domain of a node that lacks the topology's label.
const noDomain = -1

// topology divides the nodes by the value of one label.
type topology struct {
	key string
	// domain is by node, and sizes by domain.
	domain, sizes []int32
	// fine is set when no two nodes share a domain.
	fine bool
}

// eachNode is the key of the topology in which every node is its own domain, as for host ports.
const eachNode = ""

func (m *model) topologyOf(key string) *topology {
	if t := m.topologies[key]; t != nil {
		return t
	}
	t := &topology{key: key, domain: make([]int32, len(m.inv.Nodes)), fine: true}
	domains := map[string]int32{}
	for n, node := range m.inv.Nodes {
		value, labelled := node.Labels[key]
		if key == eachNode {
			value, labelled = node.Name, true
		}
		domain, seen := domains[value]
		switch {
		case !labelled:
			domain = noDomain
		case seen:
			t.sizes[domain]++
			t.fine = false
		default:
			domain = int32(len(t.sizes))
			domains[value], t.sizes = domain, append(t.sizes, 1)
		}
		t.domain[n] = domain
	}
	m.topologies[key] = t
	return t
}

// domainsOf marks the domains that hold any of the nodes.
func (t *topology) domainsOf(nodes []int32) []bool {
	marks := make([]bool, len(t.sizes))
	for _, n := range nodes {
		if d := t.domain[n]; d != noDomain {
			marks[d] = true
		}
	}
	return marks
}

func (t *topology) marked(marks []bool, n int32) bool {
	return t.domain[n] != noDomain && marks[t.domain[n]]
}

func portsClash(a, b []inventory.HostPort) bool {
	for _, p := range a {
		for _, q := range b {
			if p.Port == q.Port && p.Protocol == q.Protocol && (p.IP == q.IP || p.IP == "" || q.IP == "") {
				return true
			}
		}
	}
	return false
}
