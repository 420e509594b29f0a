package run

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/live"
	"github.com/krm-harness/krm-harness/internal/order"
	"github.com/krm-harness/krm-harness/internal/run/apply"
	"github.com/krm-harness/krm-harness/internal/text"
)

type stage = order.Stage[*target]

// steps are the phases of the install. What precedes the ordinary objects is early, and what follows them is late.
func (t *trial) steps() []step {
	var setup, early, main, late []stage
	for _, s := range t.plan.stages(t.installing) {
		switch {
		case s.Phase == order.Setup:
			setup = append(setup, s)
		case s.Phase == order.Pre || s.Phase == order.Main && s.Wave < 0:
			early = append(early, s)
		case s.Phase == order.Main && len(main) == 0:
			main = append(main, s)
		default:
			late = append(late, s)
		}
	}
	return []step{
		{"hooks", len(early) > 0, func(ctx context.Context) (string, error) {
			if err := t.open(ctx, objectsIn(setup)); err != nil {
				return "", err
			}
			return t.applyStages(ctx, early)
		}},
		{"apply", true, func(ctx context.Context) (string, error) {
			if len(early) == 0 {
				if err := t.open(ctx, objectsIn(setup)); err != nil {
					return "", err
				}
			}
			return t.applyMain(ctx, objectsIn(main), len(objectsIn(setup)))
		}},
		{"post-hooks", len(late) > 0, func(ctx context.Context) (string, error) {
			if err := t.failOf(t.await(ctx, goal{objects: awaitedOf(objectsIn(main)), limit: t.Wait})); err != nil {
				return "", err
			}
			return t.applyStages(ctx, late)
		}},
		{"wait", true, func(ctx context.Context) (string, error) {
			detail, err := t.settle(ctx)
			if err == nil {
				err = t.installed(ctx, objectsIn(main))
			}
			return detail, err
		}},
	}
}

func objectsIn(stages []stage) (objects []*target) {
	for _, s := range stages {
		objects = append(objects, s.Objects...)
	}
	return objects
}

// open applies what every pod must find in force. It prunes next, since the new quota has no room for what the base has dropped.
// That takes the earlier push's acceptance objects too.
func (t *trial) open(ctx context.Context, setup []*target) error {
	t.report.Applied = true
	t.pods.applied(t.plan.namespace, false)
	if err := t.write(ctx, only(setup, func(g *target) bool { return g != t.plan.namespace })); err != nil {
		return err
	}
	var collections []live.Collection
	for _, kind := range t.earlierKinds {
		parsed, _ := schema.ParseKindArg(kind)
		if parsed == nil {
			continue
		}
		in, err := t.objects.Find(ctx, *parsed, t.namespace)
		if err != nil {
			return fmt.Errorf("asking the cluster about %s: %w", parsed.Kind, err)
		}
		// Whoever can edit the Namespace can edit the list, which must not lead outside the run.
		if in != nil && (in.Namespace != "" || slices.Contains(clusterKinds, *in)) {
			collections = append(collections, *in)
		}
	}
	changes, err := t.applier.Prune(ctx, collections, sendable(t.plan.pool))
	for _, change := range changes {
		if !slices.ContainsFunc(t.plan.acceptance, func(g *target) bool { return g.Target.Ref() == change.Ref }) {
			t.report.Pruned = append(t.report.Pruned, change.Ref)
			t.Progress.Note("pruned " + change.Ref.String() + ", which an earlier push of " + t.id + " applied and this base does not have")
		}
	}
	return t.explain(err)
}

func (t *trial) applyMain(ctx context.Context, objects []*target, before int) (string, error) {
	if err := t.write(ctx, objects); err != nil {
		return "", err
	}
	detail := text.Count(before+len(objects), "object")
	if t.report.Upgrade {
		detail += fmt.Sprintf(" over an earlier push: %d replaced, %d pruned", len(t.report.Replaced), len(t.report.Pruned))
	}
	return detail, nil
}

// applyStages lets each stage finish before the next. As the hosts do, it deletes the hooks that ask for it once their phase has succeeded.
func (t *trial) applyStages(ctx context.Context, stages []stage) (string, error) {
	var done []*target
	for i, s := range stages {
		if err := t.write(ctx, s.Objects); err != nil {
			return "", err
		}
		causes, err := t.await(ctx, goal{objects: awaitedOf(s.Objects), limit: t.Wait})
		for i, cause := range causes {
			if cause.Severity == v1alpha1.SeverityError && cause.Rule != finding.FenceIgnored.ID && cause.Rule != finding.WaitTimeout.ID {
				causes[i].Rule = finding.HookFailed.ID
			}
		}
		if err := t.failOf(causes, err); err != nil {
			return "", err
		}
		if done = append(done, s.Objects...); i+1 == len(stages) || stages[i+1].Phase != s.Phase {
			if err := t.deleteSucceeded(ctx, done); err != nil {
				return "", err
			}
			done = nil
		}
	}
	return text.Count(len(objectsIn(stages)), "object") + " in " + text.Count(len(stages), "stage"), nil
}

// awaitedOf returns what holds the next stage back. Helm waits only for a hook that finishes. A Service or a claim may
// follow a workload of a later wave.
func awaitedOf(objects []*target) []*target {
	return only(objects, func(g *target) bool {
		return g.finishes() || !order.IsHelmHook(g) && (g.makesPods() || !g.Info().Builtin)
	})
}

func (t *trial) deleteSucceeded(ctx context.Context, objects []*target) error {
	spent := only(objects, func(g *target) bool { return g.Anew && !g.Kept && order.DeletedOnSuccess(g) })
	t.pods.deleted(spent)
	_, err := t.applier.Delete(ctx, sendable(spent)...)
	return t.explain(err)
}

// installed records that the hooks of an install have run, so that the next push is an upgrade.
func (t *trial) installed(ctx context.Context, main []*target) error {
	if err := t.deleteSucceeded(ctx, main); err != nil || !t.installing {
		return err
	}
	t.installing = false
	return t.recordAgain(ctx)
}

// write applies what makes pods last, so that the pods find their accounts and settings. A Job or a Pod that has failed runs again.
func (t *trial) write(ctx context.Context, objects []*target) error {
	objects = slices.Concat(only(objects, func(g *target) bool { return !g.makesPods() }), only(objects, (*target).makesPods))
	targets, byRef := sendable(objects), map[v1alpha1.ResourceRef]*target{}
	for i, g := range objects {
		if existing := t.applier.Existing(g.Target); existing != nil && g.Is("Job", "Pod") {
			_, failure := outcome(existing)
			targets[i].Anew = g.Anew || failure != ""
		}
		targets[i], byRef[g.Target.Ref()] = t.expiring(targets[i]), g
	}
	changes, err := t.applier.Apply(ctx, targets...)
	for _, change := range changes {
		g := byRef[change.Ref]
		if t.pods.applied(g, remakesPods(change)); change.Replaced() {
			t.report.Replaced = append(t.report.Replaced, change.Ref)
		}
		if g.Kept {
			t.findings = append(t.findings, keptStays(g))
		}
	}
	if err == nil && t.report.Upgrade {
		err = t.retire(ctx, objects)
	}
	return t.explain(err)
}

func keptStays(g *target) finding.Finding {
	return about(finding.KeptStays, g.ref(), "the run makes it outside its namespace, and it stays after the clean-up")
}

// isRefusal reports whether the API server answered, and did not write.
func isRefusal(err error) bool {
	_, ok := errors.AsType[*apierrors.StatusError](err)
	return ok && !live.Transient(err) && !apierrors.IsUnauthorized(err)
}

// explain turns an applier's error into a finding, if it is the build's fault.
func (t *trial) explain(err error) error {
	failure, ok := errors.AsType[*apply.Failure](err)
	if !ok {
		return err
	}
	ref := &failure.Ref
	i := slices.IndexFunc(t.plan.all, func(g *target) bool { return g.Target.Ref() == *ref })
	switch {
	case isTerminating(err):
		return errLockLost
	case errors.Is(err, apply.ErrTaken):
		return t.fail(t.taken(t.plan.all[i]))
	case errors.Is(err, apply.ErrLingers):
		return t.fail(about(finding.WaitTimeout, ref, fmt.Sprintf("%v after %s", apply.ErrLingers, t.Wait)))
	case !isRefusal(err):
		return fmt.Errorf("writing %w", err)
	case ref.Kind == "Secret":
		return t.fail(about(finding.ApplyRefused, ref,
			fmt.Sprintf("the server refused it as %s; its words are withheld, since they may quote a value", apierrors.ReasonForError(err))))
	}
	// The server may quote a whole template.
	message := fmt.Sprintf("the server refused it: %.600s", t.secrets.Hide(failure.Cause.Error()))
	if i >= 0 && t.applier.Existing(t.plan.all[i].Target) != nil && apierrors.IsInvalid(err) {
		message += "; if only the earlier push is in its way, `krm-harness cleanup " + t.id + "` lets the next start afresh"
	}
	return t.fail(about(finding.ApplyRefused, ref, message))
}
