//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"strings"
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

func TestTheGatesWorkflowFailsOnlyWhatGotWorse(t *testing.T) {
	cluster, dir := harness.Start(t), gitopsExample(t)
	cluster.Kubectl("apply", "-f", testutil.Root("examples", "gate", "roles.yaml"))
	cluster.AddNode("n1")
	cluster.AddNode("n2")
	steps := decodeYAML[struct {
		Jobs struct{ Prove struct{ Steps []fluxStep } }
	}](t, testutil.Read(t, testutil.Root("examples", "gate", "workflow.yaml"))).Jobs.Prove.Steps
	shell := harness.NewProgram(t, harness.Tool(t, "bash")).WithDir(dir).WithEnv("CLUSTER=clusters/prod",
		pathWith(filepath.Dir(harness.Binary(t).Path)+string(os.PathListSeparator)+filepath.Dir(harness.Tool(t, "helm"))),
		"GATE_KUBECONFIG="+testutil.Read(t, cluster.ServiceAccountKubeconfig("krm-harness", "gate")))
	const commit = "git add -A && git -c user.name=test -c user.email=test@example.test commit -qm change"
	shell.MustRun("-ec", "git init -q && "+commit)
	for _, c := range []struct {
		change, want string
		code         int
	}{
		{"sed -i 's/cpu: 100m/cpu: 999/' apps/shop/web.yaml", "::error file=apps/shop/web.yaml", 1},
		{"sed -i 's/:4.0/:4.1/' apps/search/indexer.yaml", "", 0},
	} {
		temp := t.TempDir()
		got := shell.WithEnv("RUNNER_TEMP="+temp).Run("-ec", strings.Join([]string{c.change, commit, steps[1].Run, steps[2].Run}, "\n"))
		if got.Code != c.code || !strings.Contains(got.Stdout, c.want) || !strings.Contains(testutil.Read(t, temp+"/comment.md"), "web") {
			t.Errorf("%s: want exit %d and %q, got %+v", c.change, c.code, c.want, got)
		}
	}
}
