package workload

import (
	"fmt"
	"strings"
	"testing"

	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/load"
	"github.com/krm-harness/krm-harness/internal/manifest"
)

func parse(t *testing.T, documents ...string) []*manifest.Object {
	t.Helper()
	objects, _, err := load.Manifests(t.Context(),
		[]load.Source{{Path: "in.yaml", Reader: strings.NewReader("---\n" + strings.Join(documents, "\n---\n"))}})
	if err != nil {
		t.Fatal(err)
	}
	return objects
}

const oneContainer = "containers: [{name: app}]"

func controller(kind, spec, pod string) string {
	group := "apps"
	if kind == Job {
		group = "batch"
	}
	return fmt.Sprintf("{apiVersion: %s/v1, kind: %s, metadata: {name: w}, spec: {selector: {matchLabels: {app: w}}, template: {metadata: "+
		"{labels: {app: w}}, spec: {%s}}, %s}}", group, kind, pod, spec)
}

const autoscaler = "{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: h}, spec: {scaleTargetRef: {kind: " +
	"Deployment, name: w}, maxReplicas: 10}}"

func TestPeak(t *testing.T) {
	for _, c := range []struct{ kind, spec, want string }{
		{Deployment, "", "2: 1 replica + 1 surge"},
		{Deployment, "replicas: 5", "7: 5 replicas + 2 surge"},
		{Deployment, "replicas: 0", "0: 0 replicas"},
		{Deployment, "replicas: 2, strategy: {rollingUpdate: {maxSurge: 9}}", "4: 2 replicas + 2 surge"},
		{Deployment, "replicas: 2, strategy: {type: Recreate}", "2: 2 replicas"},
		{StatefulSet, "replicas: 3", "3: 3 replicas"},
		{DaemonSet, "", "5: 5 nodes"},
		{DaemonSet, "updateStrategy: {rollingUpdate: {maxSurge: 30%, maxUnavailable: 0}}", "7: 5 nodes + 2 surge"},
		{Job, "parallelism: 4", "4: parallelism 4"},
	} {
		workloads, findings := Read(parse(t, controller(c.kind, c.spec, oneContainer)), inventory.DefaultVersion)
		pods, why := workloads[0].Peak(5)
		if got := fmt.Sprintf("%d: %s", pods, why); got != c.want || len(findings) > 0 {
			t.Errorf("%s {%s}: got %q and %v, want %q", c.kind, c.spec, got, findings, c.want)
		}
	}
}

func TestAnAutoscalerFindsARenamedWorkload(t *testing.T) {
	objects := parse(t, controller(Deployment, "", oneContainer), autoscaler)
	objects[0].Get("metadata", "name").SetString("w-suffix")
	objects[0].FormerNames = []string{"w"}
	if workloads, _ := Read(objects, inventory.DefaultVersion); workloads[0].Replicas != 10 {
		t.Errorf("got %d replicas, want the autoscaler's 10", workloads[0].Replicas)
	}
}
