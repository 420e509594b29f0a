package render

import (
	"fmt"
	"maps"
	"slices"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/quantity"
)

// setResources applies the entries for named containers, in order, and then
// lets the others fill what is still unset.
func setResources(cfg config, b *base, out *findings) {
	for _, fills := range []bool{false, true} {
		for i, entry := range cfg.Spec.Resources {
			if fills == (entry.Container == "") {
				applyResources(b, entry, cfg.field("spec.resources[%d]", i), out)
			}
		}
	}
}

func applyResources(b *base, entry v1alpha1.ResourceEntry, field *manifest.Field, out *findings) {
	workloads, matched := narrowed(b, entry.Workload, field, out), entry.Container == ""
	var known []string
	for _, it := range workloads {
		for _, container := range manifest.Containers(it.Template()) {
			name := container.Get("name").String()
			known = addSorted(known, name)
			if entry.Container == "" || entry.Container == name {
				resources := it.track(container.Get("resources"))
				setAmounts(resources, "limits", amounts(entry, entry.Limits), entry.Container == "")
				setAmounts(resources, "requests", amounts(entry, entry.Requests), entry.Container == "")
				matched = true
			}
		}
	}
	if !matched && (entry.Workload == "" || len(workloads) > 0) {
		out.unmatched(field.Get("container"), "container", entry.Container, known)
	}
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

func setReplicas(cfg config, b *base, out *findings) {
	scalable := b.ownedOf("Deployment", "StatefulSet", "ReplicaSet", "ReplicationController")
	for i, entry := range cfg.Spec.Replicas {
		field := cfg.field("spec.replicas[%d].workload", i)
		found := named(b, scalable, "Deployment, StatefulSet or ReplicaSet", entry.Workload, field, out)
		if len(found) > 1 {
			out.add(finding.EntryAmbiguous, field, fmt.Sprintf("%d workloads are named %s", len(found), entry.Workload),
				"write it as "+found[0].Kind()+"/"+entry.Workload)
		}
		if len(found) != 1 || entry.Count == nil {
			continue
		}
		it := found[0]
		it.track(it.Get("spec", "replicas")).SetInt(int64(*entry.Count))
		for _, autoscaler := range b.ownedOf("HorizontalPodAutoscaler") {
			if target := autoscaler.Get("spec", "scaleTargetRef"); target.Get("kind").String() == it.Kind() &&
				it.isReferredToAs(target.Get("name").String()) {
				out.add(finding.ReplicasAutoscaled, field,
					fmt.Sprintf("HorizontalPodAutoscaler %s scales %s, and the run is sized for its maximum", autoscaler.Name(), it.Name()), "")
			}
		}
	}
}
