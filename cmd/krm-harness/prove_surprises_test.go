package main

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/krm-harness/krm-harness/fn"
	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/testutil"
)

// TestSurprisesAreNotPassedInSilence reads a table of the exit codes that a case may have, and a word that some finding must say.
func TestSurprisesAreNotPassedInSilence(t *testing.T) {
	dir := testutil.Root("testdata", "surprises")
	for _, row := range strings.Split(strings.TrimSpace(testutil.Read(t, filepath.Join(dir, "expected.tsv"))), "\n")[1:] {
		cells := strings.Split(row, "\t")
		t.Run(cells[0], func(t *testing.T) {
			inventory, _ := filepath.Glob(filepath.Join(dir, cells[0], "inventory.*"))
			options := fn.ProveOptions{
				Inventory: []fn.Source{{Path: inventory[0]}}, Manifests: []fn.Source{{Path: filepath.Join(dir, cells[0], "manifests.yaml")}},
			}
			if filepath.Ext(inventory[0]) == ".json" {
				options.Scenarios = []string{v1alpha1.ScenarioUpgrade}
			}
			report, err := fn.Prove(t.Context(), options)
			if err != nil {
				t.Fatal(err)
			}
			says := func(f v1alpha1.Finding) bool { return strings.Contains(f.Workload+f.Message, cells[2]) }
			if !strings.Contains(cells[1], strconv.Itoa(report.ExitCode())) || !slices.ContainsFunc(report.Findings, says) {
				t.Errorf("got exit %d, want %s and the word %q in %v", report.ExitCode(), cells[1], cells[2], report.Findings)
			}
		})
	}
}
