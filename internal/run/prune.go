package run

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/live"
)

// kindsAnnotation, on the Namespace, lists each kind that a push has applied, as Kind.version.group. It
// is written before any of them, so that the next push finds all that a killed one left.
const kindsAnnotation = v1alpha1.Group + "/applied-kinds"

// stored is an object of the cluster, and where it is.
type stored struct {
	*object
	in live.Collection
}

func (s stored) ref() *v1alpha1.ResourceRef {
	return &v1alpha1.ResourceRef{APIVersion: s.GetAPIVersion(), Kind: s.GetKind(), Namespace: s.GetNamespace(), Name: s.GetName()}
}

func appliedKinds(namespace *object) []string {
	if namespace == nil {
		return nil
	}
	return strings.Fields(namespace.GetAnnotations()[kindsAnnotation])
}

func (t *trial) recordKinds(namespace *object) string {
	kinds := appliedKinds(namespace)
	for _, g := range t.plan.all() {
		if kind := schema.FromAPIVersionAndKind(g.APIVersion(), g.Kind()); !g.kept && !g.Is("Namespace") {
			kinds = append(kinds, kind.Kind+"."+kind.Version+"."+kind.Group)
		}
	}
	slices.Sort(kinds)
	return strings.Join(slices.Compact(kinds), " ")
}

// prune deletes what an earlier push applied and this one will not. That includes its acceptance objects, which are made anew.
func (t *trial) prune(ctx context.Context, kinds []string) error {
	wanted, again := map[types.UID]bool{}, map[types.UID]*target{}
	for _, g := range t.plan.install() {
		if g.existing != nil {
			wanted[g.existing.GetUID()] = true
		}
	}
	for _, g := range t.plan.acceptance {
		if g.existing != nil && !g.kept {
			again[g.existing.GetUID()] = g
		}
	}
	var pruned []stored
	for _, kind := range kinds {
		found, err := t.listOwn(ctx, kind)
		if err != nil {
			return fmt.Errorf("looking for what an earlier push left of %s: %w", strings.Trim(kind, "."), err)
		}
		for _, s := range found {
			if wanted[s.GetUID()] {
				continue
			}
			if err := t.lock.confirm(ctx, trustFor); err != nil {
				return err
			}
			if err := t.objects.Delete(ctx, s.in, s, metav1.DeletePropagationForeground); err != nil {
				return fmt.Errorf("pruning %s: %w", s.ref(), err)
			}
			// An object may be listed in two versions.
			wanted[s.GetUID()], pruned = true, append(pruned, s)
			if g := again[s.GetUID()]; g != nil {
				g.existing = nil
			} else {
				t.report.Pruned = append(t.report.Pruned, *s.ref())
			}
		}
	}
	return t.awaitPruned(ctx, pruned)
}

// awaitPruned waits for the room that the proof has counted on.
func (t *trial) awaitPruned(ctx context.Context, pruned []stored) error {
	for _, s := range pruned {
		// A claim goes only once the rollout has replaced its pods.
		if s.GetKind() != "PersistentVolumeClaim" {
			if err := t.awaitGone(ctx, s); err != nil {
				return err
			}
		}
	}
	return nil
}

// listOwn returns the objects of a kind that carry the label, and that a push applied.
func (t *trial) listOwn(ctx context.Context, kind string) (own []stored, _ error) {
	parsed, _ := schema.ParseKindArg(kind)
	if parsed == nil {
		return nil, nil
	}
	in, err := t.objects.Find(ctx, *parsed, t.namespace)
	// Whoever can edit the Namespace can edit the list, which must not lead outside the run.
	if in == nil || in.Namespace == "" && !slices.ContainsFunc(clusterKinds, func(k clusterKind) bool { return k.in == *in }) {
		return nil, err
	}
	labelled, err := t.objects.List(ctx, *in, metav1.ListOptions{LabelSelector: t.selector()})
	for _, o := range labelled {
		if t.applied(o) {
			own = append(own, stored{o, *in})
		}
	}
	return own, err
}

func (t *trial) awaitGone(ctx context.Context, s stored) error {
	t.status(s.ref().String() + " is being deleted")
	gone, err := until(ctx, time.Now().Add(t.Wait), func() (bool, error) { return isGone(ctx, t.objects, s) })
	if err == nil && !gone {
		return t.fail(finding.WaitTimeout, s.ref(), fmt.Sprintf("it was deleted, and is still there after %s", t.Wait))
	}
	return err
}

func isGone(ctx context.Context, objects *live.Objects, s stored) (bool, error) {
	now, err := objects.Get(ctx, s.in, s.GetName())
	return err == nil && (now == nil || now.GetUID() != s.GetUID()), err
}
