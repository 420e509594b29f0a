package render

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/krm-harness/krm-harness/internal/admission"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/image"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/order"
)

// reservation is what the run holds ready for an acceptance object, which its output may lack.
type reservation struct {
	// Names are those by which entries can mean the object, its containers or its repositories.
	Names []string `json:"names"`
	// Usage is what its pods take from the quota.
	Usage admission.Usage `json:"usage,omitempty"`
	// Unset are the dimensions that a container leaves unset.
	Unset []string `json:"unset,omitempty"`
}

// pickAcceptance marks the Jobs that the config names, and carries on the reservations for objects that are not among the items.
func pickAcceptance(names []string, at *manifest.Field, b *base, out *findings) {
	maps.Copy(b.memory.Acceptance, b.earlier.Acceptance)
	for _, it := range b.items {
		delete(b.memory.Acceptance, it.key())
	}
	for _, absent := range b.memory.Acceptance {
		b.absent.Insert(absent.Names...)
	}
	jobs := b.named("Job", "Pod")
	for i, name := range names {
		for _, it := range jobs.named("Job", name, at.Index(i), out) {
			it.stage = cmp.Or(it.stage, asTest)
		}
	}
	for _, it := range b.owned {
		if it.stage == asTest {
			out.add(finding.AcceptanceWithheld, it.Get("metadata", "name"), "it is a test, so it is left out of the install", "")
		}
		if it.stage != atInstall {
			b.memory.Acceptance[it.key()] = &reservation{Names: mentionsOf(it)}
		}
	}
}

func mentionsOf(it *item) []string {
	names := sets.New(it.FormerNames...).Insert(it.stableName())
	for _, used := range it.images() {
		names.Insert(used.Owner)
		if ref := used.Field.String(); image.IsValid(ref) {
			names.Insert(image.Repository(ref))
		}
	}
	return sets.List(names)
}

// reserve adds to the demand what absent acceptance objects take, and records what the present ones do.
func reserve(b *base, pods []pod, need admission.Demand) {
	for _, key := range slices.Sorted(maps.Keys(b.memory.Acceptance)) {
		need.Add(b.memory.Acceptance[key].Usage, 1, key)
	}
	for _, p := range pods {
		if p.item.stage != atInstall && p.item.isOwned() {
			peak, _ := p.workload.Peak(len(b.memory.Nodes))
			r := b.memory.Acceptance[p.item.key()]
			if r.Usage == nil {
				r.Usage = admission.Usage{}
			}
			r.Usage.Add(admission.PodUsage(p.Pod), peak)
			r.Unset, _ = unsetBy(p)
		}
	}
}

// inRunningOrder sorts acceptance objects by wave or weight, and within one puts pods after what they may read.
func inRunningOrder(objects []*manifest.Object) []*manifest.Object {
	rank := func(o *manifest.Object) []int {
		if o.Template() != nil {
			return []int{order.Wave(o), 1}
		}
		return []int{order.Wave(o), 0}
	}
	slices.SortStableFunc(objects, func(a, b *manifest.Object) int { return slices.Compare(rank(a), rank(b)) })
	return objects
}
