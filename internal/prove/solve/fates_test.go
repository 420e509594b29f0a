package solve

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/prove/casegen"
	"github.com/krm-harness/krm-harness/internal/prove/model"
	"github.com/krm-harness/krm-harness/internal/prove/sim"
)

// eachAlone is the brute force for the verdict of each workload. An order goes on until no step is possible, and then those that
// have reached the start begin the event. A set of workloads has a bit for each.
type eachAlone struct {
	*bruteForce
	finishing map[string]uint
	stuck     uint
}

func (b *eachAlone) begin(started uint) uint {
	start, finishing := len(b.Trail), started
	workloads := slices.DeleteFunc(slices.Clone(b.Workloads), func(w *model.Workload) bool { return started>>w.ID&1 == 0 })
	for _, node := range b.Variants(b.scenario.Event, workloads) {
		b.Begin(b.scenario.Event, workloads, node)
		finishing &= b.visit(started)
		b.Rewind(start)
	}
	return finishing
}

func (b *eachAlone) visit(started uint) (finishing uint) {
	key := fmt.Sprint(started, b.key(false))
	if finishing, seen := b.finishing[key]; seen || len(b.finishing) > bruteForceStates {
		return finishing
	}
	var moves []sim.Move
	for _, w := range b.Workloads {
		h := sim.Horizon{Most: math.MaxInt}
		moves = b.Removals(b.Additions(moves, w, h), w, h)
	}
	if b.AllDone(b.Workloads) || !slices.ContainsFunc(moves, func(mv sim.Move) bool { return !mv.Optional }) {
		for _, w := range b.Workloads {
			if b.Done(w) {
				finishing |= 1 << w.ID
			} else if !b.Held(w) {
				b.stuck |= 1 << w.ID
			}
		}
		if started == 0 && finishing != 0 {
			finishing = b.begin(finishing)
		}
	}
	for _, mv := range moves {
		b.Apply(mv)
		finishing |= b.visit(started)
		b.Rewind(len(b.Trail) - 1)
	}
	b.finishing[key] = finishing
	return finishing
}

// compareFates holds each workload's verdict to the brute force. It does so with so few steps too that no survey makes up for a
// wrong shortcut.
func (seen tally) compareFates(t *rapid.T, exports, manifests string, options model.Options, names ...string) {
	world := worldOf(t, exports, manifests, options)
	for _, name := range names {
		plain := withoutShortcuts(sim.NewWorld(model.New(world.Cluster, options)))
		b := &eachAlone{bruteForce: &bruteForce{State: sim.NewState(plain), scenario: scenarioOf(plain, name)}, finishing: map[string]uint{}}
		var finishing uint
		if b.scenario.Start == nil {
			finishing = b.begin(1<<len(b.Workloads) - 1)
		} else {
			b.Begin(b.scenario.Start, b.Workloads, model.Anywhere)
			finishing = b.visit(0)
		}
		if len(b.finishing) > bruteForceStates {
			return
		}
		for _, steps := range []int{SearchSteps, 15} {
			z, scenario, worst := New(world, Options{}), scenarioOf(world, name), v1alpha1.Fits
			whole := Worst(z.Solve(scenario))
			z.options.Steps = steps
			for w, fate := range z.Fates(scenario, func(*model.Workload) bool { return true }) {
				stuck, finishes, got := b.stuck>>w.ID&1 == 1, finishing>>w.ID&1 == 1, fate.Verdict()
				// A workload behind a stage that is stuck never has its turn.
				exact := steps == SearchSteps && len(w.After) == 0 && (name != "drain" || len(fate.Group.Workloads) == len(withPods(world)))
				right := map[v1alpha1.Fit]bool{
					v1alpha1.Fits: !stuck, v1alpha1.AtRisk: (stuck || len(w.After) > 0) && (finishes || !exact), v1alpha1.FitUnknown: !exact,
					v1alpha1.DoesNotFit: !finishes || fate.Shared && (stuck || !exact),
				}
				if worst = worst.Worse(got); !right[got] {
					t.Fatalf("%s, with %d steps: %s is %s, but by brute force stuck is %t and finishes is %t\n%s\n%s",
						name, steps, w, got, stuck, finishes, exports, manifests)
				}
				if len(fate.Group.Workloads) > 1 && fate.Group.Verdict() != v1alpha1.Fits {
					seen[fmt.Sprint(got, " among rivals")]++
				}
			}
			if worst != whole {
				t.Fatalf("%s, with %d steps: the worst workload is %s, and the whole %s\n%s\n%s", name, steps, worst, whole, exports, manifests)
			}
		}
	}
}

func TestEachWorkloadsVerdictAgreesWithBruteForce(t *testing.T) {
	seen := tally{}
	generated(t, []casegen.Options{
		{Nodes: 3, Workloads: 3, Replicas: 2, Drain: true, Hooks: true},
		{Nodes: 3, Workloads: 3, Replicas: 2, Upgrade: true, Volumes: true, Hooks: true},
	}, func(t *rapid.T, c casegen.Case) {
		seen.compareFates(t, c.Inventory, c.Manifests(), model.Options{}, "install", "rollout", "drain")
		if export := installed(t, c); c.Next != "" && export != "" &&
			!isDoubted(worldOf(t, export, c.Next, model.Options{Start: model.ToUpgrade})) {
			seen.compareFates(t, export, c.Next, model.Options{Start: model.ToUpgrade}, "upgrade")
			seen.compare(t, export, c.Next, model.Options{Start: model.ToUpgrade}, "upgrade")
		}
		seen.compare(t, c.Inventory, c.Manifests(), model.Options{}, "install", "rollout")
	})
	seen.require(t, 2, "fits among rivals", "at-risk among rivals", "does-not-fit among rivals")
}
