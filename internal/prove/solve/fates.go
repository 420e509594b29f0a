package solve

import (
	"cmp"
	"slices"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/prove/model"
	"github.com/krm-harness/krm-harness/internal/prove/sim"
	"github.com/krm-harness/krm-harness/internal/prove/solve/certificate"
	"github.com/krm-harness/krm-harness/internal/prove/solve/outlook"
)

// Fate is what is known of a scenario for one workload. The others of its group are played with it, and need not finish.
type Fate struct {
	// Group is the evidence for it and those that can affect it.
	Group *Evidence
	// Failure is an order that leaves it stuck, and Locked one that leaves a pod of it on a node without starting. Either may be nil.
	Failure, Locked *Order
	// Shortfall is set if counting shows that it cannot finish, or that it and its rivals cannot all.
	Shortfall *Shortfall
	// Shared is set if it is known only that it and some others cannot all finish.
	Shared bool

	finishes, cannotFail, cannotSucceed bool
}

// Order is some moves from before the scenario's start. Workloads that are stuck in the same one share it.
type Order struct{ Moves []sim.Move }

// Verdict returns what is known. Those that compete for too little room share the verdict does-not-fit.
func (f *Fate) Verdict() v1alpha1.Fit {
	switch {
	case f.cannotSucceed || f.Shared:
		return v1alpha1.DoesNotFit
	case f.Failure != nil || f.Locked != nil:
		return v1alpha1.AtRisk
	case f.cannotFail:
		return v1alpha1.Fits
	}
	return v1alpha1.FitUnknown
}

func (f *Fate) decided() bool {
	return f.cannotFail || f.cannotSucceed || f.finishes && f.Verdict() == v1alpha1.AtRisk
}

// Fates returns the fate of each workload that has pods. In a group that does not fit, it tells the workloads apart if any of
// them is of interest. Otherwise each gets the group's verdict.
func (z *Solver) Fates(scenario sim.Scenario, interests func(*model.Workload) bool) map[*model.Workload]*Fate {
	if fates, known := z.fates[scenario]; known {
		return fates
	}
	// It only adds detail to a verdict, so it gets a fraction of the steps.
	fates, left := map[*model.Workload]*Fate{}, &allowance{z.options.Steps / 8, z.options.Steps / 8, z.options.Steps / 16}
	for _, e := range z.Solve(scenario) {
		apart := len(e.Workloads) > 1 && e.Verdict() != v1alpha1.Fits && !e.TooLarge() && slices.ContainsFunc(e.Workloads, interests)
		whole := Fate{Group: e, Shortfall: e.Shortfall, cannotFail: e.cannotFail}
		if e.Failure != nil {
			whole.Failure = &Order{e.Failure}
		}
		if whole.Shared = e.cannotSucceed && len(e.Workloads) > 1; !whole.Shared {
			whole.cannotSucceed = e.cannotSucceed
		}
		for _, w := range e.Workloads {
			if fates[w] = new(whole); apart {
				fates[w] = &Fate{Group: e}
			}
		}
		if apart {
			(&inquiry{&attempt{Solver: z, Scenario: scenario, Evidence: e, left: left}, fates}).run()
		}
	}
	if scenario.Start != nil {
		// A scenario is never better than its start.
		for w, start := range z.Fates(sim.Scenario{Event: scenario.Start}, interests) {
			if f := fates[w]; f.Verdict().Worse(start.Verdict()) != f.Verdict() {
				f.Failure, f.Locked = cmp.Or(start.Failure, f.Failure), cmp.Or(start.Locked, f.Locked)
				f.Shortfall, f.Shared, f.cannotSucceed, f.cannotFail = start.Shortfall, start.Shared, start.cannotSucceed, false
			}
		}
	}
	z.fates[scenario] = fates
	return fates
}

// inquiry tells the workloads of one group apart, with the same kinds of evidence as for the group.
//
// An order now goes on until no step is possible. Those that have reached the start then begin the event, and the others stay behind.
type inquiry struct {
	*attempt
	fates map[*model.Workload]*Fate
}

func (q *inquiry) those(test func(*Fate) bool) []*model.Workload {
	return slices.DeleteFunc(slices.Clone(q.Workloads), func(w *model.Workload) bool { return !test(q.fates[w]) })
}

func (q *inquiry) undecided() []*model.Workload {
	return q.those(func(f *Fate) bool { return !f.decided() })
}

func (q *inquiry) unexplained() []*model.Workload {
	return q.those(func(f *Fate) bool { return f.Verdict() == v1alpha1.FitUnknown })
}

func (q *inquiry) run() {
	outlooks := []*outlook.Outlook{outlook.New(q.World, q.Scenario, q.Workloads)}
	if q.Start != nil {
		outlooks = slices.Insert(outlooks, 0, outlook.New(q.World, sim.Scenario{Event: q.Start}, q.Workloads))
	}
	for _, mv := range q.Failure {
		q.Apply(mv)
	}
	q.observe(q.Workloads, false)
	q.Rewind(0)
	hopeful := hopefulPolicies(q.World, q.Workloads)
	q.try(hopeful[0])
	q.count(outlooks)
	q.certify(outlooks)
	q.tryAll(lockingPolicies(q.World, q.those(func(f *Fate) bool { return !f.cannotFail }), q.Workloads)...)
	q.tryAll(hopeful[1:]...)
	q.spend(&q.left.searching, q.searchEachAlone)
	if open := q.unexplained(); len(open) > 0 {
		q.tryAll(hostilePolicies(q.World, q.Workloads, open)...)
	}
	if len(q.undecided()) > 0 && len(q.Workloads) <= mostSurveyed && q.left.searching > 0 {
		q.spend(&q.left.searching, q.survey)
	}
	q.share(outlooks)
}

// observe notes who is stuck where no step is possible and, at the end, who has finished. It returns those that are done.
func (q *inquiry) observe(workloads []*model.Workload, end bool) (done []*model.Workload) {
	var order *Order
	for _, w := range workloads {
		f := q.fates[w]
		if !q.Waiting(w) {
			if q.State.Event(w) != nil && q.Done(w) {
				done, f.finishes = append(done, w), f.finishes || end
			}
			continue
		}
		slot := &f.Failure
		if q.Count(q.Target(w), model.Starting) > 0 {
			slot = &f.Locked
		}
		if *slot == nil {
			if order == nil {
				order = &Order{slices.Clone(q.Trail)}
			}
			*slot = order
		}
	}
	return done
}

// try plays one order.
func (q *inquiry) try(p policy) {
	defer q.Rewind(0)
	started := q.Workloads
	if q.Start != nil {
		q.Begin(q.Start, q.Workloads, model.Anywhere)
		p.play(q.State)
		started = q.observe(started, false)
	}
	start, finished := len(q.Trail), started
	for _, node := range q.Variants(q.Event, started) {
		q.Rewind(start)
		q.Begin(q.Event, started, node)
		p.play(q.State)
		finished = q.observe(finished, false)
	}
	q.observe(finished, true)
}

func (q *inquiry) tryAll(policies ...policy) {
	for _, p := range policies {
		if q.left.playing > 0 && len(q.undecided()) > 0 {
			q.spend(&q.left.playing, func() { q.try(p) })
		}
	}
}

// count finds the workloads for which there is too little, even if the others get nothing.
func (q *inquiry) count(outlooks []*outlook.Outlook) {
	for _, o := range outlooks {
		z := newCensus(o)
		for _, w := range q.those(func(f *Fate) bool { return !f.finishes && !f.cannotSucceed }) {
			f := q.fates[w]
			f.Shortfall = z.of(o.TaskOf[w])
			f.cannotSucceed = f.Shortfall != nil
		}
	}
	if short := q.Shortfall; short != nil && short.Alone {
		q.fates[short.Workload].Shortfall, q.fates[short.Workload].cannotSucceed = short, true
	}
}

func (q *inquiry) searchEachAlone() {
	until := q.Steps + q.left.searching/2
	for _, w := range q.those(func(f *Fate) bool { return !f.finishes && !f.decided() }) {
		if q.Steps < until {
			_, q.fates[w].cannotSucceed = q.failsAlone(w)
		}
	}
}

func (q *inquiry) certify(outlooks []*outlook.Outlook) {
	unsure := q.those(func(f *Fate) bool { return f.Verdict() != v1alpha1.FitUnknown })
	for _, o := range outlooks {
		if o.Event.Drains {
			// A budget that covers another workload allows an eviction only if that one is whole.
			unsure = append(unsure, slices.DeleteFunc(slices.Clone(q.Workloads), ownsItsBudgets)...)
		}
		before := q.left.packing
		unsure = certificate.Unproven(o, unsure, &q.left.packing, func(p *certificate.Packing) bool {
			if q.fates[p.Victim].Verdict() == v1alpha1.FitUnknown && podsOf(q.Workloads)*len(q.Free) < q.options.Steps {
				q.tryAll(q.foes(p)...)
			}
			return false
		})
		q.Steps += before - q.left.packing
	}
	for _, w := range q.Workloads {
		q.fates[w].cannotFail = true
	}
	for _, w := range unsure {
		q.fates[w].cannotFail = false
	}
}

func ownsItsBudgets(w *model.Workload) bool {
	foreign := func(r *model.Revision) bool { return r.Workload != w }
	return !slices.ContainsFunc(w.Revisions, func(r *model.Revision) bool {
		return slices.ContainsFunc(r.Budgets, func(b *model.Budget) bool { return slices.ContainsFunc(b.Revisions, foreign) })
	})
}

// share finds those that cannot all finish, though no one of them is sure to be the one that waits.
func (q *inquiry) share(outlooks []*outlook.Outlook) {
	rest := q.those(func(f *Fate) bool { return !f.cannotSucceed })
	mark := func(short *Shortfall, test func(*Fate) bool) (marked bool) {
		for _, w := range rest {
			rival := short == nil || short.Rivals == nil || slices.ContainsFunc(short.Rivals, func(t *outlook.Task) bool { return t.Workload == w })
			if f := q.fates[w]; rival && test(f) {
				f.Shared, f.Shortfall, marked = true, short, true
			}
		}
		return marked
	}
	short, certain := q.Shortfall, q.cannotSucceed && len(rest) == len(q.Workloads)
	for _, o := range outlooks {
		if !certain && q.cannotSucceed {
			short = newCensus(o).of(slices.DeleteFunc(slices.Clone(o.Tasks),
				func(t *outlook.Task) bool { return q.fates[t.Workload].cannotSucceed })...)
			certain = short != nil
		}
	}
	if certain && !mark(short, func(f *Fate) bool { return f.Failure != nil }) && !mark(short, func(f *Fate) bool { return f.Locked != nil }) {
		mark(nil, func(f *Fate) bool { return !f.cannotFail })
	}
}
