package live

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/check"
	"github.com/krm-harness/krm-harness/internal/finding"
)

// Check judges the cluster as it is now, by the same path as an export of it.
func (c *Connection) Check(ctx context.Context, checker *check.Checker, env []string) (*v1alpha1.Report, error) {
	state, err := c.snapshot(ctx, ExportOptions{Needs: checker.Needs(), Env: env})
	if err != nil {
		return nil, err
	}
	report, err := checker.Run(ctx, state)
	if err != nil {
		return nil, err
	}
	for i, f := range report.Findings {
		if strings.HasPrefix(f.File, liveDirectory+string(filepath.Separator)) {
			report.Findings[i].File, report.Findings[i].Line = "", 0
		}
	}
	return report, nil
}

const (
	shortestPause = 500 * time.Millisecond
	longestPause  = 5 * time.Second
	// settlingTime outlasts the scheduler's longest back-off, which is ten seconds.
	settlingTime = 12 * time.Second
)

// lagging are the rules whose evidence can outlive its cause by a moment: a
// controller has yet to try again, or the state moved between two lists.
var lagging = []string{finding.PodUnschedulable.ID, finding.ReplicaFailure.ID, finding.ServiceNoEndpoints.ID, finding.StateConflict.ID}

// Wait repeats a check while the only obstacle is progress, and fails it at the
// deadline. It shows each report that it waits on to waiting.
func Wait(ctx context.Context, limit time.Duration, once func() (*v1alpha1.Report, error), waiting func(*v1alpha1.Report)) (*v1alpha1.Report, error) {
	deadline, progressing := time.Now().Add(limit), time.Now()
	for pause := shortestPause; ; pause = min(pause*3/2, longestPause) {
		started := time.Now()
		report, err := once()
		if err != nil || report.OK {
			return report, err
		}
		if report.Verdict == v1alpha1.CheckProgressing {
			progressing = time.Now()
		} else if !mayClear(report) || time.Since(progressing) > settlingTime {
			return report, nil
		}
		left := time.Until(deadline)
		if left <= 0 {
			timeout := finding.WaitTimeout.At(finding.Place{}, fmt.Sprintf("the check did not pass within %s", limit), "")
			return check.NewReport(append(report.Findings, timeout), report.CheckResult), nil
		}
		waiting(report)
		// On a large cluster, spend at least as long resting as reading.
		select {
		case <-time.After(min(max(pause, time.Since(started)), left)):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func mayClear(report *v1alpha1.Report) bool {
	return !slices.ContainsFunc(report.Findings, func(f v1alpha1.Finding) bool {
		blocking := f.Severity == v1alpha1.SeverityError || f.Severity == v1alpha1.SeverityUnknown
		return blocking && !slices.Contains(lagging, f.Rule)
	})
}
