// Package run takes one trial from a base to a verdict, and cleans up after it. It calls the same
// render, proof and check as the other commands, and decides only what needs a cluster to be known.
package run

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/krm-harness/krm-harness/fn"
	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/live"
	"github.com/krm-harness/krm-harness/internal/text"
)

// Options are the flags of a run.
type Options struct {
	// Config is nil to use what init would write.
	Config      *fn.Source
	Base, Kinds []fn.Source
	ID, Sha     string
	Set, Images []string
	// Wait bounds each wait: for another run of the id, for a hook, for health, and for an acceptance Job.
	Wait, Soak, TTL time.Duration
	Keep, DryRun    bool
	Progress        Progress
}

// Progress is shown what a run is doing. Its lines may hold users' text, and hold no Secret value.
type Progress interface {
	// Note is a line to keep.
	Note(line string)
	// Status says what a phase is at, in place of its last status.
	Status(phase, line string)
	// Ended follows each phase.
	Ended(v1alpha1.RunPhase)
}

// Result is a run that got as far as a report.
type Result struct {
	Report *v1alpha1.RunReport
	// Files are the render's files by name, less its result.json.
	Files map[string][]byte
}

// trial is one run under way.
type trial struct {
	Options
	identity
	conn    *live.Connection
	objects *live.Objects
	// base and config can be read again, after a wait for another run.
	base, kinds, config replay
	// rules are the config's spec.rules.
	rules map[string]string

	result   Result
	report   *v1alpha1.RunReport
	findings []finding.Finding
	secrets  secrets
	plan     *plan
	// wrote is set once there may be something to clean up, and lock once no other run of the id can write.
	wrote bool
	lock  *lock
	// current is the phase under way.
	current string
}

// errFailed ends a run whose findings say why.
var errFailed = errors.New("the run failed")

// Run runs one trial. An error means that it could not start, and wrote nothing to the cluster.
func Run(ctx context.Context, conn *live.Connection, options Options) (*Result, error) {
	t := &trial{Options: options, conn: conn, result: Result{Files: map[string][]byte{}}}
	if err := t.readInputs(ctx); err != nil {
		return nil, err
	}
	t.report = &v1alpha1.RunReport{
		RenderReport: v1alpha1.RenderReport{SourceSha: t.sha, ExecutionAcceptance: v1alpha1.AcceptanceNotRun},
		ID:           t.id, Namespace: t.namespace, Context: conn.Context,
		Events: []v1alpha1.RunEvent{}, Acceptance: []v1alpha1.AcceptanceResult{},
	}
	t.Progress.Note(fmt.Sprintf("run %s of commit %.12s, in the namespace %s of the context %s", t.id, t.sha, t.namespace, conn.Context))
	err := t.prepare(ctx)
	if err != nil && !errors.Is(err, errFailed) && !t.wrote {
		return nil, err
	}
	if err == nil && !t.DryRun {
		err = t.try(ctx)
	}
	interrupted := t.account(ctx, err)
	if t.wrote {
		t.leave(context.WithoutCancel(ctx))
	}
	t.conclude(interrupted)
	return &t.result, nil
}

// prepare does all that comes before the first write, and takes the lock. It starts again if another run of the id came between.
func (t *trial) prepare(ctx context.Context) error {
	for deadline := time.Now().Add(t.Wait); ; {
		var seen sighting
		var inventory *live.Inventory
		err := t.phase("read", func() (detail string, err error) {
			if t.objects, err = t.conn.Objects(ctx); err != nil {
				return "", err
			}
			if seen, err = t.awaitTurn(ctx, deadline); err != nil {
				return "", err
			}
			inventory, err = t.conn.Inventory(ctx)
			return "the cluster's nodes and their load", err
		})
		if err == nil {
			err = t.phase("render", func() (string, error) { return t.renderAndPlan(ctx, inventory, seen) })
		}
		if err != nil || t.DryRun {
			return err
		}
		if err = t.claim(ctx, seen); !errors.Is(err, errOvertaken) {
			return err
		}
		if time.Now().After(deadline) {
			return t.fail(finding.RunLocked, nil, "other runs of "+t.id+" kept coming first")
		}
	}
}

// try is the trial itself. It stops as soon as the lock is lost.
func (t *trial) try(ctx context.Context) error {
	ctx, stop := t.lock.whileHeld(ctx)
	defer stop()
	for _, step := range []struct {
		name   string
		wanted bool
		do     func(context.Context) (string, error)
	}{
		{"hooks", len(t.plan.early) > 0, t.applyEarly},
		{"apply", true, t.applyRest},
		{"wait", true, t.check},
		{"acceptance", len(t.plan.acceptance) > 0, t.accept},
		{"soak", t.Soak > 0, t.soak},
		{"check", true, t.check},
	} {
		if !step.wanted {
			continue
		}
		if err := t.phase(step.name, func() (string, error) { return step.do(ctx) }); err != nil {
			if cause := context.Cause(ctx); errors.Is(cause, errLockLost) {
				return cause
			}
			return err
		}
	}
	return nil
}

// phase runs one step and enters it in the timeline.
func (t *trial) phase(name string, do func() (detail string, err error)) error {
	start, before := time.Now(), len(t.findings)
	t.current = name
	t.status("")
	detail, err := do()
	switch {
	case errors.Is(err, errFailed) && detail == "":
		detail = headline(t.findings[min(before, len(t.findings)):])
	case errors.Is(err, context.Canceled):
		detail = "stopped"
	case err != nil && detail == "":
		detail = err.Error()
	}
	entry := v1alpha1.RunPhase{Name: name, Start: start.UTC(), Seconds: secondsSince(start), OK: err == nil, Detail: t.secrets.hide(detail)}
	t.report.Timeline = append(t.report.Timeline, entry)
	t.Progress.Ended(entry)
	return err
}

func secondsSince(start time.Time) float64 {
	return time.Since(start).Round(time.Millisecond).Seconds()
}

func (t *trial) status(line string) { t.Progress.Status(t.current, t.secrets.hide(line)) }

func (t *trial) note(rule *finding.Rule, about *v1alpha1.ResourceRef, message string) {
	t.findings = append(t.findings, rule.At(finding.Place{Resource: about}, t.secrets.hide(message), ""))
}

func (t *trial) fail(rule *finding.Rule, about *v1alpha1.ResourceRef, message string) error {
	t.note(rule, about, message)
	return errFailed
}

// account turns what ended the run into a finding, and reports whether that was an interrupt.
func (t *trial) account(ctx context.Context, err error) (interrupted bool) {
	switch {
	case err == nil || errors.Is(err, errFailed):
	case ctx.Err() != nil:
		t.note(finding.RunAborted, nil, "the run was interrupted")
		return true
	default:
		t.note(finding.RunAborted, nil, err.Error())
	}
	return false
}

// conclude gives the verdict, which is pass only if a last check passed and nothing else went wrong.
func (t *trial) conclude(interrupted bool) {
	r := t.report
	findings := slices.Concat(r.Findings, t.findings)
	if r.Check != nil {
		findings = append(findings, r.Check.Findings...)
	}
	proof := r.Proof
	r.Report = *finding.NewReport(findings)
	r.Proof = proof
	switch {
	case interrupted:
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
			r.Reason = r.Timeline[i].Name + ": " + r.Timeline[i].Detail
		}
	}
	r.Limitations = t.limitations()
	t.result.Report = r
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
	line := live.Awaited(&v1alpha1.Report{Findings: sorted})
	if more := len(slices.DeleteFunc(sorted[1:], func(f finding.Finding) bool { return f.Severity != v1alpha1.SeverityError })); more > 0 {
		line += " (and " + text.Count(more, "more error") + ")"
	}
	return line
}

// until polls until done says so, and returns false if the deadline comes first.
func until(ctx context.Context, deadline time.Time, done func() (bool, error)) (bool, error) {
	const shortest, longest = 100 * time.Millisecond, 2 * time.Second
	for pause := shortest; ; pause = min(pause*3/2, longest) {
		finished, err := done()
		late := !time.Now().Before(deadline)
		if finished || late || err != nil && !live.Transient(err) {
			return finished, err
		}
		if err := sleep(ctx, min(pause, time.Until(deadline))); err != nil {
			return false, err
		}
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
