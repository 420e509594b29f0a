package kinds

import (
	"embed"
	"fmt"
	"io/fs"
	"strings"
	"sync"

	"sigs.k8s.io/yaml"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
)

//go:embed data/*.yaml
var data embed.FS

// lazyEntry is an entry of the data files. Parsing them all would cost more than a small render does.
type lazyEntry struct {
	group string
	parse func() *v1alpha1.KindEntry
}

var embedded = sync.OnceValue(func() (entries []lazyEntry) {
	const start = "\n- group: "
	files, _ := fs.Glob(data, "data/*.yaml")
	for _, file := range files {
		content, _ := data.ReadFile(file)
		for _, text := range strings.Split(string(content), start)[1:] {
			group, _, _ := strings.Cut(text, "\n")
			entries = append(entries, lazyEntry{strings.Trim(group, `"`), sync.OnceValue(func() *v1alpha1.KindEntry {
				var list []v1alpha1.KindEntry
				if err := yaml.UnmarshalStrict([]byte(start+text), &list); err != nil {
					panic(fmt.Sprintf("%s, group %s: %v", file, group, err)) // the tests parse every entry
				}
				return &list[0]
			})})
		}
	}
	return entries
})

// Entries returns every entry of the data files.
func Entries() []*v1alpha1.KindEntry {
	var entries []*v1alpha1.KindEntry
	for _, entry := range embedded() {
		entries = append(entries, entry.parse())
	}
	return entries
}

// Names returns the kinds that an entry is for, and nil if it is for a whole group.
func Names(e *v1alpha1.KindEntry) []string {
	if e.Kind == "" {
		return e.Kinds
	}
	return append([]string{e.Kind}, e.Kinds...)
}
