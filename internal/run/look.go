package run

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/check"
	"github.com/krm-harness/krm-harness/internal/check/health"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/live"
	"github.com/krm-harness/krm-harness/internal/snapshot"
	"github.com/krm-harness/krm-harness/internal/watch"
)

// goal is what one wait is for: some objects or, with whole set, all that has been applied.
type goal struct {
	objects []*target
	whole   bool
	limit   time.Duration
}

// covers reports whether the goal is held up by a workload or another object, given as Kind/name.
func (t *trial) covers(g goal, subject string) bool {
	own := t.plan.byKey[subject]
	if g.whole {
		// A Pod that the base does not have is someone's means of debugging.
		return own != nil && t.pods.isSent(own) || own == nil && !strings.HasPrefix(subject, "Pod/")
	}
	return own != nil && (own.role == v1alpha1.RoleWitness && own.makesPods() || slices.Contains(g.objects, own))
}

// subjectOf returns the Kind/name of the workload that a finding is about, or else of its object.
func subjectOf(f finding.Finding) string {
	if parts := strings.Split(f.Workload, "/"); f.Workload != "" {
		return parts[0] + "/" + parts[len(parts)-1]
	} else if f.Resource != nil {
		return f.Resource.Kind + "/" + f.Resource.Name
	}
	return ""
}

// newCheck expects what has been applied.
func (t *trial) newCheck() (*check.Plan, error) {
	expected := snapshot.Expected{Kinds: t.plan.kinds}
	for _, g := range t.plan.all {
		// Of a kept object's namespace, the run could only judge other people's workloads.
		if t.pods.isSent(g) && (!g.Kept || g.In.Namespace == "") {
			expected.Objects = append(expected.Objects, g.Copy())
		}
	}
	// What only copies the run label is no fault of the build, and the run has pruned its own.
	rules := finding.Overrides{finding.StrayObject.ID: v1alpha1.SeverityWarning, finding.StraysUnknown.ID: v1alpha1.SeverityIgnore}
	for id, severity := range t.rules {
		rules[id] = severity
	}
	plan, invalid, err := check.NewPlan(expected, check.Request{Namespace: t.namespace, Rules: rules, Secrets: &t.secrets})
	if invalid != nil {
		return nil, t.fail(invalid.Findings...)
	}
	return plan, err
}

// errPartial is the error of a check of which a list failed in a way that may pass.
var errPartial = fmt.Errorf("a list failed: %w", context.DeadlineExceeded)

// look checks once, and returns what stands between the run and a goal.
func (t *trial) look(ctx context.Context, plan *check.Plan, g goal) (obstacles []finding.Finding, _ error) {
	finished := map[string]bool{}
	for _, one := range only(g.objects, (*target).finishes) {
		obstacle, err := t.lookAtEnd(ctx, one)
		if err != nil {
			return nil, err
		}
		obstacles, finished[one.key()] = append(obstacles, obstacle...), len(obstacle) == 0 || finding.HasError(obstacle)
	}
	if !g.whole && (finding.HasError(obstacles) || len(only(g.objects, func(o *target) bool { return !finished[o.key()] })) == 0) {
		return obstacles, t.pods.refresh(ctx)
	}
	report, partial, err := t.conn.Look(ctx, plan)
	if err == nil && partial {
		err = errPartial
	}
	if err = errors.Join(err, t.pods.refresh(ctx)); err != nil {
		return nil, err
	}
	t.report.Check, t.remarks = report, nil
	for i := range report.Findings {
		f := &report.Findings[i]
		subject := subjectOf(*f)
		own := t.plan.byKey[subject]
		if f.File, f.Line = "", 0; f.Rule == finding.Progressing.ID && f.Fix == finding.Progressing.Fix {
			f.Fix = "correct what holds it up, or raise --wait"
		}
		switch {
		case !t.covers(g, subject) || finished[subject] && (finding.Has(report.Findings[i:i+1], blocking...) || own.Anew):
		case (f.Rule == finding.PodDrift.ID || f.Rule == finding.PodSpecDrift.ID) && own != nil && isPartitioned(own) && t.report.Upgrade:
			t.remarks = append(t.remarks, finding.WorkloadIdle.At(finding.Place{Resource: own.ref()},
				"its partition keeps pods on an earlier push, so they do not run this build",
				"`krm-harness cleanup "+t.id+"` lets the next start afresh"))
		case f.Rule == finding.CrashLoop.ID && t.watchesCrashOf(subject), f.Rule == finding.PodFailed.ID && own != nil && own.finishes():
			// The watch decides when a crash is hopeless, and a Job when it has no retry left.
			obstacles = append(obstacles, finding.Progressing.At(finding.Place{Resource: f.Resource}, f.Message, ""))
		case f.Severity == v1alpha1.SeverityError, f.Severity == v1alpha1.SeverityProgressing,
			f.Severity == v1alpha1.SeverityUnknown && f.Outlook != "" && g.whole:
			obstacles = append(obstacles, *f)
		case g.whole && f.Rule == finding.ReferenceMissing.ID && t.rules[f.Rule] == "" && own != nil && !own.finishes():
			// A pod outlives its account, but the next one cannot be made. It is no obstacle, since an operator may yet make that.
			t.remarks = append(t.remarks, *f)
			t.remarks[len(t.remarks)-1].Severity = v1alpha1.SeverityError
		case g.whole:
			t.remarks = append(t.remarks, *f)
		}
	}
	if g.whole {
		obstacles = append(obstacles, t.failingCronJobs()...)
	}
	// The pods were listed after the check, and may have moved on.
	if down := t.pods.Containers(func(c watch.Container) bool { return isDown(c) && t.covers(g, c.Workload) }); len(obstacles) == 0 &&
		len(down) > 0 {
		obstacles = append(obstacles, about(finding.Progressing, t.refOf(down[0].Workload), "pod "+down[0].Pod+" is not ready"))
	}
	return finding.Sorted(obstacles), nil
}

func isPartitioned(g *target) bool {
	partition, _ := g.Get("spec", "updateStrategy", "rollingUpdate", "partition").Int()
	return partition > 0
}

// failingCronJobs returns an obstacle for each CronJob whose last attempt has failed. A check waits for none of its Jobs.
func (t *trial) failingCronJobs() (obstacles []finding.Finding) {
	for _, c := range watch.Distinct(t.pods.Containers(func(c watch.Container) bool {
		return c.OfCronJob() && !c.Sidecar &&
			(c.Ready || c.Crashes > 0)
	})) {
		if !c.Ready {
			obstacles = append(obstacles, about(finding.Progressing, t.refOf(c.Workload), "pod "+c.Pod+" has failed, and its Job may still retry"))
		}
	}
	return obstacles
}

var blocking = []v1alpha1.Severity{v1alpha1.SeverityError, v1alpha1.SeverityUnknown, v1alpha1.SeverityProgressing}

func (t *trial) watchesCrashOf(workload string) bool {
	return len(t.pods.Containers(func(c watch.Container) bool { return c.Workload == workload && c.Failure != "" })) > 0
}

// lookAtEnd returns nothing once a Job or a Pod has succeeded. Health cannot tell that: a Pod is healthy while it runs.
func (t *trial) lookAtEnd(ctx context.Context, g *target) ([]finding.Finding, error) {
	written := t.applier.Existing(g.Target)
	ended, failure := outcome(written)
	if !ended {
		now, err := t.objects.Get(ctx, g.In, g.Name())
		if err != nil {
			return nil, err
		}
		if now == nil || now.GetUID() != written.GetUID() {
			ended, failure = true, "something deleted it before it finished"
		} else if ended, failure = outcome(now); ended {
			t.applier.Saw(g.Target, now)
		}
	}
	switch {
	case failure != "" && g.Is("Pod"):
		return []finding.Finding{about(finding.PodFailed, g.ref(), failure)}, nil
	case failure != "":
		return []finding.Finding{about(finding.JobFailed, g.ref(), failure)}, nil
	case ended || g.Get("spec", "suspend").Bool() && !g.Anew:
		return nil, nil
	case g.Get("spec", "suspend").Bool():
		return []finding.Finding{about(finding.JobFailed, g.ref(), "it has spec.suspend set, so it does not start")}, nil
	}
	return []finding.Finding{about(finding.Progressing, g.ref(), "it has not finished")}, nil
}

// outcome says whether a Job or a Pod has ended, and why it has failed if it has.
func outcome(o *object) (ended bool, failure string) {
	if o.GetKind() == "Pod" {
		status := live.As[corev1.Pod](o).Status
		if status.Phase == corev1.PodFailed {
			return true, strings.TrimRight("it failed: "+status.Reason+": "+status.Message, ": ")
		}
		return status.Phase == corev1.PodSucceeded, ""
	}
	status := &live.As[batchv1.Job](o).Status
	if ended, failure = health.JobOutcome(status); ended && failure == "" && status.Succeeded == 0 {
		failure = "it is complete, and no pod of it has succeeded"
	}
	return ended, failure
}

// unlessLost makes a transient error a lasting one, once the API server has not answered for a minute.
func (t *trial) unlessLost(err error) error {
	switch {
	case !live.Transient(err):
		t.silentSince = time.Time{}
	case t.silentSince.IsZero():
		t.silentSince = time.Now()
	case time.Since(t.silentSince) > min(time.Minute, t.Wait):
		return errors.New("the API server has stopped answering: " + err.Error())
	}
	return err
}
