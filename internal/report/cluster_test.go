package report

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
)

func TestClusterSectionDrawsEveryNodeAndListsTheTroubledOnes(t *testing.T) {
	s := clusterSection(&v1alpha1.ClusterMap{Zones: []v1alpha1.Zone{{
		Name: "a", Verdict: v1alpha1.DoesNotFit, Down: []string{"StatefulSet/shop/db"},
		Room: []v1alpha1.ZoneRoom{{Name: "cpu", Needs: 1500, Free: 4000}, {Name: "pods", Needs: 3}},
		Nodes: []v1alpha1.ZoneNode{
			{Name: "a1", Verdict: v1alpha1.Fits, Pods: 2, EmptyDirPods: 1},
			{Name: "a2", Verdict: v1alpha1.DoesNotFit, Pods: 1, HeldBy: []string{"PodDisruptionBudget/shop/web"}},
			{Name: "a3", Verdict: v1alpha1.Fits, Pods: 1, Down: []string{"Deployment/shop/pinned"}},
		},
	}}})
	want := []board{{"a", "does-not-fit", "its loss can take down shop/db; needs 1500m cpu, with 4 free elsewhere", []tile{
		{"a1", "fits", []string{"2 pods to evict, 1 with an emptyDir"}},
		{"a2", "does-not-fit", []string{"held by the budget shop/web", "1 pod to evict"}},
		{"a3", "warning", []string{"its drain can take down shop/pinned", "1 pod to evict"}},
	}}}
	if diff := cmp.Diff(want, s.Boards); diff != "" || len(s.Rows) != 3 {
		t.Errorf("got %d rows, want the zone and two nodes; boards (-want +got):\n%s", len(s.Rows), diff)
	}
}
