package kinds

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
)

// Table answers for every kind, and is safe for concurrent use. A nil Table is the built-in one.
type Table struct {
	catalog []v1alpha1.KindEntry
	served  map[schema.GroupKind]v1alpha1.ServedKind
	// These cache the answers, by schema.GroupKind.
	infos, reaches sync.Map
}

var builtinTable Table

func (t *Table) orBuiltin() *Table {
	if t == nil {
		return &builtinTable
	}
	return t
}

// With returns a table that also knows a catalog's entries, and what is served. Later facts win.
func (t *Table) With(catalog []v1alpha1.KindEntry, served []v1alpha1.ServedKind) *Table {
	if len(catalog)+len(served) == 0 {
		return t
	}
	t = t.orBuiltin()
	wider := &Table{catalog: slices.Concat(t.catalog, catalog), served: map[schema.GroupKind]v1alpha1.ServedKind{}}
	maps.Copy(wider.served, t.served)
	for _, s := range served {
		wider.served[schema.GroupKind{Group: s.Group, Kind: s.Kind}] = s
	}
	return wider
}

// Lookup returns what the built-in table knows of a kind.
func Lookup(group, kind string) *Info { return builtinTable.Lookup(group, kind) }

// Lookup returns what is known of a kind, and never nil.
func (t *Table) Lookup(group, kind string) *Info {
	key := schema.GroupKind{Group: group, Kind: kind}
	if info := builtins[key]; info != nil {
		return info
	}
	t = t.orBuiltin()
	info, ok := t.infos.Load(key)
	if !ok {
		info, _ = t.infos.LoadOrStore(key, t.describe(key))
	}
	return info.(*Info)
}

func (t *Table) describe(key schema.GroupKind) *Info {
	info := &Info{}
	info.Group, info.Kind = key.Group, key.Kind
	own, users := t.entries(key)
	own = slices.DeleteFunc(own, isForAll)
	if named := slices.DeleteFunc(slices.Clone(own), isForGroup); len(named) > 0 {
		// The table's own entries for a kind tell all. A user's may give no more than a scope.
		own, info.MakesPods, info.Scope = named, new(false), v1alpha1.ScopeNamespaced
	}
	for _, entry := range slices.Concat(own, slices.DeleteFunc(users, isForAll)) {
		info.add(entry)
	}
	if served, ok := t.served[key]; ok {
		info.Served, info.Scope = true, scopeOf(served.Namespaced)
		info.Status = info.Status || served.Status && !info.NoHealth
	}
	if info.Complete && info.Pods != nil && info.Pods.Template != "" {
		info.Template = strings.Split(info.Pods.Template, ".")
	}
	return info
}

// isForAll recognises an entry that holds the effects of annotations on any kind, and so lists none.
func isForAll(e *v1alpha1.KindEntry) bool { return e.Group == "*" }

func isForGroup(e *v1alpha1.KindEntry) bool { return len(Names(e)) == 0 || e.Kind == "*" }

// Reach is what the fields of a kind's objects do outside the run.
type Reach struct {
	Effects []v1alpha1.KindEffect
	// Annotations are the patterns of those that are harmless, or have an effect.
	Annotations []string
}

// Reach returns the sum of a kind's entries. It is shared, and must not be changed.
func (t *Table) Reach(group, kind string) *Reach {
	t, key := t.orBuiltin(), schema.GroupKind{Group: group, Kind: kind}
	if reach, ok := t.reaches.Load(key); ok {
		return reach.(*Reach)
	}
	reach := &Reach{}
	for _, entry := range slices.Concat(t.entries(key)) {
		reach.Effects, reach.Annotations = append(reach.Effects, entry.Effects...), append(reach.Annotations, entry.HarmlessAnnotations...)
	}
	for _, effect := range reach.Effects {
		top, rest := CutStep(effect.At)
		section, rest := CutStep(rest)
		if name, rest := CutStep(rest); top.Key == "metadata" && Glob(section.Key, "annotations") && name.Key != "" && rest == "" {
			reach.Annotations = append(reach.Annotations, name.Key)
		}
	}
	t.reaches.Store(key, reach)
	return reach
}

// entries returns a kind's entries in the data files and in the catalogs, each in their order.
func (t *Table) entries(key schema.GroupKind) (own, users []*v1alpha1.KindEntry) {
	embedded := allEntries
	if builtins[key] != nil {
		embedded = ownEntries
	}
	for _, entry := range embedded() {
		if inGroup(key.Group, entry.Group) && names(entry, key.Kind) {
			own = append(own, entry)
		}
	}
	for i := range t.catalog {
		if entry := &t.catalog[i]; inGroup(key.Group, entry.Group) && names(entry, key.Kind) {
			users = append(users, entry)
		}
	}
	return own, users
}

func inGroup(group, pattern string) bool {
	suffix, wild := strings.CutPrefix(pattern, "*")
	return group == pattern || wild && strings.HasSuffix(group, suffix)
}

func names(e *v1alpha1.KindEntry, kind string) bool {
	return isForGroup(e) || slices.Contains(Names(e), kind)
}

// Routes returns the custom kinds whose objects are routes, or can be.
func (t *Table) Routes() []schema.GroupKind {
	entries := Entries()
	for i := range t.orBuiltin().catalog {
		entries = append(entries, &t.catalog[i])
	}
	var routes []schema.GroupKind
	for _, entry := range entries {
		for _, kind := range Names(entry) {
			if key := (schema.GroupKind{Group: entry.Group, Kind: kind}); (entry.Route || entry.RouteIf != nil) && !slices.Contains(routes, key) {
				routes = append(routes, key)
			}
		}
	}
	return routes
}
