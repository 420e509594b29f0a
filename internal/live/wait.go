package live

import (
	"cmp"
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
	last, rest := &v1alpha1.Report{}, time.Duration(0)
	var result *v1alpha1.Report
	err := backoff.DelayFunc(func() time.Duration { return rest }).Until(ctx, true, true, func(context.Context) (bool, error) {
		started := time.Now()
		seen, err := once(bounded)
		switch rest = pauses.Step(); {
		case ctx.Err() != nil, err != nil && bounded.Err() == nil && !Transient(err):
			return false, cmp.Or(ctx.Err(), err)
		case err != nil:
			waiting(check.NewReport([]finding.Finding{finding.Progressing.At(finding.Place{}, err.Error(), "")}, nil))
		case seen.report.OK || !patient.lasts(seen):
			result = seen.report
			return true, nil
		default:
			// On a large cluster, spend at least as long resting as reading.
			if last = seen.report; !seen.partial {
				rest = max(rest, time.Since(started))
			}
			waiting(last)
		}
		if rest = min(rest, time.Until(deadline)); rest <= 0 {
			result = timedOut(last, limit, err)
		}
		return result != nil, nil
	})
	return result, err
}

// timedOut fails the last report that there was, and says so if the cluster could not be read after it.
func timedOut(last *v1alpha1.Report, limit time.Duration, failure error) *v1alpha1.Report {
	message := fmt.Sprintf("the check did not pass within %s", limit)
	if failure != nil {
		message += ", and the last read of the cluster did not finish: " + failure.Error()
	}
	return check.NewReport(append(last.Findings, finding.WaitTimeout.At(finding.Place{}, message, "")), last.CheckResult)
}
