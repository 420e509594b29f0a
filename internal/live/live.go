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
	"github.com/krm-harness/krm-harness/internal/snapshot"
)

// CheckOptions says what to check on a cluster, and for how long.
type CheckOptions struct {
	Files   snapshot.ExpectedFiles
	Request check.Request
	// Env names the variables to read from running containers.
	Env []string
	// Wait is how long to repeat the check while it may still pass. Zero checks once.
	Wait time.Duration
	// Waiting, if set, is shown each report that is waited on.
	Waiting func(*v1alpha1.Report)
}

// Plan reads the expectations of a check, as check.NewPlan returns them.
func (c *Connection) Plan(ctx context.Context, options CheckOptions) (*check.Plan, *v1alpha1.Report, error) {
	expected, err := options.Files.Read(ctx)
	if err != nil {
		return nil, nil, err
	}
	options.Request.DefaultNamespace = c.Namespace
	return check.NewPlan(expected, options.Request)
}

// Check judges the cluster, by the same path as an export of it.
func (c *Connection) Check(ctx context.Context, options CheckOptions) (*v1alpha1.Report, error) {
	plan, invalid, err := c.Plan(ctx, options)
	if plan == nil {
		return invalid, err
	}
	once := func() (*v1alpha1.Report, error) { return c.checkOnce(ctx, plan, options.Env) }
	if options.Wait == 0 {
		return once()
	}
	return wait(ctx, options.Wait, once, options.Waiting)
}

// Awaited names the first thing that a report waits for.
func Awaited(r *v1alpha1.Report) string {
	f := r.Findings[0]
	if f.Resource == nil {
		return f.Message
	}
	return f.Resource.String() + ": " + f.Message
}

func (c *Connection) checkOnce(ctx context.Context, plan *check.Plan, env []string) (*v1alpha1.Report, error) {
	sources, err := c.snapshot(ctx, ExportOptions{Needs: plan.Needs(), Env: env})
	if err != nil {
		return nil, err
	}
	state, notes, err := snapshot.Read(ctx, sources, plan)
	if err != nil {
		return nil, err
	}
	report := plan.Check(state, notes)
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

// wait repeats a check while the only obstacle is progress, and fails it at the
// deadline. It shows each report that it waits on to waiting.
func wait(
	ctx context.Context, limit time.Duration, once func() (*v1alpha1.Report, error), waiting func(*v1alpha1.Report),
) (*v1alpha1.Report, error) {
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
		if waiting != nil {
			waiting(report)
		}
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
