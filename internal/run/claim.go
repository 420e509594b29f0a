package run

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/live"
	"github.com/krm-harness/krm-harness/internal/run/apply"
)

var namespaces = live.Core("namespaces", "")

func isTerminating(err error) bool {
	return apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause)
}

// sighting is the namespace of the run's name, and a stale lease in it, as they were before the cluster was read. Any may be nil.
type sighting struct {
	namespace, lease *object
	// record is set if the namespace is this run's.
	record *record
}

// awaitTurn waits, without writing, until no other run of the id is under way or being cleaned up.
func (t *trial) awaitTurn(ctx context.Context, deadline time.Time) (seen sighting, _ error) {
	var obstacle string
	free, err := live.Poll(ctx, time.Until(deadline), func() (_ bool, err error) {
		if seen, err = t.sight(ctx); err != nil || seen.namespace == nil || runOf(seen.namespace) != t.id {
			return err == nil, t.unlessLost(err)
		}
		switch {
		case seen.namespace.GetDeletionTimestamp() != nil:
			obstacle = "the namespace " + t.namespace + " of an earlier run is being deleted"
		case t.DryRun || !isHeld(seen.lease, t.conn.Now()):
			return true, nil
		default:
			obstacle = "another run of " + t.id + " is under way"
		}
		t.status(obstacle)
		return false, t.unlessLost(nil)
	})
	if err == nil && !free {
		err = t.fail(about(finding.RunLocked, nil, fmt.Sprintf("after %s, %s", t.Wait, obstacle)))
	}
	return seen, err
}

func (t *trial) sight(ctx context.Context) (seen sighting, _ error) {
	all, err := t.objects.List(ctx, namespaces, metav1.ListOptions{})
	if err != nil {
		return seen, fmt.Errorf("listing namespaces: %w", err)
	}
	for _, namespace := range all {
		own := runOf(namespace) == t.id && isRunNamespace(ctx, t.objects, namespace)
		if namespace.GetName() == t.namespace {
			if seen.namespace = namespace; own {
				seen.record = recordOf(namespace)
			}
		} else if own && namespace.GetDeletionTimestamp() == nil {
			// The two would share a PriorityClass, and a clean-up.
			return seen, t.fail(about(finding.RunLocked, nil, fmt.Sprintf(
				"the run %[1]s is in the namespace %[2]s: `krm-harness cleanup %[1]s` deletes it", t.id, namespace.GetName())))
		}
	}
	if seen.namespace != nil && runOf(seen.namespace) == t.id {
		seen.lease, err = t.objects.Get(ctx, leases(t.namespace), leaseName)
	}
	return seen, err
}

// claim takes the namespace's lock, and writes its record. It fails with errOvertaken if another run of the id
// has been there since the sighting, for then the proof and the plan are out of date.
func (t *trial) claim(ctx context.Context, seen sighting) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	t.report.Expires = t.expiry()
	if seen.namespace == nil {
		err := t.writeRecord(ctx)
		if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) {
			return errOvertaken
		}
		if t.wrote = !isRefusal(err); err != nil {
			return t.explain(err)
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
		if err == nil {
			err = t.explain(t.writeRecord(ctx))
		}
		if err != nil {
			lock.release(ctx)
			return err
		}
	}
	t.lock, t.wrote = lock, true
	return nil
}

// writeRecord applies the Namespace, with all that a later push or a clean-up needs to know.
func (t *trial) writeRecord(ctx context.Context) error {
	namespace := t.plan.namespace.Target
	kinds := appliedKinds(t.applier.Existing(namespace))
	for _, g := range t.plan.all {
		if kind := g.GroupVersionKind(); !g.Kept && !g.Is("Namespace") {
			kinds = append(kinds, kind.Kind+"."+kind.Version+"."+kind.Group)
		}
	}
	slices.Sort(kinds)
	namespace = annotated(t.expiring(namespace), map[string]string{
		kindsAnnotation:  strings.Join(slices.Compact(kinds), " "),
		recordAnnotation: record{Namespace: t.namespace, application: t.application, Installing: t.installing}.String(),
	})
	if err := t.applier.Send(ctx, namespace); err != nil {
		return &apply.Failure{Ref: namespace.Ref(), Cause: err}
	}
	return nil
}

func (t *trial) recordAgain(ctx context.Context) error {
	if err := t.applier.Guard(ctx); err != nil {
		return err
	}
	return t.explain(t.writeRecord(ctx))
}

// expiring gives the run's expiry to a cluster-scoped object of its own.
func (t *trial) expiring(target apply.Target) apply.Target {
	if target.In.Namespace != "" || target.Kept {
		return target
	}
	return annotated(target, map[string]string{v1alpha1.ExpiresAnnotation: t.report.Expires.Format(time.RFC3339)})
}

func annotated(target apply.Target, annotations map[string]string) apply.Target {
	target.Object = target.DeepCopy()
	target.SetAnnotations(labels.Merge(target.GetAnnotations(), annotations))
	return target
}
