package filter

import (
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/workload"
)

// NodeSet is the nodes that could take a pod, and the reason against each other. Equal sets are shared.
type NodeSet struct {
	Reasons []Reason
	List    []int32
}

// Has reports whether a node is in the set.
func (s *NodeSet) Has(n int32) bool { return s.Reasons[n] == None }

// Within reports whether another set has all of its nodes.
func (s *NodeSet) Within(other *NodeSet) bool {
	return s == other || !slices.ContainsFunc(s.List, func(n int32) bool { return !other.Has(n) })
}

// NodeSetOf returns the set of the nodes against which there is no reason.
func (s *Set) NodeSetOf(reasons []Reason) *NodeSet {
	key := string(reasons)
	if s.nodeSets[key] == nil {
		set := &NodeSet{Reasons: reasons}
		for n, reason := range reasons {
			if reason == None {
				set.List = append(set.List, int32(n))
			}
		}
		s.nodeSets[key] = set
	}
	return s.nodeSets[key]
}

// Selection is how a pod's nodeName, node affinity and tolerations come out, whatever runs on the nodes.
type Selection struct {
	Reasons         []Reason
	ToleratesCordon bool

	filter *workload.NodeFilter
	// selected and tolerated are by node.
	selected, tolerated []bool
	usable              []int32
}

var cordonedNode = &inventory.Node{Taints: []corev1.Taint{{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}}}

// selectionOf remembers its results, since all the pods of a rendered run make the same demands.
func (s *Set) selectionOf(pod *corev1.Pod) *Selection {
	// A list, since building the encoder of a whole PodSpec costs more than a small proof.
	demands := []any{pod.Spec.NodeName, pod.Spec.NodeSelector, pod.Spec.Tolerations}
	if pod.Spec.Affinity != nil {
		demands = append(demands, pod.Spec.Affinity.NodeAffinity)
	}
	key, err := json.Marshal(demands)
	if known := s.selections[string(key)]; known != nil && err == nil {
		return known
	}
	count, filter := len(s.model.Free), workload.NewNodeFilter(pod)
	found := &Selection{
		Reasons: make([]Reason, count), ToleratesCordon: filter.Untolerated(cordonedNode) == nil,
		filter: filter, selected: make([]bool, count), tolerated: make([]bool, count),
	}
	for n, node := range s.model.Inventory.Nodes {
		found.selected[n], found.tolerated[n] = filter.Selects(node), filter.Untolerated(node) == nil
		switch {
		case pod.Spec.NodeName != "" && pod.Spec.NodeName != node.Name:
			found.Reasons[n] = OtherName
		case !found.selected[n]:
			found.Reasons[n] = Unselected
		case !found.tolerated[n]:
			found.Reasons[n] = Tainted
		default:
			found.usable = append(found.usable, int32(n))
		}
	}
	s.selections[string(key)] = found
	return found
}

func (v *View) cordoned(n int32) bool {
	return n == v.now.Cordoned && !v.rules.Selection.ToleratesCordon
}

func (v *View) explainNode(n int32, reason Reason) explanation {
	switch reason {
	case OtherName:
		return because("didn't match nodeName", "correct nodeName")
	case Unselected:
		return because("didn't match the node selector or affinity", "label a node to match, or correct the node selector or affinity")
	case Cordoned:
		return because("being drained", "")
	}
	const fix = "add a toleration, or a node that is Ready, not cordoned and not tainted"
	switch taint := v.rules.Selection.filter.Untolerated(v.set.model.Inventory.Nodes[n]); taint.Key {
	case corev1.TaintNodeUnschedulable:
		return because("cordoned", fix)
	case corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable:
		return because("not ready", fix)
	default:
		return because("had the untolerated taint "+taint.ToString(), fix)
	}
}
