package prove

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/prove/filter"
	"github.com/krm-harness/krm-harness/internal/prove/model"
	"github.com/krm-harness/krm-harness/internal/prove/sim"
)

// replay follows an order, gives its pods names, and notes each node's peak.
type replay struct {
	*sim.State
	// names has the pods that are on a node, and ran those of Jobs that have finished there.
	names, ran map[spot][]string
	made       map[string]int
	peaks      map[int32][]int64
}

type spot struct {
	revision *model.Revision
	model.Pod
}

func replayed(world *sim.World, order []sim.Move) *replay {
	r := &replay{
		State: sim.NewState(world), names: map[spot][]string{}, ran: map[spot][]string{}, made: map[string]int{}, peaks: map[int32][]int64{},
	}
	for _, revision := range world.Revisions {
		for _, pod := range revision.Running {
			at := spot{revision, pod}
			r.names[at] = append(r.names[at], r.name(at))
			r.notePeak(pod.Node, nil)
		}
	}
	for _, mv := range order {
		r.step(mv)
	}
	return r
}

// step makes a move, and returns the name of the pod if that has a node.
func (r *replay) step(mv sim.Move) (pod string) {
	r.Apply(mv)
	at := spot{mv.Revision, mv.Pod}
	switch {
	case mv.Binds() && mv.To == model.Finished:
		pod = r.name(at)
		r.notePeak(mv.Node, mv.Revision.Request)
	case mv.Binds():
		pod = r.name(at)
		r.notePeak(mv.Node, nil)
	case mv.From == model.Starting || mv.From == model.Bound:
		last := len(r.names[at]) - 1
		pod, r.names[at] = r.names[at][last], r.names[at][:last]
	}
	switch mv.To {
	case model.Starting, model.Bound:
		r.names[at] = append(r.names[at], pod)
	case model.Finished:
		r.ran[at] = append(r.ran[at], pod)
	}
	return pod
}

func (r *replay) name(at spot) string {
	w := at.revision.Workload
	prefix := w.Name + "-"
	switch {
	case w.IsBare():
		return w.Name
	case at.revision == w.Next:
		prefix += "new-"
	case at.revision.Generation < model.UpToDate:
		prefix += "old-"
	}
	if w.Numbered {
		return prefix + strconv.Itoa(w.Start+int(at.Ordinal))
	}
	key := fmt.Sprint(w.ID, prefix)
	r.made[key]++
	return prefix + strconv.Itoa(r.made[key]-1)
}

// notePeak takes what a pod requests that has come and gone in one step.
func (r *replay) notePeak(n int32, passing []int64) {
	if r.peaks[n] == nil {
		r.peaks[n] = make([]int64, len(r.Resources))
	}
	for i, peak := range r.peaks[n] {
		used := r.Free[n][i] - r.Left[n][i]
		if passing != nil {
			used += passing[i]
		}
		r.peaks[n][i] = max(peak, used)
	}
}

// showStuck makes usage show the nodes as they are now, with a few more that a waiting pod selects.
func (r *replay) showStuck() {
	const fewNodes = 10
	more := 0
	for _, w := range r.Workloads {
		if !r.Waiting(w) {
			continue
		}
		for n, reason := range r.Rules.Of(r.Target(w)).Selection.Reasons {
			if reason == filter.None && r.peaks[int32(n)] == nil && more < fewNodes {
				r.notePeak(int32(n), nil)
				more++
			}
		}
	}
	for n := range r.peaks {
		clear(r.peaks[n])
		r.notePeak(n, nil)
	}
}

// placement lists the pods that are bound and, with jobs, those of Jobs that have been.
func (r *replay) placement(jobs bool) []v1alpha1.PodPlacement {
	placement := []v1alpha1.PodPlacement{}
	for _, names := range []map[spot][]string{r.names, r.ran} {
		for at, pods := range names {
			for _, pod := range pods {
				if w := at.revision.Workload; jobs || !w.Finishes() {
					placement = append(placement, v1alpha1.PodPlacement{Pod: pod, Node: r.NodeName(at.Node), Workload: w.String()})
				}
			}
		}
	}
	slices.SortFunc(placement, func(a, b v1alpha1.PodPlacement) int {
		return cmp.Or(cmp.Compare(a.Workload, b.Workload), len(a.Pod)-len(b.Pod), cmp.Compare(a.Pod, b.Pod), cmp.Compare(a.Node, b.Node))
	})
	return placement
}

func (r *replay) usage() []v1alpha1.NodeUsage {
	usage := []v1alpha1.NodeUsage{}
	for _, n := range slices.Sorted(maps.Keys(r.peaks)) {
		node := v1alpha1.NodeUsage{Node: r.NodeName(n)}
		for i := range r.Resources {
			// The count of pods goes last.
			i = (i + 1) % len(r.Resources)
			if allocatable := r.Allocatable[n][i]; allocatable > 0 && !r.IsAttachLimit(i) {
				node.Resources = append(node.Resources, v1alpha1.ResourceUsage{
					Name: string(r.Resources[i]), Allocatable: allocatable, Taken: allocatable - r.Free[n][i], Peak: r.peaks[n][i],
				})
			}
		}
		usage = append(usage, node)
	}
	return usage
}

// narrate puts an order into words.
func narrate(world *sim.World, order []sim.Move) []string {
	r := replayed(world, nil)
	var steps []string
	for _, mv := range order {
		if step := r.describe(mv, r.step(mv)); step != "" {
			steps = append(steps, step)
		}
	}
	return steps
}

func (r *replay) describe(mv sim.Move, pod string) string {
	if mv.Revision == nil {
		return r.NodeName(mv.Node) + " is cordoned"
	}
	switch w := mv.Revision.Workload; {
	case mv.Claim != nil && len(mv.Volume.Nodes) > 0:
		return fmt.Sprintf("claim %s gets a volume within reach of %s", mv.Claim.Name, r.NodeName(mv.Volume.Nodes[0]))
	case mv.Claim != nil:
		return fmt.Sprintf("claim %s gets a volume that no node can reach", mv.Claim.Name)
	case mv.Event != nil && slices.ContainsFunc(w.Revisions, mv.Event.Replaces):
		return fmt.Sprintf("%s gets a new template", w)
	case mv.Event != nil:
		return ""
	case mv.From == model.Owed && mv.Optional:
		return fmt.Sprintf("%s is scaled up first, and creates a pod with its old template", w)
	case mv.To == model.Waiting:
		return fmt.Sprintf("%s creates a pod", w)
	case mv.From == model.Waiting && !mv.Binds():
		return fmt.Sprintf("%s deletes an old pod that has no node", w)
	case mv.From == model.Leaving:
		return fmt.Sprintf("a deleted pod of %s leaves %s", w, r.NodeName(mv.Node))
	case mv.To == model.Finished:
		return fmt.Sprintf("%s finishes on %s", pod, r.NodeName(mv.Node))
	case mv.Binds():
		return fmt.Sprintf("%s is scheduled on %s", pod, r.NodeName(mv.Node))
	case mv.To == model.Bound:
		return fmt.Sprintf("%s gets its volume on %s", pod, r.NodeName(mv.Node))
	case mv.Node == r.Cordoned:
		return fmt.Sprintf("%s is evicted from %s", pod, r.NodeName(mv.Node))
	}
	return fmt.Sprintf("%s is deleted from %s", pod, r.NodeName(mv.Node))
}
