package render

import (
	"fmt"
	"slices"
	"strings"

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
	key := it.Kind() + "/" + it.stableName()
	if !slices.Contains(it.FormerNames, name) && !slices.Contains(b.earlier.Names[key], name) {
		return false
	}
	b.memory.Names[key] = addSorted(b.memory.Names[key], name)
	return true
}

// named returns the candidates that an entry's name or Kind/name picks. When
// there is none, it reports the entry's field.
func named(b *base, candidates []*item, what, name string, field *manifest.Field, out *findings) []*item {
	kind, bare, qualified := strings.Cut(name, "/")
	if !qualified {
		bare = name
	}
	found := filter(candidates, func(it *item) bool { return (!qualified || it.Kind() == kind) && b.isNamed(it, bare) })
	if len(found) == 0 {
		var names []string
		for _, it := range candidates {
			names = addSorted(names, it.stableName())
		}
		out.unmatched(field, what, name, names)
	}
	return found
}

// narrowed returns the workloads that an entry's optional workload field leaves.
func narrowed(b *base, workload string, entry *manifest.Field, out *findings) []*item {
	if workload == "" {
		return b.workloads
	}
	return named(b, b.workloads, "workload", workload, entry.Get("workload"), out)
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
	key     string
	entries []string
	matched map[string]bool
}

func newObjectList(key string, entries []string) *objectList {
	return &objectList{key: key, entries: entries, matched: map[string]bool{}}
}

// match returns the entries that name an item in one of the namespaces, and how
// many parts the most specific of them has.
func (l *objectList) match(b *base, it *item, namespaces ...string) (entries []string, parts int) {
	for _, entry := range l.entries {
		p := strings.Split(entry, "/")
		if p[0] == it.Kind() && (len(p) < 3 || slices.Contains(namespaces, p[1])) && (len(p) < 2 || b.isNamed(it, p[len(p)-1])) {
			l.matched[entry] = true
			entries, parts = append(entries, entry), max(parts, len(p))
		}
	}
	return entries, parts
}

// reportUnmatched leaves out the entries whose objects an earlier render omitted.
func (l *objectList) reportUnmatched(cfg config, b *base, out *findings) {
	for i, entry := range l.entries {
		if b.recallOmitted(l.key, entry) || l.matched[entry] {
			continue
		}
		var known []string
		for _, it := range filter(b.items, func(it *item) bool { return it.role != ignored && it.role != generated }) {
			forms := []string{it.Kind(), it.Kind() + "/" + it.stableName(), it.String()}
			if form := forms[min(strings.Count(entry, "/"), 2)]; len(known) < 1000 {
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
	known := slices.Contains(b.earlier.Omitted, list+":"+entry)
	if known {
		b.rememberOmitted(list, entry)
	}
	return known
}
