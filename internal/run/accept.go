package run

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/watch"
)

// accept runs the acceptance Jobs and Pods one at a time, as Helm does, and all of them, so that one run shows every failure.
func (t *trial) accept(ctx context.Context) (string, error) {
	if err := t.write(ctx, only(t.plan.acceptance, func(g *target) bool { return !g.finishes() })); err != nil {
		return "", err
	}
	tests := only(t.plan.acceptance, (*target).finishes)
	for _, g := range t.plan.acceptance {
		// Anything else may be there to serve a Job.
		if g.Is("CronJob") || len(tests) == 0 {
			t.findings = append(t.findings, about(finding.AcceptanceNotRun, g.ref(), "it is marked as a test, and is no Job or Pod"))
		}
	}
	for i, g := range tests {
		if err := t.test(ctx, g, &t.report.Acceptance[i]); err != nil {
			return "", err
		}
	}
	if t.report.ExecutionAcceptance == v1alpha1.AcceptanceFailed {
		return "", errFailed
	}
	if len(tests) == 0 {
		return "there is no Job or Pod to run", nil
	}
	t.report.ExecutionAcceptance = v1alpha1.AcceptancePassed
	return fmt.Sprintf("%d of %d passed", len(tests), len(tests)), nil
}

// test runs one test. Its error is for what ends the run whatever the test does, such as a restart of the application.
func (t *trial) test(ctx context.Context, g *target, result *v1alpha1.AcceptanceResult) error {
	start := time.Now()
	if err := t.write(ctx, []*target{g}); err != nil {
		return err
	}
	causes, err := t.await(ctx, goal{objects: []*target{g}, limit: t.Wait})
	if err != nil || slices.ContainsFunc(causes, func(f finding.Finding) bool {
		return subjectOf(f) != g.key() && f.Rule != finding.WaitTimeout.ID
	}) {
		return t.failOf(causes, err)
	}
	result.Result, result.Seconds = v1alpha1.AcceptancePassed, secondsSince(start)
	if len(causes) == 0 {
		retried := t.ownContainers(func(c watch.Container) bool { return c.Workload == g.key() && c.Crashes > 0 && !c.Sidecar })
		for _, f := range t.crashFindings(ctx, finding.PassedOnRetry, retried, func(watch.Container) string { return "failed at first" }) {
			f.Message = "it passed only on a retry: " + f.Message
			result.Message, t.findings = f.Message, append(t.findings, f)
		}
		return nil
	}
	var reasons []string
	for _, cause := range causes {
		reasons, result.Log = append(reasons, cause.Message), result.Log+cause.Log
	}
	result.Result, result.Message, t.report.ExecutionAcceptance = v1alpha1.AcceptanceFailed, strings.Join(reasons,
		"; "), v1alpha1.AcceptanceFailed
	t.findings = append(t.findings, finding.AcceptanceFailed.At(finding.Place{Resource: g.ref()}, result.Message, causes[0].Fix))
	return nil
}
