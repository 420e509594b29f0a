package apply

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/krm-harness/krm-harness/internal/live"
)

// Prune deletes what a push of the run wrote into the collections, but for what has the name of a wanted target.
func (a *Applier) Prune(ctx context.Context, collections []live.Collection, wanted []Target) ([]Change, error) {
	// An object may be listed in two versions, so its UID tells it.
	spared := map[types.UID]bool{}
	for _, t := range wanted {
		if existing := a.Existing(t); existing != nil {
			spared[existing.GetUID()] = true
		}
	}
	var unwanted []Stored
	for _, in := range collections {
		labelled, err := a.Cluster.List(ctx, in, metav1.ListOptions{LabelSelector: a.Label + "=" + a.ID})
		if err != nil {
			return nil, fmt.Errorf("looking for the %s that an earlier push left: %w", in.Resource.GroupResource(), err)
		}
		for _, o := range labelled {
			if Wrote(a.ID, o) && !spared[o.GetUID()] {
				spared[o.GetUID()], unwanted = true, append(unwanted, Stored{o, in})
			}
		}
	}
	// A claim goes only once the rollout has replaced its pods.
	return a.remove(ctx, unwanted, func(s Stored) bool { return s.GetKind() != "PersistentVolumeClaim" })
}

// Delete deletes the targets as they were last seen, and waits for them to go.
func (a *Applier) Delete(ctx context.Context, targets ...Target) ([]Change, error) {
	var existing []Stored
	for _, t := range targets {
		if o := a.Existing(t); o != nil && !t.Kept {
			existing = append(existing, Stored{o, t.In})
		}
	}
	return a.remove(ctx, existing, func(Stored) bool { return true })
}

func (a *Applier) remove(ctx context.Context, objects []Stored, awaited func(Stored) bool) (changes []Change, _ error) {
	for _, s := range objects {
		err := a.Guard(ctx)
		if err == nil {
			err = a.Cluster.Delete(ctx, s.In, s, metav1.DeletePropagationForeground)
		}
		if err != nil {
			return changes, &Failure{s.Ref(), err}
		}
		changes = append(changes, Change{Ref: s.Ref(), Before: s.Object})
	}
	for _, s := range objects {
		if !awaited(s) {
			continue
		}
		a.Status(s.Ref().String() + " is being deleted")
		if gone, err := live.Poll(ctx, a.Wait, func() (bool, error) { return IsGone(ctx, a.Cluster, s) }); err != nil {
			return changes, &Failure{s.Ref(), err}
		} else if !gone {
			return changes, &Failure{s.Ref(), ErrLingers}
		}
		delete(a.seen, s.key())
	}
	return changes, nil
}

// IsGone reports whether an object no longer exists. Another may have its name.
func IsGone(ctx context.Context, cluster Cluster, s Stored) (bool, error) {
	now, err := cluster.Get(ctx, s.In, s.GetName())
	return err == nil && (now == nil || now.GetUID() != s.GetUID()), err
}
