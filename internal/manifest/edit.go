package manifest

import (
	"slices"
	"strconv"

	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// ensure returns the field's node, made to be of the given kind. A node that is
// reused keeps its comments and its line.
func (f *Field) ensure(kind yaml.Kind) *yaml.Node {
	if f.Up(1).parent == nil && (f.key == "kind" || f.key == "apiVersion") {
		f.object.info = nil
	}
	if f.node == nil {
		f.node = f.attach()
	}
	if f.node.Kind != kind {
		f.node.Kind, f.node.Tag, f.node.Style, f.node.Value, f.node.Content = kind, "", 0, "", nil
	}
	if kind != yaml.ScalarNode && len(f.node.Content) == 0 && f.node.LineComment == "" {
		f.node.Style = 0 // {} and [] are flow only because they are empty
	}
	return f.node
}

func (f *Field) attach() *yaml.Node {
	node := &yaml.Node{}
	if f.inList {
		list := f.parent.ensure(yaml.SequenceNode)
		f.index, list.Content = int32(len(list.Content)), append(list.Content, node)
		return node
	}
	mapping := f.parent.ensure(yaml.MappingNode)
	// Another Field may have created the key since this one was made.
	if existing := child(mapping, f.key); existing != nil {
		return existing
	}
	mapping.Content = append(mapping.Content, StringNode(f.key), node)
	return node
}

// SetString makes the field a string, and keeps it one for every YAML reader.
func (f *Field) SetString(s string) {
	node := f.ensure(yaml.ScalarNode)
	if node.Value != s && needsQuotes(node.Value) {
		node.Style = 0 // the style served only the old value
	}
	node.Value = s
	keepString(node)
}

// SetInt makes the field an integer.
func (f *Field) SetInt(n int64) {
	if old, ok := f.Int(); !ok || old != n {
		f.setPlain(yaml.NodeTagInt, strconv.FormatInt(n, 10))
	}
}

// SetBool makes the field a boolean.
func (f *Field) SetBool(b bool) { f.setPlain(yaml.NodeTagBool, strconv.FormatBool(b)) }

func (f *Field) setPlain(tag, value string) {
	node := f.ensure(yaml.ScalarNode)
	node.Tag, node.Value, node.Style = tag, value, 0
}

// SetNode gives the field a copy of another node's value. The field keeps its
// own comments.
func (f *Field) SetNode(value *yaml.Node) {
	value = yaml.CopyYNode(value)
	node := f.ensure(value.Kind)
	node.Tag, node.Style, node.Value, node.Content = value.Tag, value.Style, value.Value, value.Content
}

// Append returns a new last element of a list, which exists once it is written.
func (f *Field) Append() *Field { return f.Index(-1) }

// Insert puts a copy of a node at a place in a list, and returns it.
func (f *Field) Insert(at int, value *yaml.Node) *Field {
	list := f.ensure(yaml.SequenceNode)
	list.Content = slices.Insert(list.Content, at, BareCopy(value))
	return f.Index(at)
}

// Delete removes the field from its mapping or list.
func (f *Field) Delete() {
	if f.parent == nil || f.parent.node == nil {
		return
	}
	holder := f.parent.node
	if f.inList {
		holder.Content = slices.DeleteFunc(holder.Content, func(n *yaml.Node) bool { return n == f.node })
	} else if i := keyIndex(holder, f.key); i >= 0 {
		holder.Content = slices.Delete(holder.Content, i, i+2)
	}
	f.node = nil
}

// Prune removes the field, and then up to the given number of ancestors that
// this leaves empty.
func (f *Field) Prune(ancestors int) {
	if f.node == nil {
		return
	}
	f.Delete()
	if ancestors > 0 && f.parent != nil && len(f.parent.node.Content) == 0 {
		f.parent.Prune(ancestors - 1)
	}
}
