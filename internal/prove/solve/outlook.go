package solve

import (
	"slices"

	"github.com/krm-harness/krm-harness/internal/prove/filter"
	"github.com/krm-harness/krm-harness/internal/prove/model"
	"github.com/krm-harness/krm-harness/internal/prove/sim"
)

// outlook is what can be said of a scenario before any step is taken. The arguments by counting rest on it.
type outlook struct {
	*sim.World
	sim.Scenario
	tasks  []*task
	taskOf map[*model.Workload]*task
}

// task is one workload's share of a scenario.
type task struct {
	*model.Workload
	// target is the revision that its controller makes, and binds is set if the event has it bind any pod.
	target *model.Revision
	rules  *filter.Rules
	binds  bool
	// rolls is set if old pods must be replaced, and whole if it has all its pods when that begins.
	rolls, whole bool
	// made are the revisions of which pods can get a node, and old those whose running pods may stay for a while.
	made, old []*model.Revision
	// standing are the revisions whose running pods stay, but for a drain.
	standing []*model.Revision
	// loose is the number of its lasting pods that are not standing, or that a drain can move.
	loose int
	// perNodeByVolumes bounds its pods on one node.
	perNodeByVolumes int
}

func newOutlook(world *sim.World, scenario sim.Scenario, workloads []*model.Workload) *outlook {
	o := &outlook{World: world, Scenario: scenario, taskOf: map[*model.Workload]*task{}}
	for _, w := range workloads {
		t := o.newTask(w)
		o.tasks, o.taskOf[w] = append(o.tasks, t), t
	}
	return o
}

func (o *outlook) newTask(w *model.Workload) *task {
	e := o.Event
	t := &task{Workload: w, target: e.Targets[w.ID], rules: o.Rules.Of(e.Targets[w.ID]), perNodeByVolumes: staticPerNode(w)}
	fresh, old := 0, 0
	for _, r := range w.Revisions {
		switch {
		case len(r.Running) == 0 || r.Generation == model.Surplus:
		case e.Replaces(r):
			t.old, old = append(t.old, r), old+len(r.Running)
		default:
			t.standing, fresh = append(t.standing, r), fresh+len(r.Running)
		}
		if r.Spare > 0 {
			t.made = append(t.made, r)
		}
	}
	t.binds, t.whole, t.loose = fresh+min(old, w.Keeps) < w.Total, old == w.Size, max(0, w.Lasting()-fresh)
	if fresh > w.Size {
		// It is scaled down, and any of its pods may be among those that stay.
		t.old, t.standing, t.loose = append(t.old, t.standing...), nil, w.Size
	}
	if o.Start != nil {
		if first := o.Start.Targets[w.ID]; first != t.target {
			t.made, old, t.whole = append(t.made, first), w.Size, true
		} else if t.binds {
			t.made = append(t.made, first)
		}
		t.binds = old > w.Keeps || e.Evicts(w) && w.Size > 0
	}
	if t.rolls = old > w.Keeps; t.binds && !slices.Contains(t.made, t.target) {
		t.made = append(t.made, t.target)
	}
	if e.Evicts(w) {
		t.loose = min(w.Size, t.loose+mostOnOneNode(t.standing))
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

// surge returns the number of new pods that the task must have before any old one may go.
func (t *task) surge() int {
	if !t.rolls {
		return 0
	}
	return t.SurgeNeeded()
}

// present returns the revisions of which there can be pods, but for those that are not wanted.
func (t *task) present() []*model.Revision {
	present := slices.Concat(t.standing, t.old)
	for _, r := range t.made {
		if !slices.Contains(present, r) {
			present = append(present, r)
		}
	}
	return present
}

// standingLoad returns, by node, what the standing pods of the tasks that a test picks request.
func (o *outlook) standingLoad(picks func(*task) bool) map[int32][]int64 {
	load := map[int32][]int64{}
	for _, t := range o.tasks {
		for _, r := range t.standing {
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

// standingUsage returns what the task's standing pods take of a limit.
func (t *task) standingUsage(l int) (usage int64) {
	for _, r := range t.standing {
		usage += r.Usage[l] * int64(len(r.Running))
	}
	return usage
}
