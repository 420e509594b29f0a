//go:build e2e

package e2e

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/internal/testutil"
	"github.com/krm-harness/krm-harness/test/e2e/harness"
)

// corpusNodes are two nodes of nodes-digitalocean with room for every application of the corpus.
var corpusNodes = []string{"biggernode-3i745", "repldev-marc"}

// renderCorpus renders an application of the corpus into the namespace qual-NAME,
// and returns the output directory. spec holds more lines of the config's spec.
func renderCorpus(t *testing.T, name, app, spec string) string {
	t.Helper()
	base, dir := testutil.Corpus(t, app), t.TempDir()
	config := testutil.Qualification(t, name, base, "nodes: {names: ["+strings.Join(corpusNodes, ", ")+"]}\n"+spec)
	harness.Binary(t).MustRun("render", "--config", testutil.Write(t, dir, "qualification.yaml", config),
		"--inventory", testutil.Corpus(t, "nodes-digitalocean", "nodes.json"), "--output", filepath.Join(dir, "run"), base)
	return filepath.Join(dir, "run")
}

// renderExample renders one of examples/overlays, and returns the output directory.
func renderExample(t *testing.T, name string) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "run")
	harness.Binary(t).WithDir(testutil.Root("examples", "overlays", name)).
		MustRun("render", "--config", "qualification.yaml", "--inventory", "cluster.yaml", "--output", dir, "base")
	return dir
}

func TestRenderedRunsInstallAndRollOut(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t)
	t.Run("managed-harness", func(t *testing.T) {
		cluster := cluster.For(t)
		cluster.AddNodes(testutil.Read(t, testutil.Root("examples", "overlays", "managed-harness", "cluster.yaml")))
		renderInstallAndRoll(t, cluster, renderExample(t, "managed-harness"), []string{"worker-1", "worker-2"})
	})
	t.Run("corpus", func(t *testing.T) {
		cluster.For(t).AddNodes(testutil.Read(t, testutil.Corpus(t, "nodes-digitalocean", "nodes.json")))
		for _, app := range []struct{ name, path, spec string }{
			// Without the defaults, one init container leaves CPU and memory out of the quota.
			{"shop", "app-microservices-demo", "resources: [{requests: {cpu: 10m, memory: 16Mi}, limits: {cpu: 100m, memory: 64Mi}}]"},
			{"podinfo", "app-podinfo/webapp", ""},
			{"nginx", "app-ingress-nginx", "keep: [ClusterRoleBinding, IngressClass]\nomit: [ValidatingWebhookConfiguration]"},
		} {
			t.Run(app.name, func(t *testing.T) {
				renderInstallAndRoll(t, cluster.For(t), renderCorpus(t, app.name, app.path, app.spec), corpusNodes)
			})
		}
	})
}

func renderInstallAndRoll(t *testing.T, cluster *harness.Cluster, dir string, nodes []string) {
	pool := filepath.Join(dir, "pool.yaml")
	objects := harness.Parse(t, testutil.Read(t, pool))
	cluster.Kubectl("apply", "--validate=strict", "-f", pool)
	cluster.WaitForRollout(objects...)
	before := renderPodsOn(t, cluster, objects[0].GetName(), nodes)
	for _, object := range objects {
		if object.GetKind() == "Deployment" {
			cluster.Patch(object, `{spec: {template: {metadata: {annotations: {revision: next}}}}}`)
		}
	}
	cluster.WaitForRollout(objects...)
	harness.Eventually(t, "the old pods to go", func() error {
		after := renderPodsOn(t, cluster, objects[0].GetName(), nodes)
		if len(after) != len(before) || slices.ContainsFunc(after, func(name string) bool { return slices.Contains(before, name) }) {
			return fmt.Errorf("pods were %v, and are %v", before, after)
		}
		return nil
	})
}

// renderPodsOn returns a namespace's running pods, which must be on the nodes,
// at the run's priority, and spread.
func renderPodsOn(t *testing.T, cluster *harness.Cluster, namespace string, nodes []string) []string {
	var names []string
	used := map[string]bool{}
	for _, object := range cluster.List("v1", "Pod", namespace) {
		pod := harness.As[corev1.Pod](t, object)
		if !slices.Contains(nodes, pod.Spec.NodeName) || *pod.Spec.Priority != -1000 {
			t.Errorf("pod %s is on %q at priority %d", pod.Name, pod.Spec.NodeName, *pod.Spec.Priority)
		}
		if pod.Status.Phase == corev1.PodSucceeded {
			continue
		}
		slot := pod.GenerateName + pod.Spec.NodeName
		if used[slot] {
			t.Errorf("two pods of %s are on %s", pod.GenerateName, pod.Spec.NodeName)
		}
		names, used[slot] = append(names, pod.Name), true
	}
	if len(names) == 0 {
		t.Errorf("no pod runs in %s", namespace)
	}
	return names
}
