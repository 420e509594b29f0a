package drift

import "github.com/krm-harness/krm-harness/internal/manifest"

// Merge returns base with the values of over. Maps are merged, and so are lists
// that have a merge key; selectors and other lists are replaced, and null removes a field.
func Merge(base, over *manifest.Object) *manifest.Object {
	merged := base.Copy()
	merge(merged.Get(), over.Get(), shapeOf(base))
	return merged
}

func merge(into, from *manifest.Field, s shape) {
	switch {
	case !from.Exists():
		into.Delete()
	case from.IsMap() && into.IsMap() && !s.exact:
		for _, entry := range from.Entries() {
			merge(into.Get(entry.Key()), entry, s.member(entry.Key()))
		}
	case from.IsList() && into.IsList() && s.mergeKey != "":
		for _, item := range from.Items() {
			if existing := counterpart(item, into.Items(), s); existing != nil {
				merge(existing, item, s.element())
			} else {
				into.Append().SetNode(item.Node())
			}
		}
	default:
		into.SetNode(from.Node())
	}
}
