package model

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/krm-harness/krm-harness/internal/prove/provetest"
)

func modelOf(t *testing.T, exports, manifests string, start Start) *Model {
	t.Helper()
	inv, objects := provetest.ReadInventory(t, provetest.Source(exports)), provetest.ReadManifests(t, provetest.Source(manifests))
	c, findings := NewCluster(inv, objects, "")
	if c == nil {
		t.Fatal(findings)
	}
	return New(c, Options{Start: start})
}

func TestEachRevisionHasItsOwnRequests(t *testing.T) {
	const owned = "labels: {app: web}, ownerReferences: [{kind: ReplicaSet, name: web-5d4f, controller: true}]"
	exports := provetest.Nodes(1, "4") + provetest.Resident("old", "n1", "3", owned, "") + provetest.Resident("other", "n1", "500m", "", "")
	for start, want := range map[Start]map[Generation]int64{
		Empty: {UpToDate: 1000, Upcoming: 1000}, ToUpgrade: {Outdated: 3000, UpToDate: 1000}, AsRunning: {UpToDate: 3000},
	} {
		m, got := modelOf(t, exports, provetest.Deployment("web", "1", "", ""), start), map[Generation]int64{}
		for _, r := range m.Revisions {
			got[r.Generation] = r.Request[1]
		}
		if diff := cmp.Diff(want, got); diff != "" || m.Free[0][1] != 3500 {
			t.Errorf("start %d: %dm are free, and the requests are (-want +got):\n%s", start, m.Free[0][1], diff)
		}
	}
}

func TestABudgetAllowsWhatItsControllerDoes(t *testing.T) {
	for bound, want := range map[string]int{"minAvailable: 1": 2, "minAvailable: 50%": 1, "maxUnavailable: 10%": 1, "minAvailable: 9": 0,
		"": 0} {
		budget := provetest.Object("policy/v1", "PodDisruptionBudget", "b", "spec: {selector: {matchLabels: {app: web}}, "+bound+"}")
		m := modelOf(t, provetest.Nodes(1, "4"), provetest.Deployment("web", "1", "replicas: 3", "")+budget, Empty)
		if got := m.Workloads[0].Current.Budgets[0].Allows; got != want {
			t.Errorf("%q lets %d of 3 pods be down, want %d", bound, got, want)
		}
	}
}
