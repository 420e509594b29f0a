package certificate

import (
	"fmt"
	"testing"

	"github.com/krm-harness/krm-harness/internal/prove/model"
	"github.com/krm-harness/krm-harness/internal/prove/provetest"
	"github.com/krm-harness/krm-harness/internal/prove/sim"
	"github.com/krm-harness/krm-harness/internal/prove/solve/outlook"
)

func TestTheWorkedExample(t *testing.T) {
	for small, want := range map[int]string{8: "[] []", 9: "[Deployment/default/big] [map[0:3 1:3 2:3]]"} {
		manifests := provetest.Deployment("big", "2", "", "") + provetest.Deployment("small", "1", fmt.Sprint("replicas: ", small), "")
		inv := provetest.ReadInventory(t, provetest.Source(provetest.Nodes(3, "4")))
		cluster, _ := model.NewCluster(inv, provetest.ReadManifests(t, provetest.Source(manifests)), "")
		world, steps := sim.NewWorld(model.New(cluster, model.Options{})), 1_000_000
		var packings []map[int32]int
		unproven := Unproven(outlook.New(world, sim.Scenario{Event: world.Apply()}, world.Workloads), nil, &steps, func(p *Packing) bool {
			packings = append(packings[:0], p.Pods[world.Workloads[1]])
			return false
		})
		if got := fmt.Sprint(unproven, packings); got != want {
			t.Errorf("with %d small pods: got %s, want %s", small, got, want)
		}
	}
}
