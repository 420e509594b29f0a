package prove

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/text"
	"github.com/krm-harness/krm-harness/internal/workload"
)

// budget is a PodDisruptionBudget that covers some of the run's pods.
type budget struct {
	name string
	// allowed is how many of its pods may be down at once.
	pods, allowed int
}

// nodeLoss takes each node in turn out of a finished install.
func (s *state) nodeLoss() []v1alpha1.NodeLoss {
	var nodes []int32
	for n, hosted := range s.hosted {
		if len(hosted) > 0 {
			nodes = append(nodes, int32(n))
		}
	}
	for _, u := range s.units {
		for u.Finishes() && s.count(u.current, bound) > 0 {
			s.apply(move{class: u.current, node: s.at(u.current, bound)[0], from: bound, to: finished})
		}
	}
	budgets := s.budgetsByUnit()
	losses := []v1alpha1.NodeLoss{}
	for _, n := range nodes {
		losses = append(losses, s.lose(n, budgets))
	}
	return losses
}

func (s *state) lose(n int32, budgets map[*unit][]*budget) v1alpha1.NodeLoss {
	loss := v1alpha1.NodeLoss{Node: s.inv.Nodes[n].Name, Workloads: []v1alpha1.WorkloadLoss{}}
	here := map[*unit]int{}
	var units []*unit
	for _, c := range s.hosted[n] {
		if here[c.unit]++; here[c.unit] == 1 {
			units = append(units, c.unit)
		}
	}
	slices.SortFunc(units, func(a, b *unit) int { return a.id - b.id })
	for _, u := range units {
		loss.Workloads = append(loss.Workloads, v1alpha1.WorkloadLoss{Workload: u.String(), Replicas: u.size, Surviving: u.size - here[u]})
	}
	// A DaemonSet's pod belongs to its node: it is neither moved nor evicted.
	units = slices.DeleteFunc(units, (*unit).isDaemon)
	stranded := s.relocate(n, units)
	for _, u := range units {
		if why, ok := stranded[u]; ok {
			loss.Reasons = append(loss.Reasons, fmt.Sprintf("%s cannot move: %s", u, why))
		}
	}
	refusals := drainRefusals(units, here, stranded, budgets)
	loss.CanMove, loss.DrainAllowed, loss.Reasons = len(stranded) == 0, len(refusals) == 0, append(loss.Reasons, refusals...)
	return loss
}

// relocate tries to place a node's pods on the others, and returns why some units' pods found no place.
func (s *state) relocate(n int32, units []*unit) map[*unit]string {
	start := len(s.trail)
	defer func() { s.rewind(start); s.without = anywhere }()
	s.without = n
	for _, c := range slices.Clone(s.hosted[n]) {
		s.apply(move{class: c, node: n, from: bound})
	}
	stranded := map[*unit]string{}
	movable := slices.DeleteFunc(slices.Clone(units), func(u *unit) bool {
		if u.Kind == workload.Pod {
			stranded[u] = "nothing replaces a bare Pod"
		}
		return u.Kind == workload.Pod
	})
	emptied := len(s.trail)
	for _, p := range hopefulPolicies(movable)[:2] {
		if s.rewind(emptied); s.play(p, install) {
			return stranded
		}
	}
	for _, u := range movable {
		if !s.done(u, install) {
			stranded[u], _ = s.whyStuck(u)
		}
	}
	return stranded
}

// drainRefusals follows a drain, which evicts pods as fast as the budgets allow and waits for their replacements.
func drainRefusals(units []*unit, here map[*unit]int, stranded map[*unit]string, budgets map[*unit][]*budget) []string {
	var refusals []string
	var touched []*budget
	evicted, unreplaced := map[*budget]int{}, map[*budget]int{}
	for _, u := range units {
		if len(budgets[u]) > 1 {
			refusals = append(refusals, fmt.Sprintf("%s is under more than one PodDisruptionBudget, so its pods cannot be evicted", u))
		}
		for _, b := range budgets[u] {
			if evicted[b] == 0 {
				touched = append(touched, b)
			}
			evicted[b] += here[u]
			if _, stuck := stranded[u]; stuck {
				unreplaced[b] += here[u]
			}
		}
	}
	for _, b := range touched {
		if b.allowed < evicted[b] && b.allowed <= unreplaced[b] {
			refusals = append(refusals, fmt.Sprintf("no drain is possible: PodDisruptionBudget %s lets %d of %s be down, and %d must leave the node",
				b.name, b.allowed, text.Count(b.pods, "pod"), evicted[b]))
		}
	}
	return refusals
}

func (m *model) budgetsByUnit() map[*unit][]*budget {
	byUnit := map[*unit][]*budget{}
	for _, name := range sortedNames(m.budgets) {
		spec, b := m.budgets[name], &budget{name: name.Name}
		selector := selectorOf(spec.Selector)
		for _, u := range m.units {
			if u.Namespace == name.Namespace && selector.Matches(u.current.labels) {
				b.pods += u.lasting()
				byUnit[u] = append(byUnit[u], b)
			}
		}
		for _, pod := range m.inv.PodsIn(name.Namespace) {
			if m.stays(pod) && selector.Matches(inventory.Labels(pod.Labels)) {
				b.pods += len(pod.Nodes)
			}
		}
		// The controller rounds both kinds of percentage up.
		number, _ := intstr.GetScaledValueFromIntOrPercent(cmp.Or(spec.MaxUnavailable, spec.MinAvailable), b.pods, true)
		if b.allowed = max(0, b.pods-number); spec.MaxUnavailable != nil {
			b.allowed = number
		}
	}
	return byUnit
}
