// Package apply writes, replaces and prunes the objects of one run, and says what it changed. It writes only over the object
// that it has read, and deletes only by UID.
package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/live"
)

// Object is an object of any kind.
type Object = unstructured.Unstructured

// Cluster is what an Applier needs of live.Objects.
type Cluster interface {
	Get(ctx context.Context, in live.Collection, name string) (*Object, error)
	List(ctx context.Context, in live.Collection, options metav1.ListOptions) ([]*Object, error)
	Apply(ctx context.Context, in live.Collection, o *Object, options metav1.ApplyOptions) (*Object, error)
	Put(ctx context.Context, in live.Collection, o *Object, manager string) (*Object, error)
	Delete(ctx context.Context, in live.Collection, read metav1.Object, propagation metav1.DeletionPropagation) error
}

// Stored is an object, and where it is or is to go.
type Stored struct {
	*Object
	In live.Collection
}

// Ref names the object.
func (s Stored) Ref() v1alpha1.ResourceRef {
	return v1alpha1.ResourceRef{APIVersion: s.GetAPIVersion(), Kind: s.GetKind(), Namespace: s.In.Namespace, Name: s.GetName()}
}

type key struct {
	in   live.Collection
	name string
}

func (s Stored) key() key { return key{s.In, s.GetName()} }

// Target is one object to write.
type Target struct {
	Stored
	// Kept is set for an object outside the run, which has no run label and is never deleted.
	Kept bool
	// Anew is set for an object that is deleted and made again at each push.
	Anew bool
	// Undefined is set while the kind's CRD is only among the targets.
	Undefined bool
}

// Change is one write. Before is nil for a new object, and After for a deleted one.
type Change struct {
	Ref           v1alpha1.ResourceRef
	Before, After *Object
}

// Replaced reports whether the object was deleted and made again.
func (c Change) Replaced() bool {
	return c.Before != nil && c.After != nil && c.Before.GetUID() != c.After.GetUID()
}

// Failure is an error about one object.
type Failure struct {
	Ref   v1alpha1.ResourceRef
	Cause error
}

func (f *Failure) Error() string { return f.Ref.String() + ": " + f.Cause.Error() }

func (f *Failure) Unwrap() error { return f.Cause }

// The causes of a Failure, besides the server's errors.
var (
	ErrTaken   = errors.New("it exists, and is not the run's")
	ErrLingers = errors.New("it was deleted, and is still there")
)

// Applier writes for one run.
type Applier struct {
	Cluster Cluster
	// Label and ID are the key and the value of the run label.
	Label, ID string
	// Wait bounds each wait for an object to go.
	Wait time.Duration
	// Guard is asked before each write, and its error stops that.
	Guard func(context.Context) error
	// Status is told what the applier is at.
	Status func(line string)

	// seen holds each object as it was last read or written.
	seen map[key]*Object
}

// Manager is a run's field manager. Controllers copy labels, and never this.
func Manager(id string) string { return "krm-harness/" + id }

// Wrote reports whether a push of a run wrote the object.
func Wrote(id string, o *Object) bool {
	return slices.ContainsFunc(o.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == Manager(id) })
}

// Existing returns what has a target's name, as it was last read or written, or nil.
func (a *Applier) Existing(t Target) *Object { return a.seen[t.key()] }

// Saw tells the applier what has a target's name, or that nothing has.
func (a *Applier) Saw(t Target, o *Object) {
	if a.seen == nil {
		a.seen = map[key]*Object{}
	}
	a.seen[t.key()] = o
}

// Read looks the targets up. Any that has not been read is taken to be absent, and its write fails if it is not.
func (a *Applier) Read(ctx context.Context, targets []Target) error {
	const atOnce = 8
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	found := make([]*Object, len(targets))
	for i, t := range targets {
		group.Go(func() (err error) {
			if found[i], err = a.Cluster.Get(ctx, t.In, t.GetName()); err != nil {
				return fmt.Errorf("cannot tell whether %s is someone else's: %w", t.Ref(), err)
			}
			return nil
		})
	}
	err := group.Wait()
	for i, t := range targets {
		a.Saw(t, found[i])
	}
	return err
}

// Taken reports whether what has a target's name is someone else's.
func (a *Applier) Taken(t Target) bool {
	switch existing, name := a.Existing(t), t.GetKind()+"/"+t.GetName(); {
	case existing == nil:
		return false
	case t.Kept:
		return !Wrote(a.ID, existing)
	case name == "ServiceAccount/default" || name == "ConfigMap/kube-root-ca.crt":
		return false // the cluster puts these into each new namespace
	default:
		return existing.GetLabels()[a.Label] != a.ID
	}
}

// Apply writes the targets in order, and comes back to what the server cannot take yet, which may be waiting for a later
// one. After an error it still returns what it has changed.
func (a *Applier) Apply(ctx context.Context, targets ...Target) (changes []Change, _ error) {
	var obstacle error
	before := map[key]*Object{}
	for _, t := range targets {
		before[t.key()] = a.Existing(t)
	}
	const patience = time.Minute
	done, err := live.Poll(ctx, min(a.Wait, patience), func() (bool, error) {
		var later []Target
		for _, t := range targets {
			a.Status(t.Ref().String())
			switch err := a.write(ctx, t); {
			case err == nil:
				changes = append(changes, Change{t.Ref(), before[t.key()], a.Existing(t)})
			case !isEarly(t, err):
				return true, &Failure{t.Ref(), err}
			case len(later) == 0:
				obstacle = &Failure{t.Ref(), err}
				fallthrough
			default:
				later = append(later, t)
			}
		}
		targets = later
		return len(later) == 0, nil
	})
	if err == nil && !done {
		err = obstacle
	}
	return changes, err
}

// isEarly recognises the refusals that a controller or a later object clears: a quota that is
// not counted yet or still held by old pods, the default account, a new CRD, and a webhook that is starting.
func isEarly(t Target, err error) bool {
	waitsFor := func(words string) bool { return apierrors.IsForbidden(err) && strings.Contains(err.Error(), words) }
	return live.Transient(err) || waitsFor("quota") || waitsFor("error looking up service account") || waitsFor("no PriorityClass") ||
		t.Undefined && apierrors.IsNotFound(err) || apierrors.IsConflict(err) && !t.Kept
}

// write deletes an object and makes it again if it is to be made anew, is going anyway, or cannot take the change and holds no data.
func (a *Applier) write(ctx context.Context, t Target) error {
	if err := errors.Join(ctx.Err(), a.Guard(ctx)); err != nil {
		return err
	}
	existing := a.Existing(t)
	replaceable := existing != nil && !t.Kept
	if replaceable && (t.Anew || existing.GetDeletionTimestamp() != nil) {
		return a.replace(ctx, t)
	}
	err := a.Send(ctx, t)
	if replaceable && apierrors.IsInvalid(err) && (runsOnce(t) || IsImmutable(existing)) {
		return a.replace(ctx, t)
	}
	if !apierrors.IsConflict(err) && !apierrors.IsAlreadyExists(err) {
		return err
	}
	// Something has come or gone since it was read.
	if err := a.Read(ctx, []Target{t}); err != nil {
		return err
	}
	if a.Taken(t) {
		return ErrTaken
	}
	return a.Send(ctx, t)
}

// IsImmutable reports whether an object, which may be nil, is a ConfigMap or a Secret that cannot be changed.
func IsImmutable(o *Object) bool { return o != nil && o.Object["immutable"] == true }

func runsOnce(t Target) bool {
	return slices.Contains([]string{"pods", "jobs.batch"}, t.In.Resource.GroupResource().String())
}

func (a *Applier) replace(ctx context.Context, t Target) error {
	if _, err := a.Delete(ctx, t); err != nil {
		return errors.Unwrap(err)
	}
	return a.Send(ctx, t)
}

// Send writes a target once, over the object that was read and over no other. It does not ask the Guard.
func (a *Applier) Send(ctx context.Context, t Target) (err error) {
	content, existing := forServer(t), a.Existing(t)
	content.SetResourceVersion(live.Absent)
	if existing != nil {
		content.SetUID(existing.GetUID())
		content.SetResourceVersion("")
	}
	var written *Object
	// An apply does not remove the fields that a Put has set.
	put := existing != nil && slices.ContainsFunc(existing.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager == Manager(a.ID) && entry.Operation == metav1.ManagedFieldsOperationUpdate
	})
	if !put {
		// What others have changed in a kept object is theirs.
		written, err = a.Cluster.Apply(ctx, t.In, content, metav1.ApplyOptions{FieldManager: Manager(a.ID), Force: !t.Kept})
	}
	// An apply also keeps the defaults of a strategy that the manifest has given up, which the server then refuses.
	stale := existing != nil && !t.Kept && t.In.Resource.Group == "apps" && apierrors.IsInvalid(err)
	if put || stale || live.Repeats(err) {
		written, err = a.Cluster.Put(ctx, t.In, overlay(content, existing), Manager(a.ID))
	}
	if err == nil {
		a.Saw(t, written)
	}
	return err
}
