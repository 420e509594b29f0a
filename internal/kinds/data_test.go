package kinds

import (
	"io/fs"
	"testing"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
)

func TestTheDataIsAValidCatalog(t *testing.T) {
	files, err := fs.Glob(data, "data/*.yaml")
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range files {
		var catalog v1alpha1.KindCatalog
		for _, entry := range parse(file) {
			catalog.Spec.Kinds = append(catalog.Spec.Kinds, *entry)
			for own := range Builtins() {
				if file != ownFile && inGroup(own.Group, entry.Group) && names(entry, own.Kind) {
					t.Errorf("%s has an entry for %s, which is only looked up in %s", file, own, ownFile)
				}
			}
		}
		for _, problem := range catalog.Validate() {
			t.Errorf("%s: %+v", file, problem)
		}
	}
}

func BenchmarkParse(b *testing.B) {
	for _, file := range []string{ownFile, "data/databases.yaml"} {
		b.Run(file, func(b *testing.B) {
			for b.Loop() {
				parse(file)
			}
		})
	}
}
