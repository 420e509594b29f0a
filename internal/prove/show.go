package prove

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/workload"
)

// replay follows an order, gives its pods names, and notes each node's peak.
type replay struct {
	*state
	// names has the pods that are on each node, by class.
	names map[spot][]string
	made  map[*class]int
	// ran has the pods of Jobs that have finished.
	ran   map[spot][]string
	peaks map[int32][]int64
}

type spot struct {
	class *class
	node  int32
}

func (m *model) newReplay() *replay {
	return &replay{state: newState(m), names: map[spot][]string{}, made: map[*class]int{}, ran: map[spot][]string{}, peaks: map[int32][]int64{}}
}

func (m *model) replayed(order []move) *replay {
	r := m.newReplay()
	for _, mv := range order {
		r.step(mv)
	}
	return r
}

// step makes a move, and returns the name of the pod if that has a node.
func (r *replay) step(mv move) (pod string) {
	r.apply(mv)
	at := spot{mv.class, mv.node}
	switch {
	case mv.retemplates() || mv.to == waiting || mv.from == leaving:
		return ""
	case mv.from == bound:
		last := len(r.names[at]) - 1
		pod, r.names[at] = r.names[at][last], r.names[at][:last]
	default:
		pod = r.name(mv.class)
		r.notePeak(mv)
	}
	switch mv.to {
	case bound:
		r.names[at] = append(r.names[at], pod)
	case finished:
		r.ran[at] = append(r.ran[at], pod)
	}
	return pod
}

func (r *replay) name(c *class) string {
	u, number := c.unit, strconv.Itoa(r.made[c])
	r.made[c]++
	switch {
	case u.Kind == workload.Pod:
		return u.Name
	case c == u.next:
		return u.Name + "-new-" + number
	}
	return u.Name + "-" + number
}

func (r *replay) notePeak(mv move) {
	if r.peaks[mv.node] == nil {
		r.peaks[mv.node] = make([]int64, len(r.resources))
	}
	for i, peak := range r.peaks[mv.node] {
		used := r.free[mv.node][i] - r.left[mv.node][i]
		if mv.to == finished {
			used += mv.class.unit.request[i]
		}
		r.peaks[mv.node][i] = max(peak, used)
	}
}

// placement lists the pods that are bound, and for an install those of Jobs that have been.
func (r *replay) placement(p phase) []v1alpha1.PodPlacement {
	placement := []v1alpha1.PodPlacement{}
	add := func(names map[spot][]string) {
		for at, pods := range names {
			if p == rollout && at.class.unit.Finishes() {
				continue
			}
			for _, pod := range pods {
				placement = append(placement, v1alpha1.PodPlacement{Pod: pod, Node: r.inv.Nodes[at.node].Name, Workload: at.class.unit.String()})
			}
		}
	}
	add(r.names)
	add(r.ran)
	slices.SortFunc(placement, func(a, b v1alpha1.PodPlacement) int {
		return cmp.Or(cmp.Compare(a.Workload, b.Workload), len(a.Pod)-len(b.Pod), cmp.Compare(a.Pod, b.Pod))
	})
	return placement
}

func (r *replay) usage() []v1alpha1.NodeUsage {
	usage := []v1alpha1.NodeUsage{}
	for _, n := range slices.Sorted(maps.Keys(r.peaks)) {
		node := v1alpha1.NodeUsage{Node: r.inv.Nodes[n].Name}
		for i := range r.resources {
			// The count of pods goes last.
			i = (i + 1) % len(r.resources)
			if allocatable := r.inv.Nodes[n].Allocatable[r.resources[i]]; allocatable > 0 {
				node.Resources = append(node.Resources, v1alpha1.ResourceUsage{
					Name: string(r.resources[i]), Allocatable: allocatable, Taken: allocatable - r.free[n][i], Peak: r.peaks[n][i],
				})
			}
		}
		usage = append(usage, node)
	}
	return usage
}

// narrate puts an order into words.
func (m *model) narrate(order []move) []string {
	r := m.newReplay()
	var steps []string
	for _, mv := range order {
		pod, u := r.step(mv), mv.class.unit
		switch {
		case mv.retemplates():
			steps = append(steps, fmt.Sprintf("%s gets a new template", u))
		case mv.to == waiting:
			steps = append(steps, fmt.Sprintf("%s creates a pod", u))
		case mv.from == leaving:
			steps = append(steps, fmt.Sprintf("a deleted pod of %s leaves %s", u, m.inv.Nodes[mv.node].Name))
		case mv.to == finished:
			steps = append(steps, fmt.Sprintf("%s finishes on %s", pod, m.inv.Nodes[mv.node].Name))
		case mv.from == bound:
			steps = append(steps, fmt.Sprintf("%s is deleted from %s", pod, m.inv.Nodes[mv.node].Name))
		default:
			steps = append(steps, fmt.Sprintf("%s is scheduled on %s", pod, m.inv.Nodes[mv.node].Name))
		}
	}
	return steps
}

func (m *model) feasibleNodes() map[string][]string {
	feasible, names := map[string][]string{}, map[*nodeSet][]string{}
	for _, u := range m.units {
		set := u.current.nodes
		if names[set] == nil {
			names[set] = make([]string, len(set.list))
			for i, n := range set.list {
				names[set][i] = m.inv.Nodes[n].Name
			}
		}
		feasible[u.String()] = names[set]
	}
	return feasible
}
