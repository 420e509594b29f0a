package fn_test

import (
	"strings"
	"testing"

	"github.com/krm-harness/krm-harness/fn"
	"github.com/krm-harness/krm-harness/internal/testutil"
)

func TestPruneLeavesADroppedWorkloadOutOfTheProof(t *testing.T) {
	const earlierPush = `
{apiVersion: v1, kind: ResourceQuota, metadata: {name: qualification-ceiling, namespace: qual-7},
 spec: {hard: {requests.cpu: "99"}}, status: {used: {requests.cpu: "99"}}}
---
{apiVersion: v1, kind: Pod, spec: {nodeName: worker-1, containers: [{name: app, resources: {requests: {cpu: 99}}}]},
 status: {phase: Running}, metadata: {
 name: old-5d8f7c9b6d-x2x4z, namespace: qual-7, labels: {app: old, krm-harness.dev/qualification-run: pr-7},
 ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: old-5d8f7c9b6d, uid: u, controller: true}]}}`
	example := testutil.Root("examples", "overlays", "minimal")
	for _, prune := range []bool{false, true} {
		result, err := fn.Render(t.Context(), fn.RenderOptions{
			Config: fn.Source{Path: example + "/qualification.yaml"}, Base: fn.Paths(example + "/base"), Prune: prune,
			Inventory: []fn.Source{{Path: "earlier.yaml", Reader: strings.NewReader(earlierPush)}},
			Set:       []string{"metadata.name=pr-7", "spec.namespace=qual-7"},
		})
		if err != nil {
			t.Fatal(err)
		}
		if result.Report.Proof == nil || result.Report.OK != prune {
			t.Errorf("prune %v: %+v", prune, result.Report.Findings)
		}
	}
}
