// Package outlook says what each workload has to do in a scenario, before any step is taken. The arguments by counting rest on it.
package outlook

import (
	"slices"

	"github.com/krm-harness/krm-harness/internal/prove/filter"
	"github.com/krm-harness/krm-harness/internal/prove/model"
	"github.com/krm-harness/krm-harness/internal/prove/sim"
)

// Outlook is a scenario, and the tasks of some workloads in it.
type Outlook struct {
	*sim.World
	sim.Scenario
	Tasks  []*Task
	TaskOf map[*model.Workload]*Task
}

// Task is one workload's share of a scenario.
type Task struct {
	*model.Workload
	// Target is the revision that its controller makes, and Binds is set if the event has it bind any pod.
	Target *model.Revision
	Rules  *filter.Rules
	Binds  bool
	// Rolls is set if old pods must be replaced, and Whole if it has all its pods when that begins.
	Rolls, Whole bool
	// Made are the revisions of which pods can get a node, and Old those whose running pods may stay for a while.
	Made, Old []*model.Revision
	// Standing are the revisions whose running pods stay, but for a drain.
	Standing []*model.Revision
	// Loose is the number of its lasting pods that are not standing, or that a drain can move.
	Loose int
	// PerNodeByVolumes bounds its pods on one node.
	PerNodeByVolumes int
}

// New returns the outlook of some workloads.
func New(world *sim.World, scenario sim.Scenario, workloads []*model.Workload) *Outlook {
	o := &Outlook{World: world, Scenario: scenario, TaskOf: map[*model.Workload]*Task{}}
	for _, w := range workloads {
		t := o.newTask(w)
		o.Tasks, o.TaskOf[w] = append(o.Tasks, t), t
	}
	return o
}

func (o *Outlook) newTask(w *model.Workload) *Task {
	e := o.Event
	t := &Task{Workload: w, Target: e.Targets[w.ID], Rules: o.Rules.Of(e.Targets[w.ID]), PerNodeByVolumes: staticPerNode(w)}
	fresh, old := 0, 0
	for _, r := range w.Revisions {
		switch {
		case len(r.Running) == 0 || r.Generation == model.Surplus:
		case e.Replaces(r):
			t.Old, old = append(t.Old, r), old+len(r.Running)
		default:
			t.Standing, fresh = append(t.Standing, r), fresh+len(r.Running)
		}
		if r.Spare > 0 {
			t.Made = append(t.Made, r)
		}
	}
	t.Binds, t.Whole, t.Loose = fresh+min(old, w.Keeps) < w.Total, old == w.Size, max(0, w.Lasting()-fresh)
	if fresh > w.Size {
		// It is scaled down, and any of its pods may be among those that stay.
		t.Old, t.Standing, t.Loose = append(t.Old, t.Standing...), nil, w.Size
	}
	if o.Start != nil {
		if first := o.Start.Targets[w.ID]; first != t.Target {
			t.Made, old, t.Whole = append(t.Made, first), w.Size, true
		} else if t.Binds {
			t.Made = append(t.Made, first)
		}
		t.Binds = old > w.Keeps || e.Evicts(w) && w.Size > 0
	}
	if t.Rolls = old > w.Keeps; t.Binds && !slices.Contains(t.Made, t.Target) {
		t.Made = append(t.Made, t.Target)
	}
	if e.Evicts(w) {
		t.Loose = min(w.Size, t.Loose+mostOnOneNode(t.Standing))
	}
	return t
}

func mostOnOneNode(revisions []*model.Revision) (most int) {
	byNode := map[int32]int{}
	for _, r := range revisions {
		for _, pod := range r.Running {
			byNode[pod.Node]++
			most = max(most, byNode[pod.Node])
		}
	}
	return most
}

// Lead returns the number of new pods that the task must have before any old one may go.
func (t *Task) Lead() int {
	if !t.Rolls {
		return 0
	}
	return t.SurgeNeeded()
}

// Present returns the revisions of which there can be pods, but for those that are not wanted.
func (t *Task) Present() []*model.Revision {
	present := slices.Concat(t.Standing, t.Old)
	for _, r := range t.Made {
		if !slices.Contains(present, r) {
			present = append(present, r)
		}
	}
	return present
}

// StandingLoad returns, by node, what the standing pods of the tasks that a test picks request.
func (o *Outlook) StandingLoad(picks func(*Task) bool) map[int32][]int64 {
	load := map[int32][]int64{}
	for _, t := range o.Tasks {
		for _, r := range t.Standing {
			for _, pod := range r.Running {
				if !picks(t) {
					break
				}
				if load[pod.Node] == nil {
					load[pod.Node] = make([]int64, len(o.Resources))
				}
				model.AddTimes(load[pod.Node], r.Request, 1)
			}
		}
	}
	return load
}

// StandingUsage returns what the task's standing pods take of a limit.
func (t *Task) StandingUsage(l int) (usage int64) {
	for _, r := range t.Standing {
		usage += r.Usage[l] * int64(len(r.Running))
	}
	return usage
}
