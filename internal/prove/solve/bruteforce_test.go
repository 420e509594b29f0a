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
	"github.com/krm-harness/krm-harness/internal/prove/provetest"
	"github.com/krm-harness/krm-harness/internal/prove/sim"
	"github.com/krm-harness/krm-harness/internal/prove/solve/certificate"
	"github.com/krm-harness/krm-harness/internal/prove/solve/outlook"
	"github.com/krm-harness/krm-harness/internal/testutil"
)

func worldOf(t provetest.Failer, exports, manifests string, options model.Options) *sim.World {
	inv, objects := provetest.ReadInventory(t, provetest.Source(exports)), provetest.ReadManifests(t, provetest.Source(manifests))
	c, findings := model.NewCluster(inv, objects, "")
	if c == nil {
		t.Fatalf("the case is invalid: %v\n%s", findings, manifests)
	}
	return sim.NewWorld(model.New(c, options))
}

func scenarioOf(world *sim.World, name string) sim.Scenario {
	switch name {
	case "rollout":
		return sim.Scenario{Start: world.Apply(), Event: world.Roll()}
	case "drain":
		return sim.Scenario{Start: world.Apply(), Event: world.Drain()}
	}
	return sim.Scenario{Event: world.Apply()}
}

func withPods(world *sim.World) []*model.Workload {
	return slices.DeleteFunc(slices.Clone(world.Workloads), func(w *model.Workload) bool { return !w.HasPods() })
}

// certified, shortfallOf and searched each give one kind of evidence, for all the workloads together, where other evidence would come
// first.
func certified(world *sim.World, scenario sim.Scenario) bool {
	steps := SearchSteps
	return (scenario.Start == nil || certified(world, sim.Scenario{Event: scenario.Start})) &&
		len(certificate.Unproven(outlook.New(world, scenario, withPods(world)), nil, &steps,
			func(*certificate.Packing) bool { return false })) == 0
}

func shortfallOf(world *sim.World, scenario sim.Scenario) *Shortfall {
	return shortfall(outlook.New(world, scenario, withPods(world)))
}

func searched(world *sim.World, scenario sim.Scenario, steps int) *Evidence {
	a := &attempt{Solver: New(world, Options{}), Scenario: scenario, Evidence: &Evidence{Workloads: withPods(world)},
		left: &allowance{searching: steps}}
	a.search()
	return a.Evidence
}

// bruteForce tries every order of all the workloads together, with no shortcut: every
// pod is created before it binds, lingers when it leaves, and knows its own node.
type bruteForce struct {
	*sim.State
	scenario sim.Scenario
	finishes map[string]bool
	stuck    bool
}

const bruteForceStates = 10_000

// withoutShortcuts spoils a world for all but a brute force.
func withoutShortcuts(world *sim.World) *sim.World {
	for _, w := range world.Workloads {
		if w.Tracked = true; w.Finishes() && w.Size > 0 {
			w.Total = w.Completions
		}
	}
	for _, r := range world.Revisions {
		r.Lingers = true
	}
	return world
}

// bruteForceVerdict spoils the world. It returns "" if there are too many states.
func bruteForceVerdict(world *sim.World, scenario sim.Scenario) v1alpha1.Fit {
	b := &bruteForce{State: sim.NewState(withoutShortcuts(world)), scenario: scenario, finishes: map[string]bool{}}
	var finishes bool
	if scenario.Start == nil {
		finishes = b.everyVariant()
	} else {
		b.Begin(scenario.Start, b.Workloads, model.Anywhere)
		finishes = b.visit(false)
	}
	switch {
	case len(b.finishes) > bruteForceStates:
		return ""
	case !finishes:
		return v1alpha1.DoesNotFit
	case b.stuck:
		return v1alpha1.AtRisk
	}
	return v1alpha1.Fits
}

func (b *bruteForce) everyVariant() bool {
	all, start := true, len(b.Trail)
	for _, node := range b.Variants(b.scenario.Event, b.Workloads) {
		b.Begin(b.scenario.Event, b.Workloads, node)
		all = b.visit(true) && all
		b.Rewind(start)
	}
	return all
}

func (b *bruteForce) key(begun bool) string {
	key := append(appendFlag(nil, begun), byte(b.Cordoned))
	for _, r := range b.Revisions {
		key = appendFlag(key, b.Event(r.Workload).Drains)
		for stage := range model.Stages {
			start := len(key)
			for _, pod := range b.At(r, stage) {
				key = append(key, byte(pod.Node+2+16*pod.Ordinal))
			}
			slices.Sort(key[start:])
			key = append(key, 0)
		}
	}
	for _, volume := range b.Volumes {
		if key = append(key, 0); volume != nil {
			key[len(key)-1] = byte(volume.ID + 1)
		}
	}
	return string(key)
}

func (b *bruteForce) visit(begun bool) bool {
	key := b.key(begun)
	if finishes, seen := b.finishes[key]; seen || len(b.finishes) > bruteForceStates {
		return finishes
	}
	var moves []sim.Move
	for _, w := range b.Workloads {
		h := sim.Horizon{Most: math.MaxInt}
		moves = b.Removals(b.Additions(moves, w, h), w, h)
	}
	start, done := len(b.Trail), b.AllDone(b.Workloads)
	finishes := done && (begun || b.everyVariant())
	b.stuck = b.stuck || !done && !slices.ContainsFunc(moves, func(mv sim.Move) bool { return !mv.Optional })
	for _, mv := range moves {
		b.Apply(mv)
		finishes = b.visit(begun) || finishes
		b.Rewind(start)
	}
	b.finishes[key] = finishes
	return finishes
}

// tally counts what the cases of a test had, so that it cannot pass on cases that show nothing.
type tally map[string]int

func (seen tally) require(t *testing.T, least int, kinds ...string) {
	t.Log(seen)
	for _, kind := range append(kinds, "fits", "at-risk", "does-not-fit", "certificate", "shortfall") {
		if seen[kind] < least {
			t.Errorf("only %d cases had %s, too few to show anything", seen[kind], kind)
		}
	}
}

// compare holds each kind of evidence, and the solver as a whole, to the brute force.
func (seen tally) compare(t *rapid.T, exports, manifests string, options model.Options, names ...string) {
	world := worldOf(t, exports, manifests, options)
	if kinds := newKeys(sim.NewState(world), world.Workloads, contended(world)).kinds; int(slices.Max(kinds))+1 < len(kinds) {
		seen["merged nodes"]++
	}
	for _, name := range names {
		plain := sim.NewWorld(model.New(world.Cluster, options))
		want := bruteForceVerdict(plain, scenarioOf(plain, name))
		if want == "" {
			seen["too large"]++
			return
		}
		if err := seen.check(world, scenarioOf(world, name), want); err != nil {
			t.Fatalf("%s: brute force says %s, but %v\n%s\n%s", name, want, err, exports, manifests)
		}
	}
}

func (seen tally) check(world *sim.World, scenario sim.Scenario, want v1alpha1.Fit) error {
	seen[string(want)]++
	if certified(world, scenario) {
		if seen["certificate"]++; want != v1alpha1.Fits {
			return fmt.Errorf("it is certified")
		}
	}
	if short := shortfallOf(world, scenario); short != nil {
		if seen["shortfall"]++; want != v1alpha1.DoesNotFit {
			return fmt.Errorf("counting says %q", short.Message)
		}
	}
	if got := searched(world, scenario, SearchSteps).Verdict(); got != want {
		return fmt.Errorf("the search says %s", got)
	}
	if got := Worst(New(world, Options{}).Solve(scenario)); got != want {
		return fmt.Errorf("the solver says %s", got)
	}
	return nil
}

// generated runs a property on cases of each sort.
func generated(t *testing.T, sorts []casegen.Options, property func(*rapid.T, casegen.Case)) {
	testutil.Property(t, func(t *rapid.T) {
		first := rapid.Uint64().Draw(t, "seed")
		for i, options := range sorts {
			// Multiplying scatters the small numbers that rapid favours.
			property(t, casegen.New(first*0x9e3779b97f4a7c15+uint64(i), options))
		}
	})
}

func TestEveryShortcutAgreesWithBruteForce(t *testing.T) {
	seen := tally{}
	generated(t, []casegen.Options{
		{Nodes: 4, Workloads: 2, Replicas: 3, NodeNames: true},
		{Nodes: 3, Workloads: 3, Replicas: 2, NodeNames: true},
		{Nodes: 2, Workloads: 3, Replicas: 4, Spread: true},
		{Nodes: 3, Workloads: 2, Replicas: 4, Spread: true},
	}, func(t *rapid.T, c casegen.Case) {
		seen.compare(t, c.Inventory, c.Manifests(), model.Options{}, "install", "rollout")
	})
	seen.require(t, 20, "merged nodes")
}

func TestDrainsAgreeWithBruteForce(t *testing.T) {
	seen := tally{}
	generated(t, []casegen.Options{
		{Nodes: 4, Workloads: 2, Replicas: 3, Drain: true, NodeNames: true},
		{Nodes: 4, Workloads: 2, Replicas: 3, Drain: true, Spread: true},
	}, func(t *rapid.T, c casegen.Case) {
		seen.compare(t, c.Inventory, c.Manifests(), model.Options{}, "drain")
	})
	seen.require(t, 2)
}

func TestVolumesAgreeWithBruteForce(t *testing.T) {
	seen := tally{}
	generated(t, []casegen.Options{
		{Nodes: 4, Workloads: 2, Replicas: 2, Volumes: true, Drain: true},
		{Nodes: 3, Workloads: 2, Replicas: 3, Volumes: true, Spread: true},
	}, func(t *rapid.T, c casegen.Case) {
		seen["claims"] += len(worldOf(t, c.Inventory, c.Manifests(), model.Options{}).Claims)
		seen.compare(t, c.Inventory, c.Manifests(), model.Options{}, "install", "rollout", "drain")
	})
	seen.require(t, 10, "claims")
}

// Worst returns the verdict of several groups together. One order that fails is a fact, whatever is unknown elsewhere.
func Worst(groups []*Evidence) v1alpha1.Fit {
	worst := v1alpha1.Fits
	for _, e := range groups {
		worst = worst.Worse(e.Verdict())
	}
	return worst
}
