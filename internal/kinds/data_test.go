package kinds

import (
	"io/fs"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
)

func TestTheDataIsAValidCatalog(t *testing.T) {
	files, err := fs.Glob(data, "data/*.yaml")
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range files {
		var strict []*v1alpha1.KindEntry
		content, _ := data.ReadFile(file)
		if err := yaml.UnmarshalStrict(content, &strict); err != nil {
			t.Errorf("%s: %v", file, err)
		} else if diff := cmp.Diff(strict, parse(file)); diff != "" {
			t.Errorf("%s is read otherwise by its JSON keys, so a field may lack its yaml tag:\n%s", file, diff)
		}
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
