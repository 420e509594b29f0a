package check

import (
	"reflect"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/snapshot"
)

// Items judges a function's items. Each is evidence only of itself, unless the model says that they are complete.
func Items(model *manifest.Object, items []*manifest.Object) *v1alpha1.Report {
	table, problems := manifest.LearnKinds(nil, items)
	plan, invalid := newPlan(snapshot.Expected{Model: model, Kinds: table, Notes: problems}, Request{})
	if plan == nil {
		return invalid
	}
	state := &snapshot.State{Unread: snapshot.Unread{Events: plan.Unread().Events}}
	var notes []finding.Finding
	for _, item := range items {
		if isHostItem(item) {
			continue
		}
		if earlier := state.Add(item); earlier != nil && !sameContent(earlier, item) {
			notes = append(notes, finding.StateConflict.At(item.Get().Place(), "two different items have this identity", "keep only one of them"))
		}
	}
	return plan.Check(state, notes)
}

// sameContent leaves out annotations, in which the host records where each item came from.
func sameContent(a, b *manifest.Object) bool {
	a, b = a.Copy(), b.Copy()
	a.Get("metadata", "annotations").Delete()
	b.Get("metadata", "annotations").Delete()
	return reflect.DeepEqual(a.Get().Value(), b.Get().Value())
}
