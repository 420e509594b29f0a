package run

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/live"
	"github.com/krm-harness/krm-harness/internal/text"
)

// open applies what every other object needs. It prunes next, since the new quota has no room for what the base has dropped.
func (t *trial) open(ctx context.Context) error {
	earlier := appliedKinds(t.plan.generated[0].existing)
	t.report.Applied = true
	if err := t.applyAll(ctx, t.plan.generated); err != nil {
		return err
	}
	return t.prune(ctx, earlier)
}

// applyEarly lets each stage of early hooks and waves finish before the next.
func (t *trial) applyEarly(ctx context.Context) (string, error) {
	if err := t.open(ctx); err != nil {
		return "", err
	}
	for _, stage := range t.plan.early {
		if err := t.applyAll(ctx, stage); err != nil {
			return "", err
		}
		for _, g := range stage {
			failure, err := t.await(ctx, g)
			if err != nil {
				return "", err
			}
			if failure != "" {
				detail := g.String() + ": " + failure
				err := t.fail(finding.HookFailed, g.ref(), failure)
				t.findings[len(t.findings)-1].Log = t.logTail(ctx, g)
				return detail, err
			}
		}
	}
	return text.Count(len(slices.Concat(t.plan.early...)), "object") + " of early hooks and waves", nil
}

func (t *trial) applyRest(ctx context.Context) (string, error) {
	if len(t.plan.early) == 0 {
		if err := t.open(ctx); err != nil {
			return "", err
		}
	}
	if err := t.applyAll(ctx, t.plan.rest); err != nil {
		return "", err
	}
	detail := text.Count(len(t.plan.generated)+len(t.plan.rest), "object")
	if t.report.Upgrade {
		detail += fmt.Sprintf(" over an earlier push: %d replaced, %d pruned", len(t.report.Replaced), len(t.report.Pruned))
	}
	return detail, nil
}

// applyAll applies what makes pods last, so that the pods find their accounts, limits and policies. It comes
// back to what the server cannot take yet, which may be waiting for a later object.
func (t *trial) applyAll(ctx context.Context, targets []*target) error {
	pending := slices.Clone(targets)
	slices.SortStableFunc(pending, func(a, b *target) int { return makesPods(a) - makesPods(b) })
	var obstacle error
	const patience = time.Minute
	done, err := until(ctx, time.Now().Add(min(t.Wait, patience)), func() (bool, error) {
		var later []*target
		for i, g := range pending {
			t.status(text.Count(len(later)+len(pending)-i, "object") + " to go")
			switch err := t.apply(ctx, g); {
			case err == nil:
			case !isEarly(g, err):
				return true, t.explain(g, err)
			case len(later) == 0:
				obstacle = err
				fallthrough
			default:
				later = append(later, g)
			}
		}
		pending = later
		return len(pending) == 0, nil
	})
	if err == nil && !done {
		return t.explain(pending[0], obstacle)
	}
	return err
}

func makesPods(g *target) int {
	if g.Template() != nil || g.SignOfPods() != nil {
		return 1
	}
	return 0
}

// isEarly recognises the refusals that a controller or a later object clears: a quota that is
// not counted yet or still held by old pods, the default account, a new CRD, and a webhook that is starting.
func isEarly(g *target, err error) bool {
	waitsFor := func(words string) bool { return apierrors.IsForbidden(err) && strings.Contains(err.Error(), words) }
	return live.Transient(err) || waitsFor("quota") || waitsFor("error looking up service account") || waitsFor("no PriorityClass") ||
		g.undefined && apierrors.IsNotFound(err) || apierrors.IsConflict(err) && !g.kept
}

// isRefusal reports whether the API server answered, and did not write.
func isRefusal(err error) bool {
	_, ok := errors.AsType[*apierrors.StatusError](err)
	return ok && !live.Transient(err) && !apierrors.IsUnauthorized(err)
}

func (t *trial) explain(g *target, err error) error {
	switch {
	case isTerminating(err):
		return errLockLost
	case !isRefusal(err):
		return fmt.Errorf("applying %s: %w", g, err)
	case g.Is("Secret"):
		return t.fail(finding.ApplyRefused, g.ref(),
			fmt.Sprintf("the server refused it as %s; its words are withheld, since they may quote a value", apierrors.ReasonForError(err)))
	}
	// The server may quote a whole template.
	message := fmt.Sprintf("the server refused it: %.600s", t.secrets.hide(err.Error()))
	if g.existing != nil && apierrors.IsInvalid(err) {
		message += "; if only the earlier push is in its way, `krm-harness cleanup " + t.id + "` lets the next start afresh"
	}
	return t.fail(finding.ApplyRefused, g.ref(), message)
}

// apply writes one target. A Job or a Pod is deleted and made again if it is a hook, has failed, or cannot take the change.
// So is an immutable ConfigMap or Secret that has changed.
func (t *trial) apply(ctx context.Context, g *target) error {
	if err := errors.Join(ctx.Err(), t.lock.confirm(ctx, trustFor)); err != nil {
		return err
	}
	replaceable := g.existing != nil && g.finishes() && !g.kept
	if g.existing != nil && !g.kept && (g.existing.GetDeletionTimestamp() != nil || replaceable && (g.hook || hasFailed(g.existing))) {
		return t.replace(ctx, g)
	}
	err := t.send(ctx, g)
	if apierrors.IsInvalid(err) && (replaceable || g.existing != nil && !g.kept && g.existing.Object["immutable"] == true) {
		return t.replace(ctx, g)
	}
	if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) {
		// Something has come or gone since the plan was made.
		var readErr error
		if g.existing, readErr = t.objects.Get(ctx, g.in, g.Name()); readErr != nil {
			return readErr
		}
		if g.existing != nil && !t.owns(g) {
			t.refuseTaken(g)
			return errFailed
		}
		err = t.send(ctx, g)
	}
	if err == nil && g.kept {
		t.note(finding.KeptStays, g.ref(), "it was made outside the run, and stays after the clean-up")
	}
	return err
}

func (t *trial) replace(ctx context.Context, g *target) error {
	if err := t.objects.Delete(ctx, g.in, g.existing, metav1.DeletePropagationForeground); err != nil {
		return err
	}
	if err := t.awaitGone(ctx, stored{g.existing, g.in}); err != nil {
		return err
	}
	g.existing, t.report.Replaced = nil, append(t.report.Replaced, g.Ref())
	return t.send(ctx, g)
}

// send applies a target over the object that was read, and over no other.
func (t *trial) send(ctx context.Context, g *target) error {
	content := contentOf(g.Object)
	content.SetNamespace(g.in.Namespace)
	content.SetManagedFields(nil)
	content.SetUID("")
	content.SetResourceVersion(live.Absent)
	if g.existing != nil {
		content.SetUID(g.existing.GetUID())
		content.SetResourceVersion("")
	}
	if g.in.Namespace == "" && !g.kept {
		annotate(content, v1alpha1.ExpiresAnnotation, t.report.Expires.Format(time.RFC3339))
	}
	if g == t.plan.generated[0] && t.lock != nil {
		annotate(content, kindsAnnotation, t.recordKinds(g.existing))
	}
	// What others have changed in a kept object is theirs.
	written, err := t.objects.Apply(ctx, g.in, content, metav1.ApplyOptions{FieldManager: t.manager(), Force: !g.kept})
	if err == nil {
		g.existing, g.sent = written, true
	}
	return err
}

func annotate(o *object, key, value string) {
	if unstructured.SetNestedField(o.Object, value, "metadata", "annotations", key) != nil {
		o.SetAnnotations(map[string]string{key: value}) // they were null
	}
}
