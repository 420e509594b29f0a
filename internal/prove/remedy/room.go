package remedy

import (
	"encoding/json"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/prove/pools"
	"github.com/krm-harness/krm-harness/internal/redact"
	"github.com/krm-harness/krm-harness/internal/text"
	"github.com/krm-harness/krm-harness/internal/workload"
)

// plain returns an API value as maps and lists, which share nothing with it.
func plain(value any) (result any) {
	data, _ := json.Marshal(value)
	_ = json.Unmarshal(data, &result)
	return result
}

// fewer yields, by level, one less, half, and the least, as long as each is less than the one before.
func fewer(count, least int) func(func(level, count int) bool) {
	return func(yield func(int, int) bool) {
		last := count
		for i, n := range []int{count - 1, (count + 1) / 2, least} {
			if n = max(n, least); n < last && !yield(i+1, n) {
				return
			}
			last = min(last, n)
		}
	}
}

func replicasKnob(w *workload.Workload) knob[*draft] {
	k, count, least := knob[*draft]{family: replicas}, w.Object.Get("spec", "replicas"), 1
	switch {
	case w.Autoscaler != nil && w.Autoscaler.MaxField != nil:
		count, least = w.Autoscaler.MaxField, max(1, w.MinReplicas)
	case w.Object.Is("Job"):
		count = w.Object.Get("spec", "parallelism")
	case w.Autoscaled || !w.ReplicasSet:
		return k
	}
	for level, less := range fewer(w.Replicas, least) {
		summary := fmt.Sprintf("lower the %s of %s from %d to %d", count.Key(), name(count.Object()), w.Replicas, less)
		k.changes = append(k.changes, setting(level, summary, count.Parent(), patch{count.Key(): less}))
	}
	return k
}

// quarters is what is left of a request at each level.
var quarters = []int64{3, 2, 1}

// smaller returns a share of the CPU and memory of a list, in whole millicores and mebibytes.
func smaller(list corev1.ResourceList, quarters int64) corev1.ResourceList {
	less := corev1.ResourceList{}
	if milli := list.Cpu().MilliValue() * quarters / 4; milli > 0 {
		less[corev1.ResourceCPU] = *resource.NewMilliQuantity(milli, resource.DecimalSI)
	}
	if mebibytes := list.Memory().Value() >> 22 * quarters; mebibytes > 0 {
		less[corev1.ResourceMemory] = *resource.NewQuantity(mebibytes<<20, resource.BinarySI)
	}
	return less
}

// requestsOf returns what a container asks for. A limit stands in for a missing request, as it does on the server.
func requestsOf(c *corev1.Container) corev1.ResourceList {
	return inventory.Fill(c.Resources.Requests.DeepCopy(), c.Resources.Limits)
}

// cuts yields, by level, each container's smaller requests and the change in words. CPU and memory come alone before they
// come together, so the gentlest cut that is proved changes only what is short.
func cuts(w *workload.Workload) iter.Seq2[int, cut] {
	return func(yield func(int, cut) bool) {
		for i, left := range quarters {
			seen := map[string]bool{"": true}
			for _, spared := range []corev1.ResourceName{corev1.ResourceMemory, corev1.ResourceCPU, ""} {
				lists, words := smallerRequests(w, left, spared)
				if !seen[words] && !yield(i+1, cut{lists, words}) {
					return
				}
				seen[words] = true
			}
		}
	}
}

type cut struct {
	requests []corev1.ResourceList
	words    string
}

// smallerRequests returns each container's smaller requests, and the change in words, which are empty if there is none.
func smallerRequests(w *workload.Workload, quarters int64, spared corev1.ResourceName) (lists []corev1.ResourceList, words string) {
	var parts []string
	for _, c := range w.Template.Spec.Containers {
		less := smaller(requestsOf(&c), quarters)
		delete(less, spared)
		lists = append(lists, less)
		for _, name := range slices.Sorted(maps.Keys(less)) {
			part := fmt.Sprintf("%s %s", new(less[name]), name)
			if len(w.Template.Spec.Containers) > 1 {
				part += " for " + c.Name
			}
			parts = append(parts, part)
		}
	}
	if parts == nil {
		return nil, ""
	}
	return lists, fmt.Sprintf("lower the requests of %s to %s", name(w.Object), strings.Join(parts, ", "))
}

// mayHoldSecret reports whether containers have a literal variable, header, command or argument. A merge
// patch would repeat it in a report that is not kept secret, and no test can tell a password from other text.
func mayHoldSecret(containers *manifest.Field) (may bool) {
	containers.Walk(func(f *manifest.Field) {
		free := f.Key() == "value" && f.String() != "" || f.Key() == "command" || f.Key() == "args"
		may = may || free || f.IsScalar() && redact.URLs(f.String()) != f.String()
	})
	return may
}

func requestsKnob(w *workload.Workload) knob[*draft] {
	k, containers := knob[*draft]{family: requests}, w.Object.Template().Get("spec", "containers")
	if mayHoldSecret(containers) {
		return k
	}
	for level, cut := range cuts(w) {
		edited := w.Object.Copy().Template().Get("spec", "containers")
		for j, list := range cut.requests {
			for name, amount := range list {
				edited.Index(j).Get("resources", "requests", string(name)).SetString(amount.String())
			}
		}
		k.changes = append(k.changes, setting(level, cut.words, containers.Parent(), patch{"containers": edited.Value()}))
	}
	return k
}

const mostNodesOfASort = 8

func nodeKnobs(inv *inventory.Inventory, workloads []*workload.Workload) []knob[*draft] {
	var knobs []knob[*draft]
	var needs []pools.Need
	for _, w := range workloads {
		// This only picks the nodes that are worth copying, and the requests may be lowered too, so any of a resource will do.
		need := pools.Need{Pod: &corev1.Pod{Spec: w.Template.Spec}, Requests: inventory.Amounts{}}
		for _, c := range w.Template.Spec.Containers {
			for name, amount := range requestsOf(&c) {
				need.Requests[name] = max(need.Requests[name], int64(amount.Sign()))
			}
		}
		if !w.Object.Is("DaemonSet") {
			needs = append(needs, need)
		}
	}
	for _, node := range pools.Sorts(inv.Nodes, needs) {
		k := knob[*draft]{family: nodes}
		for count := 1; count <= mostNodesOfASort; count++ {
			k.changes = append(k.changes, change[*draft]{count, fmt.Sprintf("add %s like %s", text.Count(count, "node"), node.Name), func(d *draft) {
				d.nodes = append(d.nodes, v1alpha1.AddedNodes{Like: node.Name, Count: count})
			}})
		}
		knobs = append(knobs, k)
	}
	return knobs
}
