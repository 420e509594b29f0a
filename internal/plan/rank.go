package plan

import (
	"crypto/sha256"
	"encoding/binary"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/render"
	"github.com/krm-harness/krm-harness/internal/workload"
)

// need is what one workload's pod asks of a node.
type need struct {
	filter   *workload.NodeFilter
	requests inventory.Amounts
}

func isDevice(name corev1.ResourceName) bool { return strings.Contains(string(name), "/") }

// canUse leaves CPU and memory to the ranking and the proof, which can explain them.
func (d need) canUse(node *inventory.Node) bool {
	for name, amount := range d.requests {
		if isDevice(name) && node.Allocatable[name] < amount {
			return false
		}
	}
	return d.filter.CanUse(node)
}

// candidate is an eligible node that a search may pick.
type candidate struct {
	*inventory.Node
	// serves has the indexes of the needs that the node could run, and holds those of them that it has room for.
	serves, holds []int
	// stays is set where an earlier render or push of this run is.
	stays bool
	// spare is set when the node has a GPU that the run would leave idle.
	spare               bool
	freeCPU, freeMemory int64
	// lot is drawn by the run id.
	lot int64
}

// ranking orders the nodes that a run can use. A set of nodes is a list of indexes into its candidates.
type ranking struct {
	candidates []candidate
	// unusable are the eligible nodes that no template can use.
	unusable []string
	needs    int
	// cpu and memory are what all the run's replicas request. mostCPU and mostMemory are the most that a candidate has free.
	cpu, memory, mostCPU, mostMemory int64
}

func newRanking(q *v1alpha1.Qualification, inv *inventory.Inventory, choice render.Choice) *ranking {
	r, needs, pinned := &ranking{needs: len(choice.Pods)}, make([]need, len(choice.Pods)), choice.Earlier
	for i, p := range choice.Pods {
		needs[i] = need{workload.NewNodeFilter(p), inventory.AmountsOf(resourcehelper.PodRequests(p, resourcehelper.PodResourcesOptions{}))}
		replicas := int64(max(choice.Replicas[i], 1))
		r.cpu += replicas * needs[i].requests[corev1.ResourceCPU]
		r.memory += replicas * needs[i].requests[corev1.ResourceMemory]
	}
	for _, node := range choice.Eligible {
		c := newCandidate(q, inv, node, needs)
		if len(pinned) > 0 {
			c.stays = slices.Contains(pinned, node.Name)
		}
		if len(c.serves) == 0 && len(needs) > 0 && !c.stays {
			r.unusable = append(r.unusable, node.Name)
			continue
		}
		r.candidates = append(r.candidates, c)
		r.mostCPU, r.mostMemory = max(r.mostCPU, c.freeCPU), max(r.mostMemory, c.freeMemory)
	}
	return r
}

func newCandidate(q *v1alpha1.Qualification, inv *inventory.Inventory, node *inventory.Node, needs []need) candidate {
	lot := sha256.Sum256([]byte(q.Metadata.Name + "/" + node.Name))
	c := candidate{Node: node, lot: int64(binary.BigEndian.Uint32(lot[:]))}
	c.freeCPU, c.freeMemory = inv.Free(node, q.Spec.Namespace)
	others := slices.DeleteFunc(slices.Clone(node.Pods), func(pod *inventory.Pod) bool { return pod.Namespace == q.Spec.Namespace })
	c.stays = len(others) < len(node.Pods)
	free := func(name corev1.ResourceName) int64 {
		left := node.Allocatable[name]
		for _, pod := range others {
			left -= pod.Requested[name]
		}
		return left
	}
	for i, d := range needs {
		if !d.canUse(node) {
			continue
		}
		c.serves = append(c.serves, i)
		holds := int64(len(others)) < node.Allocatable[corev1.ResourcePods]
		for name, amount := range d.requests {
			holds = holds && (amount == 0 || amount <= free(name))
		}
		if holds {
			c.holds = append(c.holds, i)
		}
	}
	for name, amount := range node.Allocatable {
		wanted := func(i int) bool { return needs[i].requests[name] > 0 }
		c.spare = c.spare || amount > 0 && strings.HasSuffix(string(name), "/gpu") && !slices.ContainsFunc(c.serves, wanted)
	}
	return c
}

// preference is one way to order nodes that serve the templates equally well.
type preference struct {
	// newZone is 1 to favour a zone that has no chosen node, and -1 to favour one that has.
	newZone int64
	// by is the resource whose free amount decides. With none, nodes of about the same room are equals, and the run id decides.
	by corev1.ResourceName
}

// preferences are tried in this order.
var preferences = []preference{{1, ""}, {1, corev1.ResourceCPU}, {0, corev1.ResourceMemory}, {-1, corev1.ResourceCPU}}

// room grades a node coarsely: by how much of the run it would take, and by whether it is far fuller than the freest.
func (r *ranking) room(c *candidate) int64 {
	grade := func(free, wanted, steps int64) int64 {
		if wanted <= 0 {
			return steps
		}
		return int64(min(float64(steps), float64(steps)*float64(free)/float64(wanted)))
	}
	const quarters = 4
	share := min(grade(c.freeCPU, r.cpu, quarters), grade(c.freeMemory, r.memory, quarters))
	return 2*share + one(c.freeCPU > r.mostCPU/2 && c.freeMemory > r.mostMemory/4)
}

// order returns up to limit nodes, best first. Each is taken for the template that has the fewest so far,
// so that every pool that the run needs comes early.
func (r *ranking) order(prefer preference, limit int) (set []int) {
	served, held := make([]int64, r.needs), make([]int64, r.needs)
	zones, hostnames := map[string]bool{}, map[string]bool{}
	rank := func(c *candidate) []int64 {
		zone := prefer.newZone * one(!zones[c.Labels[corev1.LabelTopologyZone]])
		first, second := r.room(c), zone
		switch prefer.by {
		case corev1.ResourceCPU:
			first, second = zone, c.freeCPU
		case corev1.ResourceMemory:
			first, second = zone, c.freeMemory
		}
		return []int64{
			one(c.stays), -least(held, c.holds), -least(served, c.serves), int64(len(c.holds)), int64(len(c.serves)), -one(c.spare),
			first, second, c.lot,
		}
	}
	for len(set) < limit {
		best, bestRank := -1, []int64(nil)
		for i := range r.candidates {
			if c := &r.candidates[i]; !hostnames[c.Labels[corev1.LabelHostname]] {
				if own := rank(c); slices.Compare(own, bestRank) > 0 {
					best, bestRank = i, own
				}
			}
		}
		if best < 0 {
			break
		}
		c := &r.candidates[best]
		set, hostnames[c.Labels[corev1.LabelHostname]], zones[c.Labels[corev1.LabelTopologyZone]] = append(set, best), true, true
		for _, i := range c.serves {
			served[i]++
		}
		for _, i := range c.holds {
			held[i]++
		}
	}
	return set
}

func one(b bool) int64 {
	if b {
		return 1
	}
	return 0
}

func least(counts []int64, indexes []int) int64 {
	lowest := int64(math.MaxInt32)
	for _, i := range indexes {
		lowest = min(lowest, counts[i])
	}
	return lowest
}

// serving counts the templates that can use a node of the set.
func (r *ranking) serving(set []int) int {
	served := map[int]bool{}
	for _, c := range set {
		for _, i := range r.candidates[c].serves {
			served[i] = true
		}
	}
	return len(served)
}

// nodes returns a set's nodes by name, as the inventory has them.
func (r *ranking) nodes(set []int) (nodes []*inventory.Node) {
	for _, c := range slices.Sorted(slices.Values(set)) {
		nodes = append(nodes, r.candidates[c].Node)
	}
	return nodes
}
