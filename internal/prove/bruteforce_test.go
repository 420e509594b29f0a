package prove

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/prove/casegen"
	"github.com/krm-harness/krm-harness/internal/testutil"
)

// bruteForce tries every order of all the units together, with no shortcut: every
// pod is created before it binds, lingers when it leaves, and knows its own node.
type bruteForce struct {
	*state
	visited         map[string]bool
	finishes, stuck [2]bool
}

const bruteForceStates = 20_000

func newBruteForce(c *cluster) *bruteForce {
	m := newModel(c, c.remains)
	for _, u := range m.units {
		if u.tracked = true; u.Finishes() {
			u.total = u.Completions
		}
	}
	for _, c := range m.classes {
		c.lingers = true
	}
	b := &bruteForce{state: newState(m), visited: map[string]bool{}}
	b.visit(install)
	return b
}

func (b *bruteForce) visit(p phase) {
	key := []byte{byte(p)}
	for _, byStage := range b.pods {
		for _, nodes := range byStage {
			start := len(key)
			for _, n := range nodes {
				key = append(key, byte(n+2))
			}
			slices.Sort(key[start:])
			key = append(key, 0)
		}
	}
	if b.visited[string(key)] || len(b.visited) > bruteForceStates {
		return
	}
	b.visited[string(key)] = true
	start := len(b.trail)
	var moves []move
	for _, u := range b.units {
		h := horizon{most: math.MaxInt}
		moves = b.removals(b.additions(moves, u, h), u, h)
	}
	switch done := b.allDone(b.units, p); {
	case done && p == install:
		b.finishes[install] = true
		b.retemplate(b.units)
		b.visit(rollout)
		b.rewind(start)
	case done:
		b.finishes[rollout] = true
	case !slices.ContainsFunc(moves, func(mv move) bool { return !mv.optional }):
		b.stuck[p], b.stuck[rollout] = true, true
	}
	for _, mv := range moves {
		b.apply(mv)
		b.visit(p)
		b.rewind(start)
	}
}

func (b *bruteForce) verdict(p phase) v1alpha1.Fit {
	switch {
	case !b.finishes[p]:
		return v1alpha1.DoesNotFit
	case b.stuck[p]:
		return v1alpha1.AtRisk
	}
	return v1alpha1.Fits
}

// searchAlone gives the verdict of the search, with its merging of nodes, where other evidence would come first.
func searchAlone(m *model, p phase) v1alpha1.Fit {
	var e evidence
	x := search{state: newState(m), units: m.units, goal: p, found: &e, until: math.MaxInt, kinds: m.nodeKinds(m.units, m.contended())}
	x.run()
	e.cannotFail, e.cannotSucceed = e.failure == nil, e.success == nil
	return e.verdict()
}

func TestEveryShortcutAgreesWithBruteForce(t *testing.T) {
	sorts := []casegen.Options{
		{Nodes: 4, Workloads: 2, Replicas: 3, NodeNames: true},
		{Nodes: 3, Workloads: 3, Replicas: 2, NodeNames: true},
		{Nodes: 2, Workloads: 3, Replicas: 4, Spread: true},
		{Nodes: 3, Workloads: 2, Replicas: 4, Spread: true},
	}
	seen := map[string]int{}
	testutil.Property(t, func(t *rapid.T) {
		first := rapid.Uint64().Draw(t, "seed")
		for i, options := range sorts {
			// Multiplying scatters the small numbers that rapid favours.
			generated := casegen.New(first*0x9e3779b97f4a7c15+uint64(i), options)
			if err := compareWithBruteForce(t, generated, seen); err != nil {
				t.Fatalf("%v\n%s\n%s", err, generated.Inventory, generated.Manifests())
			}
		}
	})
	t.Log(seen)
	for _, what := range []string{"fits", "at-risk", "does-not-fit", "certificate", "shortfall", "merged nodes"} {
		if seen[what] < 20 {
			t.Errorf("only %d cases had %s, too few to show anything", seen[what], what)
		}
	}
}

func compareWithBruteForce(t *rapid.T, generated casegen.Case, seen map[string]int) error {
	c, findings := newCluster(readInventory(t, source(generated.Inventory)), readManifests(t, source(generated.Manifests())), Options{})
	if c == nil {
		return fmt.Errorf("the case is invalid: %v", findings)
	}
	truth := newBruteForce(c)
	if len(truth.visited) > bruteForceStates {
		seen["too large"]++
		return nil
	}
	m := newModel(c, c.remains)
	parts, units := m.solve(), slices.DeleteFunc(slices.Clone(m.units), func(u *unit) bool { return u.size == 0 })
	if kinds := m.nodeKinds(units, m.contended()); int(slices.Max(kinds))+1 < len(kinds) {
		seen["merged nodes"]++
	}
	certified := true
	for _, p := range phases {
		want := truth.verdict(p)
		seen[string(want)]++
		if certified = certified && len(m.uncertain(units, p)) == 0; certified {
			if seen["certificate"]++; want != v1alpha1.Fits {
				return fmt.Errorf("%s: certified, but brute force says %s", p, want)
			}
		}
		if short := m.shortfall(units, p); short != nil {
			if seen["shortfall"]++; want != v1alpha1.DoesNotFit {
				return fmt.Errorf("%s: counting says %q, but brute force says %s", p, short.message, want)
			}
		}
		if got := searchAlone(m, p); got != want {
			return fmt.Errorf("%s: the search says %s, and brute force %s", p, got, want)
		}
		if got := m.combine(parts, p).verdict; got != want {
			return fmt.Errorf("%s: the proof says %s, and brute force %s", p, got, want)
		}
	}
	return nil
}
