//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/fluxcd/pkg/kustomize"

	"github.com/krm-harness/krm-harness/internal/gitops"
	"github.com/krm-harness/krm-harness/internal/load"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/testutil"
	"github.com/krm-harness/krm-harness/test/e2e/harness"
)

// gitopsBuild returns what one application of the gate's example holds.
func gitopsBuild(t *testing.T, repository, name string) string {
	t.Helper()
	t.Setenv("PATH", filepath.Dir(harness.Tool(t, "helm"))+string(os.PathListSeparator)+os.Getenv("PATH"))
	builder := gitops.New(gitops.Options{})
	defer builder.Close()
	apps, err := builder.Applications(t.Context(), []load.Source{{Path: filepath.Join(repository, "clusters", "prod")}})
	for _, app := range apps {
		if app.Ref != nil && app.Ref.Name == name && len(app.Findings) == 0 {
			built, _ := manifest.Marshal(app.Objects)
			return string(built)
		}
	}
	t.Fatalf("%s was not built: %+v, %v", name, apps, err)
	return ""
}

func gitopsExample(t *testing.T) string {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(testutil.Root("examples", "gate", "repository"))); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestGitOpsBuildsWhatFluxBuilds(t *testing.T) {
	for _, name := range []string{"shop", "search"} {
		dir := gitopsExample(t)
		got, sync := gitopsBuild(t, dir, name), harness.Parse(t, testutil.Read(t, filepath.Join(dir, "clusters", "prod", name+".yaml")))[0]
		path := filepath.Join(dir, "apps", name)
		if _, err := kustomize.NewGenerator(dir, *sync).WriteFile(path); err != nil {
			t.Fatal(err)
		}
		built, err := kustomize.SecureBuild(dir, path, false)
		if err != nil {
			t.Fatal(err)
		}
		for _, resource := range built.Resources() {
			if _, err := kustomize.SubstituteVariables(t.Context(), nil, *sync, resource, kustomize.SubstituteWithDryRun(true)); err != nil {
				t.Fatal(err)
			}
		}
		want, err := built.AsYaml()
		if err != nil {
			t.Fatal(err)
		}
		sameObjects(t, string(want), got)
	}
}

func TestGitOpsBuildsWhatHelmTemplateBuilds(t *testing.T) {
	dir := gitopsExample(t)
	want := harness.NewProgram(t, harness.Tool(t, "helm")).WithDir(dir).
		MustRun("template", "cache", "charts/cache", "--namespace", "data", "--set", "replicas=2")
	sameObjects(t, want, gitopsBuild(t, dir, "cache"))
}
