package model

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/internal/admission/note"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/workload"
)

// noteHindrances covers what is amiss in a running cluster, and can hold a controller up where the model lets it go on.
func (m *Model) noteHindrances() {
	if m.Start == Empty {
		return
	}
	for _, w := range m.Workloads {
		if w.Ordered {
			m.noteOrder(w)
		}
		if w.Kind == workload.StatefulSet || w.Update == workload.Recreate && m.Start == ToUpgrade {
			m.noteUnreachablePods(w)
		}
		m.noteUnfinishedUpdate(w)
	}
	if m.Start == ToUpgrade {
		m.noteRivals()
	}
}

func isUnready(pod *inventory.Pod) bool { return pod.NotReady && !pod.Deleting }

func (m *Model) noteUnfinishedUpdate(w *Workload) {
	switch running := m.Inventory.Workload(w.Kind, w.Namespace, w.Name); {
	case running == nil || !running.Updating:
	case m.Start == AsRunning && !w.IsDaemon():
		m.Notes.Doubt(note.UpdateUnfinished, w.Object)
	case m.Start == ToUpgrade && slices.ContainsFunc(w.own, isUnready) && running.Template == inventory.TemplateDigest(&w.Template):
		m.Notes.Doubt(note.UpdateWaiting, w.Object)
	}
}

// noteOrder covers an ordered StatefulSet, whose controller does nothing while one of the pods that it wants is not Ready.
func (m *Model) noteOrder(w *Workload) {
	waitsFor := func(pod *inventory.Pod) bool {
		if m.Start == AsRunning {
			return isUnready(pod)
		}
		return !pod.Deleting && (pod.NotReady || pod.Elsewhere > 0) && !m.hasTemplate(w, pod)
	}
	if slices.ContainsFunc(w.own, waitsFor) {
		fix := "apply the manifests, and then delete that pod"
		if m.Start == AsRunning {
			fix = "make the pod Ready, and export the cluster again"
		}
		m.Notes.Doubt(note.OldPodUnready, w.Object, fix)
	}
	surplus := 0
	for _, r := range w.Revisions {
		if r.Generation == Surplus {
			surplus += len(r.Running)
		}
	}
	if surplus > 0 && w.RunningPods()-surplus < w.Size {
		m.Notes.Doubt(note.SurplusOrdinals, w.Object)
	}
}

// noteUnreachablePods covers a controller that waits for an old pod to be gone, which only that pod's kubelet can confirm.
func (m *Model) noteUnreachablePods(w *Workload) {
	unreachable := func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeUnreachable }
	for _, pod := range w.own {
		for _, n := range pod.Nodes {
			if slices.ContainsFunc(m.Inventory.Nodes[n].Taints, unreachable) {
				m.Notes.Doubt(note.PodUnreachable, w.Object, m.NodeName(n))
				return
			}
		}
	}
}

// noteRivals covers another pod that waits for room, and may get what an old pod leaves before the new one does.
// One that has room on an untainted node already waits for something else, unless it is a DaemonSet's and so has no choice.
func (m *Model) noteRivals() {
	rivals := slices.DeleteFunc(slices.Clone(m.Inventory.Pods), func(pod *inventory.Pod) bool { return pod.Elsewhere == 0 || !m.Stays(pod) })
	if len(rivals) == 0 {
		return
	}
	now, later := m.roomAround()
	for _, pod := range rivals {
		request, daemon := m.vector(pod.Requested), strings.HasPrefix(pod.Owner, workload.DaemonSet+"/")
		chance := int32(Anywhere)
		for n, node := range m.Inventory.Nodes {
			_, served := slices.BinarySearch(pod.Nodes, int32(n))
			if !Covers(later[n], request) || daemon && served || !couldHold(node, pod) {
				continue
			}
			if !Covers(now[n], request) {
				chance = int32(n)
			} else if !daemon && len(node.Taints) == 0 {
				chance = Anywhere
				break
			}
		}
		if chance != Anywhere {
			m.Notes.Doubt(note.PendingRival, nil, pod.Namespace, m.NodeName(chance))
			return
		}
	}
}

// roomAround returns what each node has left at the start, and what it has without the pods that the run removes.
func (m *Model) roomAround() (now, later [][]int64) {
	for _, free := range m.Free {
		now, later = append(now, slices.Clone(free)), append(later, slices.Clone(free))
	}
	for _, r := range m.Revisions {
		for _, pod := range r.Running {
			for i, amount := range r.Request {
				if now[pod.Node][i] -= amount; r.Generation == UpToDate {
					later[pod.Node][i] -= amount
				}
			}
		}
	}
	return now, later
}

// couldHold sees the resources that the run does not request, such as another team's GPUs.
func couldHold(node *inventory.Node, pod *inventory.Pod) bool {
	for name, amount := range pod.Requested {
		if amount > node.Allocatable[name] {
			return false
		}
	}
	return true
}
