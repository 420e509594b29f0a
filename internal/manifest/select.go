package manifest

import (
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/kinds"
)

// Lookup returns the field at a path in the form that Path prints.
func (f *Field) Lookup(path string) *Field {
	for path != "" {
		step, rest := kinds.CutStep(path)
		// Keys may hold dots, so the longest that exists wins.
		for _, key := range f.Keys() {
			if after, ok := strings.CutPrefix(strings.TrimPrefix(path, "."), key); ok && len(after) < len(rest) && Within(key+after, key) {
				step, rest = kinds.Step{Key: key}, after
			}
		}
		if i, err := strconv.Atoi(step.Key); err == nil && step.Bracketed {
			f, path = f.Index(i), rest
		} else {
			f, path = f.Get(step.Key), rest
		}
	}
	return f
}

// Within reports whether a field's path is the outer one, or leads through it.
func Within(path, outer string) bool {
	rest, below := strings.CutPrefix(path, outer)
	return below && (rest == "" || rest[0] == '.' || rest[0] == '[')
}

// Select returns the fields at a path of the table of kinds. One that plain keys name need not exist.
func (f *Field) Select(path string) []*Field { return f.start(path).follow(path, true, nil) }

// Existing returns those of them that exist.
func (f *Field) Existing(path string) []*Field { return f.Matching(v1alpha1.FieldMatch{At: path}) }

func (f *Field) start(path string) *Field {
	if strings.HasPrefix(path, ".") {
		return f.object.Get()
	}
	return f
}

// follow makes no field for a missing key unless asked to, since few of the table's paths lead anywhere in one object.
func (f *Field) follow(path string, missing bool, found []*Field) []*Field {
	if path == "" {
		return append(found, f)
	}
	step, rest := kinds.CutStep(path)
	takes := func(below Field) bool { return !below.inList && kinds.Glob(step.Key, below.key) }
	switch {
	case step.Items:
		takes = func(item Field) bool {
			return item.inList && (step.Key == "" || scalarText(child(item.node, step.Key)) == step.Value)
		}
	case step.Key == "**":
		takes = func(below Field) bool { return missing || strings.HasSuffix(path, "**") || below.size() > 0 }
		found, rest = f.follow(rest, missing, found), path
	case strings.Contains(step.Key, "*"):
	case missing || mayLead(child(f.node, step.Key), rest):
		return f.Get(step.Key).follow(rest, missing, found)
	default:
		return found
	}
	for i := range f.size() {
		if takes(f.at(i)) {
			found = new(f.at(i)).follow(rest, missing, found)
		}
	}
	return found
}

// mayLead looks ahead as far as a path names keys.
func mayLead(node *yaml.Node, path string) bool {
	if path == "" || node == nil {
		return node != nil
	}
	step, rest := kinds.CutStep(path)
	for i := 0; node.Kind == yaml.MappingNode && i < len(node.Content); i += 2 {
		if kinds.Glob(step.Key, node.Content[i].Value) && mayLead(node.Content[i+1], rest) {
			return true
		}
	}
	return step.Items || step.Key == "**"
}

// Matching returns the fields below this one that a match picks.
func (f *Field) Matching(m v1alpha1.FieldMatch) []*Field {
	return slices.DeleteFunc(f.start(m.At).follow(m.At, m.Missing, nil), func(at *Field) bool {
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
