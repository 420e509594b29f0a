package render

import (
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/quantity"
	"github.com/krm-harness/krm-harness/internal/workload"
)

// setResources applies the entries for named containers, in order, and then
// lets the others fill what is still unset.
func setResources(entries []v1alpha1.ResourceEntry, at *manifest.Field, workloads nameIndex, out *findings) {
	byContainer := map[string][]*item{}
	for _, it := range workloads.all {
		for _, container := range manifest.Containers(it.Template()) {
			name := container.Get("name").String()
			byContainer[name] = append(byContainer[name], it)
		}
	}
	for _, fills := range []bool{false, true} {
		for i, entry := range entries {
			if fills != (entry.Container == "") {
				continue
			}
			field := at.Index(i)
			targets := workloads.narrowed(entry.Workload, field, out)
			if entry.Workload == "" && byContainer[entry.Container] != nil {
				targets = byContainer[entry.Container]
			}
			known := applyResources(entry, targets)
			matched := fills || known.Has(entry.Container) || workloads.base.absent.Has(entry.Container)
			if !matched && (entry.Workload == "" || len(targets) > 0) {
				out.unmatched(field.Get("container"), "container", entry.Container, sets.List(known))
			}
		}
	}
}

// applyResources returns the names of the workloads' containers.
func applyResources(entry v1alpha1.ResourceEntry, workloads []*item) sets.Set[string] {
	known := sets.New[string]()
	for _, it := range workloads {
		for _, container := range manifest.Containers(it.Template()) {
			name := container.Get("name").String()
			known.Insert(name)
			if entry.Container == "" || entry.Container == name {
				resources := it.track(container.Get("resources"))
				setAmounts(resources, "limits", amounts(entry, entry.Limits), entry.Container == "")
				setAmounts(resources, "requests", amounts(entry, entry.Requests), entry.Container == "")
			}
		}
	}
	return known
}

// amounts returns one side of an entry, with its short forms.
func amounts(entry v1alpha1.ResourceEntry, side map[string]v1alpha1.Quantity) map[string]v1alpha1.Quantity {
	all := map[string]v1alpha1.Quantity{"cpu": entry.CPU, "memory": entry.Memory, "nvidia.com/gpu": entry.GPU}
	maps.Copy(all, side)
	return all
}

func setAmounts(resources *manifest.Field, side string, values map[string]v1alpha1.Quantity, onlyUnset bool) {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		amount, err := quantity.Parse(string(values[name]))
		target := resources.Get(side, name)
		if err != nil || onlyUnset && target.Exists() {
			continue
		}
		// Left unset, the request becomes the limit. Filled, it would be invalid.
		if limit, err := quantity.Parse(resources.Get("limits", name).String()); err == nil && onlyUnset && side == "requests" &&
			amount.Cmp(limit) > 0 {
			continue
		}
		target.SetString(string(values[name]))
	}
}

func setReplicas(entries []v1alpha1.ReplicaEntry, at *manifest.Field, b *base, out *findings) {
	scalable := b.index(filter(b.moved, func(it *item) bool { return replicasField(it) != nil }))
	autoscalers := autoscalersOf(b, scalable)
	for i, entry := range entries {
		field := at.Index(i).Get("workload")
		found := scalable.named("Deployment, StatefulSet or ReplicaSet", entry.Workload, field, out)
		if len(found) > 1 {
			out.add(finding.EntryAmbiguous, field, fmt.Sprintf("%d workloads are named %s", len(found), entry.Workload),
				"write it as "+found[0].Kind()+"/"+entry.Workload)
		}
		if len(found) != 1 || entry.Count == nil {
			continue
		}
		it := found[0]
		it.track(replicasField(it)).SetInt(int64(*entry.Count))
		for _, a := range autoscalers[it] {
			for _, bound := range []*manifest.Field{a.MinField, a.MaxField} {
				if bound != nil {
					a.item.track(bound).SetInt(max(1, int64(*entry.Count)))
				}
			}
		}
	}
}

// replicasField returns where a workload's count is written, or nil if it has none.
func replicasField(it *item) *manifest.Field {
	if it.Is("Deployment", "StatefulSet", "ReplicaSet", "ReplicationController") {
		return it.Get("spec", "replicas")
	}
	if groups := it.PodGroups(); len(groups) == 1 {
		return groups[0].Field(groups[0].Replicas)
	}
	return nil
}

// autoscaler is an item that scales a workload.
type autoscaler struct {
	workload.Autoscaler
	item *item
}

func autoscalersOf(b *base, scalable nameIndex) map[*item][]autoscaler {
	found := map[*item][]autoscaler{}
	for _, it := range b.moved {
		for _, a := range workload.Autoscalers([]*manifest.Object{it.Object}) {
			_, name := a.Target()
			for _, scaled := range filter(scalable.referredTo(name), func(scaled *item) bool { return a.Scales(scaled.Object) }) {
				found[scaled] = append(found[scaled], autoscaler{a, it})
			}
		}
	}
	return found
}
