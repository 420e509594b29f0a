package check

import (
	"fmt"
	"strings"
	"testing"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/load"
	"github.com/krm-harness/krm-harness/internal/testutil"
)

// Each fixture is checked against itself. With -v this prints the docs' table, and each fixture that is wrong.
func TestCustomResourcesThatArgoCDCallsUnhealthyDoNotPass(t *testing.T) {
	type tally struct{ all, healthy, failed, progressing, unjudged, passed int }
	tallies := map[string]*tally{}
	lines := strings.Split(strings.TrimSpace(testutil.Read(t, testutil.Corpus(t, "argocd-custom-health", "fixtures.tsv"))), "\n")
	for _, line := range lines[1:] {
		columns := strings.Split(line, "\t")
		name, theirs, object := columns[0], columns[1], columns[2]
		options := inputs{Request: Request{Complete: true}}
		options.Manifests = []load.Source{stream("expect.json", object)}
		r, err := checkSources(t, options, stream("state.json", object))
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if tallies[theirs] == nil {
			tallies[theirs] = &tally{}
		}
		count, ours := tallies[theirs], v1alpha1.HealthUnknown
		if len(r.Objects) > 0 {
			ours = r.Objects[0].Health
		}
		for counter, holds := range map[*int]bool{
			&count.all: true, &count.healthy: ours == v1alpha1.HealthHealthy, &count.failed: ours == v1alpha1.HealthFailed,
			&count.progressing: ours == v1alpha1.HealthProgressing, &count.unjudged: ours == v1alpha1.HealthUnknown, &count.passed: r.OK,
		} {
			if holds {
				*counter++
			}
		}
		if theirs == "Healthy" && !r.OK || (theirs == "Degraded" || theirs == "Progressing") && ours == v1alpha1.HealthHealthy {
			var first string
			if len(r.Findings) > 0 {
				first = fmt.Sprintf("%.120s", r.Findings[0].Message)
			}
			t.Logf("%s: %s there, and %s here: %s", name, theirs, ours, first)
		}
	}
	degraded, progressing, healthy := tallies["Degraded"], tallies["Progressing"], tallies["Healthy"]
	t.Logf("\nDegraded %+v\nProgressing %+v\nHealthy %+v", *degraded, *progressing, *healthy)
	unhealthy := degraded.all + progressing.all
	if n := degraded.healthy + progressing.healthy; n*10 > unhealthy {
		t.Errorf("%d of %d are called healthy, which is more than 10%%", n, unhealthy)
	}
	if n := degraded.passed + progressing.passed; n*100 > unhealthy*15 {
		t.Errorf("%d of %d pass, which is more than 15%%", n, unhealthy)
	}
	if n := healthy.failed + healthy.progressing; n*10 > healthy.all {
		t.Errorf("%d of %d healthy ones are called unhealthy, which is more than 10%%", n, healthy.all)
	}
}
