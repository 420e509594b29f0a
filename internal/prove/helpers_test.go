package prove

import (
	"strings"
	"testing"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/prove/provetest"
)

func prove(t provetest.Failer, exports, manifests string) (*v1alpha1.Proof, []finding.Finding) {
	t.Helper()
	return Prove(readInventory(t, source(exports)), readManifests(t, source(manifests)), Options{})
}

// verdicts returns those of the install and of the rollout, with a space between.
func verdicts(p *v1alpha1.Proof) string {
	return string(p.Scenarios.Install.Verdict + " " + p.Scenarios.Rollout.Verdict)
}

var (
	source        = provetest.Source
	readInventory = provetest.ReadInventory
	readManifests = provetest.ReadManifests
	node          = provetest.Node
	nodes         = provetest.Nodes
	podSpec       = provetest.PodSpec
	controller    = provetest.Controller
	deployment    = provetest.Deployment
	job           = provetest.Job
	resident      = provetest.Resident
	object        = provetest.Object
	quota         = provetest.Quota
	affinity      = provetest.Affinity
	constraint    = provetest.Constraint
	spreads       = provetest.Spreads
	pinned        = provetest.Pinned
	repeat        = provetest.Repeat
	sized         = provetest.Sized
)

const (
	hostname    = provetest.Hostname
	recreate    = provetest.Recreate
	noSurge     = provetest.NoSurge
	perRevision = provetest.PerRevision

	bothFit     = "fits fits"
	neitherFits = "does-not-fit does-not-fit"
	onlyInstall = "fits does-not-fit"
	bothAtRisk  = "at-risk at-risk"
	bothUnknown = "unknown unknown"
)

// verdictCase wants two verdicts, and words among the findings' messages and fixes.
type verdictCase struct {
	name, exports, manifests, want, says string
}

func runVerdictCases(t *testing.T, cases []verdictCase) { runScenario(t, "", cases) }

// runScenario is runVerdictCases for the one verdict of a scenario, if it names one.
func runScenario(t *testing.T, name string, cases []verdictCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			proof, findings := Prove(readInventory(t, source(c.exports)), readManifests(t, source(c.manifests)),
				Options{Scenarios: strings.Fields(name)})
			got := verdicts(proof)
			for _, scenario := range proof.Scenarios.All() {
				if name != "" {
					got = string(scenario.Verdict)
				}
			}
			said := strings.Join(proof.Assumptions, "\n")
			for _, f := range findings {
				said += "\n" + f.Message + " | " + f.Fix
			}
			if got != c.want || !strings.Contains(said, c.says) {
				t.Errorf("got %s, want %s and the words %q in:\n%s", got, c.want, c.says, said)
			}
		})
	}
}
