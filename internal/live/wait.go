package live

import (
	"context"
	"fmt"
	"time"

	backoff "k8s.io/apimachinery/pkg/util/wait"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/check"
	"github.com/krm-harness/krm-harness/internal/finding"
)

const (
	shortestPause = 500 * time.Millisecond
	longestPause  = 5 * time.Second
	// lastLook is the time that a check which starts at the deadline gets.
	lastLook = time.Second
)

// A look is one check of the cluster.
type look struct {
	report *v1alpha1.Report
	// partial is set if a list failed in a way that may pass, so that the report's failures prove nothing.
	partial bool
}

// wait repeats a check while it may still pass, and fails it at the deadline.
func wait(
	ctx context.Context, limit time.Duration, once func(context.Context) (look, error), waiting func(*v1alpha1.Report),
) (*v1alpha1.Report, error) {
	deadline, patient := time.Now().Add(limit), patience{hopeful: time.Now()}
	bounded, cancel := context.WithDeadline(ctx, deadline.Add(lastLook))
	defer cancel()
	pauses := backoff.Backoff{Duration: shortestPause, Factor: 1.5, Cap: longestPause, Steps: 100}
	last := &v1alpha1.Report{}
	for {
		started := time.Now()
		seen, err := once(bounded)
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case err != nil && bounded.Err() == nil && !Transient(err):
			return nil, err
		case err != nil:
			waiting(check.NewReport([]finding.Finding{finding.Progressing.At(finding.Place{}, err.Error(), "")}, nil))
		case seen.report.OK:
			return seen.report, nil
		case !patient.lasts(seen):
			return seen.report, nil
		default:
			last = seen.report
			waiting(last)
		}
		left := time.Until(deadline)
		if left <= 0 {
			return timedOut(last, limit, err), nil
		}
		// On a large cluster, spend at least as long resting as reading.
		rest := pauses.Step()
		if err == nil && !seen.partial {
			rest = max(rest, time.Since(started))
		}
		select {
		case <-time.After(min(rest, left)):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// timedOut fails the last report that there was, and says so if the cluster could not be read after it.
func timedOut(last *v1alpha1.Report, limit time.Duration, failure error) *v1alpha1.Report {
	message := fmt.Sprintf("the check did not pass within %s", limit)
	if failure != nil {
		message += ", and the last read of the cluster did not finish: " + failure.Error()
	}
	return check.NewReport(append(last.Findings, finding.WaitTimeout.At(finding.Place{}, message, "")), last.CheckResult)
}
