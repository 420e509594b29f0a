package kustomize

import (
	"context"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/testutil"
)

// These are only matched, never handed to kustomize.
func TestGitShorthandsAreRemote(t *testing.T) {
	for reference, want := range map[string]bool{
		"git@host.invalid:org/repo": true, "GitHub.com/org/repo": true, "git::x": true, "ssh://host.invalid/a/b": true, "file:///repo": true,
		"../base": false, "app@v1.yaml": false, "github.community/a.yaml": false, "http/route.yaml": false,
	} {
		if got := remoteReference().MatchString(reference); got != want {
			t.Errorf("%s: remote is %t", reference, got)
		}
	}
}

// plainFiles reads each resource file as one YAML object.
type plainFiles struct{}

func (plainFiles) Text(_ context.Context, path string) ([]byte, error) { return os.ReadFile(path) }

func (plainFiles) Objects(_ context.Context, path string) ([]*manifest.Object, error) {
	node, err := yaml.ReadFile(path)
	return []*manifest.Object{{Node: node}}, err
}

func TestABuiltObjectSaysHowItWasWritten(t *testing.T) {
	dir := t.TempDir()
	testutil.Write(t, dir, "kustomization.yaml", "namePrefix: a-\nnamespace: prod\nresources: [settings.yaml]")
	file := testutil.Write(t, dir, "settings.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}")
	built, problems := Options{}.Inspect(t.Context(), dir, plainFiles{}).Run()
	if len(built) != 1 || len(problems) > 0 {
		t.Fatalf("built %v, with the problems %v", built, problems)
	}
	o := built[0]
	want := []any{"ConfigMap/prod/a-settings", file, []string{"settings"}, "default"}
	if diff := cmp.Diff(want, []any{o.String(), o.File, o.FormerNames, o.FormerNamespace}); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestNothingIsBuiltAfterARefusal(t *testing.T) {
	dir := t.TempDir()
	testutil.Write(t, dir, "kustomization.yaml", "configMapGenerator: [{name: a}]\nhelmCharts: [{name: a}]")
	built, problems := Options{}.Inspect(t.Context(), dir, plainFiles{}).Run()
	if len(built) > 0 || len(problems) != 1 || problems[0].Line != 2 {
		t.Errorf("built %v, with the problems %v", built, problems)
	}
}
