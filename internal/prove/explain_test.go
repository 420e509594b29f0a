package prove

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
)

func TestAProofShowsPlacementAndLoad(t *testing.T) {
	proof, _ := prove(t, nodes(2, "4")+node("n3", "100m", "", "")+resident("r", "n1", "1", "", ""),
		deployment("web", "500m", "replicas: 2", ""))
	const web = "Deployment/default/web"
	want := []v1alpha1.PodPlacement{{Pod: "web-0", Node: "n2", Workload: web}, {Pod: "web-1", Node: "n1", Workload: web}}
	if diff := cmp.Diff(want, proof.Scenarios.Install.Placement); diff != "" {
		t.Errorf("placement (-want +got):\n%s", diff)
	}
	if diff := cmp.Diff(map[string][]string{web: {"n1", "n2"}}, proof.FeasibleNodes); diff != "" {
		t.Errorf("feasible nodes (-want +got):\n%s", diff)
	}
	if diff := cmp.Diff(v1alpha1.ResourceUsage{Name: "cpu", Allocatable: 4000, Peak: 1000}, proof.NodeUsage[1].Resources[0]); diff != "" {
		t.Errorf("n2 at its peak (-want +got):\n%s", diff)
	}
}

func TestAtRiskShowsTheFailingOrder(t *testing.T) {
	proof, _ := prove(t, node("n1", "3", "", "")+node("n2", "2", "", ""),
		deployment("small", "2", recreate, "")+deployment("big", "3", recreate, ""))
	if diff := cmp.Diff([]string{"small-0 is scheduled on n1"}, proof.Scenarios.Install.FailingOrder); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestAtRiskSaysWhoTookTheRoomAndChartsThatState(t *testing.T) {
	proof, findings := prove(t, node("n1", "3", "", "")+node("n2", "2", "", "")+resident("r", "n2", "0", "", ""),
		deployment("small", "2", recreate, "")+deployment("big", "3", recreate, ""))
	if len(findings) != 1 || !strings.HasSuffix(findings[0].Message, "the room that it needed on n1 went to small (1 pod)") ||
		strings.Contains(findings[0].Fix, "cpu") {
		t.Errorf("got %v", findings)
	}
	if usage := proof.NodeUsage; len(usage) != 2 || usage[0].Resources[0].Peak != 2000 || usage[1].Resources[0].Peak != 0 {
		t.Errorf("got the chart %v, want the small pod on n1, and n2 empty", usage)
	}
}

func TestAFindingCoversTheWholeProblem(t *testing.T) {
	runVerdictCases(t, []verdictCase{
		{"several pods lack a place", nodes(1, "2"), deployment("web", "1", "replicas: 5", ""), neitherFits,
			"it needs 5 pods at once, and the nodes can take only 2"},
		{"a DaemonSet lacks several nodes", node("a", "1", "", "") + node("b", "1500m", "", ""), controller("DaemonSet", "agent", "2", "", ""),
			neitherFits,
			"on a it requests 2 cpu and 1 cpu is free; it also lacks a pod on b"},
		{"the anti-affinity is another pod's", nodes(1, "4") + resident("r", "n1", "0", "", affinity("podAntiAffinity", hostname, "web", "")),
			deployment("web", "1", "", ""), neitherFits,
			"the anti-affinity of a pod in namespace default"},
		{"one pod is not plural", nodes(1, "4"), deployment("web", "1", "", "") + quota(`hard: {pods: "0"}`), neitherFits, "need 1 pod at once"},
	})
}
