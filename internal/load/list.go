package load

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// glanceBytes is how much of a document is read before it is taken for a list
// on the evidence of its first item, since kubectl prints the kind last.
const glanceBytes = 64 << 10

// glance is what has been seen of a mapping that has the key items.
type glance struct {
	head head
	// holdsObjects is set when the first item looks like an object, or is a list.
	holdsObjects bool
	// partial is set when the mapping goes on, so that its kind may be yet to come.
	partial bool
}

// isResourceList reports whether a value with this parent has to be one. It lends its items no type.
func (r *reader) isResourceList(parent *list) bool { return r.purpose == forFunction && parent == nil }

func (r *reader) isList(g glance, parent *list) bool {
	switch kind, named := g.head.kind, g.head.name != ""; {
	case r.purpose == forConfig:
		return false
	case r.isResourceList(parent):
		return true
	case r.purpose == forFunction && named:
		return false // the host keeps a file for it, and would delete that
	case kind == "":
		return g.holdsObjects && !named
	case kind == "List":
		return true
	default:
		// A custom kind such as AllowList may have a field called items.
		return strings.HasSuffix(kind, "List") && (g.holdsObjects || !named && !g.partial)
	}
}

// list is a list that is being read.
type list struct {
	parent      *list
	index, line int
	depth       int

	apiVersion, kind string
	// findType reads ahead for the two above. It is nil when that would tell nothing new.
	findType func() head
	// lent is set once an item has been given a type.
	lent bool
	// dropped is set once an item has been left out because the list seemed to have no kind.
	dropped bool

	kinds, namespaces map[string]bool
	count             int
}

func (r *reader) openList(g glance, parent *list, line int, findType func() head) *list {
	r.claimFile()
	l := &list{
		parent: parent, index: len(r.lists), line: line, apiVersion: g.head.apiVersion, kind: g.head.kind,
		kinds: map[string]bool{}, namespaces: map[string]bool{},
	}
	if parent != nil {
		l.depth = parent.depth + 2
	}
	if g.partial && (l.kind == "" || l.apiVersion == "") && !r.isResourceList(parent) {
		l.findType = findType
	}
	r.lists = append(r.lists, List{})
	return l
}

func itemKindOf(listKind string) string {
	if kind, ok := strings.CutSuffix(listKind, "List"); ok && listKind != kindResourceList {
		return kind
	}
	return ""
}

// itemKind is the kind of a typed list's items, as far as it is known.
func (l *list) itemKind() string {
	if l == nil {
		return ""
	}
	return itemKindOf(l.kind)
}

// lendType gives an item of a typed list the kind and apiVersion that it lacks.
func (l *list) lendType(item *head) bool {
	if l.findType != nil {
		found := l.findType()
		l.apiVersion, l.kind, l.findType = cmp.Or(l.apiVersion, found.apiVersion), cmp.Or(l.kind, found.kind), nil
	}
	kind := l.itemKind()
	if kind == "" || item.kind != "" && item.kind != kind {
		return false
	}
	item.apiVersion, item.kind, l.lent = cmp.Or(item.apiVersion, l.apiVersion), kind, true
	return true
}

// takesBlame reports whether closeList will answer for an item that has no kind.
// In a list that was cut short before its own, blaming each item would bury the cause.
func (l *list) takesBlame() bool {
	if l != nil && l.kind == "" {
		l.dropped = true
	}
	return l != nil && l.dropped
}

func (l *list) hold(item head) {
	for ; l != nil; l = l.parent {
		l.count++
		l.kinds[item.kind] = true
		if item.namespace != "" {
			l.namespaces[item.namespace] = true
		}
	}
}

// closeList judges a list by its envelope, which is all of it but the items.
func (r *reader) closeList(l *list, envelope *yaml.Node) {
	const fixEveryPage = "export it with kubectl get, which reads every page"
	o := objectOf(envelope)
	if implied := r.file.implied; o.Kind() == "" && implied.kind != "" {
		putFirst(o, "kind", implied.kind+"List")
		putFirst(o, "apiVersion", implied.apiVersion)
	}
	if r.dump != nil && l.count == 0 && r.dump.namespaceOf(r.file.name) != "" {
		l.namespaces[r.dump.namespaceOf(r.file.name)] = true
	}
	remaining, _ := o.Get("metadata", "remainingItemCount").Int()
	switch items, token := o.Get("items"), o.Get("metadata", "continue"); {
	case r.isResourceList(l.parent) && o.Kind() != kindResourceList:
		r.failHere(notResourceList(l.line))
	case o.Kind() == "":
		r.failHere(problemAt(l.line, "a list has items and no kind, so it may be truncated", fixExportAgain+", or add kind: List"))
	case !strings.HasSuffix(o.Kind(), "List") || l.dropped || l.lent && (o.Kind() != l.kind || o.APIVersion() != l.apiVersion):
		r.failHere(problemAt(l.line, "the kind of this "+o.Kind()+" stands after its items, which have no kind of their own",
			"put apiVersion and kind before items"))
	case items.Exists() && !items.IsList():
		r.failHere(problemAt(items.Node().Line, "the items of this "+o.Kind()+" are not a list", "write items as a list of objects"))
	case token.String() != "":
		r.failHere(problemAt(token.Node().Line, "the list has a continue token, so it is only one page of the objects", fixEveryPage))
	case remaining > 0:
		r.failHere(problemAt(l.line, "the list has a remainingItemCount, so it is only one page of the objects", fixEveryPage))
	case r.isResourceList(l.parent):
		r.setEnvelope(o, l.line)
	}
	r.lists[l.index] = List{
		File: r.file.name, APIVersion: o.APIVersion(), ItemKind: itemKindOf(o.Kind()),
		Kinds: slices.Sorted(maps.Keys(l.kinds)), Namespaces: slices.Sorted(maps.Keys(l.namespaces)), Count: l.count,
	}
}
