package remedy

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/workload"
)

// Run is a rendered run.
type Run struct {
	Config    *v1alpha1.Qualification
	Inventory *inventory.Inventory
	Objects   []*manifest.Object
	// Eligible are the nodes that the run may use.
	Eligible []*inventory.Node
	// Prove is a Prover of the run on other nodes, with an edit to each of its workloads.
	Prove func(nodes v1alpha1.NodeChoice, edit func(*workload.Workload), scenarios []string) (fits bool, steps int)
}

// runDraft is a changed spec, and what its entries do to each workload. Its lists are shared with the config,
// so a change replaces a list and never edits it.
type runDraft struct {
	v1alpha1.QualificationSpec
	edits map[string][]func(*workload.Workload)
}

type spec = *runDraft

// ForRun sets the remedies of the scenarios, each as a patch to the Qualification.
func ForRun(run Run, scenarios *v1alpha1.Scenarios) {
	workloads := slices.DeleteFunc(largestFirst(run.Inventory, run.Objects), func(w *workload.Workload) bool { return w.Object.Role() != "" })
	s := &search[spec]{
		knobs: []knob[spec]{run.nodesKnob(), run.spreadKnob()},
		draft: func() spec { return &runDraft{run.Config.Spec, map[string][]func(*workload.Workload){}} },
		fits: func(d spec, scenarios []string) (bool, int) {
			fits, steps := run.Prove(d.Nodes, func(w *workload.Workload) {
				for _, edit := range d.edits[w.Kind+"/"+w.Name] {
					edit(w)
				}
			}, scenarios)
			return fits, steps + setUpSteps(run.Inventory, workloads)
		},
		write: run.remedy,
	}
	for _, w := range workloads {
		s.knobs = append(s.knobs, replicaEntryKnob(w), resourceEntryKnob(w))
	}
	s.cure(scenarios)
}

func (d *runDraft) edit(w *workload.Workload, edit func(*workload.Workload)) {
	d.edits[w.Kind+"/"+w.Name] = append(d.edits[w.Kind+"/"+w.Name], edit)
}

func (run Run) remedy(d spec) v1alpha1.Remedy {
	was, changed, nodes := &run.Config.Spec, patch{}, patch{}
	note := func(to patch, key string, was, is any) {
		if !equality.Semantic.DeepEqual(was, is) {
			to[key] = plain(is)
		}
	}
	note(nodes, "count", was.Nodes.Count, d.Nodes.Count)
	note(nodes, "names", was.Nodes.Names, d.Nodes.Names)
	note(nodes, "spread", was.Nodes.Spread, d.Nodes.Spread)
	note(changed, "nodes", patch{}, nodes)
	note(changed, "replicas", was.Replicas, d.Replicas)
	note(changed, "resources", was.Resources, d.Resources)
	config := v1alpha1.ResourceRef{APIVersion: run.Config.APIVersion, Kind: run.Config.Kind, Name: run.Config.Metadata.Name}
	return v1alpha1.Remedy{Patches: []v1alpha1.Patch{{Resource: config, Merge: patch{"spec": changed}}}}
}

// nodesKnob gives the run more of the nodes that it may have. Named ones are joined by those with the most free CPU.
func (run Run) nodesKnob() knob[spec] {
	k, choice := knob[spec]{family: nodes}, run.Config.Spec.Nodes
	if !choice.Pinned() {
		return k
	}
	var spare []string
	free := map[string]int64{}
	for _, node := range run.Eligible {
		if !slices.Contains(choice.Names, node.Name) {
			spare = append(spare, node.Name)
			free[node.Name], _ = run.Inventory.Free(node, run.Config.Spec.Namespace)
		}
	}
	slices.SortStableFunc(spare, func(a, b string) int { return cmp.Compare(free[b], free[a]) })
	for more := 1; more <= min(mostNodesOfASort, len(spare)); more++ {
		if choice.Count == nil {
			summary := "add " + strings.Join(spare[:more], ", ") + " to spec.nodes.names"
			k.changes = append(k.changes, change[spec]{more, summary, func(d spec) { d.Nodes.Names = slices.Concat(choice.Names, spare[:more]) }})
		} else if count := *choice.Count + int32(more); int(count) <= len(spare) {
			summary := fmt.Sprintf("raise spec.nodes.count to %d", count)
			k.changes = append(k.changes, change[spec]{more, summary, func(d spec) { d.Nodes.Count = &count }})
		}
	}
	return k
}

func (run Run) spreadKnob() knob[spec] {
	k := knob[spec]{family: separation}
	if choice := run.Config.Spec.Nodes; choice.Pinned() && choice.Spread != v1alpha1.SpreadNone {
		const summary = "set spec.nodes.spread to none, which lets replicas share a node"
		k.changes = []change[spec]{{1, summary, func(d spec) { d.Nodes.Spread = v1alpha1.SpreadNone }}}
	}
	return k
}

func picks(entry string, w *workload.Workload) bool {
	return entry == w.Name || entry == name(w.Object)
}

func replicaEntryKnob(w *workload.Workload) knob[spec] {
	k := knob[spec]{family: replicas}
	if w.Finishes() {
		return k
	}
	for level, count := range fewer(w.Replicas, 1) {
		summary := fmt.Sprintf("lower %s from %d to %d in the config's spec.replicas", name(w.Object), w.Replicas, count)
		k.changes = append(k.changes, change[spec]{level, summary, func(d spec) {
			others := slices.DeleteFunc(slices.Clone(d.Replicas), func(e v1alpha1.ReplicaEntry) bool { return picks(e.Workload, w) })
			d.Replicas = slices.Concat(others, []v1alpha1.ReplicaEntry{{Workload: name(w.Object), Count: new(int32(count))}})
			d.edit(w, func(w *workload.Workload) { w.Replicas, w.MinReplicas, w.ReplicasSet = count, count, true })
		}})
	}
	return k
}

func resourceEntryKnob(w *workload.Workload) knob[spec] {
	k := knob[spec]{family: requests}
	for level, cut := range cuts(w) {
		k.changes = append(k.changes, change[spec]{level, cut.words + " in the config's spec.resources", func(d spec) {
			for j, c := range w.Template.Spec.Containers {
				d.Resources = withRequests(d.Resources, w, c.Name, cut.requests[j])
			}
			d.edit(w, func(w *workload.Workload) { lowerRequests(&w.Template.Spec, cut.requests) })
		}})
	}
	return k
}

// lowerRequests takes a list for each container. A gate has the amounts of the first.
func lowerRequests(pod *corev1.PodSpec, less []corev1.ResourceList) {
	for i := range pod.Containers {
		pod.Containers[i].Resources.Requests = inventory.Fill(less[i].DeepCopy(), pod.Containers[i].Resources.Requests)
	}
	if len(pod.InitContainers) > 0 && pod.InitContainers[0].Name == v1alpha1.GateName {
		pod.InitContainers[0].Resources = pod.Containers[0].Resources
	}
}

// withRequests changes the entry that is the container's alone, or adds one.
func withRequests(entries []v1alpha1.ResourceEntry, w *workload.Workload, container string,
	less corev1.ResourceList) []v1alpha1.ResourceEntry {
	if len(less) == 0 {
		return entries
	}
	entries = slices.Clone(entries)
	i := slices.IndexFunc(entries, func(e v1alpha1.ResourceEntry) bool { return e.Container == container && picks(e.Workload, w) })
	if i < 0 {
		i, entries = len(entries), append(entries, v1alpha1.ResourceEntry{Container: container, Workload: name(w.Object)})
	}
	amounts := map[string]v1alpha1.Quantity{}
	maps.Copy(amounts, entries[i].Requests)
	for name, amount := range less {
		amounts[string(name)] = v1alpha1.Quantity(amount.String())
	}
	entries[i].Requests = amounts
	return entries
}
