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
	var whole []*v1alpha1.KindEntry
	for _, file := range files {
		content, _ := data.ReadFile(file)
		var catalog v1alpha1.KindCatalog
		if err := yaml.UnmarshalStrict(content, &catalog.Spec.Kinds); err != nil {
			t.Fatalf("%s: %v", file, err)
		}
		for _, problem := range catalog.Validate() {
			t.Errorf("%s: %+v", file, problem)
		}
		for i := range catalog.Spec.Kinds {
			whole = append(whole, &catalog.Spec.Kinds[i])
		}
	}
	if diff := cmp.Diff(whole, Entries()); diff != "" {
		t.Errorf("parsing entry by entry differs from parsing whole files:\n%s", diff)
	}
	for i, entry := range embedded() {
		if entry.group != whole[i].Group {
			t.Errorf("the entry of %q is filed under %q", whole[i].Group, entry.group)
		}
	}
}
