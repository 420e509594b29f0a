//go:build e2e

package e2e

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/fluxcd/pkg/kustomize"

	"github.com/krm-harness/krm-harness/internal/testutil"
	"github.com/krm-harness/krm-harness/test/e2e/harness"
)

type fluxStep struct{ Name, Run string }

type fluxWorkflow struct {
	Defaults struct {
		Run struct {
			Dir string `json:"working-directory"`
		}
	}
	Jobs struct{ Render struct{ Steps []fluxStep } }
}

// fluxBuild builds a directory as kustomize-controller does for the example's Kustomization.
func fluxBuild(t *testing.T, dir string) (string, error) {
	t.Helper()
	sync := harness.Parse(t, testutil.Read(t, testutil.Root("examples", "overlays", "flux", "trial.yaml")))[1]
	if _, err := kustomize.NewGenerator(dir, *sync).WriteFile(dir); err != nil {
		return "", err
	}
	resources, err := kustomize.SecureBuild(dir, dir, false)
	if err != nil {
		return "", err
	}
	built, err := resources.AsYaml()
	return string(built), err
}

func fluxKeeps(t *testing.T, rendered, dir string) {
	t.Helper()
	built, err := fluxBuild(t, dir)
	if err != nil {
		t.Fatal(err)
	}
	sameObjects(t, rendered, built)
}

// fluxRenderStep runs the workflow's Render step as a runner would, and returns its RUNNER_TEMP.
func fluxRenderStep(t *testing.T, image string) (string, harness.Result) {
	t.Helper()
	workflow := decodeYAML[fluxWorkflow](t, testutil.Read(t, testutil.Root("examples", "overlays", "flux", "workflow.yaml")))
	job := workflow.Jobs.Render
	i := slices.IndexFunc(job.Steps, func(s fluxStep) bool { return s.Name == "Render" })
	if i < 0 {
		t.Fatal("the workflow has no step named Render")
	}
	temp := t.TempDir()
	runner := withBinary(t, harness.Tool(t, "bash")).WithDir(testutil.Root(workflow.Defaults.Run.Dir)).
		WithEnv("RUNNER_TEMP="+temp, "RUN_ID=qual-31", "SHA="+strings.Repeat("b", 40), "IMAGE="+image)
	return temp, runner.Run("-ec", job.Steps[i].Run)
}

func TestFluxBuildsWhatTheWorkflowPushes(t *testing.T) {
	image := "registry.example/search/indexer@sha256:" + strings.Repeat("e", 64)
	temp, got := fluxRenderStep(t, image)
	if got.Code != 0 {
		t.Fatalf("got %+v", got)
	}
	rendered := testutil.Read(t, filepath.Join(temp, "run", "pool.yaml"))
	for _, want := range []string{"qualification-run: qual-31", "namespace: qual-31", "source-sha: " + strings.Repeat("b", 40),
		"image: " + image} {
		if !strings.Contains(rendered, want) {
			t.Errorf("the run lacks %q:\n%s", want, rendered)
		}
	}
	fluxKeeps(t, rendered, filepath.Join(temp, "artifact", "run"))
	if tests, err := fluxBuild(t, filepath.Join(temp, "artifact", "tests")); err != nil || !strings.Contains(tests, "name: smoke-bbbbbbb") {
		t.Errorf("want tests that are named for the commit, got %v:\n%s", err, tests)
	}
	if _, err := fluxBuild(t, filepath.Join(temp, "run")); err == nil || !strings.Contains(err.Error(), "already registered") {
		t.Errorf("the docs say that Flux refuses pool.yaml beside cleanup.yaml, got %v", err)
	}
}

func TestFluxIsGivenNothingAfterAFailedRender(t *testing.T) {
	temp, got := fluxRenderStep(t, "registry.example/search/indexer@sha256:short")
	if left, _ := filepath.Glob(filepath.Join(temp, "*")); got.Code != 1 || len(left) > 0 {
		t.Errorf("got %+v and the files %v", got, left)
	}
}

func TestFluxBuildsTheRenderOfAFunctionThatItCannotRun(t *testing.T) {
	dir := copyExample(t, "managed-harness")
	rendered := kustomizeRenderOf(t, dir)
	fluxKeeps(t, rendered, filepath.Dir(testutil.Write(t, t.TempDir(), "pool.yaml", rendered)))
	if _, err := fluxBuild(t, dir); err == nil || !strings.Contains(err.Error(), "plugins disabled") {
		t.Errorf("the docs say that Flux refuses a kustomization with a function, got %v", err)
	}
}
