//go:build e2e

package e2e

import (
	"errors"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/test/e2e/harness"
)

const harnessWorkloads = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      initContainers: [{name: setup, image: app}, {name: proxy, image: app, restartPolicy: Always}]
      containers: [{name: app, image: app}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: once}
spec:
  template:
    spec: {restartPolicy: Never, containers: [{name: app, image: app}]}
`

func TestHarnessRollsOutOnlyWhileItsKubeletRuns(t *testing.T) {
	t.Parallel()
	c := harness.Start(t)
	node := c.AddNodes(`{"apiVersion": "v1", "kind": "NodeList", "items": [{
		"metadata": {"name": "exported", "resourceVersion": "7"}, "spec": {"podCIDR": "redacted"},
		"status": {"addresses": [{"type": "InternalIP", "address": "192.0.2.1"}], "allocatable": {"pods": "10"}}}]}`)[0]
	if status := harness.As[corev1.Node](t, node).Status; len(status.Addresses) > 0 || status.Allocatable.Pods().Value() != 10 {
		t.Fatalf("want the exported status less its addresses, got %+v", status)
	}

	c.Kubelet.Pause()
	workloads := c.Apply(harnessWorkloads)
	harness.Eventually(t, "three bound pods", func() error {
		if len(c.Kubectl("get", "pods", "-o", "jsonpath={.items[*].spec.nodeName}")) < len("exported exported exported") {
			return errors.New("some are missing or unbound")
		}
		return nil
	})
	if c.RolledOut(workloads...) == nil {
		t.Fatal("rolled out while the kubelet was paused")
	}

	c.Kubelet.Resume()
	c.WaitForRollout(workloads...)
	c.Patch(workloads[0], "spec: {template: {metadata: {annotations: {revision: next}}}}")
	c.WaitForRollout(workloads...)

	nobody := c.KubectlProgram().WithKubeconfig(c.ServiceAccountKubeconfig("default", "default"))
	if got := nobody.Run("auth", "can-i", "get", "secrets"); got.Stdout != "no\n" {
		t.Errorf("a service account with no role: got %+v, want no", got)
	}
}
