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
func (r *run) isNamed(it *item, name string) bool {
	if name == it.Name() || name == it.stableName() {
		return true
	}
	key := it.Kind() + "/" + it.stableName()
	if !slices.Contains(it.FormerNames, name) && !slices.Contains(r.earlier.Names[key], name) {
		return false
	}
	if r.memory.Names == nil {
		r.memory.Names = map[string][]string{}
	}
	r.memory.Names[key] = addSorted(r.memory.Names[key], name)
	return true
}

// named returns the candidates that an entry's name or Kind/name picks. When
// there is none, it reports the entry's field.
func (r *run) named(candidates []*item, what, name string, field *manifest.Field) []*item {
	kind, bare, qualified := strings.Cut(name, "/")
	if !qualified {
		bare = name
	}
	found := filter(candidates, func(it *item) bool { return (!qualified || it.Kind() == kind) && r.isNamed(it, bare) })
	if len(found) == 0 {
		var names []string
		for _, it := range candidates {
			names = addSorted(names, it.stableName())
		}
		r.unmatched(field, what, name, names)
	}
	return found
}

// narrowed returns the workloads that an entry's optional workload field leaves.
func (r *run) narrowed(workload string, entry *manifest.Field) []*item {
	if workload == "" {
		return r.workloads()
	}
	return r.named(r.workloads(), "workload", workload, entry.Get("workload"))
}

func (r *run) unmatched(field *manifest.Field, what, name string, known []string) {
	fix := "remove the entry"
	if len(known) > 0 {
		fix += ", or use one of " + text.List(known)
	}
	r.report(finding.EntryUnmatched, field, fmt.Sprintf("the base has no %s %q%s", what, name, text.Suggest(name, known)), fix)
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
func (l *objectList) match(r *run, it *item, namespaces ...string) (entries []string, parts int) {
	for _, entry := range l.entries {
		p := strings.Split(entry, "/")
		if p[0] == it.Kind() && (len(p) < 3 || slices.Contains(namespaces, p[1])) && (len(p) < 2 || r.isNamed(it, p[len(p)-1])) {
			l.matched[entry] = true
			entries, parts = append(entries, entry), max(parts, len(p))
		}
	}
	return entries, parts
}

// reportUnmatched leaves out the entries whose objects an earlier render omitted.
func (l *objectList) reportUnmatched(r *run) {
	for i, entry := range l.entries {
		if r.recallOmitted(l.key, entry) || l.matched[entry] {
			continue
		}
		var known []string
		for _, it := range filter(r.items, func(it *item) bool { return it.role != ignored && it.role != generated }) {
			forms := []string{it.Kind(), it.Kind() + "/" + it.stableName(), it.String()}
			if form := forms[min(strings.Count(entry, "/"), 2)]; len(known) < 1000 {
				known = addSorted(known, form)
			}
		}
		r.unmatched(r.configField("spec.%s[%d]", l.key, i), "object", entry, known)
	}
}

func (r *run) rememberOmitted(list string, entries ...string) {
	for _, entry := range entries {
		r.memory.Omitted = addSorted(r.memory.Omitted, list+":"+entry)
	}
}

func (r *run) recallOmitted(list, entry string) bool {
	known := slices.Contains(r.earlier.Omitted, list+":"+entry)
	if known {
		r.rememberOmitted(list, entry)
	}
	return known
}
