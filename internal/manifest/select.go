package manifest

import (
	"slices"
	"strings"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/kinds"
)

// Select returns the fields at a path of the table of kinds. One that plain keys name need not exist.
func (f *Field) Select(path string) []*Field {
	return f.selection(path, true)
}

// selection makes no field for a missing key unless asked to, since few of the table's paths lead anywhere in one object.
func (f *Field) selection(path string, missing bool) (fields []*Field) {
	var follow func(at *Field, steps []kinds.Step)
	follow = func(at *Field, steps []kinds.Step) {
		if len(steps) == 0 {
			fields = append(fields, at)
			return
		}
		switch step, rest := steps[0], steps[1:]; {
		case step.Items:
			for _, item := range at.Items() {
				if step.Key == "" || item.Get(step.Key).String() == step.Value {
					follow(item, rest)
				}
			}
		case step.Key == "**":
			at.Walk(func(below *Field) { follow(below, rest) })
		case strings.Contains(step.Key, "*"):
			for _, entry := range at.Entries() {
				if step.Takes(entry.key) {
					follow(entry, rest)
				}
			}
		case missing || child(at.node, step.Key) != nil:
			follow(at.Get(step.Key), rest)
		}
	}
	if strings.HasPrefix(path, ".") {
		f = f.object.Get()
	}
	follow(f, kinds.Steps(path))
	return fields
}

// Matching returns the fields below this one that a match picks.
func (f *Field) Matching(m v1alpha1.FieldMatch) []*Field {
	return slices.DeleteFunc(f.selection(m.At, m.Missing), func(at *Field) bool {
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
