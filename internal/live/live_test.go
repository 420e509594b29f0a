package live

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/check"
	"github.com/krm-harness/krm-harness/internal/finding"
)

func TestWait(t *testing.T) {
	for _, test := range []struct {
		name string
		// reads are the rules that successive checks find, with nil for a pass. The last repeats.
		reads []*finding.Rule
		want  []string
		// The wait takes at least least, and at most most.
		least, most time.Duration
	}{
		{"progress ends in a pass", []*finding.Rule{finding.Progressing, finding.Progressing, nil}, nil, time.Second, 2 * time.Second},
		{"a failure ends it at once", []*finding.Rule{finding.CrashLoop, nil}, []string{"crash-loop"}, 0, 0},
		{"so does missing evidence", []*finding.Rule{finding.EvidenceMissing, nil}, []string{"evidence-missing"}, 0, 0},
		{"a condition that lags is outwaited", []*finding.Rule{finding.Progressing, finding.PodUnschedulable, nil}, nil, time.Second,
			2 * time.Second},
		{"one that lasts is a failure", []*finding.Rule{finding.PodUnschedulable}, []string{"pod-unschedulable"}, settlingTime,
			settlingTime + longestPause},
		{"the deadline is a failure", []*finding.Rule{finding.Progressing}, []string{"wait-timeout", "progressing"}, time.Minute, time.Minute},
	} {
		t.Run(test.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				start, reads := time.Now(), 0
				r, err := wait(t.Context(), time.Minute, func() (*v1alpha1.Report, error) {
					var findings []finding.Finding
					if rule := test.reads[min(reads, len(test.reads)-1)]; rule != nil {
						findings = append(findings, rule.At(finding.Place{}, "", ""))
					}
					reads++
					return check.NewReport(findings, nil), nil
				}, func(*v1alpha1.Report) {})
				if err != nil {
					t.Fatal(err)
				}
				var got []string
				for _, f := range r.Findings {
					got = append(got, f.Rule)
				}
				if took := time.Since(start); !slices.Equal(got, test.want) || took < test.least || took > test.most {
					t.Errorf("got %v after %s on the fake clock, want %v", got, took, test.want)
				}
			})
		})
	}
}
