package kinds

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
)

// KnowsAnnotation reports whether an entry for a kind lists an annotation as harmless, or has an effect for it.
func (t *Table) KnowsAnnotation(group, kind, key string) bool {
	t, of := t.orBuiltin(), schema.GroupKind{Group: group, Kind: kind}
	known, ok := t.annotations.Load(of)
	if !ok {
		known, _ = t.annotations.LoadOrStore(of, annotationsOf(slices.Concat(t.entries(of))))
	}
	return slices.ContainsFunc(known.([]Step), func(pattern Step) bool { return pattern.Takes(key) })
}

func annotationsOf(entries []*v1alpha1.KindEntry) (patterns []Step) {
	for _, entry := range entries {
		for _, key := range entry.HarmlessAnnotations {
			patterns = append(patterns, Step{Key: key})
		}
		for _, effect := range entry.Effects {
			if at := Steps(effect.At); len(at) == 3 && at[0].Key == "metadata" && at[1].Takes("annotations") {
				patterns = append(patterns, at[2])
			}
		}
	}
	return patterns
}
