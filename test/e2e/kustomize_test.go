//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/krm-harness/krm-harness/internal/testutil"
	"github.com/krm-harness/krm-harness/test/e2e/harness"
)

// copyExample returns a copy of one of examples/overlays.
func copyExample(t *testing.T, name string) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), name)
	if err := os.CopyFS(dir, os.DirFS(testutil.Root("examples", "overlays", name))); err != nil {
		t.Fatal(err)
	}
	return dir
}

// replaceIn replaces text that a file must hold.
func replaceIn(t *testing.T, dir, name, old, replacement string) {
	t.Helper()
	content := testutil.Read(t, filepath.Join(dir, name))
	if !strings.Contains(content, old) {
		t.Fatalf("%s does not hold %q", name, old)
	}
	testutil.Write(t, dir, name, strings.ReplaceAll(content, old, replacement))
}

// sameObjects fails unless two streams hold the same objects, in any order.
func sameObjects(t *testing.T, want, got string) {
	t.Helper()
	index := func(documents string) map[string]*harness.Object {
		objects := map[string]*harness.Object{}
		for _, o := range harness.Parse(t, documents) {
			objects[o.GetKind()+"/"+o.GetNamespace()+"/"+o.GetName()] = o
		}
		return objects
	}
	if diff := cmp.Diff(index(want), index(got)); diff != "" || want == "" {
		t.Errorf("objects (-want +got):\n%s", diff)
	}
}

// kustomizeWithExec returns kustomize with krm-harness on its PATH.
func kustomizeWithExec(t *testing.T) harness.Program {
	return harness.NewProgram(t, harness.Tool(t, "kustomize")).WithEnv(pathWith(filepath.Dir(harness.Binary(t).Path)))
}

func kustomizeRenderOf(t *testing.T, dir string) string {
	return harness.Binary(t).WithDir(dir).MustRun("render", "--config", "qualification.yaml", "--inventory", "cluster.yaml", "base")
}

func kustomizeRefusesAWrongNode(t *testing.T, kustomize harness.Program, dir string, args ...string) {
	t.Helper()
	replaceIn(t, dir, "qualification.yaml", "worker-2", "system-1")
	got := kustomize.Run(append(args, dir)...)
	if got.Code == 0 || got.Stdout != "" || !strings.Contains(got.Stderr, "node system-1 is not eligible") ||
		!strings.Contains(got.Stderr, "CriticalAddonsOnly") {
		t.Errorf("want a failure that gives the node's reason, got %+v", got)
	}
}

func TestKustomizeRunsTheExecFunction(t *testing.T) {
	kustomize, dir := kustomizeWithExec(t), copyExample(t, "managed-harness")
	build := []string{"build", "--enable-alpha-plugins", "--enable-exec"}
	sameObjects(t, kustomizeRenderOf(t, dir), kustomize.MustRun(append(build, dir)...))
	kustomizeRefusesAWrongNode(t, kustomize, dir, build...)
}

func TestKustomizeRunsTheContainer(t *testing.T) {
	kustomize, calls := containerHost(t, harness.Tool(t, "kustomize"))
	dir := copyExample(t, "managed-harness")
	replaceIn(t, dir, "qualification.yaml", "exec: {path: krm-harness}", `container: {image: "`+containerImage+`"}`)
	sameObjects(t, kustomizeRenderOf(t, dir), kustomize.MustRun("build", "--enable-alpha-plugins", dir))
	if call := testutil.Read(t, calls); !strings.Contains(call, "--network none") || !strings.Contains(call, "--user nobody") {
		t.Errorf("the container did not run as nobody with no network: %s", call)
	}
	kustomizeRefusesAWrongNode(t, kustomize, dir, "build", "--enable-alpha-plugins")
}

// Kustomize renames objects before a function runs, and fixes references and hashes after it.
func TestKustomizeAndRenderAgreeOnRenamedAndGeneratedObjects(t *testing.T) {
	dir := copyExample(t, "managed-harness")
	testutil.Write(t, dir, "base/extra.yaml", `
{apiVersion: v1, kind: ServiceAccount, metadata: {name: reader}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: reader},
 rules: [{apiGroups: [""], resources: [nodes], verbs: [get]}]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: reader}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: reader}
subjects: [{kind: ServiceAccount, name: reader, namespace: agents}]
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: harness}
spec: {maxReplicas: 3, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: harness}}
`)
	replaceIn(t, dir, "base/kustomization.yaml", "resources:\n", "namePrefix: pre-\nnameSuffix: -sfx\nresources:\n- extra.yaml\n")
	replaceIn(t, dir, "base/deployment.yaml", "automountServiceAccountToken: false", "serviceAccountName: reader")
	replaceIn(t, dir, "qualification.yaml", "  podSecurity:", "  rules: {proof-unknown: error}\n  podSecurity:")
	replaceIn(t, dir, "qualification.yaml", "  settings:\n", "  settings:\n  - {configMap: harness-proxy, key: proxy.conf, value: changed}\n")
	rendered := kustomizeRenderOf(t, dir)
	sameObjects(t, rendered, kustomizeWithExec(t).MustRun("build", "--enable-alpha-plugins", "--enable-exec", dir))
	again := harness.Binary(t).WithDir(dir).WithStdin(rendered).MustRun("render", "--config", "qualification.yaml", "--inventory",
		"cluster.yaml", "-")
	if diff := cmp.Diff(rendered, again); diff != "" {
		t.Errorf("a second render changed:\n%s", diff)
	}
}
