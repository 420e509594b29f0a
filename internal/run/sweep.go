package run

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/krm-harness/krm-harness/internal/live"
)

// CleanupOptions are the flags of a clean-up.
type CleanupOptions struct {
	// IDs are deleted even while they run, which stops them. Expired adds each run that has expired and is not under way.
	IDs             []string
	Expired, DryRun bool
	// Wait is how long to wait for what was deleted to go.
	Wait time.Duration
	// Deleted is shown each object, as Kind/name, and Note anything else.
	Deleted func(id, object string)
	Note    func(line string)
}

// ErrIncomplete is in the error of a clean-up that reached the cluster, and may have left something.
var ErrIncomplete = errors.New("the clean-up is incomplete")

// Cleanup deletes runs.
func Cleanup(ctx context.Context, conn *live.Connection, options CleanupOptions) error {
	objects, err := conn.Objects(ctx)
	if err != nil {
		return err
	}
	ctx = live.Patiently(ctx)
	// The label's prefix is the config's to choose, so no selector would find every run.
	runs, listErr := findRuns(ctx, objects, "")
	s := &sweep{CleanupOptions: options, conn: conn, objects: objects, errs: []error{listErr}}
	for _, id := range slices.Compact(slices.Sorted(slices.Values(options.IDs))) {
		if len(runs[id].own) == 0 && listErr == nil {
			options.Note("nothing of the run " + id + " is in the cluster")
		}
		s.delete(ctx, id, runs[id])
		delete(runs, id)
	}
	// Without its Namespace in sight, a run's other objects could pass for orphans.
	if options.Expired && listErr == nil {
		for _, id := range slices.Sorted(maps.Keys(runs)) {
			if hasExpired(runs[id], conn.Now()) {
				s.deleteIfIdle(ctx, id, runs[id])
			}
		}
	}
	if options.Wait > 0 {
		for _, left := range awaitAllGone(ctx, objects, s.deleted, options.Wait) {
			s.errs = append(s.errs, fmt.Errorf("%s was deleted, and is still there after %s: if it stays, look for the finalizer that holds it",
				left.Ref(), options.Wait))
		}
	}
	if err := errors.Join(s.errs...); err != nil && ctx.Err() == nil {
		return fmt.Errorf("%w:\n%w", ErrIncomplete, err)
	}
	return ctx.Err()
}

type sweep struct {
	CleanupOptions
	conn    *live.Connection
	objects *live.Objects
	deleted []stored
	errs    []error
}

func (s *sweep) delete(ctx context.Context, id string, f footprint) {
	for _, other := range f.copies {
		s.Note(fmt.Sprintf("%s has the label of the run %s and is not of its making, so it stays", other.Ref(), id))
	}
	deleted := f.own
	if !s.DryRun {
		var err error
		deleted, err = deleteAll(ctx, s.objects, f.own)
		s.deleted, s.errs = append(s.deleted, deleted...), append(s.errs, err)
	}
	for _, o := range deleted {
		s.Deleted(id, o.Ref().String())
	}
}

// hasExpired goes by the Namespace, or, if someone has deleted that, by what is left. A run that records no expiry has none.
func hasExpired(f footprint, now time.Time) bool {
	deciding := slices.DeleteFunc(slices.Clone(f.own), func(s stored) bool { return s.In != namespaces })
	if len(deciding) == 0 {
		deciding = f.own
	}
	return len(deciding) > 0 && !slices.ContainsFunc(deciding, func(s stored) bool {
		return expiryOf(s.Object).IsZero() || now.Before(expiryOf(s.Object))
	})
}

// deleteIfIdle takes the run's lock, so that a push cannot begin while its objects go.
func (s *sweep) deleteIfIdle(ctx context.Context, id string, f footprint) {
	for _, namespace := range f.own {
		if namespace.In != namespaces || namespace.GetDeletionTimestamp() != nil {
			continue
		}
		if err := s.lockExpired(ctx, id, namespace.Object); errors.Is(err, errOvertaken) {
			s.Note("the run " + id + " is under way, so it stays")
			return
		} else if err != nil {
			s.errs = append(s.errs, fmt.Errorf("the run %s: %w", id, err))
			return
		}
	}
	s.delete(ctx, id, f)
}

func (s *sweep) lockExpired(ctx context.Context, id string, namespace *object) error {
	run := identity{id: id, namespace: namespace.GetName(), label: labelOf(namespace)}
	lease, err := s.objects.Get(ctx, leases(run.namespace), leaseName)
	switch {
	case isHeld(lease, s.conn.Now()):
		return errOvertaken
	case err != nil || s.DryRun:
		return err
	}
	lock, err := takeLock(ctx, s.objects, run, lease)
	if err != nil {
		return err
	}
	now, err := s.objects.Get(ctx, namespaces, run.namespace)
	if err == nil && (now == nil || now.GetUID() != namespace.GetUID() || !expiryOf(now).Equal(expiryOf(namespace))) {
		err = errOvertaken
	}
	if err != nil {
		lock.release(ctx)
	}
	return err
}
