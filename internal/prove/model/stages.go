package model

import (
	"slices"

	"github.com/krm-harness/krm-harness/internal/admission"
	"github.com/krm-harness/krm-harness/internal/admission/note"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/order"
	"github.com/krm-harness/krm-harness/internal/workload"
)

// Event returns what applying the manifests is to Helm.
func (o Options) Event() order.Event {
	if o.Start == Empty {
		return order.Install
	}
	return order.Upgrade
}

// addWorkloads enters each workload as the start finds it. A Job that is a hook of several phases is entered for each.
func (m *Model) addWorkloads() {
	for _, a := range m.Admitted {
		phases := slices.DeleteFunc(order.Phases(a.Object, m.Event()), func(p order.Phase) bool { return p >= order.Test })
		if len(phases) == 0 || m.Start == AsRunning && a.Finishes() && order.IsHook(a.Object) {
			m.addWorkload(a.frozen())
			continue
		}
		a, notes := m.admit(a)
		if m.Notes = append(m.Notes, notes...); m.aside[a.Object] {
			a = a.frozen()
		}
		for i, phase := range phases {
			if i == 0 || a.Finishes() {
				m.addWorkload(a)
				m.Workloads[len(m.Workloads)-1].Phase = phase
			}
		}
	}
}

// frozen returns the workload as it is if its manifest is not applied: it keeps the pods that it has, and makes no others.
func (a Admitted) frozen() *Admitted {
	a.Workload, a.idle = new(*a.Workload), true
	a.Update = workload.Stay
	return &a
}

// addStages has each workload wait for those that Helm or Argo CD applies before it. Neither waits for a CronJob's pods.
func (m *Model) addStages() {
	applications, byObject := map[string][]*manifest.Object{}, map[*manifest.Object][]*Workload{}
	for _, w := range m.Workloads {
		if w.HasPods() && !w.idle {
			if byObject[w.Object] = append(byObject[w.Object], w); len(byObject[w.Object]) == 1 {
				applications[w.Object.Application] = append(applications[w.Object.Application], w.Object)
			}
		}
	}
	for _, objects := range applications {
		var earlier []*Workload
		for _, stage := range order.Stages(objects, m.Event(), admission.IsSetup) {
			after := slices.Clip(earlier)
			for _, o := range stage.Objects {
				for _, w := range byObject[o] {
					if w.Phase != stage.Phase && stage.Phase != order.Setup {
						continue
					}
					if w.After = after; w.Kind != workload.CronJob {
						earlier = append(earlier, w)
					}
				}
			}
		}
	}
}

// admit returns a workload as this model finds it, and what stands in its way.
func (m *Model) admit(a *Admitted) (*Admitted, note.List) {
	w, notes := m.Server.Upgraded(a.Workload, m.Event())
	if m.WithUnseen && len(a.unseen) > 0 {
		w = new(*w)
		w.Added = slices.Concat(w.Added, a.unseen)
	}
	if w != a.Workload {
		again := m.admitted(w)
		again.own, again.unselected, again.Unseen = a.own, a.unselected, a.Unseen
		a = again
	}
	if m.Start != AsRunning && !m.Server.OnlyRoom && m.Server.MakesPods(w, a.Pod) {
		notes = append(notes, m.Server.References(w, m.Event(), m.running)...)
	}
	return a, slices.Concat(a.notes, notes)
}
