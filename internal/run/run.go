// Package run takes one trial from a base to a verdict, and cleans up after it. It calls the same
// render, proof and check as the other commands, and decides only what needs a cluster to be known.
package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/krm-harness/krm-harness/fn"
	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/live"
	"github.com/krm-harness/krm-harness/internal/redact"
	"github.com/krm-harness/krm-harness/internal/run/apply"
)

// Options are the flags of a run.
type Options struct {
	// Config is nil to use what init would write.
	Config      *fn.Source
	Base, Kinds []fn.Source
	ID, Sha     string
	Set, Images []string
	// Rules win over the config's.
	Rules finding.Overrides
	// Wait bounds each wait: for another run of the id, for a hook, for health, and for an acceptance Job.
	Wait time.Duration
	// Settle is how long all must stay ready, without a restart, to be healthy.
	Settle, Soak, TTL time.Duration
	Keep, DryRun      bool
	Progress          Progress
	// Decided is shown the report once, as soon as the verdict is known. What was deleted may not have gone yet.
	Decided func(*v1alpha1.RunReport)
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
	application application
	// base and config can be read again, after a wait for another run.
	base, kinds, config replay
	// rules are the config's spec.rules, and the flags'.
	rules finding.Overrides

	conn    *live.Connection
	objects *live.Objects
	applier *apply.Applier
	secrets redact.Secrets

	cluster *inventory.Inventory
	digests map[string]string
	plan    *plan
	// earlierKinds are what earlier pushes have applied, and installing is set if none of them got through its hooks.
	earlierKinds []string
	installing   bool
	// wrote is set once there may be something to clean up, and lock once no other run of the id can write.
	wrote bool
	lock  *lock

	pods *pods
	// settled has the crashes of each container when the run settled, and is nil until then.
	settled map[string]int
	// began is by the server's clock. arriving is when a controller was last at work, and silentSince when the server stopped answering.
	began, arriving, silentSince time.Time

	// current is the phase under way.
	current     string
	interrupted bool
	noted       map[string]bool
	files       map[string][]byte
	report      *v1alpha1.RunReport
	// warnings are the plan's, and remarks the last whole check's, which did not stop the run.
	findings, warnings, remarks []finding.Finding
}

// errFailed ends a run whose findings say why.
var errFailed = errors.New("the run failed")

// Run runs one trial. An error means that it could not start, and applied nothing.
func Run(ctx context.Context, conn *live.Connection, options Options) (_ *Result, err error) {
	t := &trial{Options: options, conn: conn, files: map[string][]byte{}, digests: map[string]string{}, noted: map[string]bool{}}
	if err := t.readInputs(ctx); err != nil {
		return nil, err
	}
	t.report = &v1alpha1.RunReport{
		RenderReport: v1alpha1.RenderReport{SourceSha: t.sha, ExecutionAcceptance: v1alpha1.AcceptanceNotRun},
		ID:           t.id, Namespace: t.namespace, Context: conn.Context,
		Events: []v1alpha1.RunEvent{}, Acceptance: []v1alpha1.AcceptanceResult{},
	}
	t.Progress.Note(fmt.Sprintf("run %s of commit %.12s, in the namespace %s of the context %s", t.id, t.sha, t.namespace, conn.Context))
	if t.objects, err = conn.Objects(ctx); err != nil {
		return nil, err
	}
	// A server that has answered once is worth waiting for.
	ctx = live.Patiently(ctx)
	if err = t.prepare(ctx); err != nil && !errors.Is(err, errFailed) && !t.wrote {
		return nil, err
	}
	if err == nil && !t.DryRun {
		err = t.try(ctx)
	}
	if err != nil && !errors.Is(err, errFailed) {
		if t.interrupted = ctx.Err() != nil; t.interrupted {
			err = errors.New("the run was interrupted")
		}
		t.findings = append(t.findings, about(finding.RunAborted, nil, err.Error()))
	}
	t.leave(context.WithoutCancel(ctx), func() { t.Decided(t.conclude()) })
	return &Result{t.conclude(), t.files}, nil
}

// prepare does all that comes before the first write, and takes the lock. It starts again if another run of the id came between.
func (t *trial) prepare(ctx context.Context) error {
	t.applier = &apply.Applier{Cluster: t.objects, Label: t.label, ID: t.id, Wait: t.Wait, Status: t.status}
	t.applier.Guard = func(ctx context.Context) error { return t.lock.confirm(ctx, trustFor) }
	for deadline := time.Now().Add(t.Wait); ; {
		var seen sighting
		if err := t.phase("read", func() (_ string, err error) {
			if seen, err = t.awaitTurn(ctx, deadline); err != nil {
				return "", err
			}
			if err := t.vet(ctx, seen); err != nil {
				return "", err
			}
			// Before this push writes over the values that the running pods hold.
			t.learnSecrets(ctx)
			t.cluster, err = t.conn.Inventory(ctx)
			return "the cluster's nodes and their load", err
		}); err != nil {
			return err
		}
		t.earlierKinds, t.installing = appliedKinds(seen.namespace), seen.record == nil || seen.record.Installing
		t.report.Upgrade = len(t.earlierKinds) > 0
		if err := t.phase("render", func() (string, error) { return t.renderAndPlan(ctx, seen, nil) }); err != nil || t.DryRun {
			t.expireAdopted(ctx, seen)
			return err
		}
		if t.warn(); t.adopts(seen) {
			t.Progress.Note(t.adoption())
		}
		if err := t.claim(ctx, seen); !errors.Is(err, errOvertaken) {
			return err
		}
		if time.Now().After(deadline) {
			return t.fail(about(finding.RunLocked, nil, "other runs of "+t.id+" kept coming first"))
		}
	}
}

// warn prints each warning once, while the user can still stop the run.
func (t *trial) warn() {
	findings := slices.Concat(t.report.Findings, t.warnings)
	for _, g := range only(t.plan.all, func(g *target) bool { return g.Kept }) {
		findings = append(findings, keptStays(g))
	}
	note := func(line string) {
		if !t.noted[line] {
			t.noted[line] = true
			t.Progress.Note(t.secrets.Hide(line))
		}
	}
	for _, f := range finding.Sorted(findings) {
		if f.Severity == v1alpha1.SeverityWarning {
			note("warning: " + describe(f) + " [" + f.Rule + "]")
		}
	}
	if t.report.Network != nil {
		note("network: " + t.report.Network.String())
	}
}

// step is a phase of the trial itself.
type step struct {
	name   string
	wanted bool
	do     func(context.Context) (detail string, _ error)
}

// try is the trial itself. It stops as soon as the lock is lost.
func (t *trial) try(ctx context.Context) (err error) {
	ctx, stop := t.lock.whileHeld(ctx)
	defer stop()
	defer func() {
		if cause := context.Cause(ctx); err != nil && errors.Is(cause, errLockLost) {
			err = cause
		}
	}()
	t.began = t.conn.Now().Add(-time.Second)
	if err := t.phase("admit", func() (string, error) { return t.admit(ctx) }); err != nil {
		return err
	}
	if t.pods, err = t.watchPods(ctx); err != nil {
		return err
	}
	for _, step := range append(t.steps(),
		step{"acceptance", len(t.plan.acceptance) > 0, t.accept}, step{"soak", t.Soak > 0, t.soak}, step{"check", true, t.lastCheck},
	) {
		if !step.wanted {
			continue
		}
		if err := t.phase(step.name, func() (string, error) { return step.do(ctx) }); err != nil {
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
		detail = headline(t.findings[before:])
	case errors.Is(err, context.Canceled):
		detail = "stopped"
	case err != nil:
		detail = cmp.Or(detail, err.Error())
	}
	entry := v1alpha1.RunPhase{Name: name, Start: start.UTC(), Seconds: secondsSince(start), OK: err == nil, Detail: t.secrets.Hide(detail)}
	t.report.Timeline = append(t.report.Timeline, entry)
	t.Progress.Ended(entry)
	return err
}

func secondsSince(start time.Time) float64 {
	return time.Since(start).Round(time.Millisecond).Seconds()
}

func (t *trial) status(line string) { t.Progress.Status(t.current, t.secrets.Hide(line)) }

func about(rule *finding.Rule, resource *v1alpha1.ResourceRef, message string) finding.Finding {
	return rule.At(finding.Place{Resource: resource}, message, "")
}

func (t *trial) fail(causes ...finding.Finding) error {
	t.findings = append(t.findings, causes...)
	return errFailed
}

// failOf takes the outcome of a wait.
func (t *trial) failOf(causes []finding.Finding, err error) error {
	if err == nil && len(causes) > 0 {
		return t.fail(causes...)
	}
	return err
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
