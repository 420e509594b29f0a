package run

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/live"
)

func core(resource, namespace string) live.Collection {
	return live.Collection{Resource: corev1.SchemeGroupVersion.WithResource(resource), Namespace: namespace}
}

var namespaces = core("namespaces", "")

func isTerminating(err error) bool {
	return apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause)
}

// sighting is the run's namespace, and a stale lease in it, as they were before the cluster was read. Either may be nil.
type sighting struct{ namespace, lease *object }

// awaitTurn waits, without writing, until no other run of the id is under way or being cleaned up.
func (t *trial) awaitTurn(ctx context.Context, deadline time.Time) (seen sighting, _ error) {
	var obstacle, version string
	var changed time.Time
	free, err := until(ctx, deadline, func() (_ bool, err error) {
		if seen, err = t.look(ctx); err != nil || seen.namespace == nil || seen.namespace.GetLabels()[t.label] != t.id {
			return err == nil, err
		}
		switch {
		case seen.namespace.GetDeletionTimestamp() != nil:
			obstacle = "the namespace " + t.namespace + " of an earlier run is being deleted"
		case seen.lease == nil || t.DryRun:
			return true, nil
		default:
			if seen.lease.GetResourceVersion() != version {
				version, changed = seen.lease.GetResourceVersion(), time.Now()
			}
			// Two machines' clocks may differ, so the holder's is believed only when it is far behind.
			const longAgo = 10 * time.Minute
			if time.Since(changed) > leaseDuration || time.Since(renewedAt(seen.lease)) > longAgo {
				return true, nil
			}
			obstacle = "another run of " + t.id + " is under way"
		}
		t.status(obstacle)
		return false, nil
	})
	if err == nil && !free {
		err = t.fail(finding.RunLocked, nil, fmt.Sprintf("after %s, %s", t.Wait, obstacle))
	}
	return seen, err
}

func (t *trial) look(ctx context.Context) (seen sighting, _ error) {
	all, err := t.objects.List(ctx, namespaces, metav1.ListOptions{})
	if err != nil {
		return seen, fmt.Errorf("listing namespaces: %w", err)
	}
	for _, namespace := range all {
		if namespace.GetName() == t.namespace {
			seen.namespace = namespace
		} else if runOf(namespace) == t.id && isRunNamespace(namespace, t.id) && namespace.GetDeletionTimestamp() == nil {
			// The two would share a PriorityClass, and a clean-up.
			return seen, t.fail(finding.RunLocked, nil, fmt.Sprintf(
				"the run %[1]s is in the namespace %[2]s: `krm-harness cleanup %[1]s` deletes it", t.id, namespace.GetName()))
		}
	}
	if seen.namespace != nil && seen.namespace.GetLabels()[t.label] == t.id {
		seen.lease, err = t.objects.Get(ctx, leases(t.namespace), leaseName)
	}
	return seen, err
}

// claim makes the namespace if there is none, and takes its lock. It fails with errOvertaken if another run of the id
// has been there since the sighting, for then the proof and the plan are out of date.
func (t *trial) claim(ctx context.Context, seen sighting) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	t.report.Expires = time.Now().Add(t.TTL).UTC().Truncate(time.Second)
	namespace := t.plan.generated[0]
	if seen.namespace == nil {
		err := t.send(ctx, namespace)
		if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) {
			return errOvertaken
		}
		if t.wrote = !isRefusal(err); err != nil {
			return t.explain(namespace, err)
		}
	}
	lock, err := takeLock(ctx, t.objects, t.identity, seen.lease)
	if err != nil {
		t.wrote = t.wrote && !errors.Is(err, errOvertaken)
		return err
	}
	if seen.namespace != nil {
		now, err := t.objects.Get(ctx, namespaces, t.namespace)
		if err == nil && (now == nil || now.GetResourceVersion() != seen.namespace.GetResourceVersion()) {
			err = errOvertaken
		}
		if err != nil {
			lock.release(ctx)
			return err
		}
	}
	t.lock, t.wrote = lock, true
	return nil
}

// expiryOf returns the zero time for an object that never expires.
func expiryOf(o *object) time.Time {
	at, _ := time.Parse(time.RFC3339, o.GetAnnotations()[v1alpha1.ExpiresAnnotation])
	return at
}
