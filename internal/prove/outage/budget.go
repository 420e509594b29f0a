package outage

import (
	"cmp"
	"slices"

	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/admission/note"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/prove/model"
	"github.com/krm-harness/krm-harness/internal/workload"
)

// budget is a PodDisruptionBudget as its controller counts it.
type budget struct {
	v1alpha1.InventoryBudget
	selector labels.Selector
	// services are those of which it selects pods, and pods counts them.
	services []*service
	pods     int
	// healthy counts those that are Ready now, and unborn those that will be before anything happens.
	healthy, unborn int

	// expected and needs are its status.expectedPods and desiredHealthy.
	expected, needs int
	// unscaled is a controller without a scale, for want of which it allows nothing. unsure is one that may have none.
	unscaled, unsure *service
	broken           bool
	// shared is set if one of its pods has another budget too.
	shared bool
	// stale is set if its status, which the server goes by, has stayed behind its pods. When a pod changes, the controller
	// counts only one of that pod's budgets again.
	stale bool
}

func (b *budget) ref() v1alpha1.ResourceRef {
	return v1alpha1.ResourceRef{APIVersion: "policy/v1", Kind: "PodDisruptionBudget", Namespace: b.Namespace, Name: b.Name}
}

// addBudgets finds each pod's budgets by one label that their selectors require.
func (w *world) addBudgets() {
	type label struct{ namespace, key, value string }
	index, guarded := map[label][]*budget{}, map[string]bool{}
	for _, spec := range w.Server.Budgets() {
		b, rarest := &budget{InventoryBudget: spec, selector: model.Selector(spec.Spec.Selector)}, label{namespace: spec.Namespace}
		requirements, _ := b.selector.Requirements()
		for _, r := range requirements {
			value, exact := b.selector.RequiresExactMatch(r.Key())
			if l := (label{spec.Namespace, r.Key(), value}); exact && (rarest.key == "" || len(index[l]) < len(index[rarest])) {
				rarest = l
			}
		}
		w.budgets, index[rarest], guarded[spec.Namespace] = append(w.budgets, b), append(index[rarest], b), true
	}
	cover := func(s *service, set labels.Set, pods, healthy, unborn int) (found []*budget) {
		found = slices.Clone(index[label{namespace: s.Namespace}])
		for key, value := range set {
			found = append(found, index[label{s.Namespace, key, value}]...)
		}
		found = slices.DeleteFunc(found, func(b *budget) bool { return !b.selector.Matches(set) })
		slices.SortFunc(found, func(a, b *budget) int { return compareNames(a.InventoryName, b.InventoryName) })
		for _, b := range found {
			b.shared = b.shared || len(found) > 1
			if b.pods, b.healthy, b.unborn = b.pods+pods, b.healthy+healthy, b.unborn+unborn; !slices.Contains(b.services, s) {
				b.services = append(b.services, s)
			}
		}
		return found
	}
	for _, g := range w.groups {
		healthy, unborn := 0, 0
		if g.ready {
			healthy, unborn = w.now.Count(g.revision(), model.Bound), g.Unborn
		}
		g.budgets = cover(g.service, g.revision().Labels, g.revision().Workload.Size, healthy, unborn)
	}
	for _, m := range w.Fixed {
		if healthy := len(m.Source.Nodes); guarded[m.Source.Namespace] {
			if m.Source.NotReady {
				healthy = 0
			}
			cover(w.services[m.Controller], inventory.Labels(m.Source.Labels).Map(), m.Source.Count(), healthy, 0)
		}
	}
	for _, b := range w.budgets {
		b.count()
		b.stale = b.shared && b.AllowsNone && b.admits(true, b.healthy)
	}
	for _, g := range w.groups {
		if len(g.budgets) == 1 && g.budgets[0].stale {
			g.doubt = cmp.Or(g.doubt, note.BudgetStale.About(g.service.Object, g.budgets[0].Name))
		}
	}
}

// count works out what the budget needs. A whole number as minAvailable counts pods, and anything else their controllers' scales.
func (b *budget) count() {
	spec := b.Spec
	b.expected, b.unscaled, b.unsure = b.pods, nil, nil
	byScale := spec.MaxUnavailable != nil || spec.MinAvailable != nil && spec.MinAvailable.Type == intstr.String
	if byScale {
		b.expected = 0
		for _, s := range b.services {
			switch {
			case s.Bare():
			case s.Stationary() || s.Finishes():
				b.unscaled = s
			case s.Own == nil && s.APIVersion == "" && s.Kind != workload.Rollout && b.Expected == 0:
				b.unsure = s
				fallthrough
			default:
				b.expected += s.Scale
			}
		}
		// The inventory may lack the controllers, whose scales the status shows.
		if !slices.ContainsFunc(b.services, func(s *service) bool { return s.Own != nil }) {
			b.expected = max(b.expected, int(b.Expected))
		}
	}
	b.needs = workload.MustStay(spec, b.expected)
	b.broken = byScale && (b.SyncFailed || b.unscaled != nil) || b.expected == 0 || spec.MinAvailable == nil && spec.MaxUnavailable == nil
}

// admits is the API server's answer to the eviction of one of its pods, while so many are healthy.
func (b *budget) admits(ready bool, healthy int) bool {
	policy := b.Spec.UnhealthyPodEvictionPolicy
	switch {
	case !ready && policy != nil && *policy == policyv1.AlwaysAllow:
		return true
	case b.broken:
		return false
	case !ready && b.needs > 0:
		return healthy >= b.needs
	}
	return healthy > b.needs
}

// evictable reports whether a pod of the group may be evicted now. The API server refuses one that is under two budgets.
func (g *group) evictable() bool {
	return g.unguarded() || len(g.budgets) == 1 && g.budgets[0].admits(g.ready, g.budgets[0].healthy)
}
