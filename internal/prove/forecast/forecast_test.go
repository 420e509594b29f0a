package forecast_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/krm-harness/krm-harness/fn"
)

func node(name, cpu, spec string) string {
	return fmt.Sprintf(`---
{apiVersion: v1, kind: Node, metadata: {name: %[1]s, labels: {kubernetes.io/hostname: %[1]s}}, spec: {%[3]s},
 status: {allocatable: {cpu: %[2]q, memory: 8Gi, pods: "110"}, conditions: [{type: Ready, status: "True"}]}}
`, name, cpu, spec)
}

func deployment(name string, replicas int, cpu, spec string) string {
	return fmt.Sprintf(`---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: %[1]s}, spec: {
 replicas: %[2]d, selector: {matchLabels: {app: %[1]s}}, template: {metadata: {labels: {app: %[1]s}}, spec: {
 containers: [{name: app, image: app, resources: {requests: {cpu: %[3]q}}}], %[4]s}}}}
`, name, replicas, cpu, spec)
}

// In each case big needs all of node a, and sticks if a pod of small gets there first.
func TestTheSchedulersScoresDecideHowOftenItSticks(t *testing.T) {
	const (
		onA       = "nodeSelector: {kubernetes.io/hostname: a}"
		shunned   = "taints: [{key: spare, effect: PreferNoSchedule}]"
		is        = "{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [b]}]}"
		prefersB  = "affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, preference: " + is + "}]}}"
		bySelf    = "topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: small}}"
		soft      = "preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, podAffinityTerm: {" + bySelf + "}}]"
		spread    = "topologySpreadConstraints: [{maxSkew: 1, whenUnsatisfiable: ScheduleAnyway, " + bySelf + "}]"
		sometimes = false
		always    = true
	)
	big := deployment("big", 1, "4", onA)
	for _, c := range []struct {
		name, nodes, small string
		finishes           bool
	}{
		{"the emptier node wins", node("a", "4", "") + node("b", "32", ""), deployment("small", 1, "1", ""), always},
		{"the fuller node loses", node("a", "4", "") + node("b", "2", ""), deployment("small", 1, "1", ""), sometimes},
		{"a tie is broken at random", node("a", "4", "") + node("b", "4", ""), deployment("small", 1, "1", ""), sometimes},
		{"a soft taint outweighs room", node("a", "4", shunned) + node("b", "2", ""), deployment("small", 1, "1", ""), always},
		{"so does a preferred node", node("a", "4", "") + node("b", "2", ""), deployment("small", 1, "1", prefersB), always},
		{"replicas are spread unasked", node("a", "4", "") + node("b", "32", ""), deployment("small", 2, "1", ""), sometimes},
		{"and when asked", node("a", "4", "") + node("b", "32", ""), deployment("small", 2, "1", spread), sometimes},
		{"and by anti-affinity", node("a", "4", "") + node("b", "32", ""),
			deployment("small", 2, "3", "affinity: {podAntiAffinity: {"+soft+"}}"), sometimes},
		{"affinity holds them together", node("a", "4", "") + node("b", "32", ""),
			deployment("small", 2, "1", "affinity: {podAffinity: {"+soft+"}}"), always},
	} {
		report, err := fn.Prove(t.Context(), fn.ProveOptions{
			Inventory: []fn.Source{{Path: "nodes.yaml", Reader: strings.NewReader(c.nodes)}},
			Manifests: []fn.Source{{Path: "run.yaml", Reader: strings.NewReader(big + c.small)}},
			Scenarios: []string{"install"},
		})
		if err != nil {
			t.Fatal(err)
		}
		switch f := report.Scenarios.Install.Forecast; {
		case f == nil || f.Finished == 0 || (f.Finished == f.Runs) != c.finishes:
			t.Errorf("%s: got %+v, want always finished to be %t", c.name, f, c.finishes)
		case !c.finishes && (!strings.HasSuffix(f.SticksMost.Workload, "/big") || f.SticksMost.Runs != f.Runs-f.Finished):
			t.Errorf("%s: sticks most at %+v, want big each time", c.name, f.SticksMost)
		}
	}
}
