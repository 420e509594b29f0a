package sim

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/krm-harness/krm-harness/internal/prove/model"
	"github.com/krm-harness/krm-harness/internal/prove/provetest"
)

// run takes the first possible step until there is none, with additions or removals first, and returns the range of the number of pods.
func run(s *State, w *model.Workload, hasty bool) (fewest, most int) {
	fewest = w.Size
	for h := (Horizon{Most: 1}); ; {
		moves := s.Removals(s.Additions(nil, w, h), w, h)
		if len(moves) == 0 {
			return fewest, most
		}
		if hasty {
			moves = moves[len(moves)-1:]
		}
		s.Apply(moves[0])
		fewest, most = min(fewest, len(s.Hosted[0])), max(most, len(s.Hosted[0]))
	}
}

func TestAnUpdateKeepsToItsStrategyAndCanBeTakenBack(t *testing.T) {
	for _, c := range []struct {
		kind, strategy string
		want           [2]int
	}{
		{"Deployment", "", [2]int{3, 5}},
		{"Deployment", provetest.NoSurge, [2]int{3, 4}},
		{"Deployment", provetest.Recreate, [2]int{0, 4}},
		{"StatefulSet", "", [2]int{3, 4}},
	} {
		objects := provetest.ReadManifests(t, provetest.Source(provetest.Controller(c.kind, "web", "1", "replicas: 4, "+c.strategy, "")))
		cluster, _ := model.NewCluster(provetest.ReadInventory(t, provetest.Source(provetest.Nodes(1, "9"))), objects, "")
		world := NewWorld(model.New(cluster, model.Options{}))
		s, w := NewState(world), world.Workloads[0]
		var got [2]int
		for i, hasty := range []bool{true, false} {
			s.Begin(world.Apply(), world.Workloads, model.Anywhere)
			run(s, w, false)
			s.Begin(world.Roll(), world.Workloads, model.Anywhere)
			fewest, most := run(s, w, hasty)
			if got[i] = []int{fewest, most}[i]; !s.Done(w) {
				t.Errorf("%s %s: the update did not finish", c.kind, c.strategy)
			}
			s.Rewind(0)
		}
		if diff := cmp.Diff(c.want, got) + cmp.Diff(world.Free, s.Left); diff != "" {
			t.Errorf("%s %s (-want +got):\n%s", c.kind, c.strategy, diff)
		}
	}
}
