package live

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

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
		{"one that lasts is a failure", []*finding.Rule{finding.ServiceNoEndpoints}, []string{"service-no-endpoints"}, settlingTime,
			settlingTime + longestPause},
		{"a Secret may arrive late", append(slices.Repeat([]*finding.Rule{finding.SecretMissing}, 12), nil), nil, 30 * time.Second, time.Minute},
		{"or never", []*finding.Rule{finding.SecretMissing}, []string{"secret-missing", "wait-timeout"}, time.Minute, time.Minute},
		{"the deadline is a failure", []*finding.Rule{finding.Progressing}, []string{"wait-timeout", "progressing"}, time.Minute, time.Minute},
	} {
		t.Run(test.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				start, reads := time.Now(), 0
				r, err := wait(t.Context(), time.Minute, func(context.Context) (look, error) {
					var findings []finding.Finding
					if rule := test.reads[min(reads, len(test.reads)-1)]; rule != nil {
						findings = append(findings, rule.At(finding.Place{}, "", ""))
					}
					reads++
					return look{report: check.NewReport(findings, nil)}, nil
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

func TestWaitOutlastsFaultsAndEndsOnTime(t *testing.T) {
	const limit = 3 * time.Second
	failing := check.NewReport([]finding.Finding{finding.Drift.At(finding.Place{}, "", "")}, nil)
	for name, test := range map[string]struct {
		// first is the first check. Any later one passes.
		first func(context.Context) (look, error)
		want  string
	}{
		"a 503": {func(context.Context) (look, error) { return look{}, apierrors.NewServiceUnavailable("") },
			"pass"},
		"a failure that a lost list may explain": {func(context.Context) (look, error) { return look{failing, true}, nil }, "pass"},
		"a refusal": {func(context.Context) (look, error) { return look{}, apierrors.NewUnauthorized("who") },
			"who"},
		"a hang": {func(ctx context.Context) (look, error) {
			<-ctx.Done()
			return look{}, ctx.Err()
		}, "wait-timeout"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				start, looked := time.Now(), false
				r, err := wait(t.Context(), limit, func(ctx context.Context) (look, error) {
					if looked {
						return look{report: check.NewReport(nil, nil)}, nil
					}
					looked = true
					return test.first(ctx)
				}, func(*v1alpha1.Report) {})
				got := "pass"
				if err != nil {
					got = err.Error()
				} else if !r.OK {
					got = r.Findings[0].Rule
				}
				if took := time.Since(start); got != test.want || took > limit+lastLook {
					t.Errorf("got %s after %s on the fake clock, want %s", got, took, test.want)
				}
			})
		})
	}
}

func TestACrashIsOutwaitedWhileItsDatabaseStarts(t *testing.T) {
	about := func(rule *finding.Rule, kind string) finding.Finding {
		return rule.At(finding.Place{Resource: &v1alpha1.ResourceRef{Kind: kind}}, "", "")
	}
	for name, test := range map[string]struct {
		// starting is the kind that is in progress for the first minute.
		starting string
		recovers time.Duration
		want     bool
	}{
		"it starts after its back-off":    {"StatefulSet", 100 * time.Second, true},
		"it goes on crashing":             {"StatefulSet", 5 * time.Minute, false},
		"only its own Service is waiting": {"Service", time.Second, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			r, err := wait(t.Context(), time.Hour, func(context.Context) (look, error) {
				var findings []finding.Finding
				if time.Since(start) < test.recovers {
					findings = append(findings, about(finding.CrashLoop, "Deployment"))
				}
				if time.Since(start) < time.Minute {
					findings = append(findings, about(finding.Progressing, test.starting))
				}
				return look{report: check.NewReport(findings, nil)}, nil
			}, func(*v1alpha1.Report) {})
			if err != nil || r.OK != test.want {
				t.Errorf("%s: got %v, %v", name, r, err)
			}
		})
	}
}
