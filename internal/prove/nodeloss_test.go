package prove

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestNodeLoss(t *testing.T) {
	budget := func(name, spec string) string {
		return object("policy/v1", "PodDisruptionBudget", name, "spec: {selector: {matchLabels: {app: web}}, "+spec+"}")
	}
	one, two := deployment("web", "1", recreate, ""), deployment("web", "1", "replicas: 2, "+noSurge, "")
	type outcome struct {
		Surviving         int
		CanMove, CanDrain bool
	}
	for _, c := range []struct {
		name, exports, manifests string
		want                     outcome
	}{
		{"one replica and minAvailable 1 allow no drain", nodes(2, "2"), one + budget("b", "minAvailable: 1"), outcome{0, true, false}},
		{"two replicas do", nodes(2, "2"), two + budget("b", "minAvailable: 1"), outcome{1, true, true}},
		{"a percentage is rounded up", nodes(2, "2"), two + budget("b", "minAvailable: 51%"), outcome{1, true, false}},
		{"the cluster's budget counts too", nodes(2, "2") + budget("b", "maxUnavailable: 0"), two, outcome{1, true, false}},
		{"two budgets forbid eviction", nodes(2, "2"), two + budget("a", "minAvailable: 1") + budget("b", "minAvailable: 1"),
			outcome{1, true, false}},
		{"full nodes take no more", nodes(2, "1"), two, outcome{1, false, true}},
		{"a second eviction waits for a replacement", nodes(1, "2"), two + budget("b", "maxUnavailable: 1"), outcome{0, false, false}},
		{"a lost node stays a domain", nodes(2, "9"), deployment("web", "1", "replicas: 2", spreads(constraint(hostname, "web", ""))),
			outcome{1, false, true}},
		{"unless taints are honoured", nodes(2, "9"),
			deployment("web", "1", "replicas: 2", spreads(constraint(hostname, "web", "nodeTaintsPolicy: Honor"))), outcome{1, true, true}},
		{"nothing replaces a bare Pod", nodes(2, "9"), resident("p", "", "1", "", ""), outcome{0, false, true}},
	} {
		t.Run(c.name, func(t *testing.T) {
			proof, _ := prove(t, c.exports, c.manifests)
			loss := proof.NodeLoss[0]
			if diff := cmp.Diff(c.want, outcome{loss.Workloads[0].Surviving, loss.CanMove, loss.DrainAllowed}); diff != "" {
				t.Errorf("%v (-want +got):\n%s", loss.Reasons, diff)
			}
		})
	}
}
