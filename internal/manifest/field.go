package manifest

import (
	"strconv"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/krm-harness/krm-harness/internal/finding"
)

// Field is a position in an object, which need not exist. Reading a missing or
// misshapen field gives a zero value, and writing one creates it.
type Field struct {
	object *Object
	parent *Field
	node   *yaml.Node
	key    string
	// index is the position in the parent when inList is set.
	index  int32
	inList bool
}

func child(mapping *yaml.Node, key string) *yaml.Node {
	if i := keyIndex(mapping, key); i >= 0 {
		return mapping.Content[i+1]
	}
	return nil
}

func keyIndex(mapping *yaml.Node, key string) int {
	if mapping == nil || mapping.Kind != yaml.MappingNode {
		return -1
	}
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			return i
		}
	}
	return -1
}

func isNull(node *yaml.Node) bool {
	return node == nil || node.Kind == yaml.ScalarNode && node.Tag == yaml.NodeTagNull
}

func scalarText(node *yaml.Node) string {
	if isNull(node) || node.Kind != yaml.ScalarNode {
		return ""
	}
	return node.Value
}

// Get returns the field at a path of keys below this one.
func (f *Field) Get(keys ...string) *Field {
	path := make([]Field, len(keys))
	for i, key := range keys {
		path[i] = Field{object: f.object, parent: f, key: key, node: child(f.node, key)}
		f = &path[i]
	}
	return f
}

// size returns the number of a mapping's entries, or of a list's elements.
func (f *Field) size() int {
	if f.IsMap() {
		return len(f.node.Content) / 2
	} else if f.IsList() {
		return len(f.node.Content)
	}
	return 0
}

// at returns one of those.
func (f *Field) at(i int) Field {
	if f.IsMap() {
		return Field{object: f.object, parent: f, key: f.node.Content[2*i].Value, node: f.node.Content[2*i+1]}
	}
	return Field{object: f.object, parent: f, index: int32(i), inList: true, node: f.node.Content[i]}
}

// children returns all of them as they are now, so that the caller may add and delete.
func (f *Field) children() []*Field {
	children, fields := make([]*Field, f.size()), make([]Field, f.size())
	for i := range fields {
		fields[i], children[i] = f.at(i), &fields[i]
	}
	return children
}

// Index returns an element of a list.
func (f *Field) Index(i int) *Field {
	element := &Field{object: f.object, parent: f, index: int32(i), inList: true}
	if f.IsList() && i >= 0 && i < len(f.node.Content) {
		element.node = f.node.Content[i]
	}
	return element
}

// Child returns the element of a list that a number names, or else the value of a key.
func (f *Field) Child(step string) *Field {
	if i, err := strconv.Atoi(step); err == nil && f.IsList() && strconv.Itoa(i) == step {
		return f.Index(i)
	}
	return f.Get(step)
}

// Up returns the field that lies the given number of levels above this one, or the object's root.
func (f *Field) Up(levels int) *Field {
	for ; levels > 0 && f.parent != nil; levels-- {
		f = f.parent
	}
	return f
}

// Object returns the object that the field is in.
func (f *Field) Object() *Object { return f.object }

// Parent returns the mapping or list that holds the field, and nil for the object's top.
func (f *Field) Parent() *Field { return f.parent }

// Node returns the field's node, or nil when it is missing.
func (f *Field) Node() *yaml.Node { return f.node }

// Key returns the field's key in its parent, or "" for an element of a list.
func (f *Field) Key() string { return f.key }

// Exists reports whether the field is present and not null.
func (f *Field) Exists() bool { return !isNull(f.node) }

// IsMap reports whether the field is a mapping.
func (f *Field) IsMap() bool { return f.node != nil && f.node.Kind == yaml.MappingNode }

// IsList reports whether the field is a sequence.
func (f *Field) IsList() bool { return f.node != nil && f.node.Kind == yaml.SequenceNode }

// IsScalar reports whether the field is a scalar other than null.
func (f *Field) IsScalar() bool { return f.Exists() && f.node.Kind == yaml.ScalarNode }

// String returns a scalar's exact text.
func (f *Field) String() string { return scalarText(f.node) }

// Int returns an integer as kubectl reads it, so 0440 is 288.
func (f *Field) Int() (int64, bool) {
	n, ok := f.Scalar().(int64)
	return n, ok
}

// Bool reports whether kubectl reads the field as true.
func (f *Field) Bool() bool { return f.Scalar() == true }

// Items returns the elements of a list.
func (f *Field) Items() []*Field {
	if !f.IsList() {
		return nil
	}
	return f.children()
}

// Entries returns the values of a mapping, in order.
func (f *Field) Entries() []*Field {
	if !f.IsMap() {
		return nil
	}
	return f.children()
}

// Keys returns the keys of a mapping, in order.
func (f *Field) Keys() (keys []string) {
	for i := 0; f.IsMap() && i < f.size(); i++ {
		keys = append(keys, f.at(i).key)
	}
	return keys
}

// Strings returns the text of a list's elements.
func (f *Field) Strings() (values []string) {
	for i := 0; f.IsList() && i < f.size(); i++ {
		values = append(values, scalarText(f.at(i).node))
	}
	return values
}

// StringMap returns the text of a mapping's values.
func (f *Field) StringMap() map[string]string {
	values := map[string]string{}
	for i := 0; f.IsMap() && i < f.size(); i++ {
		values[f.at(i).key] = scalarText(f.at(i).node)
	}
	return values
}

// Walk calls visit for this field and every field below it, parents first.
func (f *Field) Walk(visit func(*Field)) {
	visit(f)
	below := make([]Field, f.size())
	for i := range below {
		below[i] = f.at(i)
	}
	for i := range below {
		below[i].Walk(visit)
	}
}

// Path returns the field's path, such as spec.containers[0].image.
func (f *Field) Path() string {
	switch {
	case f.parent == nil:
		return ""
	case f.inList:
		return f.parent.Path() + "[" + strconv.Itoa(int(f.index)) + "]"
	case f.parent.parent == nil:
		return f.key
	}
	return f.parent.Path() + "." + f.key
}

// Place returns where a finding about the field points. A field that is not in
// the file has the line of its nearest ancestor that is.
func (f *Field) Place() finding.Place {
	ref := f.object.Ref()
	if f.object.WrittenAs != nil {
		ref = *f.object.WrittenAs
	}
	place := finding.Place{Resource: &ref, Field: f.Path(), File: f.object.File}
	for at := f; at != nil && place.Line == 0 && place.File != ""; at = at.parent {
		if at.parent != nil && !at.inList {
			if i := keyIndex(at.parent.node, at.key); i >= 0 {
				place.Line = at.parent.node.Content[i].Line
			}
		} else if at.node != nil {
			place.Line = at.node.Line
		}
	}
	return place
}
