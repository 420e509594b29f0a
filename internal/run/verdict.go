package run

import (
	"slices"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/text"
	"github.com/krm-harness/krm-harness/internal/watch"
)

// conclude returns the report as it stands. The verdict is pass only if a last check passed and nothing else went wrong.
func (t *trial) conclude() *v1alpha1.RunReport {
	r := *t.report
	findings := slices.Concat(r.Findings, t.warnings, t.findings, t.remarks)
	if t.mayBlameFence() {
		findings = append(findings, about(finding.FenceMayRefuse, nil,
			"if the log shows a call that was refused or timed out, the cause may be that the network is "+r.Network.String()))
	}
	for i, f := range findings {
		findings[i].Message, findings[i].Fix = t.secrets.Hide(f.Message), t.secrets.Hide(f.Fix)
	}
	for i, a := range r.Acceptance {
		r.Acceptance[i].Message = t.secrets.Hide(a.Message)
	}
	r.Report = *finding.NewReport(findings)
	r.Proof = t.report.Proof
	switch {
	case t.interrupted:
		r.Verdict = v1alpha1.RunInterrupted
	case r.ExitCode() == v1alpha1.ExitFailed:
		r.Verdict = v1alpha1.RunFail
	case !r.OK:
		r.Verdict = v1alpha1.RunUnknown
	case t.DryRun:
		r.Verdict = v1alpha1.RunDryRun
	default:
		r.Verdict = v1alpha1.RunPass
	}
	if !r.OK {
		// The first phase that failed has the cause, and the findings may only have its effects.
		r.Reason = headline(r.Findings)
		if i := slices.IndexFunc(r.Timeline, func(p v1alpha1.RunPhase) bool { return !p.OK }); i >= 0 && r.Verdict == v1alpha1.RunFail {
			r.Reason = r.Timeline[i].Name + ": " + t.secrets.Hide(r.Timeline[i].Detail)
		}
	}
	r.Limitations = t.limitations()
	return &r
}

// mayBlameFence reports whether a fenced run has failed in a container of the build.
func (t *trial) mayBlameFence() bool {
	inContainer := []string{
		finding.CrashLoop.ID, finding.ContainerRestarted.ID, finding.SoakRestart.ID, finding.JobFailed.ID, finding.PodFailed.ID,
		finding.HookFailed.ID, finding.AcceptanceFailed.ID, finding.WaitTimeout.ID, finding.DeadlineExceeded.ID,
	}
	return t.report.Network != nil && t.report.Network.Fenced && t.pods != nil && len(t.ownContainers(watch.Container.Ran)) > 0 &&
		slices.ContainsFunc(t.findings, func(f finding.Finding) bool { return slices.Contains(inContainer, f.Rule) })
}

// headline is the worst finding in one line.
func headline(findings []finding.Finding) string {
	sorted := finding.Sorted(findings)
	if len(sorted) == 0 {
		return ""
	}
	// That a wait ran out says less than what it was for.
	if len(sorted) > 1 && sorted[0].Rule == finding.WaitTimeout.ID {
		return sorted[0].Message + ": " + headline(sorted[1:])
	}
	line := describe(sorted[0])
	if more := len(slices.DeleteFunc(sorted[1:], func(f finding.Finding) bool { return f.Severity != v1alpha1.SeverityError })); more > 0 {
		line += " (and " + text.Count(more, "more error") + ")"
	}
	return line
}

// limitations are the render's, and what the run has not tried.
func (t *trial) limitations() []string {
	limitations := append([]string{}, t.report.Limitations...)
	if t.DryRun {
		limitations = append(limitations, "Admission webhooks and policies of the cluster were not consulted.")
	}
	if !t.report.Applied {
		limitations = append(limitations, "Nothing was applied, and the candidate build was not run.")
	} else if len(t.report.Acceptance) == 0 {
		limitations = append(limitations, "The base has no acceptance Job or Pod, so only its health was checked.")
	}
	if t.uncommitted {
		limitations = append(limitations, "The work tree had uncommitted changes, so the commit may not be what was tried.")
	}
	return limitations
}
