package live

import (
	"context"
	"fmt"
	"slices"
	"strings"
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
	// settlingTime outlasts a controller's usual back-off.
	settlingTime = 12 * time.Second
)

// outlook is what waiting can do for a finding.
type outlook int

const (
	// arriving is what a controller, an autoscaler or a host may still bring about.
	arriving outlook = iota
	// lagging evidence can outlive its cause by a moment: a controller has yet to try again, or the state moved between two lists.
	lagging
	final
)

func outlookOf(f v1alpha1.Finding) outlook {
	switch f.Rule {
	case finding.Progressing.ID, finding.ObjectMissing.ID, finding.SecretMissing.ID, finding.ConfigMapMissing.ID,
		finding.ReferenceMissing.ID, finding.PullSecretMissing.ID, finding.PodUnschedulable.ID, finding.NothingChecked.ID,
		finding.NotJudged.ID, finding.AutoscalerInactive.ID:
		return arriving
	case finding.NamespaceInactive.ID:
		if !strings.Contains(f.Message, "Terminating") {
			return arriving
		}
	case finding.ContainerStartFailed.ID:
		// The kubelet goes on looking for a Secret, a ConfigMap or a key.
		if strings.Contains(f.Message, "CreateContainerConfigError") &&
			(strings.Contains(f.Message, "not found") || strings.Contains(f.Message, "couldn't find key") ||
				strings.Contains(f.Message, "failed to sync")) {
			return arriving
		}
	case finding.ReplicaFailure.ID:
		// The server refuses a pod until its account or its class exists.
		if strings.Contains(f.Message, "not found") || strings.Contains(f.Message, "was found") {
			return arriving
		}
		return lagging
	case finding.ServiceNoEndpoints.ID, finding.StateConflict.ID, finding.ConditionFailed.ID, finding.ConditionWarning.ID:
		return lagging
	}
	return final
}

// outlookOfReport is final if any obstacle is. What lags may be waiting for what is missing.
func outlookOfReport(report *v1alpha1.Report) outlook {
	var outlooks []outlook
	for _, f := range report.Findings {
		if f.Severity == v1alpha1.SeverityError || f.Severity == v1alpha1.SeverityUnknown {
			outlooks = append(outlooks, outlookOf(f))
		}
	}
	switch {
	case slices.Contains(outlooks, final):
		return final
	case len(outlooks) > 0 && !slices.Contains(outlooks, arriving):
		return lagging
	}
	return arriving
}

// MayClear reports whether a check that has not passed may still do so by itself.
func MayClear(report *v1alpha1.Report) bool { return outlookOfReport(report) != final }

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
	deadline, hopeful := time.Now().Add(limit), time.Now()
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
		default:
			last = seen.report
			if prospect := outlookOfReport(last); seen.partial || prospect == arriving {
				hopeful = time.Now()
			} else if prospect == final || time.Since(hopeful) > settlingTime {
				return last, nil
			}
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
