package run

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/live"
	"github.com/krm-harness/krm-harness/internal/run/apply"
)

type stored = apply.Stored

var (
	priorityClasses = live.Collection{Resource: schedulingv1.SchemeGroupVersion.WithResource("priorityclasses")}
	// clusterKinds are the cluster-scoped kinds that a run can own, in the order of deletion. The Namespace is last: it takes
	// all else with it, the lock too.
	clusterKinds = []live.Collection{
		{Resource: rbacv1.SchemeGroupVersion.WithResource("clusterrolebindings")},
		{Resource: rbacv1.SchemeGroupVersion.WithResource("clusterroles")},
		priorityClasses, namespaces,
	}
)

// isOwn tells what was made for a run from what has only copied its label.
func isOwn(ctx context.Context, cluster apply.Cluster, s stored) bool {
	switch s.In {
	case namespaces:
		return isRunNamespace(ctx, cluster, s.Object)
	case priorityClasses:
		return s.GetName() == runOf(s.Object)
	}
	return strings.HasSuffix(s.GetName(), "-"+runOf(s.Object))
}

// footprint is what one run has at the cluster's top.
type footprint struct {
	own []stored
	// copies carry the label, and are not the run's.
	copies []stored
}

// withoutLookalikes spares, of a run that the run command has made, each role and binding that it did not write.
func (f footprint) withoutLookalikes(id string) footprint {
	if !slices.ContainsFunc(f.own, func(s stored) bool { return s.In == priorityClasses && apply.Wrote(id, s.Object) }) {
		return f
	}
	sorted := footprint{copies: f.copies}
	for _, s := range f.own {
		if s.In.Resource.Group == rbacv1.GroupName && !apply.Wrote(id, s.Object) {
			sorted.copies = append(sorted.copies, s)
		} else {
			sorted.own = append(sorted.own, s)
		}
	}
	return sorted
}

// findRuns returns the footprints by run id. It goes on past a kind that it may not list.
func findRuns(ctx context.Context, objects *live.Objects, selector string) (map[string]footprint, error) {
	runs := map[string]footprint{}
	var errs []error
	for _, in := range clusterKinds {
		found, err := objects.List(ctx, in, metav1.ListOptions{LabelSelector: selector})
		if err != nil {
			if errs = append(errs, fmt.Errorf("listing %s: %w", in.Resource.Resource, err)); live.Transient(err) {
				break
			}
		}
		for _, o := range found {
			id, s := runOf(o), stored{Object: o, In: in}
			f := runs[id]
			if isOwn(ctx, objects, s) {
				f.own = append(f.own, s)
			} else {
				f.copies = append(f.copies, s)
			}
			runs[id] = f
		}
	}
	delete(runs, "")
	for id, f := range runs {
		runs[id] = f.withoutLookalikes(id)
	}
	return runs, errors.Join(errs...)
}

// deleteAll goes on past a failure, and returns what it did delete.
func deleteAll(ctx context.Context, objects *live.Objects, own []stored) (deleted []stored, _ error) {
	var errs []error
	for _, s := range own {
		var err error
		if s.GetDeletionTimestamp() == nil && s.In == namespaces {
			err = drain(ctx, objects, s.Object)
		}
		if s.GetDeletionTimestamp() == nil && err == nil {
			err = objects.Delete(ctx, s.In, s, metav1.DeletePropagationBackground)
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("deleting %s: %w", s.Ref(), err))
			continue
		}
		deleted = append(deleted, s)
	}
	return deleted, errors.Join(errs...)
}

// CleanupWait is how long a clean-up waits, unless told otherwise, for what it has deleted to go.
const CleanupWait = 2 * time.Minute

// awaitAllGone returns those that it has not seen go.
func awaitAllGone(ctx context.Context, objects *live.Objects, deleted []stored, limit time.Duration) (left []stored) {
	left = slices.Clone(deleted)
	_, _ = live.Poll(ctx, limit, func() (bool, error) {
		left = slices.DeleteFunc(left, func(s stored) bool {
			gone, _ := apply.IsGone(ctx, objects, s)
			return gone
		})
		return len(left) == 0, nil
	})
	return left
}

// leave ends a run, and calls decided once nothing can change its verdict. Its context must outlive an interrupt.
func (t *trial) leave(ctx context.Context, decided func()) {
	if t.report.Applied && t.silentSince.IsZero() {
		t.readEvents(ctx)
	}
	if t.wrote && (!t.Keep || t.lock == nil) {
		_ = t.phase("cleanup", func() (string, error) { return t.cleanUp(ctx, decided) })
		return
	}
	if t.wrote {
		t.lock.release(ctx)
		t.Progress.Note(fmt.Sprintf("kept until %s: `krm-harness cleanup %s` deletes it", t.report.Expires.Format(time.RFC3339), t.id))
	}
	decided()
}

// deleteOwn fails with errLockLost if the namespace is now another run's.
func (t *trial) deleteOwn(ctx context.Context) ([]stored, error) {
	runs, listErr := findRuns(ctx, t.objects, t.selector())
	if live.Transient(listErr) {
		return nil, listErr
	}
	own := slices.DeleteFunc(runs[t.id].own, func(s stored) bool { return s.In == namespaces && s.GetName() != t.namespace })
	if t.lock != nil {
		// A lock that went with its namespace has passed to nobody.
		standing := slices.ContainsFunc(own, func(s stored) bool { return s.In == namespaces && s.GetDeletionTimestamp() == nil })
		if err := t.lock.confirm(ctx, 0); err != nil && (standing || listErr != nil || !errors.Is(err, errLockLost)) {
			return nil, err
		}
		// Stopping the pods may take longer than a lease lasts.
		_, stop := t.lock.whileHeld(ctx)
		defer stop()
	}
	deleted, err := deleteAll(ctx, t.objects, own)
	return deleted, errors.Join(listErr, err)
}

func (t *trial) cleanUp(ctx context.Context, decided func()) (string, error) {
	const patience = 15 * time.Second
	var deleted []stored
	_, err := live.Poll(ctx, patience, func() (_ bool, err error) {
		deleted, err = t.deleteOwn(ctx)
		return err == nil, err
	})
	if err != nil {
		defer decided()
		if errors.Is(err, errLockLost) {
			return "", t.fail(about(finding.RunLocked, nil, "another run of "+t.id+" has taken it over, so nothing was deleted"))
		}
		failure := about(finding.CleanupFailed, nil, strings.ReplaceAll(err.Error(), "\n", "; "))
		// That the server is gone says nothing against the build.
		if live.Transient(err) {
			failure.Severity = v1alpha1.SeverityUnknown
		}
		return "", t.fail(failure)
	}
	expires := t.report.Expires
	t.report.Expires = time.Time{}
	decided()
	t.status("waiting for the namespace " + t.namespace + " to go")
	left := awaitAllGone(ctx, t.objects, deleted, CleanupWait)
	for _, s := range left {
		t.findings = append(t.findings,
			about(finding.CleanupPending, new(s.Ref()), fmt.Sprintf("it was deleted, and is still there after %s", CleanupWait)))
	}
	if len(left) > 0 {
		t.report.Expires = expires
		return left[0].Ref().String() + " is still terminating", nil
	}
	t.report.CleanedUp = true
	return "nothing of the run is left", nil
}
