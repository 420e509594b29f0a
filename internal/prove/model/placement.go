package model

import "slices"

// Stage is how far a pod has come. A bound pod is taken as Ready at once: that it
// is not yet only holds back a controller, which may be slow in any case.
type Stage byte

// The stages. A pod is on a node from Starting to Leaving.
const (
	// Absent is no stage: the pod does not exist yet, or any more.
	Absent Stage = iota
	// Owed is a pod that is still to be created: a DaemonSet's for its node, or a revision's spare.
	Owed
	Waiting
	// Starting is a pod that has a node and does not count yet: its volume is attached elsewhere, or the node is being drained.
	Starting
	Bound
	Leaving
	Finished
	Stages
)

// OnNode reports whether a pod at this stage takes room on a node.
func (s Stage) OnNode() bool { return s >= Starting && s <= Leaving }

// Anywhere is the node of a pod that is not tied to one.
const Anywhere = -1

// Pod is one pod of a revision. Its ordinal counts from 0, and is 0 unless the workload is Numbered.
type Pod struct{ Node, Ordinal int32 }

// Placement is where the run's pods and volumes are.
type Placement struct {
	pods [][Stages][]Pod
	// Left is by node and resource, and Spent by limit.
	Left  [][]int64
	Spent []int64
	// Hosted has, by node, the revision of each pod on it.
	Hosted [][]*Revision
	// Volumes is by claim, with nil for one that is not bound. Taken marks the static ones among them.
	Volumes []*Volume
	Taken   map[*Volume]bool
	// Cordoned is the node that is being drained, or Anywhere.
	Cordoned int32
	// Steps counts the work done, so that a budget can bound it.
	Steps int
}

// NewPlacement returns the placement at the start.
func (m *Model) NewPlacement() *Placement {
	p := &Placement{
		pods: make([][Stages][]Pod, len(m.Revisions)), Left: make([][]int64, len(m.Free)), Spent: make([]int64, len(m.Limits)),
		Hosted: make([][]*Revision, len(m.Free)), Volumes: make([]*Volume, len(m.Claims)), Taken: map[*Volume]bool{}, Cordoned: Anywhere,
	}
	for n, free := range m.Free {
		p.Left[n] = slices.Clone(free)
	}
	for _, claim := range m.Claims {
		p.Volumes[claim.ID] = claim.Volume
	}
	for _, r := range m.Revisions {
		for _, pod := range r.Running {
			p.Add(r, Bound, pod)
		}
	}
	return p
}

// At returns a revision's pods at a stage, in no order.
func (p *Placement) At(r *Revision, stage Stage) []Pod { return p.pods[r.ID][stage] }

// Count returns the number of a revision's pods at a stage.
func (p *Placement) Count(r *Revision, stage Stage) int { return len(p.pods[r.ID][stage]) }

// Add enters a pod.
func (p *Placement) Add(r *Revision, stage Stage, pod Pod) {
	if stage == Absent {
		return
	}
	p.pods[r.ID][stage] = append(p.pods[r.ID][stage], r.asStored(stage, pod))
	p.charge(r, stage, pod.Node, 1)
	if stage.OnNode() {
		p.Hosted[pod.Node] = append(p.Hosted[pod.Node], r)
	}
}

// Remove takes out a pod that was added.
func (p *Placement) Remove(r *Revision, stage Stage, pod Pod) {
	if stage == Absent {
		return
	}
	p.pods[r.ID][stage] = without(p.pods[r.ID][stage], r.asStored(stage, pod))
	if stage.OnNode() {
		p.Hosted[pod.Node] = without(p.Hosted[pod.Node], r)
	}
	p.charge(r, stage, pod.Node, -1)
}

// CancelOwed forgets the pods that a workload is owed.
func (p *Placement) CancelOwed(w *Workload) {
	for _, r := range w.Revisions {
		p.pods[r.ID][Owed] = nil
	}
}

// asStored forgets the node of a pod that is neither on it nor meant for it.
func (r *Revision) asStored(stage Stage, pod Pod) Pod {
	if !stage.OnNode() && !r.Workload.IsDaemon() {
		pod.Node = Anywhere
	}
	return pod
}

func (p *Placement) charge(r *Revision, stage Stage, n int32, sign int64) {
	if stage == Waiting || stage.OnNode() {
		for l, amount := range r.Usage {
			p.Spent[l] += sign * amount
		}
	}
	if stage.OnNode() {
		for i, amount := range p.Needs(r, n) {
			p.Left[n][i] -= sign * amount
		}
	}
}

// Needs returns what a further pod takes of a node. A volume that is attached there already counts once.
func (p *Placement) Needs(r *Revision, n int32) []int64 {
	needs := r.Request
	for _, claim := range r.Claims {
		if claim.Resource > 0 && slices.ContainsFunc(p.Hosted[n], func(other *Revision) bool { return slices.Contains(other.Claims, claim) }) {
			needs = slices.Clone(needs)
			needs[claim.Resource]--
		}
	}
	return needs
}

// without takes an item out of a list whose order means nothing.
func without[T comparable](list []T, item T) []T {
	last := len(list) - 1
	i := last
	for list[i] != item {
		i--
	}
	list[i] = list[last]
	return list[:last]
}
