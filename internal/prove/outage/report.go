package outage

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/admission/note"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/prove/model"
	"github.com/krm-harness/krm-harness/internal/prove/pools"
	"github.com/krm-harness/krm-harness/internal/text"
)

// statement is one answer to a question, and the sites at which it is given.
type statement struct {
	*question
	fit   v1alpha1.Fit
	sites []string
	zone  bool
	// concerns is set if a workload that is judged has a pod at one of them.
	concerns bool
}

func compareNames(a, b v1alpha1.InventoryName) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
}

// verdicts returns whether the outcome's node can be emptied, and the worst of all that it comes to.
func (o *outcome) verdicts() (emptied, whole v1alpha1.Fit) {
	if emptied = v1alpha1.Fits; o.doubt != nil {
		emptied = v1alpha1.FitUnknown
	}
	for _, q := range o.questions {
		if q.harm == held {
			emptied = emptied.Worse(q.verdict())
		} else if !q.advice {
			whole = whole.Worse(q.verdict())
		}
	}
	return emptied, emptied.Worse(whole)
}

// report words the outcomes of one scenario.
func (j *judge) report(r *Result, name string, outcomes []*outcome, c *cures) *v1alpha1.Scenario {
	s := &v1alpha1.Scenario{Verdict: v1alpha1.Fits, Workloads: map[string]v1alpha1.Fit{}, Placement: []v1alpha1.PodPlacement{},
		Reasons: []string{}}
	for _, service := range j.services {
		if j.judges(service) && (service.Own != nil || service.up > 0 && !service.Bare() && !service.Finishes()) {
			s.Workloads[service.String()] = v1alpha1.Fits
		}
	}
	sites := map[string]v1alpha1.Fit{}
	if s.Nodes = sites; name == v1alpha1.ScenarioZone {
		s.Nodes, s.Zones = nil, sites
	}
	add := func(f finding.Finding, fit v1alpha1.Fit, doubt *note.Note) {
		if f.Scenario = name; fit == v1alpha1.FitUnknown && doubt != nil && doubt.Doubt != nil {
			f.Doubt = doubt.Doubt.ID
		}
		r.Findings = append(r.Findings, f)
		if s.Verdict = s.Verdict.Worse(fit); fit != v1alpha1.Fits && f.Resource != nil {
			s.Reasons = append(s.Reasons, f.Resource.String()+": "+f.Message)
		} else if fit != v1alpha1.Fits {
			s.Reasons = append(s.Reasons, f.Message)
		}
		if f.Doubt != "" && !slices.Contains(s.Doubts, f.Doubt) {
			s.Doubts = append(s.Doubts, f.Doubt)
		}
	}
	unsure := slices.Contains(slices.Collect(maps.Values(j.Alone)), v1alpha1.FitUnknown)
	for _, o := range outcomes {
		emptied, whole := o.verdicts()
		if sites[o.name] = emptied; o.zone {
			sites[o.name] = whole
		} else if o.concerns && unsure {
			sites[o.name] = emptied.Worse(v1alpha1.FitUnknown)
		}
		if o.doubt != nil && o.concerns {
			place := finding.Place{Resource: &v1alpha1.ResourceRef{APIVersion: "v1", Kind: "Node", Name: o.name}}
			add(finding.ProofUnknown.At(place, o.doubt.Message, o.doubt.Fix), v1alpha1.FitUnknown, o.doubt)
		}
	}
	for _, st := range j.statements(outcomes) {
		f := st.finding()
		if remedies := c.byWorkload[f.Workload]; len(remedies) > 0 && st.fit != v1alpha1.FitUnknown && !st.advice && st.concerns {
			f.Fix = remedies[0].Summary
		}
		if st.advice || !st.concerns {
			add(f, v1alpha1.Fits, nil)
			continue
		}
		add(f, st.fit, st.doubt)
		s.Workloads[f.Workload] = st.fit.Worse(s.Workloads[f.Workload])
		for _, m := range st.movers {
			if other := m.service.String(); s.Workloads[other] != "" {
				s.Workloads[other] = st.fit.Worse(s.Workloads[other])
			}
		}
	}
	for _, doubt := range j.doubtsOf(name) {
		for _, verdicts := range []map[string]v1alpha1.Fit{s.Workloads, sites} {
			for key, fit := range verdicts {
				verdicts[key] = weakened(fit, doubt)
			}
		}
		s.Verdict = weakened(s.Verdict, doubt)
		add(finding.ProofUnknown.At(finding.Place{}, doubt.Message, doubt.Fix), v1alpha1.FitUnknown, &doubt)
	}
	slices.Sort(s.Doubts)
	if c.sought && s.Verdict != v1alpha1.FitUnknown {
		s.Remedies = remediesOf(c.forAll)
	}
	for workload, changes := range c.byWorkload {
		if s.WorkloadRemedies == nil {
			s.WorkloadRemedies = map[string][]v1alpha1.Remedy{}
		}
		s.WorkloadRemedies[workload] = remediesOf(changes)
	}
	j.reportGrowth(r, s, outcomes)
	return s
}

func weakened(fit v1alpha1.Fit, doubt note.Note) v1alpha1.Fit {
	if fit == v1alpha1.DoesNotFit && doubt.Effect == note.MayFail {
		return fit
	}
	return v1alpha1.FitUnknown
}

// doubtsOf returns the doubts about a whole scenario.
func (j *judge) doubtsOf(name string) (doubts note.List) {
	inv := j.Inventory
	if !inv.Exported("Pod") && j.Running {
		doubts.Doubt(note.PodsUnseen, nil)
	}
	if slices.Contains(inv.Failed, "Pod") && j.Running {
		doubts.DoubtAs(note.MayDiffer, note.ExportFailed, nil, "Pod")
	}
	if inv.Selector != "" && (j.Running || name == v1alpha1.ScenarioZone) {
		doubts.Doubt(note.NodesLeftOut, nil, inv.Selector, "the pods there count too")
	}
	if name == v1alpha1.ScenarioDrain && slices.Contains(inv.Failed, "PodDisruptionBudget") {
		doubts.Doubt(note.BudgetsFailed, nil)
	}
	if name == v1alpha1.ScenarioZone && len(Zones(inv)) == 0 {
		doubts.Doubt(note.NoZones, nil)
	}
	return doubts
}

// reportGrowth gives the most nodes of each sort that any one event is taken to get.
func (j *judge) reportGrowth(r *Result, s *v1alpha1.Scenario, outcomes []*outcome) {
	most := map[string]int{}
	for i, o := range outcomes {
		for _, added := range o.growth {
			most[added.Like] = max(most[added.Like], added.Count)
		}
		if o.growth != nil && o.zone {
			r.Assumed.Assume("if zone %s is lost, the autoscaler adds %s", o.name, pools.Words(j.Inventory, o.growth))
		} else if o.growth != nil && !slices.ContainsFunc(outcomes[:i], func(earlier *outcome) bool { return earlier.growth != nil }) {
			r.Assumed.Assume("for a drain, the autoscaler adds up to %s", pools.Words(j.Inventory, o.growth))
		}
	}
	for _, like := range slices.Sorted(maps.Keys(most)) {
		s.Growth = append(s.Growth, v1alpha1.AddedNodes{Like: like, Count: most[like]})
	}
}

// statements gathers the sites that give a question the same answer. It leaves out what a worse one about the workload makes moot,
// and what is said already of the manifests' workloads by themselves.
func (j *judge) statements(outcomes []*outcome) (statements []*statement) {
	type key struct {
		question, doubt string
		fit             v1alpha1.Fit
		concerns        bool
	}
	byKey := map[key]*statement{}
	for _, o := range outcomes {
		for _, q := range o.questions {
			k := key{question: q.key(), fit: q.verdict(), concerns: o.concerns}
			if q.advice {
				k.fit = v1alpha1.Fits
			} else if k.fit == v1alpha1.FitUnknown {
				q.doubt = cmp.Or(q.doubt, note.OrdersUntried.About(q.service.Object))
				k.doubt = q.doubt.Message
			}
			if byKey[k] == nil {
				byKey[k] = &statement{question: q, fit: k.fit, zone: o.zone, concerns: o.concerns}
				statements = append(statements, byKey[k])
			}
			if st := byKey[k]; len(st.sites) == 0 || st.sites[len(st.sites)-1] != o.name {
				st.sites = append(st.sites, o.name)
			}
		}
	}
	for _, st := range statements {
		// Whichever zone the only replica gets, that zone's loss takes it down.
		if st.zone && st.fit == v1alpha1.AtRisk && st.service.trapped(j.world) {
			st.fit = v1alpha1.DoesNotFit
		}
	}
	worst := map[string]v1alpha1.Fit{}
	for _, st := range statements {
		if st.harm != short && st.concerns {
			worst[st.service.String()] = st.fit.Worse(worst[st.service.String()])
		}
	}
	return slices.DeleteFunc(statements, func(st *statement) bool {
		name := st.service.String()
		covered := func(by v1alpha1.Fit) bool { return by != "" && by != v1alpha1.Fits && by.Worse(st.fit) == by }
		return !st.zone && st.service.Own != nil && covered(j.Alone[name]) || st.harm == short && covered(worst[name]) ||
			!st.concerns && st.fit != v1alpha1.DoesNotFit
	})
}

// trapped reports whether the service is one pod that is yet to be made, with a claim whose every volume is in one zone.
func (s *service) trapped(w *world) bool {
	zonal := func(v *model.Volume) bool {
		return all(v.Nodes, func(n int32) bool {
			zone := w.Inventory.Nodes[n].Zone()
			return zone != "" && zone == w.Inventory.Nodes[v.Nodes[0]].Zone()
		})
	}
	return s.pods() == 1 && s.groups[0].Unborn == 1 &&
		slices.ContainsFunc(s.groups[0].revision().ClaimsOf(0), func(c *model.Claim) bool { return all(c.Choices(), zonal) })
}

// some lists the first few of some names.
func some(names []string) string {
	const few = 4
	if len(names) > few+1 {
		names = append(slices.Clone(names[:few]), fmt.Sprintf("%d more", len(names)-few))
	}
	return text.List(names)
}

func (s *service) place() finding.Place {
	if s.Own != nil {
		return s.Object.Get().Place()
	}
	return finding.Place{Resource: new(s.ResourceRef)}
}

func (st *statement) finding() finding.Finding {
	sites, event := "node "+some(st.sites), "drain"
	if st.zone {
		sites, event = "zone "+some(st.sites), "loss"
	}
	when := fmt.Sprintf("the %s of %s", event, sites)
	if len(st.sites) > 1 {
		sites = sites[:len("node")] + "s" + sites[len("node"):]
		when = fmt.Sprintf("the %s of any one of the %s", event, sites)
	}
	place, problem := st.service.place(), st.problem
	if st.harm == held {
		place = finding.Place{Resource: new(st.budget.ref())}
	}
	leaves, blocks, rule := "leaves", "blocks", finding.DoesNotFit
	if st.fit == v1alpha1.AtRisk {
		leaves, blocks = "can leave", "can block"
	}
	var message string
	switch {
	case st.fit == v1alpha1.FitUnknown && st.harm == held:
		message, problem.Fix = fmt.Sprintf("it is not known whether it blocks the drain of %s, because of %s: %s", sites, st.service,
			st.doubt.Message), st.doubt.Fix
	case st.fit == v1alpha1.FitUnknown:
		message, problem.Fix = fmt.Sprintf("it is not known what %s does to it: %s", when, st.doubt.Message), st.doubt.Fix
	case st.harm == held:
		rule, message = finding.DrainBlocked, fmt.Sprintf("it %s the drain of %s, because it %s", blocks, sites,
			cmp.Or(problem.Message, "allows too few evictions"))
	case st.harm == down:
		rule, message = finding.WorkloadDown, fmt.Sprintf("%s %s it with no replica: %s", when, leaves,
			cmp.Or(problem.Message, "no node can take its pods"))
	case st.advice:
		rule, message = finding.WorkloadShort, fmt.Sprintf("%s leaves it short of a replica until the node is back: %s", when, problem.Message)
	default:
		message = fmt.Sprintf("%s %s it short of a replica: %s", when, leaves, problem.Message)
	}
	switch {
	case !st.concerns:
		rule = finding.DrainBlockedElsewhere
	case st.fit == v1alpha1.FitUnknown:
		rule = finding.ProofUnknown
	case st.fit == v1alpha1.AtRisk:
		rule = finding.AtRisk
	}
	f := rule.At(place, message, problem.Fix)
	f.Workload = st.service.String()
	return f
}

// clusterMap lays the outcomes out by zone and node.
func (j *judge) clusterMap(r *Result, outcomes []*outcome) *v1alpha1.ClusterMap {
	bySite, byZone := map[site]*outcome{}, map[string][]v1alpha1.ZoneNode{}
	for _, o := range outcomes {
		bySite[o.site] = o
	}
	for _, node := range j.Inventory.Nodes {
		entry := v1alpha1.ZoneNode{Name: node.Name}
		if o := bySite[site{name: node.Name}]; o != nil {
			entry.Verdict, entry.Pods, entry.EmptyDirPods = r.Drain.Nodes[node.Name], o.evicted, o.emptied
			entry.HeldBy, entry.Down = o.harmed(held), o.harmed(down)
		}
		if !node.IsAdded() {
			byZone[node.Zone()] = append(byZone[node.Zone()], entry)
		}
	}
	cluster := &v1alpha1.ClusterMap{}
	for _, name := range slices.Sorted(maps.Keys(byZone)) {
		zone := v1alpha1.Zone{Name: name, Nodes: byZone[name]}
		if o := bySite[site{name, true}]; o != nil {
			zone.Verdict, zone.Down, zone.Room = r.Zone.Zones[name], o.harmed(down), o.room
		}
		cluster.Zones = append(cluster.Zones, zone)
	}
	return cluster
}

// harmed names the budgets that hold the site, or the workloads that it takes down.
func (o *outcome) harmed(h harm) (names []string) {
	for _, q := range o.questions {
		switch {
		case q.harm != h:
		case h == down:
			names = append(names, q.service.String())
		case q.overlap != nil:
			names = append(names, q.budget.ref().String(), q.overlap.ref().String())
		default:
			names = append(names, q.budget.ref().String())
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
