package forecast_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/krm-harness/krm-harness/fn"
	"github.com/krm-harness/krm-harness/fn/v1alpha1"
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

func scenarios(t *testing.T, inventory, manifests string) v1alpha1.Scenarios {
	report, err := fn.Prove(t.Context(), fn.ProveOptions{
		Inventory: []fn.Source{{Path: "nodes.yaml", Reader: strings.NewReader(inventory)}},
		Manifests: []fn.Source{{Path: "run.yaml", Reader: strings.NewReader(manifests)}},
	})
	if err != nil {
		t.Fatal(err)
	}
	return report.Scenarios
}

func TestReplicasMostlyFollowANewVolumeButTheirSuccessorsDoNot(t *testing.T) {
	const class = `---
{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: disk}, provisioner: disk, volumeBindingMode: WaitForFirstConsumer}
`
	const claim = `---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data},
 spec: {storageClassName: disk, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
`
	web := deployment("web", 2, "1", "volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]")
	s := scenarios(t, node("a", "4", "")+node("b", "4", "")+class, claim+web)
	if f := s.Install.Forecast; f == nil || f.Finished != f.Runs*3/4 {
		t.Errorf("the install: got %+v, want the runs with bursts to finish", s.Install)
	}
	if f := s.Rollout.Forecast; f == nil || f.Finished != 0 || !strings.Contains(f.SticksMost.Reason, "Multi-Attach") {
		t.Errorf("the rollout: got %+v, want every run to stick on the volume", s.Rollout)
	}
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
		switch f := scenarios(t, c.nodes, big+c.small).Install.Forecast; {
		case f == nil || f.Finished == 0 || (f.Finished == f.Runs) != c.finishes:
			t.Errorf("%s: got %+v, want always finished to be %t", c.name, f, c.finishes)
		case !c.finishes && (!strings.HasSuffix(f.SticksMost.Workload, "/big") || f.SticksMost.Runs != f.Runs-f.Finished):
			t.Errorf("%s: sticks most at %+v, want big each time", c.name, f.SticksMost)
		}
	}
}
