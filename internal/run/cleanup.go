package run

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/live"
)

// clusterKind is a cluster-scoped kind that a run can own.
type clusterKind struct {
	kind string
	in   live.Collection
	// made tells what a render made for a run from what has only copied its label.
	made func(o *object, id string) bool
}

// clusterKinds are in the order of deletion. The Namespace is last: it takes all else with it, the lock too.
var clusterKinds = []clusterKind{
	{"ClusterRoleBinding", live.Collection{Resource: rbacv1.SchemeGroupVersion.WithResource("clusterrolebindings")}, isSuffixed},
	{"ClusterRole", live.Collection{Resource: rbacv1.SchemeGroupVersion.WithResource("clusterroles")}, isSuffixed},
	{"PriorityClass", live.Collection{Resource: schedulingv1.SchemeGroupVersion.WithResource("priorityclasses")}, isNamedAs},
	{"Namespace", namespaces, isRunNamespace},
}

func isSuffixed(o *object, id string) bool { return strings.HasSuffix(o.GetName(), "-"+id) }

func isNamedAs(o *object, id string) bool { return o.GetName() == id }

// isRunNamespace knows a namespace by its name, or by the record that a render leaves on it.
func isRunNamespace(o *object, id string) bool {
	_, rendered := o.GetAnnotations()[v1alpha1.Group+"/render"]
	system := o.GetName() == metav1.NamespaceDefault || strings.HasPrefix(o.GetName(), "kube-")
	return !system && (rendered || o.GetName() == v1alpha1.NamespaceOf(id))
}

// labelOf returns the key of an object's run label, under any prefix.
func labelOf(o *object) string {
	for _, key := range slices.Sorted(maps.Keys(o.GetLabels())) {
		if strings.HasSuffix(key, v1alpha1.RunLabelSuffix) {
			return key
		}
	}
	return ""
}

func runOf(o *object) string { return o.GetLabels()[labelOf(o)] }

// footprint is what one run has at the cluster's top.
type footprint struct {
	own []stored
	// copies carry the label, and are not the run's.
	copies []stored
}

// findRuns returns the footprints by run id. It goes on past a kind that it may not list.
func findRuns(ctx context.Context, objects *live.Objects, selector string) (map[string]footprint, error) {
	runs := map[string]footprint{}
	var errs []error
	for _, kind := range clusterKinds {
		found, err := objects.List(ctx, kind.in, metav1.ListOptions{LabelSelector: selector})
		if err != nil {
			errs = append(errs, fmt.Errorf("listing %s: %w", kind.in.Resource.Resource, err))
		}
		for _, o := range found {
			id := runOf(o)
			f := runs[id]
			if kind.made(o, id) {
				f.own = append(f.own, stored{o, kind.in})
			} else {
				f.copies = append(f.copies, stored{o, kind.in})
			}
			runs[id] = f
		}
	}
	delete(runs, "")
	return runs, errors.Join(errs...)
}

// deleteAll goes on past a failure, and returns what it did delete.
func deleteAll(ctx context.Context, objects *live.Objects, own []stored) (deleted []stored, _ error) {
	var errs []error
	for _, s := range own {
		if s.GetDeletionTimestamp() == nil {
			if err := objects.Delete(ctx, s.in, s, metav1.DeletePropagationBackground); err != nil {
				errs = append(errs, fmt.Errorf("deleting %s: %w", s.ref(), err))
				continue
			}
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
	_, _ = until(ctx, time.Now().Add(limit), func() (bool, error) {
		left = slices.DeleteFunc(left, func(s stored) bool {
			gone, _ := isGone(ctx, objects, s)
			return gone
		})
		return len(left) == 0, nil
	})
	return left
}

// leave ends a run that has written to the cluster. Its context must outlive an interrupt.
func (t *trial) leave(ctx context.Context) {
	if t.report.Applied {
		t.readEvents(ctx)
	}
	if t.Keep && t.lock != nil {
		t.lock.release(ctx)
		t.Progress.Note(fmt.Sprintf("kept until %s: `krm-harness cleanup %s` deletes it", t.report.Expires.Format(time.RFC3339), t.id))
		return
	}
	_ = t.phase("cleanup", func() (string, error) { return t.cleanUp(ctx) })
}

// deleteOwn fails with errLockLost if the namespace is now another run's.
func (t *trial) deleteOwn(ctx context.Context) ([]stored, error) {
	runs, listErr := findRuns(ctx, t.objects, t.selector())
	if live.Transient(listErr) {
		return nil, listErr
	}
	own := slices.DeleteFunc(runs[t.id].own, func(s stored) bool { return s.in == namespaces && s.GetName() != t.namespace })
	if t.lock != nil {
		// A lock that went with its namespace has passed to nobody.
		standing := slices.ContainsFunc(own, func(s stored) bool { return s.in == namespaces && s.GetDeletionTimestamp() == nil })
		if err := t.lock.confirm(ctx, 0); err != nil && (standing || listErr != nil || !errors.Is(err, errLockLost)) {
			return nil, err
		}
	}
	deleted, err := deleteAll(ctx, t.objects, own)
	return deleted, errors.Join(listErr, err)
}

func (t *trial) cleanUp(ctx context.Context) (string, error) {
	const patience = 30 * time.Second
	var deleted []stored
	_, err := until(ctx, time.Now().Add(patience), func() (_ bool, err error) {
		deleted, err = t.deleteOwn(ctx)
		return err == nil, err
	})
	if errors.Is(err, errLockLost) {
		return "", t.fail(finding.RunLocked, nil, "another run of "+t.id+" has taken it over, so nothing was deleted")
	} else if err != nil {
		return "", t.fail(finding.CleanupFailed, nil, strings.ReplaceAll(err.Error(), "\n", "; "))
	}
	t.status("waiting for the namespace " + t.namespace + " to go")
	left := awaitAllGone(ctx, t.objects, deleted, CleanupWait)
	for _, s := range left {
		t.note(finding.CleanupPending, s.ref(), fmt.Sprintf("it was deleted, and is still there after %s", CleanupWait))
	}
	if len(left) > 0 {
		return left[0].ref().String() + " is still terminating", nil
	}
	t.report.CleanedUp, t.report.Expires = true, time.Time{}
	return "nothing of the run is left", nil
}
