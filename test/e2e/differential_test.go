//go:build e2e

package e2e

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/fn"
	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/prove/casegen"
	"github.com/krm-harness/krm-harness/internal/testutil"
	"github.com/krm-harness/krm-harness/test/e2e/harness"
)

// Nothing is cleaned up, so a control plane slows down with each case.
const casesForEachControlPlane = 170

// turns bounds the cases that are at work. One that waits for the scheduler's sweep gives up its turn.
var turns = make(chan struct{}, 60)

// The files of a case. The first two are those of a folder of cases too.
const (
	inventoryFile = "inventory.yaml"
	manifestsFile = "manifests.yaml"
	runningFile   = "running.yaml"
	nextFile      = "next.yaml"
	liveFile      = "live.yaml"
	outcomesFile  = "outcomes.json"
)

// trial is one case, and what became of it.
type trial struct {
	suite, name string
	files       map[string]string
	// apart is set if the case cannot meet another on a control plane.
	apart    bool
	outcomes []outcome
}

// outcome is what a real control plane did with a scenario.
type outcome struct {
	Scenario, Inventory, Manifests, Version string
	Finished                                bool
	// DryRuns are the server's answers from before the scenario, if it was asked.
	DryRuns []v1alpha1.DryRun `json:",omitempty"`
	// Late is set if it finished only after the scheduler's sweep.
	Late bool `json:",omitempty"`
	// Quotas has each quota's status at the end. With Overrun, one of them counts more than it allows.
	Quotas  map[string]corev1.ResourceQuotaStatus `json:",omitempty"`
	Overrun bool                                  `json:",omitempty"`
	// Pods says where it stopped.
	Pods string `json:",omitempty"`
}

// TestDifferential holds proofs to what a real control plane does. docs/measurements.md lists its settings.
func TestDifferential(t *testing.T) {
	t.Parallel()
	var fresh, alone []*trial
	trials := chosenTrials(t)
	for _, tr := range trials {
		switch {
		case tr.recall(t):
		case tr.apart || canIsolate(t, tr):
			fresh = append(fresh, tr)
		default:
			alone = append(alone, tr)
		}
	}
	for _, batch := range slices.AppendSeq(slices.Collect(slices.Chunk(fresh, casesForEachControlPlane)), slices.Chunk(alone, 1)) {
		t.Run("real", func(t *testing.T) { runTogether(t, batch) })
	}
	tallies := map[string]*tally{}
	for _, tr := range trials {
		for _, o := range tr.outcomes {
			question := fmt.Sprintf("%s: %s from %s", tr.suite, o.Scenario, o.Inventory)
			tallies[question] = cmp.Or(tallies[question], &tally{})
			if o.Overrun {
				t.Logf("%s: %s is left out, whatever its verdict: the server let in more than its quota allows: %s", tr.name, o.Scenario, o.quotas())
				tallies[question].overrun++
				continue
			}
			tallies[question].add(tr.judge(t, o), o)
		}
	}
	printTallies(t, tallies)
}

// suites make a case of a seed. Their seeds are offset, so that their cases' names differ.
var suites = map[string]func(seed uint64) casegen.Case{
	"stateless": func(seed uint64) casegen.Case { return smallCase(seed, casegen.Options{}) },
	"volumes":   func(seed uint64) casegen.Case { return smallCase(seed+100_000, casegen.Options{Volumes: true}) },
	"upgrade": func(seed uint64) casegen.Case {
		return smallCase(seed+200_000, casegen.Options{Upgrade: true, Volumes: seed%4 == 0})
	},
	"drain": func(seed uint64) casegen.Case {
		return smallCase(seed+300_000, casegen.Options{Drain: true, Volumes: seed%4 == 0})
	},
	"surroundings": func(seed uint64) casegen.Case {
		return smallCase(seed+400_000, casegen.Options{Upgrade: true, Hooks: true, Surroundings: true})
	},
	"realistic": func(seed uint64) casegen.Case { return casegen.Realistic(seed, casegen.Small) },
}

func smallCase(seed uint64, options casegen.Options) casegen.Case {
	options.Nodes, options.Workloads, options.Replicas = 4, 3, 4
	return casegen.New(seed, options)
}

func chosenTrials(t *testing.T) []*trial {
	if dir := os.Getenv("KRM_HARNESS_CASE_DIR"); dir != "" {
		return trialsIn(t, dir)
	}
	var trials []*trial
	first := numberSetting(t, "KRM_HARNESS_SEED", 1)
	for suite := range strings.SplitSeq(cmp.Or(os.Getenv("KRM_HARNESS_SUITES"), "stateless,volumes,upgrade,drain,surroundings"), ",") {
		if suites[suite] == nil {
			t.Fatalf("KRM_HARNESS_SUITES: there is no suite %q", suite)
		}
		for seed, end := first, len(trials)+numberSetting(t, "KRM_HARNESS_CASES", 8); len(trials) < end; seed++ {
			c := suites[suite](uint64(seed))
			tr := &trial{
				suite: suite, name: fmt.Sprintf("%s-%d", suite, seed), apart: suite != "realistic",
				files: map[string]string{inventoryFile: c.Inventory, manifestsFile: c.Manifests(), nextFile: c.Next, liveFile: c.Live},
			}
			// What cannot be installed tests no upgrade and no drain.
			install := outcome{Scenario: v1alpha1.ScenarioInstall, Inventory: inventoryFile, Manifests: manifestsFile}
			if c.Next == "" && suite != "drain" || tr.prove(t, install).Verdict != v1alpha1.DoesNotFit {
				trials = append(trials, tr)
			}
		}
	}
	return trials
}

func trialsIn(t *testing.T, dir string) []*trial {
	paths, _ := filepath.Glob(filepath.Join(dir, "*", inventoryFile))
	if len(paths) == 0 {
		t.Fatalf("KRM_HARNESS_CASE_DIR: no folder of %s holds an %s", dir, inventoryFile)
	}
	var trials []*trial
	for _, path := range paths {
		suite, folder := filepath.Base(dir), filepath.Dir(path)
		trials = append(trials, &trial{suite: suite, name: suite + "-" + filepath.Base(folder), files: map[string]string{
			inventoryFile: testutil.Read(t, path), manifestsFile: testutil.Read(t, filepath.Join(folder, manifestsFile)),
		}})
	}
	return trials
}

func numberSetting(t *testing.T, name string, fallback int) int {
	value, err := strconv.Atoi(cmp.Or(os.Getenv(name), strconv.Itoa(fallback)))
	if err != nil || value < 1 {
		t.Fatalf("%s must be a positive number", name)
	}
	return value
}

func runTogether(t *testing.T, trials []*trial) {
	options := []harness.Option{harness.Lean(), harness.Storage()}
	// It is the garbage collector that removes a pod's ephemeral claim.
	if slices.ContainsFunc(trials, func(tr *trial) bool { return strings.Contains(tr.files[manifestsFile], "ephemeral") }) {
		options = append(options, harness.Controllers("garbagecollector"))
	}
	cluster := harness.Start(t, options...)
	if slices.ContainsFunc(trials, func(tr *trial) bool { return tr.suite == "surroundings" }) {
		cluster.InjectProxies("250m")
	}
	var group sync.WaitGroup
	for _, tr := range trials {
		group.Go(func() {
			turns <- struct{}{}
			defer func() { <-turns }()
			t.Run(tr.name, func(t *testing.T) {
				tr.run(t, cluster.For(t))
				tr.record(t)
			})
		})
	}
	group.Wait()
}

// folder is where the case is recorded. Outcomes do not depend on the proof, so they can be judged again without a control plane.
func (tr *trial) folder() string {
	if dir := os.Getenv("KRM_HARNESS_OUTCOMES"); dir != "" {
		return filepath.Join(dir, tr.name)
	}
	return ""
}

func (tr *trial) record(t *testing.T) {
	if tr.folder() == "" {
		return
	}
	for name, content := range tr.files {
		if content != "" {
			testutil.Write(t, tr.folder(), name, content)
		}
	}
	outcomes, err := json.MarshalIndent(tr.outcomes, "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	testutil.Write(t, tr.folder(), outcomesFile, string(outcomes))
}

// recall reads the case as it was recorded, if it was.
func (tr *trial) recall(t *testing.T) bool {
	outcomes, err := os.ReadFile(filepath.Join(tr.folder(), outcomesFile))
	if tr.folder() == "" || err != nil {
		return false
	}
	if err := json.Unmarshal(outcomes, &tr.outcomes); err != nil {
		t.Fatal(err)
	}
	for _, o := range tr.outcomes {
		for _, name := range []string{o.Inventory, o.Manifests} {
			tr.files[name] = testutil.Read(t, filepath.Join(tr.folder(), name))
		}
	}
	return true
}

// oneProof keeps the proofs from taking the CPU of the control plane.
var oneProof sync.Mutex

// prove uses the server's answers that the outcome has recorded.
func (tr *trial) prove(t *testing.T, o outcome) *v1alpha1.Scenario {
	if o.DryRuns == nil {
		return tr.proveWith(t, o, nil)
	}
	return tr.proveWith(t, o, func(_ context.Context, writes []v1alpha1.DryRun) error {
		for i, w := range writes {
			same := func(old v1alpha1.DryRun) bool { return old.Resource == w.Resource && old.Pod == w.Pod }
			if j := slices.IndexFunc(o.DryRuns, same); j >= 0 {
				writes[i] = o.DryRuns[j]
			}
		}
		return nil
	})
}

func (tr *trial) proveWith(t *testing.T, o outcome, dryRun v1alpha1.DryRunner) *v1alpha1.Scenario {
	oneProof.Lock()
	defer oneProof.Unlock()
	source := func(name string) []fn.Source {
		return []fn.Source{{Path: name, Reader: strings.NewReader(tr.files[name])}}
	}
	report, err := fn.Prove(t.Context(), fn.ProveOptions{
		Inventory: source(o.Inventory), Manifests: source(o.Manifests), Scenarios: []string{o.Scenario}, KubeVersion: o.Version,
		DryRun: dryRun,
	})
	if err != nil {
		t.Fatalf("%s: %v", tr.name, err)
	}
	for name, scenario := range report.Scenarios.All() {
		if name == o.Scenario {
			return scenario
		}
	}
	return &v1alpha1.Scenario{Verdict: v1alpha1.FitUnknown}
}

func (tr *trial) judge(t *testing.T, o outcome) *v1alpha1.Scenario {
	s := tr.prove(t, o)
	// This drain leaves bare Pods alone, so it cannot show that a budget holds one.
	for name, verdict := range s.Workloads {
		if o.Scenario == v1alpha1.ScenarioDrain && strings.HasPrefix(name, "Pod/") && strings.Contains(name, "/resident-") &&
			verdict != v1alpha1.Fits {
			return s
		}
	}
	if s.Verdict == v1alpha1.Fits && !o.Finished || s.Verdict == v1alpha1.DoesNotFit && o.Finished {
		t.Errorf("%s: %s from %s: the verdict is %s %v, but finished is %t\nquotas: %s\n%s", tr.name, o.Scenario, o.Inventory,
			s.Verdict, s.Reasons, o.Finished, o.quotas(), o.Pods)
	}
	return s
}

func (o outcome) quotas() []byte {
	statuses, _ := json.Marshal(o.Quotas)
	return statuses
}
