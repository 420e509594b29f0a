package live

import (
	"context"
	"path/filepath"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/check"
	"github.com/krm-harness/krm-harness/internal/manifest"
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
	jobs := newAwaitedJobs()
	once := func(ctx context.Context) (look, error) { return c.checkOnce(ctx, plan, options.Env, jobs) }
	if options.Wait == 0 {
		seen, err := once(ctx)
		return seen.report, err
	}
	following, stop := context.WithTimeout(ctx, options.Wait+lastLook)
	defer stop()
	return wait(ctx, options.Wait, once, func(report *v1alpha1.Report) {
		if jobs.follow(following, report); options.Waiting != nil {
			options.Waiting(report)
		}
	})
}

// Awaited names the first thing that a report waits for.
func Awaited(r *v1alpha1.Report) string {
	f := r.Findings[0]
	if f.Resource == nil {
		return f.Message
	}
	return f.Resource.String() + ": " + f.Message
}

// Look checks the cluster once, and reads no log. With partial set, a list failed in a way that may pass, so failures prove nothing.
func (c *Connection) Look(ctx context.Context, plan *check.Plan) (report *v1alpha1.Report, partial bool, _ error) {
	seen, err := c.checkOnce(ctx, plan, nil, nil)
	return seen.report, seen.partial, err
}

func (c *Connection) checkOnce(ctx context.Context, plan *check.Plan, env []string, jobs *awaitedJobs) (look, error) {
	store := &memoryStore{}
	e := &exporter{options: ExportOptions{Needs: plan.Needs(), Table: plan.Kinds(), Env: env}, store: store}
	if err := e.run(ctx, c); err != nil {
		return look{}, err
	}
	state, notes, err := snapshot.Read(ctx, store.sources, plan)
	if err != nil {
		return look{}, err
	}
	if jobs != nil {
		jobs.objects = e.Objects
		jobs.restore(ctx, state)
		state.Attempts = func(job *manifest.Object) []snapshot.Attempt { return jobs.attempts(ctx, job) }
		state.Log = func(namespace, pod string, container corev1.ContainerStatus) string {
			return e.endedLog(ctx, namespace, pod, container)
		}
	}
	report := plan.Check(state, notes)
	for i, f := range report.Findings {
		if strings.HasPrefix(f.File, liveDirectory+string(filepath.Separator)) {
			report.Findings[i].File, report.Findings[i].Line = "", 0
		}
	}
	return look{report, e.interrupted}, nil
}
