//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/internal/testutil"
	"github.com/krm-harness/krm-harness/test/e2e/harness"
)

type argocdParameter struct {
	Name   string            `json:"name"`
	String string            `json:"string,omitempty"`
	Map    map[string]string `json:"map,omitempty"`
}

type argocdPlugin struct {
	Metadata struct{ Name string }
	Spec     struct {
		Generate   struct{ Command, Args []string }
		Parameters struct{ Static []argocdParameter }
	}
}

type argocdApplication struct {
	Spec struct {
		Source struct {
			Path   string
			Plugin struct {
				Name       string
				Parameters []argocdParameter
			}
		}
	}
}

// argocdInstall applies the component to a stand-in for Argo CD's repo server,
// and returns the sidecar and the plugin file that is mounted in it.
func argocdInstall(t *testing.T) (corev1.Container, argocdPlugin) {
	t.Helper()
	dir := copyExample(t, "argocd")
	testutil.Write(t, dir, "kustomization.yaml", "{namespace: argocd, resources: [server.yaml], components: [install]}")
	testutil.Write(t, dir, "server.yaml", `
apiVersion: apps/v1
kind: Deployment
metadata: {name: argocd-repo-server}
spec:
  template:
    spec:
      containers: [{name: argocd-repo-server, image: argocd}]
      volumes: [{name: var-files, emptyDir: {}}, {name: plugins, emptyDir: {}}]
`)
	first, second, _ := strings.Cut(harness.NewProgram(t, harness.Tool(t, "kustomize")).MustRun("build", dir), "\n---\n")
	files, pod := decodeYAML[corev1.ConfigMap](t, first), decodeYAML[appsv1.Deployment](t, second).Spec.Template.Spec
	i := slices.IndexFunc(pod.Containers, func(c corev1.Container) bool { return c.Name == "krm-harness" })
	if i < 0 || len(pod.Containers) != 2 {
		t.Fatalf("want the repo server and its sidecar, got %+v", pod.Containers)
	}
	var plugin string
	for _, mount := range pod.Containers[i].VolumeMounts {
		v := slices.IndexFunc(pod.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name })
		if v < 0 {
			t.Fatalf("the pod has no volume %s", mount.Name)
		}
		if source := pod.Volumes[v].ConfigMap; source != nil && source.Name == files.Name &&
			mount.MountPath == "/home/argocd/cmp-server/config/plugin.yaml" {
			plugin = files.Data[mount.SubPath]
		}
	}
	if plugin == "" {
		t.Fatal("no plugin file is mounted where Argo CD looks for it")
	}
	return pod.Containers[i], decodeYAML[argocdPlugin](t, plugin)
}

func argocdNames(parameters []argocdParameter) []string {
	var names []string
	for _, p := range parameters {
		names = append(names, p.Name)
	}
	return names
}

func TestArgoCDGeneratesTheRunInTheSidecarsContainer(t *testing.T) {
	sidecar, plugin := argocdInstall(t)
	dir := copyExample(t, "argocd")
	source := decodeYAML[argocdApplication](t, testutil.Read(t, filepath.Join(dir, "application.yaml"))).Spec.Source
	if diff := cmp.Diff(argocdNames(plugin.Spec.Parameters.Static), argocdNames(source.Plugin.Parameters)); diff != "" ||
		source.Plugin.Name != plugin.Metadata.Name {
		t.Fatalf("the Application does not use the plugin %s with the parameters that it announces:\n%s", plugin.Metadata.Name, diff)
	}
	if user := *sidecar.SecurityContext.RunAsUser; user != 999 {
		t.Fatalf("the sidecar runs as %d, and Argo CD needs 999", user)
	}

	host, _ := containerHost(t, harness.Tool(t, "env"))
	const checkout, revision = "/tmp/_cmp_server/checkout", "5f1d7a0c9be34f6a8d2c41e07b93a6d5c8e2f014"
	generate := func() harness.Result {
		parameters, err := json.Marshal(source.Plugin.Parameters)
		if err != nil {
			t.Fatal(err)
		}
		command := slices.Concat(plugin.Spec.Generate.Command, plugin.Spec.Generate.Args)
		return host.Run(append([]string{
			"podman", "run", "--rm", "--network=none", "--user=999", "--read-only", "--cap-drop=ALL", "--security-opt=no-new-privileges",
			fmt.Sprintf("--volume=%s:%s/examples/overlays/argocd:ro", dir, checkout), "--workdir=" + path.Join(checkout, source.Path),
			"--env=ARGOCD_APP_PARAMETERS=" + string(parameters), "--env=ARGOCD_APP_REVISION=" + revision,
			"--entrypoint=" + command[0], containerImage,
		}, command[1:]...)...)
	}

	const repository = "registry.example/search/indexer"
	images := source.Plugin.Parameters[slices.Index(argocdNames(source.Plugin.Parameters), "images")].Map
	want := harness.Binary(t).WithDir(filepath.Join(dir, "app")).MustRun("render", "--argocd", "--config", "qualification.yaml", "base",
		"--set", "metadata.name=run-12", "--set", "spec.namespace=qual-12",
		"--set", "spec.sourceSha="+revision, "--image", repository+"="+images[repository])
	got := generate()
	if diff := cmp.Diff(want, got.Stdout); diff != "" || got.Code != 0 {
		t.Fatalf("exit %d, %s\nstdout (-want +got):\n%s", got.Code, got.Stderr, diff)
	}

	// Argo CD would prune the whole run after an empty success.
	images[repository] = repository + ":latest"
	if got := generate(); got.Code != 1 || got.Stdout != "" || !strings.Contains(got.Stderr, "digest") {
		t.Errorf("an unpinned image: want exit 1, no manifests and the reason, got %+v", got)
	}
}
