//go:build e2e

package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/krm-harness/krm-harness/test/e2e/harness"
)

// liveLoad has a pod with each field that is read, an empty selector among them.
const liveLoad = `
apiVersion: v1
kind: Pod
metadata: {name: rich, namespace: load, labels: {app: rich}}
spec:
  nodeName: live-1
  activeDeadlineSeconds: 9000
  resources: {limits: {memory: 1Gi}}
  affinity:
    podAntiAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
      - {topologyKey: kubernetes.io/hostname, labelSelector: {}, namespaceSelector: {}}
  initContainers: [{name: side, image: side, restartPolicy: Always, resources: {requests: {cpu: 50m}}}]
  containers:
  - name: app
    image: app
    env: [{name: URL, value: "postgres://app:hunter2@db"}]
    ports: [{containerPort: 80, hostPort: 8080}]
    resources: {requests: {cpu: 250m, memory: 64Mi}}
---
apiVersion: v1
kind: LimitRange
metadata: {name: most, namespace: load}
spec: {limits: [{type: PersistentVolumeClaim, max: {storage: 1Gi}}]}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: reader, namespace: load}
`

func TestALiveInventoryEqualsThatOfAnExport(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t)
	cluster.Kubelet.Pause()
	cluster.AddNode("live-1")
	cluster.CreateNamespace("load")
	cluster.Create(liveLoad)
	const overOnePage = 510
	var pods strings.Builder
	for i := range overOnePage {
		fmt.Fprintf(&pods, "---\n{apiVersion: v1, kind: Pod, metadata: {name: p%d, namespace: load}, "+
			"spec: {nodeName: live-1, containers: [{name: a, image: a}]}}\n", i)
	}
	cluster.Create(pods.String())
	admin := harness.Binary(t).WithKubeconfig(cluster.Kubeconfig)

	dir := filepath.Join(t.TempDir(), "export")
	admin.MustRun("export", "--for", "prove", "--output", dir)
	live := admin.MustRun("inventory", "--live")
	if diff := cmp.Diff(admin.MustRun("inventory", dir), live); diff != "" {
		t.Errorf("(-export +live):\n%s", diff)
	}
	byKubectl := admin.WithStdin(cluster.Kubectl("get", "nodes,pods", "--all-namespaces", "-o", "json")).MustRun("inventory", "-")
	if diff := cmp.Diff(inventoryList(byKubectl, "pods"), inventoryList(live, "pods")); diff != "" ||
		!strings.Contains(live, "namespaceSelector: {}") {
		t.Errorf("(-kubectl +live):\n%s\n%s", diff, live)
	}

	reader := harness.Binary(t).WithKubeconfig(cluster.ServiceAccountKubeconfig("load", "reader"))
	allow := func(resource string) {
		cluster.Kubectl("create", "clusterrole", "list-"+resource, "--verb=list", "--resource="+resource)
		cluster.Kubectl("create", "clusterrolebinding", "list-"+resource, "--clusterrole=list-"+resource, "--serviceaccount=load:reader")
	}
	expect := func(code int, want string) {
		harness.Eventually(t, want, func() error {
			if r := reader.Run("inventory", "--live"); r.Code != code || !strings.Contains(r.Stderr, want) {
				return fmt.Errorf("exit %d: %s", r.Code, r.Stderr)
			}
			return nil
		})
	}
	allow("nodes")
	expect(2, "listing the cluster's pods: Error from server (Forbidden): pods is forbidden")
	allow("pods")
	expect(0, "inventory-incomplete")
}

// inventoryList returns the lines of one list in an Inventory's spec.
func inventoryList(inventory, key string) (lines []string) {
	_, rest, _ := strings.Cut(inventory, "\n  "+key+":\n")
	for line := range strings.Lines(rest) {
		if !strings.HasPrefix(line, "  - ") && !strings.HasPrefix(line, "    ") {
			break
		}
		lines = append(lines, line)
	}
	return lines
}
