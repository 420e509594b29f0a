package model

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/krm-harness/krm-harness/internal/admission/note"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/workload"
)

// runningPods returns the workload's pods that the model starts with. A Job's pods leave in the end, and an operator's are its own affair.
func (m *Model) runningPods(a *Admitted) []*inventory.Pod {
	if m.Start == Empty || a.Finishes() || a.LowerBound {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(a.own), func(pod *inventory.Pod) bool { return pod.Deleting || len(pod.Nodes) == 0 })
}

// runningSize returns the number of pods of a workload that is in the cluster already.
func (m *Model) runningSize(w *Workload, pods []*inventory.Pod) int {
	running := m.Inventory.Workload(w.Kind, w.Namespace, w.Name)
	switch {
	case m.Server.HasRun(w.Workload) && !w.IsInstalled():
		return 0
	case w.IsDaemon() || w.Finishes():
		return w.Size
	case w.Autoscaled && m.Start == AsRunning && len(pods) > 0:
		// A drain meets the workload as it is, and a budget allows less of a small one.
	case w.ReplicasSet || w.Autoscaled, running == nil && len(pods) == 0:
		return w.Size
	}
	// Applying a manifest that has no replicas leaves them as they are.
	if running != nil {
		return int(running.Replicas)
	}
	size := 0
	for _, pod := range pods {
		size += pod.Count()
	}
	return size
}

// keepRunningPods sizes a workload that makes no pods to those that it has.
func (m *Model) keepRunningPods(w *Workload, pods []*inventory.Pod) {
	for _, pod := range pods {
		if w.Size += len(pod.Nodes); w.IsDaemon() {
			w.Targets = append(w.Targets, pod.Nodes...)
		}
	}
	if slices.Sort(w.Targets); w.IsDaemon() {
		w.Targets = slices.Compact(w.Targets)
		w.Size = len(w.Targets)
	}
}

// hasTemplate reports whether a running pod is one that the workload's controller would make now.
func (m *Model) hasTemplate(w *Workload, pod *inventory.Pod) bool {
	same, known := m.Server.HasTemplate(w.Workload, pod)
	switch {
	case m.Start == AsRunning && !same:
		m.Notes.Assume("an evicted pod of %s is replaced by one like it, under the node constraints of the manifests", w)
	case !known && w.Update != workload.Stay:
		m.Notes.Assume("%s rolls: the inventory does not show whether its template has changed", w)
	}
	return same || m.Start == AsRunning || w.Paused
}

// keepDaemonNodes rests on this: a DaemonSet's pod stays on a node that has been tainted since, until it is replaced.
func (m *Model) keepDaemonNodes(w *Workload, pods []*inventory.Pod) {
	filter := workload.NewNodeFilter(w.Pod)
	for _, pod := range pods {
		for _, n := range pod.Nodes {
			if filter.Selects(m.Inventory.Nodes[n]) && (w.Update == workload.Stay || m.hasTemplate(w, pod)) {
				w.Targets = append(w.Targets, n)
			}
		}
	}
	slices.Sort(w.Targets)
	w.Targets = slices.Compact(w.Targets)
}

// ordinalsOf returns the ordinal of each of a StatefulSet's pods, or nil if they are not all known.
func ordinalsOf(w *Workload, pods []*inventory.Pod) map[*inventory.Pod]int {
	ordinals, seen := map[*inventory.Pod]int{}, map[int]bool{}
	for _, pod := range pods {
		set := inventory.Labels(pod.Labels)
		name := cmp.Or(set.Get(appsv1.StatefulSetPodNameLabel), set.Get(appsv1.PodIndexLabel))
		for _, claim := range pod.ClaimNames() {
			if len(w.ClaimTemplates) > 0 && strings.HasPrefix(claim, w.ClaimTemplates[0].Name+"-"+w.Name+"-") {
				name = cmp.Or(name, claim)
			}
		}
		ordinal, err := strconv.Atoi(name[strings.LastIndex(name, "-")+1:])
		if w.Kind != workload.StatefulSet || err != nil || seen[ordinal] || len(pod.Nodes) != 1 {
			return nil
		}
		ordinals[pod], seen[ordinal] = ordinal-w.Start, true
	}
	return ordinals
}

// addRunning makes a revision of each sort of running pods. The commonest that has the template is the one that the controller makes.
func (m *Model) addRunning(w *Workload, pods []*inventory.Pod) {
	ordinals, byKey, served := ordinalsOf(w, pods), map[string]*Revision{}, map[int32]bool{}
	w.Numbered = len(ordinals) > 0 && w.Size <= mostNumbered
	// Those that have the template go first, since an old pod beside a DaemonSet's new one is not wanted.
	current := slices.DeleteFunc(slices.Clone(pods), func(pod *inventory.Pod) bool { return !m.hasTemplate(w, pod) })
	kept := 0
	for i, pod := range slices.Concat(current, slices.DeleteFunc(pods, func(pod *inventory.Pod) bool { return m.hasTemplate(w, pod) })) {
		same, ordinal := i < len(current), 0
		if w.Numbered {
			ordinal = ordinals[pod]
		}
		for _, n := range pod.Nodes {
			generation := Outdated
			switch _, wanted := slices.BinarySearch(w.Targets, n); {
			case w.IsDaemon() && (!wanted || served[n]), w.Numbered && (ordinal < 0 || ordinal >= w.Size):
				generation = Surplus
			case w.Numbered && ordinal < w.Keeps:
				generation, kept = UpToDate, kept+1
			case same || w.Update == workload.Stay:
				generation = UpToDate
			}
			served[n] = true
			r := m.revisionOf(w, pod, generation, byKey)
			r.Running = append(r.Running, Pod{Node: n, Ordinal: int32(max(0, ordinal))})
			if same && generation == UpToDate && (w.Current == nil || len(r.Running) > len(w.Current.Running)) {
				w.Current = r
			}
		}
	}
	if w.Numbered && kept < w.Keeps && len(current) < len(pods) {
		m.Notes.Doubt(note.PartitionGap, w.Object)
	}
	if w.Numbered {
		w.Keeps = 0
	}
	last := w.Revisions[len(w.Revisions)-1]
	if w.Kind == workload.Deployment && w.Update == workload.Rolling && last.Generation == Outdated {
		last.Spare = min(max(0, w.Size-w.RunningPods()), mostNumbered)
	}
	m.admitAgain(w)
}

// admitAgain covers a template whose next pod asks for more than those that run, as after a new LimitRange or a resize.
func (m *Model) admitAgain(w *Workload) {
	if w.Current == nil {
		return
	}
	if same, _ := m.Server.HasTemplate(w.Workload, w.Current.source); !same {
		return
	}
	next := *w.Current
	next.Running, next.source, next.requested = nil, nil, maps.Clone(next.requested)
	for name, amount := range w.fromTemplate(UpToDate).requested {
		if amount > next.requested[name] {
			next.requested[name] = amount
		}
	}
	if !maps.Equal(next.requested, w.Current.requested) {
		w.Current = m.addRevision(&next)
	}
}

// revisionOf merges the groups that differ only in their ordinals and in the claims that go with those.
func (m *Model) revisionOf(w *Workload, pod *inventory.Pod, generation Generation, byKey map[string]*Revision) *Revision {
	set := inventory.Labels(pod.Labels).Map()
	for _, key := range OrdinalLabels {
		delete(set, key)
	}
	mounts := slices.DeleteFunc(pod.ClaimNames(), func(name string) bool { return !m.mounted[w.Namespace+"/"+name] })
	// These types cannot fail to be written.
	key, _ := json.Marshal([]any{generation, set, pod.Requests, pod.Limits, pod.HostPorts, pod.AntiAffinity, mounts, pod.Scopes})
	if byKey[string(key)] == nil {
		requested := inventory.Amounts{}
		maps.Copy(requested, pod.Requested)
		byKey[string(key)] = m.addRevision(&Revision{
			Workload: w, Generation: generation, Labels: set, Ports: pod.HostPorts, AntiAffinity: pod.AntiAffinity,
			requested: requested, source: pod, mounts: mounts,
		})
	}
	return byKey[string(key)]
}

// spareIdleWorkloads rests on this: what would refuse a new pod does not stop an upgrade that makes none.
func (m *Model) spareIdleWorkloads() {
	idle := map[*manifest.Object]bool{}
	for _, w := range m.Workloads {
		outdated := slices.ContainsFunc(w.Revisions, func(r *Revision) bool { return r.Generation == Outdated })
		idle[w.Object] = m.Start == ToUpgrade && !outdated && w.RunningPods() >= max(1, w.Size)
	}
	for i, n := range m.Notes {
		// The cluster's own notes, which come first, are of the objects.
		if n.Effect == note.Refused && idle[n.Object] && i >= len(m.notes) {
			m.Notes[i].Effect, m.Notes[i].Doubt = note.MayFail, note.RefusedIfChanged
		}
	}
}

// Changes returns what the server refuses of the manifests, given what is in the cluster.
func (c *Cluster) Changes() note.List {
	notes := c.Server.ObjectChanges()
	for _, a := range c.Admitted {
		notes = append(notes, c.Server.Changes(a.Workload)...)
		if a.unselected && c.Inventory.Workload(a.Kind, a.Namespace, a.Name) == nil {
			notes.Refuse(a.Object, "its spec.selector is immutable, and has changed: it does not match the pods that are running",
				"keep the selector, or delete the "+a.Kind+" first")
		}
	}
	return notes
}
