package manifest

import (
	"slices"

	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// Equal reports whether kubectl reads the same value from two fields.
func Equal(a, b *Field) bool { return equalNodes(a.node, b.node) }

func equalNodes(a, b *yaml.Node) bool {
	switch {
	case isNull(a) || isNull(b):
		return isNull(a) == isNull(b)
	case a.Kind != b.Kind || len(a.Content) != len(b.Content):
		return false
	case a.Kind == yaml.SequenceNode:
		return slices.EqualFunc(a.Content, b.Content, equalNodes)
	case a.Kind == yaml.MappingNode:
		for i := 0; i+1 < len(a.Content); i += 2 {
			j := i
			if b.Content[j].Value != a.Content[i].Value {
				j = keyIndex(b, a.Content[i].Value)
			}
			if j < 0 || !equalNodes(a.Content[i+1], b.Content[j+1]) {
				return false
			}
		}
		return true
	}
	return ScalarOf(a) == ScalarOf(b)
}

// Graft gives the field the value of another, and keeps its own comments, key
// order and styles wherever the two agree.
func (f *Field) Graft(value *Field) {
	switch {
	case f.node != nil && Equal(f, value):
	case f.IsMap() && value.IsMap():
		for _, entry := range f.Entries() {
			if child(value.node, entry.key) == nil {
				entry.Delete()
			}
		}
		for _, entry := range value.Entries() {
			f.Get(entry.key).Graft(entry)
		}
	case f.IsList() && value.IsList():
		f.graftList(value)
	default:
		f.SetNode(value.node)
	}
}

// graftList pairs elements that are equal, and the rest in order.
func (f *Field) graftList(value *Field) {
	unused, wanted := f.Items(), value.Items()
	content := make([]*yaml.Node, len(wanted))
	for i, want := range wanted {
		if j := slices.IndexFunc(unused, func(have *Field) bool { return Equal(have, want) }); j >= 0 {
			content[i] = unused[j].node
			unused = slices.Delete(unused, j, j+1)
		}
	}
	for i, want := range wanted {
		switch {
		case content[i] != nil:
		case len(unused) > 0:
			unused[0].Graft(want)
			content[i], unused = unused[0].node, unused[1:]
		default:
			content[i] = BareCopy(want.node)
		}
	}
	f.node.Content = content
}

// BareCopy returns a copy of a node with no comments or lines, for a value that
// is to stand in a second place.
func BareCopy(node *yaml.Node) *yaml.Node {
	bare := &yaml.Node{Kind: node.Kind, Tag: node.Tag, Style: node.Style, Value: node.Value}
	for _, element := range node.Content {
		bare.Content = append(bare.Content, BareCopy(element))
	}
	return bare
}
