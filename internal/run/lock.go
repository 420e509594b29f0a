package run

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/krm-harness/krm-harness/internal/live"
)

// The lock is a Lease in the run's namespace, timed as Kubernetes' leader election is.
const (
	leaseName     = "krm-harness-run"
	leaseDuration = 15 * time.Second
	// trustFor is how long after a renewal no other run can have taken the lease.
	trustFor   = 10 * time.Second
	renewEvery = 3 * time.Second
)

var (
	errOvertaken = errors.New("another run of this id came first")
	errLockLost  = errors.New("the run's namespace was deleted, or another run of its id took it over")
)

func leases(namespace string) live.Collection {
	resource := schema.GroupVersionResource{Group: "coordination.k8s.io", Version: "v1", Resource: "leases"}
	return live.Collection{Resource: resource, Namespace: namespace}
}

func holderOf(lease *object) string {
	holder, _, _ := unstructured.NestedString(lease.Object, "spec", "holderIdentity")
	return holder
}

// isHeld reports whether a lease, which may be nil, was renewed lately. Both times are the server's: it dates each write.
func isHeld(lease *object, now time.Time) bool {
	return lease != nil && slices.ContainsFunc(lease.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Time != nil && now.Sub(entry.Time.Time) < leaseDuration
	})
}

// lock keeps two runs of one id from interleaving.
type lock struct {
	identity
	objects *live.Objects
	holder  string

	mu      sync.Mutex
	lease   *object
	renewed time.Time
	lost    bool
}

// takeLock creates the lease, or takes over one that was seen to be stale. It fails with errOvertaken if that has changed since.
func takeLock(ctx context.Context, objects *live.Objects, run identity, stale *object) (*lock, error) {
	l := &lock{identity: run, objects: objects, holder: rand.Text(), lease: stale}
	if err := l.renew(ctx); errors.Is(err, errLockLost) {
		return nil, errOvertaken
	} else if err != nil {
		return nil, fmt.Errorf("taking the Lease %s/%s: %w", run.namespace, leaseName, err)
	}
	return l, nil
}

// renew writes the lease only if it is as it was last seen.
func (l *lock) renew(ctx context.Context) error {
	now := time.Now()
	lease := &object{Object: map[string]any{"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "spec": map[string]any{
		"holderIdentity": l.holder, "leaseDurationSeconds": int64(leaseDuration.Seconds()), "renewTime": now.UTC().Format(metav1.RFC3339Micro),
	}}}
	lease.SetName(leaseName)
	lease.SetLabels(map[string]string{l.label: l.id})
	lease.SetResourceVersion(live.Absent)
	if l.lease != nil {
		lease.SetUID(l.lease.GetUID())
		lease.SetResourceVersion(l.lease.GetResourceVersion())
	}
	stored, err := l.objects.Apply(ctx, leases(l.namespace), lease, metav1.ApplyOptions{FieldManager: "krm-harness", Force: true})
	if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err) || isTerminating(err) {
		// The other writer may be this one, whose answer was lost.
		if stored, err = l.objects.Get(ctx, leases(l.namespace), leaseName); err == nil {
			now, l.lost = l.renewed, stored == nil || holderOf(stored) != l.holder
		}
	}
	switch {
	case l.lost:
		return errLockLost
	case err == nil:
		l.lease, l.renewed = stored, now
	}
	return err
}

// confirm comes before each write. A process that was paused may have lost the lease without knowing.
func (l *lock) confirm(ctx context.Context, within time.Duration) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.lost:
		return errLockLost
	case time.Since(l.renewed) < within:
		return nil
	}
	return l.renew(ctx)
}

// whileHeld renews the lease until stop is called. The context ends if the lease is lost.
func (l *lock) whileHeld(ctx context.Context) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	var renewing sync.WaitGroup
	renewing.Go(func() {
		for sleep(ctx, renewEvery) == nil {
			if err := l.confirm(ctx, 0); errors.Is(err, errLockLost) {
				cancel(err)
			}
		}
	})
	return ctx, func() {
		cancel(nil)
		renewing.Wait()
	}
}

// release spares the next run a wait. If it fails, the lease runs out by itself.
func (l *lock) release(ctx context.Context) {
	if l.confirm(ctx, trustFor) == nil {
		_ = l.objects.Delete(ctx, leases(l.namespace), l.lease, metav1.DeletePropagationBackground)
	}
}
