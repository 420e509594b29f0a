package fn_test

import (
	"bytes"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"github.com/krm-harness/krm-harness/fn"
	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/config"
	"github.com/krm-harness/krm-harness/internal/load"
	"github.com/krm-harness/krm-harness/internal/testutil"
)

// FuzzConfig decodes any text as each kind of config, and renders with it. Every
// refusal must say what to do, and what renders must render again to the same bytes.
func FuzzConfig(f *testing.F) {
	for _, dir := range []string{"examples", "testdata/golden"} {
		err := filepath.WalkDir(testutil.Root(dir), func(path string, _ fs.DirEntry, err error) error {
			if err == nil && filepath.Ext(path) == ".yaml" && strings.Contains(testutil.Read(f, path), "apiVersion: "+v1alpha1.APIVersion) {
				f.Add(testutil.Read(f, path))
			}
			return err
		})
		if err != nil {
			f.Fatal(err)
		}
	}
	example := testutil.Root("examples", "overlays", "managed-harness")
	cluster := testutil.Read(f, example+"/cluster.yaml")
	var base strings.Builder
	for _, name := range []string{"deployment", "discovery", "network-policy", "settings"} {
		base.WriteString("---\n" + testutil.Read(f, example+"/base/"+name+".yaml"))
	}
	text := func(s string) []fn.Source { return []fn.Source{{Path: "text", Reader: strings.NewReader(s)}} }
	f.Fuzz(func(t *testing.T, written string) {
		object, err := load.Config(t.Context(), load.Source(text(written)[0]))
		if err != nil {
			return
		}
		for kind, into := range map[string]config.Config{
			v1alpha1.KindQualification: &v1alpha1.Qualification{}, v1alpha1.KindStatusModel: &v1alpha1.StatusModel{},
			v1alpha1.KindCredentialDelivery: &v1alpha1.CredentialDelivery{},
		} {
			for _, problem := range config.Decode(object, kind, into) {
				if problem.Message == "" || problem.Fix == "" {
					t.Fatalf("%+v says too little", problem)
				}
			}
		}
		// Emptying inventoryFiles keeps a made-up path from being read.
		render := func(base string) (*fn.RenderResult, error) {
			return fn.Render(t.Context(), fn.RenderOptions{Config: text(written)[0], Base: text(base), Inventory: text(cluster),
				Set: []string{"spec.inventoryFiles=[]"}})
		}
		first, err := render(base.String())
		if err != nil || !first.Report.OK {
			return
		}
		if second, err := render(string(first.Manifests)); err != nil || !bytes.Equal(first.Manifests, second.Manifests) {
			t.Fatalf("a second render gave %+v, %v", second, err)
		}
	})
}
