package prove

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/krm-harness/krm-harness/internal/load"
	"github.com/krm-harness/krm-harness/internal/testutil"
)

// TestRecordedCasesGiveTheirVerdicts reads tables whose columns are named for scenarios. A cell is a verdict, or "not" and a verdict.
func TestRecordedCasesGiveTheirVerdicts(t *testing.T) {
	for _, suite := range []string{"placement", "volumes", "validity", "upgrade", "drain"} {
		rows := strings.Split(strings.TrimSpace(testutil.Read(t, testutil.Root("testdata", suite, "expected.tsv"))), "\n")
		names := slices.DeleteFunc(strings.Split(rows[0], "\t")[1:], func(name string) bool { return strings.Contains(name, " ") })
		for _, row := range rows[1:] {
			cells := strings.Split(row, "\t")
			t.Run(suite+"/"+cells[0], func(t *testing.T) {
				read := func(name string) []load.Source {
					paths, _ := filepath.Glob(testutil.Root("testdata", suite, cells[0], name+".*"))
					return []load.Source{{Path: paths[0]}}
				}
				options := Options{Scenarios: names}
				if suite == "upgrade" {
					// It must run unasked.
					options.Scenarios = nil
				}
				proof, findings := Prove(readInventory(t, read("inventory")), readManifests(t, read("manifests")), options)
				got := map[string]string{}
				for name, scenario := range proof.Scenarios.All() {
					got[name] = string(scenario.Verdict)
				}
				for i, name := range names {
					want, negated := strings.CutPrefix(cells[i+1], "not ")
					if got[name] == "" || (got[name] == want) == negated {
						t.Errorf("%s: got %q, want %s: %v", name, got[name], cells[i+1], findings)
					}
				}
			})
		}
	}
}
