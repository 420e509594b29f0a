package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/text"
)

// isNamed reports whether an entry's name is the item's: as it stands, or as
// the user wrote it before kustomize added to it.
func (b *base) isNamed(it *item, name string) bool {
	if name == it.Name() || name == it.stableName() {
		return true
	}
	key := it.key()
	if !slices.Contains(it.FormerNames, name) && !slices.Contains(b.earlier.Names[key], name) {
		return false
	}
	b.memory.Names[key] = addSorted(b.memory.Names[key], name)
	return true
}

// namesOf returns the names for which isNamed holds.
func (b *base) namesOf(it *item) []string {
	names := slices.Concat([]string{it.Name(), it.stableName()}, it.FormerNames, b.earlier.Names[it.key()])
	slices.Sort(names)
	return slices.Compact(names)
}

// nameIndex finds items by the names that entries use.
type nameIndex struct {
	base *base
	all  []*item
	// byName is built on first use, since most of a config's lists are empty.
	byName func() map[string][]*item
}

func (b *base) index(items []*item) nameIndex {
	return nameIndex{b, items, sync.OnceValue(func() map[string][]*item {
		byName := map[string][]*item{}
		for _, it := range items {
			for _, name := range b.namesOf(it) {
				byName[name] = append(byName[name], it)
			}
		}
		return byName
	})}
}

// named indexes the run's own objects of some of Kubernetes' kinds.
func (b *base) named(kinds ...string) nameIndex { return b.index(b.ownedOf(kinds...)) }

// named returns the items that an entry's name or Kind/name picks. When there is none, it reports the entry's field.
func (x nameIndex) named(what, name string, field *manifest.Field, out *findings) []*item {
	kind, bare, qualified := strings.Cut(name, "/")
	if !qualified {
		bare = name
	}
	found := filter(x.byName()[bare], func(it *item) bool { return (!qualified || it.Kind() == kind) && x.base.isNamed(it, bare) })
	if len(found) == 0 && !x.base.absent.Has(bare) {
		names := sets.New[string]()
		for _, it := range x.all[:min(len(x.all), suggestions)] {
			names.Insert(it.stableName())
		}
		out.unmatched(field, what, name, sets.List(names))
	}
	return found
}

// suggestions bounds the names that an unmatched entry is compared with.
const suggestions = 1000

// narrowed returns the workloads that an entry's optional workload field leaves.
func (x nameIndex) narrowed(workload string, entry *manifest.Field, out *findings) []*item {
	if workload == "" {
		return x.all
	}
	return x.named("workload", workload, entry.Get("workload"), out)
}

func (out *findings) unmatched(field *manifest.Field, what, name string, known []string) {
	fix := "remove the entry"
	if len(known) > 0 {
		fix += ", or use one of " + text.List(known)
	}
	out.add(finding.EntryUnmatched, field, fmt.Sprintf("the base has no %s %q%s", what, name, text.Suggest(name, known)), fix)
}

// objectList is spec.keep or spec.omit.
type objectList struct {
	key          string
	entries      []string
	all, matched sets.Set[string]
}

func newObjectList(key string, entries []string) *objectList {
	return &objectList{key: key, entries: entries, all: sets.New(entries...), matched: sets.New[string]()}
}

// match returns the entries that name an item in one of the namespaces, and how
// many parts the most specific of them has.
func (l *objectList) match(b *base, it *item, namespaces ...string) (entries []string, parts int) {
	if len(l.entries) == 0 {
		return nil, 0
	}
	try := func(p ...string) {
		if entry := strings.Join(p, "/"); l.all.Has(entry) && (len(p) == 1 || b.isNamed(it, p[len(p)-1])) {
			l.matched.Insert(entry)
			entries, parts = append(entries, entry), max(parts, len(p))
		}
	}
	try(it.Kind())
	for _, name := range b.namesOf(it) {
		try(it.Kind(), name)
		for _, namespace := range namespaces {
			try(it.Kind(), namespace, name)
		}
	}
	return entries, parts
}

// reportUnmatched leaves out the entries whose objects an earlier render omitted.
func (l *objectList) reportUnmatched(cfg config, b *base, out *findings) {
	for i, entry := range l.entries {
		if b.recallOmitted(l.key, entry) || l.matched.Has(entry) {
			continue
		}
		var known []string
		for _, it := range filter(b.items, func(it *item) bool { return it.role != ignored && it.role != generated }) {
			forms := []string{it.Kind(), it.Kind() + "/" + it.stableName(), it.String()}
			if form := forms[min(strings.Count(entry, "/"), 2)]; len(known) < suggestions {
				known = addSorted(known, form)
			}
		}
		out.unmatched(cfg.field("spec.%s[%d]", l.key, i), "object", entry, known)
	}
}

func (b *base) rememberOmitted(list string, entries ...string) {
	for _, entry := range entries {
		b.memory.Omitted = addSorted(b.memory.Omitted, list+":"+entry)
	}
}

func (b *base) recallOmitted(list, entry string) bool {
	_, known := slices.BinarySearch(b.earlier.Omitted, list+":"+entry)
	if known {
		b.rememberOmitted(list, entry)
	}
	return known
}

// referredTo returns the items that a reference in another object means.
func (x nameIndex) referredTo(name string) []*item {
	return filter(x.byName()[name], func(it *item) bool { return it.isReferredToAs(name) })
}

// holding returns the item of a kind that a reference means, or nil.
func (x nameIndex) holding(kind, name string) *item {
	return cmp.Or(filter(x.referredTo(name), func(it *item) bool { return it.Kind() == kind })...)
}
