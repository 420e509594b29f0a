package render

import (
	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/workload"
)

// Refusal is an object that reaches outside the run, and that the config does not name.
type Refusal struct {
	Ref v1alpha1.ResourceRef
	// Entry is the one of keep or omit that would name it.
	Entry, Reason string
	// Needed is set if it makes pods, or is a claim. Operated is set if the table of kinds knows that it makes nothing but pods.
	Needed, Operated bool
}

// Refused returns what the config has yet to keep or omit.
func (r *Result) Refused() (refused []Refusal) {
	for _, it := range filter(r.state.b.items, func(it *item) bool { return it.reach != "" }) {
		refused = append(refused, Refusal{
			Ref: it.written, Entry: entryFor(it.Kind(), it.from, it.writtenName), Reason: it.reach,
			Needed:   it.Template() != nil || it.SignOfPods() != nil || it.Is("PersistentVolumeClaim"),
			Operated: it.role == moved && it.SignOfPods() != nil && it.Info().Listed && !it.Info().Installs,
		})
	}
	return refused
}

// Uses returns, for each place that names an image, the narrowest entry that would leave it as it is. An image volume's has no container.
func (r *Result) Uses() (entries []v1alpha1.ImageEntry) {
	for _, use := range r.state.uses {
		entry := v1alpha1.ImageEntry{Workload: use.workload.key(), Image: use.Field.String()}
		if !use.isVolume() {
			entry.Container = use.Owner
		}
		entries = append(entries, entry)
	}
	return entries
}

// Minima returns the entries that would hold each autoscaled workload at its minimum.
func (r *Result) Minima() (entries []v1alpha1.ReplicaEntry) {
	for _, p := range r.state.pods {
		if w := p.workload; w.Autoscaled && w.Replicas > max(1, w.MinReplicas) && replicasField(p.item) != nil {
			entries = append(entries, v1alpha1.ReplicaEntry{Workload: p.item.key(), Count: new(int32(max(1, w.MinReplicas)))})
		}
	}
	return entries
}

// NeededTaints returns those that the witness must tolerate to run beside the base's pods, in a cluster where every node has one.
func (r *Result) NeededTaints() (keys []string) {
	if len(eligibleNodes(r.state.cfg, r.Inventory)) > 0 {
		return nil
	}
	for _, p := range filter(r.state.pods, func(p pod) bool { return len(p.nodes) > 0 && p.workload.Kind != workload.DaemonSet }) {
		for _, key := range taintKeys(p.nodes[0]) {
			keys = addSorted(keys, key)
		}
	}
	return keys
}
