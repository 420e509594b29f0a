package kinds

import (
	"embed"
	"fmt"
	"io/fs"
	"slices"
	"sync"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
)

//go:embed data/*.yaml
var data embed.FS

// ownFile holds all the entries for Kubernetes' own kinds, so a base with no custom resource needs no other file parsed.
const ownFile = "data/kubernetes.yaml"

var (
	ownEntries = sync.OnceValue(func() []*v1alpha1.KindEntry { return parse(ownFile) })
	allEntries = sync.OnceValue(func() (entries []*v1alpha1.KindEntry) {
		files, _ := fs.Glob(data, "data/*.yaml")
		for _, file := range files {
			entries = append(entries, parse(file)...)
		}
		return entries
	})
)

// parse decodes YAML directly, since the way through JSON would be a twentieth of a small render.
func parse(file string) (entries []*v1alpha1.KindEntry) {
	content, _ := data.ReadFile(file)
	if err := yaml.Unmarshal(content, &entries); err != nil {
		panic(fmt.Sprintf("%s: %v", file, err)) // the tests parse every file
	}
	return entries
}

// Entries returns every entry of the data files.
func Entries() []*v1alpha1.KindEntry { return slices.Clone(allEntries()) }

// Names returns the kinds that an entry is for, and nil if it is for a whole group.
func Names(e *v1alpha1.KindEntry) []string {
	if e.Kind == "" {
		return e.Kinds
	}
	return append([]string{e.Kind}, e.Kinds...)
}
