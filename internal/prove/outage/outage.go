// Package outage answers what the drain of any one node, or the loss of any one zone, does to a whole cluster.
//
// Each is an event, in which the pods of some nodes move under every budget and by the scheduler's filters. An event raises
// questions: does this budget hold the node, is that workload left with no replica? Bounds answer most for every order at once,
// a few orders are played to find one that fails, and a search settles what is left.
package outage

import (
	"cmp"
	"maps"
	"slices"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/admission/note"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/prove/filter"
	"github.com/krm-harness/krm-harness/internal/prove/model"
)

// Options says what to ask.
type Options struct {
	Drain, Zone bool
	// Running judges the cluster's own workloads, of one Namespace if that is set. Otherwise those of the manifests are judged.
	Running   bool
	Namespace string
	// Alone has the verdicts of the manifests' workloads for a drain in which no other pod moves.
	Alone map[string]v1alpha1.Fit
	// On returns the cluster with another inventory.
	On func(*inventory.Inventory) *model.Cluster
	// Quick seeks no remedy, and lets no pool grow.
	Quick bool
	// Progress, if set, is told how many of the nodes and zones have been judged.
	Progress func(done, total int)
}

// Result is the answer. A scenario that was not asked is nil.
type Result struct {
	Drain, Zone *v1alpha1.Scenario
	Cluster     *v1alpha1.ClusterMap
	Findings    []finding.Finding
	// Assumed has what the verdicts take for granted.
	Assumed note.List
	Steps   int
}

// site is the node of a drain, or the zone that is lost.
type site struct {
	name string
	zone bool
}

// outcome is what an event comes to.
type outcome struct {
	site
	world *world
	// concerns is set if the site has, or may get, a pod of a workload that is judged.
	concerns bool
	// questions are those that are not answered with fits.
	questions []*question
	// doubt is about the site itself.
	doubt *note.Note
	// evicted counts the pods that leave, and emptied those of them that have an emptyDir.
	evicted, emptied int
	room             []v1alpha1.ZoneRoom
	// growth has the nodes that an autoscaler is taken to add for it.
	growth []v1alpha1.AddedNodes
}

type judge struct {
	*world
	Options
	cluster *model.Cluster
	// trials is how many more changed clusters may be built.
	trials int
	// idle says why pools that could have helped did not.
	idle []string
}

// Judge answers the scenarios.
func Judge(c *model.Cluster, options Options) *Result {
	j := &judge{world: newWorld(c, model.WholeOptions{}), Options: options, cluster: c}
	if options.Quick {
		j.allowance = quickSteps
	}
	var sites []site
	for _, node := range c.Inventory.Nodes {
		if options.Drain && !node.IsAdded() {
			sites = append(sites, site{name: node.Name})
		}
	}
	drains := len(sites)
	for _, zone := range Zones(c.Inventory) {
		if options.Zone {
			sites = append(sites, site{zone, true})
		}
	}
	var outcomes []*outcome
	for i, at := range sites {
		if outcomes = append(outcomes, j.judge(j.world, at)); options.Progress != nil {
			options.Progress(i+1, len(sites))
		}
	}
	r := &Result{}
	if options.Drain {
		r.Drain = j.conclude(r, v1alpha1.ScenarioDrain, outcomes[:drains])
	}
	if options.Zone {
		r.Zone = j.conclude(r, v1alpha1.ScenarioZone, outcomes[drains:])
	}
	r.Cluster, r.Steps = j.clusterMap(r, outcomes), j.now.Steps+len(j.Revisions)*len(j.out)
	r.Findings = append(r.Findings, j.advise(outcomes)...)
	j.assume(r)
	return r
}

// Zones returns the names of a cluster's zones.
func Zones(inv *inventory.Inventory) []string {
	zones := map[string]bool{}
	for _, node := range inv.Nodes {
		zones[node.Zone()] = true
	}
	delete(zones, "")
	return slices.Sorted(maps.Keys(zones))
}

func (j *judge) judges(s *service) bool {
	return s.Own != nil || j.Running && cmp.Or(j.Namespace, s.Namespace) == s.Namespace
}

func (w *world) nodesOf(at site) (nodes []int32) {
	if !at.zone {
		return []int32{w.NodeIndex(at.name)}
	}
	for n, node := range w.Inventory.Nodes {
		if node.Zone() == at.name {
			nodes = append(nodes, int32(n))
		}
	}
	return nodes
}

// judge plays out one event in a world.
func (j *judge) judge(w *world, at site) *outcome {
	e := w.newEvent(w.nodesOf(at), at.zone)
	defer e.close()
	e.answer(scope{j.judges, j.Alone})
	return e.outcome(at, j.judges)
}

func (e *event) outcome(at site, judges func(*service) bool) *outcome {
	o := &outcome{site: at, world: e.world}
	for _, m := range e.movers {
		o.concerns = o.concerns || judges(m.service) && e.reaches(m)
		if m.first == staying {
			if o.evicted++; m.Source != nil && m.Source.EmptyDir {
				o.emptied++
			}
		}
	}
	for _, q := range e.questions {
		if q.harm == held && q.overlap == nil && q.outright && q.doomed && q.budget.Owner != "" {
			q.doubt, q.outright = note.BudgetManaged.About(q.service.Object, q.budget.Owner), false
		}
		if e.Inventory.Selector != "" && !q.safe {
			q.doubt, q.outright = note.NodesLeftOut.About(q.service.Object, e.Inventory.Selector, "the pods and the room there count too"), false
		}
		if q.advice && q.fails && q.doubt == nil || !q.advice && q.verdict() != v1alpha1.Fits {
			o.questions = append(o.questions, q)
		}
	}
	if at.zone {
		o.room = e.room()
	} else if o.evicted > 0 && e.silent[e.nodes[0]] {
		o.doubt = note.NodeSilent.About(nil)
	}
	return o
}

// reaches reports whether a mover is on a node of the event, or may be.
func (e *event) reaches(m *mover) bool {
	return m.first == staying || m.first == unborn && slices.ContainsFunc(e.nodes, m.Nodes.Has)
}

// room sets what the replacements request against what is left on the nodes that any of them may use.
func (e *event) room() (room []v1alpha1.ZoneRoom) {
	needs := e.requests(func(m *mover) bool { return m.first == staying && !m.service.Bare() })
	usable, seen := make([]bool, len(e.out)), map[*filter.Selection]bool{}
	for _, b := range e.batches {
		for n := 0; n < len(usable) && !seen[b.Selection]; n++ {
			usable[n] = usable[n] || b.Selection.Reasons[n] == filter.None && !e.out[n]
		}
		seen[b.Selection] = true
	}
	for i := range e.Resources {
		// The count of pods goes last.
		r := (i + 1) % len(e.Resources)
		entry := v1alpha1.ZoneRoom{Name: string(e.Resources[r]), Needs: needs[r]}
		for n, left := range e.now.Left {
			if usable[n] {
				entry.Free = inventory.Add(entry.Free, max(0, left[r]))
			}
		}
		if e.unplaced != nil {
			entry.Unplaced = e.unplaced[r]
		}
		if entry.Needs > 0 && !e.IsAttachLimit(r) {
			room = append(room, entry)
		}
	}
	return room
}

// conclude lets the pools grow, seeks remedies, and words one scenario's answer.
func (j *judge) conclude(r *Result, name string, outcomes []*outcome) *v1alpha1.Scenario {
	if j.Quick {
		return j.report(r, name, outcomes, &cures{})
	}
	j.trials = j.mostTrials()
	if name == v1alpha1.ScenarioDrain {
		j.grow(outcomes)
	}
	for i := 0; i < len(outcomes) && name == v1alpha1.ScenarioZone; i++ {
		j.grow(outcomes[i : i+1])
	}
	return j.report(r, name, outcomes, j.cure(outcomes))
}

// mostTrials bounds the changed clusters that are built for one purpose, by what each costs.
func (j *judge) mostTrials() int {
	const work, most = 30_000_000, 30
	pods := 0
	for _, g := range j.groups {
		pods += g.revision().Workload.Size
	}
	return min(most, work/(1+len(j.Revisions)*len(j.out)+200*pods))
}

func (j *judge) assume(r *Result) {
	for _, reason := range j.idle {
		r.Assumed.Assume("%s", reason)
	}
	if j.Drain && len(j.budgets) == 0 && !j.Inventory.Exported("PodDisruptionBudget") && j.Running {
		r.Assumed.Assume("no PodDisruptionBudget applies: the inventory has none")
	}
	if j.Zone {
		r.Assumed.Assume("the pods of a lost zone are deleted: " +
			"Kubernetes replaces a StatefulSet's pod only once you delete its node, or the pod by force")
	}
	if j.Running && len(j.Inventory.Admitters) > 0 {
		r.Assumed.Assume("webhooks and admission policies admit each replacement: none was asked")
	}
	unready := 0
	for _, g := range j.groups {
		if !g.ready {
			unready += len(g.revision().Running)
		}
	}
	if unready > 0 {
		r.Assumed.Assume("pods that are not Ready stay so, as do their replacements: the inventory has %d", unready)
	}
}
