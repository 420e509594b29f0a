package outage

import (
	"cmp"
	"slices"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/admission/note"
	"github.com/krm-harness/krm-harness/internal/prove/model"
)

// harm is a way in which an event can end badly.
type harm byte

const (
	// held is a budget that keeps a pod on the node.
	held harm = iota
	// down is a service that is left with no replica.
	down
	// short is a service that is left with fewer replicas.
	short
	// waits is a pod that finds no place, and could preempt another.
	waits
)

// question asks whether an event does one harm.
type question struct {
	harm harm
	// budget is set for held, and overlap too if it is asked of pods that have a second one.
	budget, overlap *budget
	service         *service
	movers          []*mover
	// arriving counts the budget's pods that were pending before the event.
	arriving int
	// advice is set if the answer is only worth a warning, for which one order is enough.
	advice bool

	// safe and doomed are proved of every order. fails and passes have been seen in one.
	safe, doomed, fails, passes bool
	// outright is set if the answer does not depend on where any pod can go.
	outright bool
	// problem is what the order that fails shows, and waiting the pods for which it has no place.
	problem note.Problem
	waiting []*group
	doubt   *note.Note
}

// open reports whether an order that fails is still to be looked for.
func (q *question) open() bool { return !q.safe && !q.fails && !q.advice && q.doubt == nil }

// failing reports whether the harm is done, if nothing moves any more.
func (q *question) failing() bool {
	switch q.harm {
	case held:
		return slices.ContainsFunc(q.movers, func(m *mover) bool { return m.phase == staying })
	case down:
		return q.service.up == 0
	}
	missing := 0
	for _, m := range q.movers {
		if m.first != pending {
			missing++
		}
		if m.pod.Node != model.Anywhere {
			missing--
		}
	}
	return missing > 0
}

func (q *question) verdict() v1alpha1.Fit {
	switch {
	case q.doomed && (q.doubt == nil || q.outright || q.doubt.Effect != note.MayDiffer):
		return v1alpha1.DoesNotFit
	case q.doubt != nil:
		return v1alpha1.FitUnknown
	case q.safe:
		return v1alpha1.Fits
	case q.fails:
		return v1alpha1.AtRisk
	}
	return v1alpha1.FitUnknown
}

// scope says which services are judged.
type scope struct {
	judges func(*service) bool
	// alone has the verdicts of the manifests' workloads for a drain in which no other pod moves.
	alone map[string]v1alpha1.Fit
}

// answer asks and answers all that the event raises, from the cheapest evidence on.
func (e *event) answer(sc scope) {
	e.askOfBudgets()
	e.count()
	healthy := map[*budget]int{}
	for _, q := range e.questions {
		healthy[q.budget] = q.budget.healthy + q.budget.unborn
	}
	e.lift()
	for _, b := range e.batches {
		e.bar(b)
		b.never = b.movers[0].first != unborn && !b.movers[0].held && all(b.differing(), e.hopeless)
	}
	for _, q := range e.questions {
		e.boundHeld(q, healthy[q.budget])
	}
	e.askOfServices(sc)
	threats := e.askOfPreemption()
	e.rewind(0)
	e.adoptAlone(sc)
	for _, q := range e.questions {
		if !q.safe && !q.outright {
			q.doubt = cmp.Or(q.doubt, e.doubtAbout(q))
		}
	}
	e.playAll()
	for _, q := range e.questions {
		if !q.safe && !q.doomed && !q.advice && q.doubt == nil && (!q.fails || !q.passes) {
			e.search(q)
		}
	}
	e.doubtPreemption(threats, sc)
}

// count notes how many pods of each revision can move.
func (e *event) count() {
	for _, m := range e.movers {
		if !m.held {
			e.moving[m.revision().ID]++
		}
	}
}

// differing returns one mover for each that the rules tell apart.
func (b *batch) differing() []*mover {
	if b.revision().Workload.Numbered {
		return b.movers
	}
	return b.movers[:1]
}

// askOfBudgets has a question for each budget of a pod on the node, and marks the pods that can never be evicted.
func (e *event) askOfBudgets() {
	arriving := map[*budget]int{}
	for _, m := range e.movers {
		for _, b := range m.budgets {
			if m.first == pending {
				arriving[b]++
			}
		}
	}
	asked := map[[2]*budget]*question{}
	for _, m := range e.movers {
		if e.forced || m.unguarded() || m.first == pending || m.first == unborn && !m.Nodes.Has(e.nodes[0]) {
			continue
		}
		var key [2]*budget
		copy(key[:], m.budgets)
		b, q := key[0], asked[key]
		if q == nil {
			q = &question{harm: held, budget: b, overlap: key[1], service: m.service, arriving: arriving[b]}
			asked[key], e.questions = q, append(e.questions, q)
		}
		q.movers = append(q.movers, m)
		if m.held = m.first == staying && (q.overlap != nil || !b.admits(m.ready, b.healthy+b.unborn+arriving[b])); m.held {
			q.doomed, q.outright, q.service = true, true, m.service
		}
	}
}

// boundHeld rests on this: each eviction takes one healthy pod from the budget, and each replacement gives it back.
func (e *event) boundHeld(q *question, healthy int) {
	b := q.budget
	if q.doomed || q.overlap != nil {
		return
	}
	if b.stale {
		q.doubt = note.BudgetStale.About(q.service.Object, b.Name)
		return
	}
	if b.unsure != nil {
		q.doubt = note.ScaleUnknown.About(q.service.Object, b.unsure)
		return
	}
	leaving, unready := map[*batch]int{}, false
	evictions := 0
	for _, m := range q.movers {
		switch {
		case !m.ready:
			unready = true
		case leaving[m.batch] == 0 || m.first != unborn || m.Apart(m.revision()) == nil:
			leaving[m.batch]++
			evictions++
		}
	}
	admitted := func(lost int) bool {
		return (evictions == 0 || b.admits(true, healthy-min(lost, evictions-1))) &&
			(!unready || b.admits(false, max(healthy-lost, min(healthy, b.needs))))
	}
	if admitted(evictions) {
		q.safe, q.outright = true, true
		return
	}
	unsure, lost := 0, -q.arriving
	for batch, pods := range leaving {
		if !e.isSure(batch) {
			unsure += pods
		}
		if batch.movers[0].first != unborn && (batch.never || batch.service.Bare()) {
			lost += pods
		}
	}
	// The last to leave may be one that is not replaced.
	q.safe, q.doomed = admitted(unsure), lost > 1 && !b.admits(true, healthy-(lost-1))
}

// askOfServices has a question for each service that may be left with no replica and, in a drain, for each that may be left short.
func (e *event) askOfServices(sc scope) {
	var services []*service
	movers := map[*service][]*mover{}
	for _, m := range e.movers {
		if s := m.service; s.Bare() && s.Own != nil && e.loss != nil && e.reaches(m) {
			e.questions = append(e.questions, &question{harm: down, service: s, movers: []*mover{m}, doomed: true, outright: true, fails: true,
				problem: neverReplaced})
		} else if sc.judges(s) && !s.Bare() && !s.Finishes() && !m.held {
			if movers[s] == nil {
				services = append(services, s)
			}
			movers[s] = append(movers[s], m)
		}
	}
	for _, s := range services {
		all := movers[s]
		if !slices.ContainsFunc(all, e.reaches) {
			continue
		}
		// A pod that is refused does not come back with its node, so the next drain takes another.
		if i := slices.IndexFunc(all, (*mover).mayBeRefused); e.loss == nil && i >= 0 && s.Own == nil {
			e.questions = append(e.questions, &question{harm: short, service: s, movers: all, doubt: all[i].doubt})
		} else if e.loss == nil && slices.ContainsFunc(all, func(m *mover) bool { return m.first != pending && !e.isSure(m.batch) }) {
			e.questions = append(e.questions, &question{harm: short, service: s, movers: all, advice: s.Own == nil})
		}
		serving := slices.DeleteFunc(slices.Clone(all), func(m *mover) bool { return !m.serves() })
		if s.up <= s.surplus() && slices.ContainsFunc(serving, func(m *mover) bool { return m.first != pending }) {
			e.askIfDown(s, serving)
		}
	}
}

func (m *mover) mayBeRefused() bool {
	return m.first == staying && m.doubt != nil && (m.doubt.Doubt == note.ReplacementRefused || m.doubt.Doubt == note.QuotaSpent)
}

// surplus is the number of its pods that the manifests take away.
func (s *service) surplus() (pods int) {
	if s.Own == nil {
		return 0
	}
	for _, g := range s.groups {
		pods += len(g.revision().Running)
	}
	return max(0, pods-s.Scale)
}

func (e *event) askIfDown(s *service, movers []*mover) {
	q := &question{harm: down, service: s, movers: movers}
	e.questions = append(e.questions, q)
	guarded := func(m *mover) bool {
		return !e.forced && !m.unguarded() && m.ready && len(m.budgets[0].services) == 1 && m.budgets[0].needs > 0 &&
			m.budgets[0] == movers[0].budgets[0] && m.budgets[0].pods == m.service.pods()
	}
	lost := func(m *mover) bool {
		if m.first == unborn {
			return e.forced && !slices.ContainsFunc(m.Nodes.List, func(n int32) bool { return !e.out[n] })
		}
		return m.never && (e.forced || m.unguarded() || m.first == pending || slices.ContainsFunc(e.questions,
			func(other *question) bool {
				return other.safe && other.harm == held && slices.Contains(other.movers, m)
			}))
	}
	switch {
	case !s.stranded && all(movers, guarded) || e.survives(s):
		q.safe, q.outright = true, true
	case e.oneIsSure(movers):
		q.safe = true
	case s.up > 0:
		q.doubt = note.ScaledDown.About(s.Object)
	default:
		q.doomed = all(movers, lost)
	}
}

func (s *service) pods() (pods int) {
	for _, g := range s.groups {
		pods += g.revision().Workload.Size
	}
	return pods
}

func all[T any](items []T, holds func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !holds(item) })
}

// adoptAlone takes over what is proved of the manifests' workloads by themselves, if no other team's pod bears on them.
func (e *event) adoptAlone(sc scope) {
	if sc.alone == nil || e.forced {
		return
	}
	for _, b := range e.batches {
		foreign := func(r *model.Revision) bool { return e.batchOf[r] != nil && e.batchOf[r].service.Own == nil }
		if b.service.Own == nil && (!b.service.Bare() || len(b.budgets) > 0) || b.service.Own != nil &&
			slices.ContainsFunc(b.Related(), foreign) {
			return
		}
	}
	for _, q := range e.questions {
		if !q.doomed && all(q.movers, func(m *mover) bool { return sc.alone[m.service.String()] == v1alpha1.Fits }) {
			q.safe, q.doubt = true, nil
		}
	}
}

// doubtAbout returns why the orders that can be played may not be all there are, or nil.
func (e *event) doubtAbout(q *question) *note.Note {
	var doubt *note.Note
	for _, b := range e.core(q) {
		if b.doubt != nil && (doubt == nil || b.doubt.Effect == note.MayDiffer) {
			doubt = b.doubt
		}
	}
	for _, m := range q.movers {
		if e.loss == nil && !m.service.Bare() && !m.sure && m.returns() {
			return note.PodReturns.About(m.service.Object)
		}
	}
	return doubt
}

// returns reports whether a pod's replacement may go to the cordoned node.
func (g *group) returns() bool { return g.Selection.ToleratesCordon || g.service.Pinned }

// core returns the batches that bear on a question by more than the room that they take.
func (e *event) core(q *question) (core []*batch) {
	seen := map[*batch]bool{nil: true}
	add := func(b *batch) {
		if !seen[b] {
			seen[b], core = true, append(core, b)
		}
	}
	for _, m := range q.movers {
		add(m.batch)
	}
	for visited := 0; visited < len(core); {
		b := core[visited]
		visited++
		for _, r := range b.Related() {
			add(e.batchOf[r])
		}
		for _, g := range b.service.groups {
			add(e.batchOf[g.revision()])
		}
		if e.forced || len(b.budgets) == 0 {
			continue
		}
		for _, other := range e.batches {
			if slices.Contains(other.budgets, b.budgets[0]) {
				add(other)
			}
		}
	}
	return core
}
