// Package sim holds a state of the run, and the moves that the controllers and the scheduler can make in it.
package sim

import (
	"github.com/krm-harness/krm-harness/internal/prove/filter"
	"github.com/krm-harness/krm-harness/internal/prove/model"
)

// World is a model with its scheduling rules.
type World struct {
	*model.Model
	Rules *filter.Set
}

// NewWorld completes a model.
func NewWorld(m *model.Model) *World {
	w := &World{m, filter.NewSet(m)}
	m.TrackScarceQuota()
	return w
}

// Scenario is where the cluster starts and what then happens.
type Scenario struct {
	// Start leads from the model's running pods to the starting states: any in which it ends. If it is nil, those pods are the start.
	Start *Event
	Event *Event
}

// Event is what sets the controllers to work.
type Event struct {
	// Targets has, by workload, the revision that its controller makes.
	Targets []*model.Revision
	// Staged is set if each workload waits for those of the earlier stages.
	Staged bool
	// Drains is set if any one node is cordoned and emptied.
	Drains bool
}

// Apply returns the event that the manifests are applied.
func (w *World) Apply() *Event {
	e := &Event{Staged: true}
	for _, workload := range w.Workloads {
		e.Targets = append(e.Targets, workload.Current)
	}
	return e
}

// Roll returns the event that every workload gets a new template.
func (w *World) Roll() *Event {
	e := w.Apply()
	e.Staged = false
	for _, workload := range w.Workloads {
		if workload.Next != nil {
			e.Targets[workload.ID] = workload.Next
		}
	}
	return e
}

// Drain returns the event that a node is drained.
func (w *World) Drain() *Event {
	e := w.Apply()
	e.Staged, e.Drains = false, true
	return e
}

// Replaces reports whether a revision's pods must give way to those of its workload's target.
func (e *Event) Replaces(r *model.Revision) bool {
	return r.Generation != model.Surplus && r.Generation < e.Targets[r.Workload.ID].Generation
}

// Evicts reports whether a workload's pods are evicted. A DaemonSet's pod belongs to its node, and a Job's finishes.
func (e *Event) Evicts(w *model.Workload) bool { return e.Drains && !w.IsDaemon() && !w.Finishes() }
