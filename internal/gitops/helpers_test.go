package gitops_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/krm-harness/krm-harness/internal/gitops"
	"github.com/krm-harness/krm-harness/internal/load"
	"github.com/krm-harness/krm-harness/internal/testutil"
)

const ownURL = "https://git.example/Shop/fleet"

type files = map[string]string

func needTool(t testing.TB, name string) {
	t.Helper()
	if _, err := exec.LookPath(name); err != nil && os.Getenv("CI") == "" {
		t.Skip(name + " is not on PATH")
	}
}

// repository makes a checkout whose remote is ownURL, beside a file that is not in it.
func repository(t testing.TB, contents ...files) string {
	t.Helper()
	needTool(t, "git")
	needTool(t, "helm")
	dir := filepath.Join(t.TempDir(), "fleet")
	testutil.Write(t, filepath.Dir(dir), "outside/web.yaml", deployment("outside"))
	for _, some := range contents {
		for name, content := range some {
			testutil.Write(t, dir, name, content)
		}
	}
	for _, args := range [][]string{{"init", "-q"}, {"remote", "add", "origin", "git@git.example:shop/fleet.git"}} {
		if out, err := exec.Command("git", append([]string{"-C", dir}, args...)...).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
	}
	return dir
}

func deployment(name string) string {
	return fmt.Sprintf(`apiVersion: apps/v1
kind: Deployment
metadata:
  name: %[1]s
spec:
  replicas: 1
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: app, image: "app:1"}]
`, name)
}

func chartIn(dir string) files {
	return files{
		dir + "/Chart.yaml":  "{apiVersion: v2, name: web, version: 1.0.0}",
		dir + "/values.yaml": "{replicas: 1, tag: '1'}",
		dir + "/templates/web.yaml": strings.NewReplacer("replicas: 1", "replicas: {{ .Values.replicas }}", "app:1", "app:{{ .Values.tag }}").
			Replace(deployment("{{ .Release.Name }}")),
	}
}

func object(apiVersion, kind, name, rest string) string {
	return fmt.Sprintf("---\n{apiVersion: %s, kind: %s, metadata: {name: %s, namespace: flux-system}, %s}\n", apiVersion, kind, name, rest)
}

const own = "sourceRef: {kind: GitRepository, name: flux-system}, "

func kustomization(name, spec string) string {
	return object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", name, "spec: {"+spec+"}")
}

func helmRelease(name, spec string) string {
	return object("helm.toolkit.fluxcd.io/v2", "HelmRelease", name, "spec: {"+spec+"}")
}

func source(kind, name, spec string) string {
	return object("source.toolkit.fluxcd.io/v1", kind, name, "spec: {"+spec+"}")
}

func argo(name, source string) string {
	return object("argoproj.io/v1alpha1", "Application", name,
		"spec: {destination: {name: in-cluster, namespace: shop}, source: {repoURL: '"+ownURL+"', "+source+"}}")
}

func applications(t testing.TB, options gitops.Options, path string) []gitops.Application {
	t.Helper()
	builder := gitops.New(options)
	defer builder.Close()
	apps, err := builder.Applications(t.Context(), []load.Source{{Path: path}})
	if err != nil {
		t.Fatal(err)
	}
	return apps
}

// summary has a line for each application: its workloads as NAMESPACE/NAME REPLICAS IMAGE, and its findings.
func summary(apps []gitops.Application) string {
	var lines []string
	for _, app := range apps {
		line := ""
		for _, o := range app.Objects {
			if template := o.Template(); template != nil {
				line += fmt.Sprintf(" %s/%s %s %s", o.Namespace(), o.Name(), o.Get("spec", "replicas").String(),
					template.Lookup("spec.containers[0].image").String())
			}
		}
		for _, f := range app.Findings {
			line += " " + string(f.Severity) + ": " + f.Message
		}
		if app.Ref != nil {
			lines = append(lines, app.Ref.Name+":"+line)
		} else if line != "" {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, "\n")
}
