package manifest

import (
	"slices"
	"strings"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/kinds"
)

// Select returns the fields at a path of the table of kinds. One that plain keys name need not exist.
func (f *Field) Select(path string) []*Field {
	fields := []*Field{f}
	if strings.HasPrefix(path, ".") {
		fields[0] = f.object.Get()
	}
	for _, step := range kinds.Steps(path) {
		var next []*Field
		for _, at := range fields {
			next = append(next, at.take(step)...)
		}
		fields = next
	}
	return fields
}

func (f *Field) take(step kinds.Step) (fields []*Field) {
	switch {
	case step.Items:
		return slices.DeleteFunc(f.Items(), func(item *Field) bool { return step.Key != "" && item.Get(step.Key).String() != step.Value })
	case step.Key == "**":
		f.Walk(func(below *Field) { fields = append(fields, below) })
		return fields
	case strings.Contains(step.Key, "*"):
		return slices.DeleteFunc(f.Entries(), func(entry *Field) bool { return !step.Takes(entry.key) })
	}
	return []*Field{f.Get(step.Key)}
}

// Matching returns the fields below this one that a match picks.
func (f *Field) Matching(m v1alpha1.FieldMatch) []*Field {
	return slices.DeleteFunc(f.Select(m.At), func(at *Field) bool {
		return at.Exists() == m.Missing || m.Matches != "" && !kinds.Regexp(m.Matches).MatchString(at.Compact()) ||
			m.Except != "" && kinds.Regexp(m.Except).MatchString(at.Compact())
	})
}

// HasAll reports whether each match picks a field below this one.
func (f *Field) HasAll(matches []v1alpha1.FieldMatch) bool {
	return !slices.ContainsFunc(matches, func(m v1alpha1.FieldMatch) bool { return len(f.Matching(m)) == 0 })
}

// Compact returns a scalar's text, or else the field as JSON.
func (f *Field) Compact() string {
	if !f.IsMap() && !f.IsList() {
		return f.String()
	}
	data, _ := f.JSON() // only an infinite number fails, and matches as nothing
	return string(data)
}
