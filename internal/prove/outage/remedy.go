package outage

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/prove/model"
	"github.com/krm-harness/krm-harness/internal/prove/pools"
	"github.com/krm-harness/krm-harness/internal/text"
	"github.com/krm-harness/krm-harness/internal/workload"
)

// change is a remedy, and what it does to a world.
type change struct {
	v1alpha1.Remedy
	// budgets has the new specs by name, with nil for a budget that is deleted.
	budgets map[v1alpha1.InventoryName]*policyv1.PodDisruptionBudgetSpec
	// spreads has the new constraints by controller.
	spreads map[v1alpha1.ResourceRef][]corev1.TopologySpreadConstraint
}

// cures are the changes that are proved to make each failing workload fit, and all of them.
type cures struct {
	sought     bool
	byWorkload map[string][]change
	forAll     []change
}

// patient is a workload that fails, with the questions that it fails.
type patient struct {
	*service
	questions []*question
	outcomes  []*outcome
}

func patientsOf(outcomes []*outcome) (patients []*patient) {
	byName := map[string]*patient{}
	for _, o := range outcomes {
		for _, q := range o.questions {
			if verdict := q.verdict(); !o.concerns || q.advice || verdict == v1alpha1.FitUnknown {
				continue
			}
			p := byName[q.service.String()]
			if p == nil {
				p = &patient{service: q.service}
				byName[q.service.String()], patients = p, append(patients, p)
			}
			p.questions, p.outcomes = append(p.questions, q), append(p.outcomes, o)
		}
	}
	return patients
}

// cured reports whether the outcomes have nothing against a workload or, for nil, against any.
func cured(p *patient, outcomes []*outcome) bool {
	about := func(s *service) bool { return p == nil || s.String() == p.String() }
	return outcomes != nil && all(outcomes, func(o *outcome) bool {
		return all(o.questions, func(q *question) bool {
			return q.advice || !o.concerns || !about(q.service) && !slices.ContainsFunc(q.movers, func(m *mover) bool { return about(m.service) })
		})
	})
}

// cure tries for each failing workload a budget, a spread, and more nodes.
func (j *judge) cure(outcomes []*outcome) *cures {
	patients := patientsOf(outcomes)
	c := &cures{sought: len(patients) > 0, byWorkload: map[string][]change{}}
	offer := func(p *patient, ch change) { c.byWorkload[p.String()] = append(c.byWorkload[p.String()], ch) }
	for _, p := range patients {
		for _, ch := range budgetChanges(p) {
			if cured(p, j.withBudgets(ch, p)) {
				offer(p, ch)
				break
			}
		}
	}
	uncured := slices.DeleteFunc(slices.Clone(patients),
		func(p *patient) bool { return c.byWorkload[p.String()] != nil && p.questions[0].outright })
	nodeChanges := j.nodeChanges(uncured)
	// A third of the trials is kept for the spreads, and one for all changes together.
	for _, ch := range nodeChanges[:min(len(nodeChanges), j.trials*2/3)] {
		hasNodes := func(p *patient) bool {
			return slices.ContainsFunc(c.byWorkload[p.String()],
				func(ch change) bool { return ch.AddNodes != nil })
		}
		if all(uncured, hasNodes) {
			break
		}
		after := j.with(ch, outcomes)
		for _, p := range uncured {
			if !hasNodes(p) && cured(p, after) {
				offer(p, ch)
			}
		}
		if len(c.forAll) == 0 && len(patients) > 1 && cured(nil, after) {
			c.forAll = append(c.forAll, ch)
		}
	}
	for _, p := range uncured {
		if ch, ok := j.spreadChange(p); ok && j.trials > 1 && cured(p, j.with(ch, outcomes)) {
			c.byWorkload[p.String()] = slices.Insert(c.byWorkload[p.String()], 0, ch)
		}
	}
	j.combine(c, patients, outcomes)
	return c
}

// combine proves the first remedies of all the workloads together.
func (j *judge) combine(c *cures, patients []*patient, outcomes []*outcome) {
	const mostJoined = 8
	unknown := slices.ContainsFunc(outcomes, func(o *outcome) bool {
		return o.concerns && (o.doubt != nil ||
			slices.ContainsFunc(o.questions, func(q *question) bool { return !q.advice && q.verdict() == v1alpha1.FitUnknown }))
	})
	if len(patients) == 1 && !unknown {
		c.forAll = c.byWorkload[patients[0].String()]
	}
	if len(patients) < 2 || len(patients) > mostJoined || unknown ||
		!all(patients, func(p *patient) bool { return c.byWorkload[p.String()] != nil }) {
		return
	}
	joined := change{budgets: map[v1alpha1.InventoryName]*policyv1.PodDisruptionBudgetSpec{},
		spreads: map[v1alpha1.ResourceRef][]corev1.TopologySpreadConstraint{}}
	var summaries []string
	for _, p := range patients {
		if ch := c.byWorkload[p.String()][0]; !slices.Contains(summaries, ch.Summary) {
			summaries = append(summaries, ch.Summary)
			joined.Patches, joined.AddNodes = append(joined.Patches, ch.Patches...), append(joined.AddNodes, ch.AddNodes...)
			maps.Copy(joined.budgets, ch.budgets)
			maps.Copy(joined.spreads, ch.spreads)
		}
	}
	joined.Summary = strings.Join(summaries, "; ")
	if (len(c.forAll) == 0 || c.forAll[0].Summary != joined.Summary) && cured(nil, j.with(joined, outcomes)) {
		c.forAll = slices.Insert(c.forAll, 0, joined)
	}
}

// with judges the sites in a changed cluster, in which the pools have grown as before. It returns nil if it cannot.
func (j *judge) with(ch change, outcomes []*outcome) (after []*outcome) {
	worlds := map[string]*world{}
	for _, o := range outcomes {
		key := fmt.Sprint(o.growth)
		if worlds[key] == nil {
			if j.trials--; j.trials < 0 {
				return nil
			}
			w := newWorld(j.On(pools.Of(j.Inventory, "").With(o.growth).WithNodes(ch.AddNodes)), model.WholeOptions{Change: ch.respread})
			if w.allowance /= 10; len(ch.spreads) > 0 && !w.installs(ch) {
				return nil
			}
			w.rebudget(ch)
			worlds[key] = w
		}
		after = append(after, j.judge(worlds[key], o.site))
	}
	return after
}

// withBudgets judges the nodes of a workload's pods under other budgets, which needs no other world.
func (j *judge) withBudgets(ch change, p *patient) (after []*outcome) {
	w := p.outcomes[0].world
	defer w.rebudget(ch)()
	sites := map[site]bool{}
	for _, o := range p.outcomes {
		sites[o.site] = true
	}
	for _, g := range p.groups {
		for _, pod := range g.revision().Running {
			sites[site{name: w.NodeName(pod.Node)}] = true
		}
	}
	for _, at := range slices.SortedFunc(maps.Keys(sites), func(a, b site) int { return strings.Compare(a.name, b.name) }) {
		// The nodes are many and alike where a workload has many pods, so the first that fails ends it.
		if after = append(after, j.judge(w, at)); !cured(p, after[len(after)-1:]) {
			break
		}
	}
	return after
}

// rebudget changes some budgets, and returns what takes that back.
func (w *world) rebudget(ch change) (undo func()) {
	var undos []func()
	for name, spec := range ch.budgets {
		i, _ := slices.BinarySearchFunc(w.budgets, name,
			func(b *budget, name v1alpha1.InventoryName) int { return compareNames(b.InventoryName, name) })
		b, old := w.budgets[i], *w.budgets[i]
		undos = append(undos, func() { *b = old })
		if spec != nil {
			b.Spec = *spec
			b.count()
			continue
		}
		for _, s := range b.services {
			for _, g := range s.groups {
				budgets := g.budgets
				undos = append(undos, func() { g.budgets = budgets })
				g.budgets = slices.DeleteFunc(slices.Clone(budgets), func(other *budget) bool { return other == b })
			}
		}
	}
	return func() {
		for _, undo := range slices.Backward(undos) {
			undo()
		}
	}
}

func (ch change) respread(c *model.Controller, pod *corev1.Pod) bool {
	spreads, changed := ch.spreads[c.ResourceRef]
	if changed {
		pod.Spec.TopologySpreadConstraints = spreads
	}
	return changed
}

// installs reports whether the pods that a change makes anew all get a place.
func (w *world) installs(ch change) bool {
	e := w.newEvent(nil, true)
	defer e.close()
	e.count()
	e.lift()
	return all(e.batches, func(b *batch) bool { return ch.spreads[b.service.ResourceRef] == nil || e.isSure(b) })
}

// budgetChanges returns the changes to try on the budget that holds a workload's nodes, from the gentlest on.
func budgetChanges(p *patient) (changes []change) {
	i := slices.IndexFunc(p.questions, func(q *question) bool { return q.harm == held })
	if i < 0 {
		return nil
	}
	q := p.questions[i]
	set := func(b *budget, summary string, patch map[string]any, edit func(*policyv1.PodDisruptionBudgetSpec)) {
		ch := change{budgets: map[v1alpha1.InventoryName]*policyv1.PodDisruptionBudgetSpec{b.InventoryName: nil}}
		if ch.Summary = fmt.Sprintf(summary, "PodDisruptionBudget "+b.Namespace+"/"+b.Name); edit != nil {
			ch.budgets[b.InventoryName] = b.Spec.DeepCopy()
			edit(ch.budgets[b.InventoryName])
			ch.Patches = []v1alpha1.Patch{{Resource: b.ref(), Merge: map[string]any{"spec": patch}}}
		}
		changes = append(changes, ch)
	}
	b := q.budget
	if q.overlap != nil {
		// The one that guards only this workload is the one that nobody else misses.
		for _, b := range []*budget{q.overlap, b} {
			if len(b.services) == 1 {
				set(b, "delete %s", nil, nil)
			}
		}
		return changes
	}
	if slices.ContainsFunc(q.movers, func(m *mover) bool { return !m.ready }) {
		set(b, "set unhealthyPodEvictionPolicy: AlwaysAllow in %s", map[string]any{"unhealthyPodEvictionPolicy": "AlwaysAllow"},
			func(spec *policyv1.PodDisruptionBudgetSpec) {
				spec.UnhealthyPodEvictionPolicy = new(policyv1.AlwaysAllow)
			})
	}
	healthy := b.healthy + b.unborn
	if b.unscaled != nil || b.broken {
		least := max(0, healthy-1)
		set(b, fmt.Sprintf("give %%s minAvailable: %d", least), map[string]any{"minAvailable": least, "maxUnavailable": nil},
			func(spec *policyv1.PodDisruptionBudgetSpec) {
				spec.MinAvailable, spec.MaxUnavailable = new(intstr.FromInt(least)), nil
			})
		return changes
	}
	missing := max(0, b.expected-healthy)
	for _, most := range slices.Compact([]int{missing + 1, missing + len(q.movers)}) {
		set(b, fmt.Sprintf("give %%s maxUnavailable: %d", most), map[string]any{"maxUnavailable": most, "minAvailable": nil},
			func(spec *policyv1.PodDisruptionBudgetSpec) {
				spec.MinAvailable, spec.MaxUnavailable = nil, new(intstr.FromInt(most))
			})
	}
	return changes
}

// nodeChanges returns one more node of each sort that the workloads could use, and then more of all of them.
func (j *judge) nodeChanges(patients []*patient) (changes []change) {
	var outcomes []*outcome
	for _, p := range patients {
		// The other questions of its events may be about pods that need other nodes.
		for i, o := range p.outcomes {
			outcomes = append(outcomes, &outcome{world: o.world, questions: p.questions[i : i+1]})
		}
	}
	sorts := pools.Sorts(j.Inventory.Nodes, needsOf(outcomes))
	add := func(count int, from, to int) {
		var ch change
		for _, node := range sorts[from:to] {
			ch.AddNodes = append(ch.AddNodes, v1alpha1.AddedNodes{Like: node.Name, Count: count})
		}
		ch.Summary = "add " + pools.Words(j.Inventory, ch.AddNodes)
		changes = append(changes, ch)
	}
	for i := range sorts {
		add(1, i, i+1)
	}
	for count := 1; count <= 4 && len(sorts) > 0; count *= 2 {
		if count > 1 || len(sorts) > 1 {
			add(count, 0, len(sorts))
		}
	}
	return changes
}

// spreadChange spreads a workload over the zones if their loss takes it down, and else has its spreads leave out a cordoned node.
func (j *judge) spreadChange(p *patient) (ch change, ok bool) {
	g := p.groups[0]
	if p.Kind != workload.Deployment && p.Kind != workload.StatefulSet || len(g.revision().ClaimsOf(0)) > 0 && g.Source != nil {
		return ch, false
	}
	spreads := slices.Clone(g.revision().Workload.Pod.Spec.TopologySpreadConstraints)
	if p.Own != nil {
		spreads = slices.Clone(p.Own.Template.Spec.TopologySpreadConstraints)
	}
	if p.outcomes[0].zone {
		spreads = slices.DeleteFunc(spreads, func(c corev1.TopologySpreadConstraint) bool { return c.TopologyKey == corev1.LabelTopologyZone })
		spreads = append(spreads, corev1.TopologySpreadConstraint{
			MaxSkew: 1, TopologyKey: corev1.LabelTopologyZone, WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: j.selectorOf(p.service),
			NodeTaintsPolicy: new(corev1.NodeInclusionPolicyHonor),
		})
		ch.Summary, ok = fmt.Sprintf("spread the %s of %s over the zones", text.Count(p.Scale, "replica"), p), p.Least > 1
	} else {
		ch.Summary = fmt.Sprintf("set nodeTaintsPolicy: Honor in the topology spread of %s", p)
		for i, c := range spreads {
			if c.WhenUnsatisfiable == corev1.DoNotSchedule && (c.NodeTaintsPolicy == nil || *c.NodeTaintsPolicy != corev1.NodeInclusionPolicyHonor) {
				spreads[i].NodeTaintsPolicy, ok = new(corev1.NodeInclusionPolicyHonor), true
			}
		}
	}
	var list any
	// The type cannot fail to be written or read.
	data, _ := json.Marshal(spreads)
	_ = json.Unmarshal(data, &list)
	ch.spreads = map[v1alpha1.ResourceRef][]corev1.TopologySpreadConstraint{p.ResourceRef: spreads}
	ch.Patches = []v1alpha1.Patch{{Resource: p.ResourceRef, Merge: map[string]any{
		"spec": map[string]any{"template": map[string]any{"spec": map[string]any{"topologySpreadConstraints": list}}},
	}}}
	return ch, ok
}

// selectorOf returns a workload's selector or, where that is not known, the labels of its pods that its template gave them.
func (j *judge) selectorOf(s *service) *metav1.LabelSelector {
	if s.Own != nil {
		return s.Own.Selector
	}
	if live := j.Inventory.Workload(s.Kind, s.Namespace, s.Name); live != nil {
		if selector, err := metav1.ParseToLabelSelector(live.Immutable["selector"]); err == nil {
			return selector
		}
	}
	set := maps.Clone(s.groups[0].revision().Labels)
	for _, key := range append([]string{appsv1.DefaultDeploymentUniqueLabelKey, appsv1.ControllerRevisionHashLabelKey},
		model.OrdinalLabels...) {
		delete(set, key)
	}
	return &metav1.LabelSelector{MatchLabels: set}
}

func remediesOf(changes []change) []v1alpha1.Remedy {
	remedies := []v1alpha1.Remedy{}
	for _, ch := range changes {
		remedies = append(remedies, v1alpha1.Remedy{
			Summary: ch.Summary, Patches: append([]v1alpha1.Patch{}, ch.Patches...), AddNodes: append([]v1alpha1.AddedNodes{}, ch.AddNodes...),
		})
	}
	return remedies
}
