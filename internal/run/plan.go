package run

import (
	"context"
	"fmt"
	"slices"

	"github.com/krm-harness/krm-harness/fn"
	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/kinds"
	"github.com/krm-harness/krm-harness/internal/live"
	"github.com/krm-harness/krm-harness/internal/load"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/order"
	"github.com/krm-harness/krm-harness/internal/run/apply"
	"github.com/krm-harness/krm-harness/internal/snapshot"
)

type object = apply.Object

// target is one object to apply: as the render has it, and as it is sent.
type target struct {
	*manifest.Object
	apply.Target
	// role is empty for an object of the base.
	role v1alpha1.Role
}

// roleCopy is that of a Secret which spec.secrets names.
const roleCopy v1alpha1.Role = "copy"

func (g *target) ref() *v1alpha1.ResourceRef { return new(g.Ref()) }

// key names the target among those of the run's namespace.
func (g *target) key() string { return g.Kind() + "/" + g.Name() }

// finishes reports whether the target runs once. A hook or a test that is a Pod is waited for whatever its restart policy.
func (g *target) finishes() bool {
	return g.Is("Job") || g.Is("Pod") && (g.Anew || !slices.Contains([]string{"", "Always"}, g.Get("spec", "restartPolicy").String()))
}

func (g *target) makesPods() bool { return g.Template() != nil || g.SignOfPods() != nil }

func sendable(targets []*target) (all []apply.Target) {
	for _, g := range targets {
		all = append(all, g.Target)
	}
	return all
}

func only(targets []*target, keep func(*target) bool) []*target {
	return slices.DeleteFunc(slices.Clone(targets), func(g *target) bool { return !keep(g) })
}

// plan is what a run will apply.
type plan struct {
	// all are the pool and the acceptance objects. The pool also has the hooks that this push does not run.
	all, pool, acceptance []*target
	namespace             *target
	kinds                 *kinds.Table
	// byKey has those in the run's namespace.
	byKey map[string]*target
	// awaitsController is set if a pod needs what only a controller may make.
	awaitsController bool
}

// stages returns the install or the upgrade, in order.
func (p *plan) stages(installing bool) []order.Stage[*target] {
	event := order.Upgrade
	if installing {
		event = order.Install
	}
	return order.Stages(p.pool, event, func(g *target) bool { return g.role != "" })
}

// newPlan finds each object's place in the cluster, and refuses the run if any of them is someone else's. It only reads.
func (t *trial) newPlan(ctx context.Context, rendered *fn.RenderResult, seen sighting) error {
	var catalogs snapshot.ExpectedFiles
	for _, source := range t.kinds.sources() {
		catalogs.Catalogs = append(catalogs.Catalogs, load.Source(source))
	}
	known, err := catalogs.Read(ctx)
	if err != nil {
		return err
	}
	pool, acceptance := objectsOf(rendered.PoolNodes), objectsOf(rendered.AcceptanceNodes)
	table, _ := manifest.LearnKinds(known.Kinds, slices.Concat(pool, acceptance)) // the render has reported their faults
	copies, refusals, err := t.supply(ctx, rendered, seen)
	if err != nil {
		return err
	}
	p := &plan{kinds: table, byKey: map[string]*target{}, awaitsController: awaitsController(rendered.Needs)}
	for _, o := range withCopies(pool, copies) {
		p.pool = append(p.pool, t.newTarget(o, order.IsHook(o) && !o.Is("CustomResourceDefinition", "Namespace")))
	}
	t.report.Acceptance = []v1alpha1.AcceptanceResult{}
	for _, o := range acceptance {
		// One that someone else ran, with kubectl, has an outcome that is not this push's.
		g := t.newTarget(o, true)
		if p.acceptance = append(p.acceptance, g); g.finishes() {
			t.report.Acceptance = append(t.report.Acceptance, v1alpha1.AcceptanceResult{ResourceRef: o.Ref(), Result: v1alpha1.AcceptanceNotRun})
		}
	}
	p.all, t.application.Workloads = slices.Concat(p.pool, p.acceptance), nil
	for _, g := range p.all {
		refusal, err := t.locate(ctx, g, p.all)
		if refusals = append(refusals, refusal...); err != nil {
			return fmt.Errorf("asking the cluster about %s: %w", g.Kind(), err)
		}
		if g.Namespace() == t.namespace {
			p.byKey[g.key()] = g
		} else if g.Is("Namespace") && g.Name() == t.namespace {
			p.namespace = g
		}
		if g.role == "" && g.makesPods() && !g.Anew {
			t.application.Workloads = append(t.application.Workloads, g.key())
		}
	}
	t.plan, t.application.Sources = p, recordOf(p.namespace.Target.Object).Sources
	if seen.record != nil && !t.application.continues(seen.record.application) {
		return t.refuseNamespace(fmt.Sprintf("the run %s is of another application: %s", t.id, seen.record.application),
			"choose another --id; or, if that run is yours to replace, delete it with `krm-harness cleanup "+t.id+"`")
	}
	taken, err := t.findTaken(ctx, seen)
	if refusals = append(refusals, taken...); err == nil && len(refusals) > 0 {
		return t.fail(refusals...)
	}
	return err
}

func (t *trial) newTarget(o *manifest.Object, anew bool) *target {
	// A Job that deletes itself takes its outcome with it.
	if o.Is("Job") {
		o.Get("spec", "ttlSecondsAfterFinished").Delete()
	}
	// The server keeps the two fields equal, and restores either from the other when an apply drops it.
	if template := o.Template(); template != nil && o.Info().Builtin {
		name, former := template.Get("spec", "serviceAccountName"), template.Get("spec", "serviceAccount")
		if name.String() != "" {
			former.SetString(name.String())
		} else if former.String() != "" {
			name.SetString(former.String())
		}
	}
	content, _ := o.Get().Value().(map[string]any)
	if o.Is("Secret") {
		t.secrets.AddSecret(content)
	}
	t.secrets.Public(o.Name())
	g := &target{Object: o, role: o.Role()}
	if o.Is("Secret") && o.Annotation(copiedAnnotation) != "" {
		g.role = roleCopy
	}
	g.Target = apply.Target{Stored: apply.Stored{Object: &object{Object: content}}, Kept: o.Label(t.label) != t.id, Anew: anew}
	return g
}

// locate finds where the cluster has the target's kind, or will have. If it has none, or in another scope, there is a finding.
func (t *trial) locate(ctx context.Context, g *target, all []*target) ([]finding.Finding, error) {
	refuse := func(rule *finding.Rule, message string) ([]finding.Finding, error) {
		return []finding.Finding{about(rule, g.ref(), message)}, nil
	}
	kind := g.GroupVersionKind()
	in, err := t.objects.Find(ctx, kind, t.namespace)
	if err != nil {
		return nil, err
	}
	if in == nil {
		i := slices.IndexFunc(all, func(crd *target) bool {
			return crd.Is("CustomResourceDefinition") && crd.Get("spec", "group").String() == kind.Group &&
				crd.Get("spec", "names", "kind").String() == kind.Kind
		})
		if i < 0 {
			return refuse(finding.KindNotServed, "the cluster serves no "+kind.Kind+" in "+g.APIVersion())
		}
		spec := all[i].Get("spec")
		in, g.Undefined = &live.Collection{Resource: kind.GroupVersion().WithResource(spec.Get("names", "plural").String())}, true
		if spec.Get("scope").String() == "Namespaced" {
			in.Namespace = t.namespace
		}
	}
	switch {
	case in.Namespace != "" && g.Namespace() == "":
		return refuse(finding.ScopeDiffers, "the cluster has "+kind.Kind+" as namespaced, and the render took it as cluster-scoped")
	case in.Namespace != "":
		in.Namespace = g.Namespace()
	case !g.Kept && !slices.Contains(clusterKinds, *in):
		return refuse(finding.ScopeDiffers, "the cluster has "+kind.Kind+" as cluster-scoped, so it would not stay in the run's namespace")
	}
	g.In = *in
	return nil, nil
}

// findTaken reads what has the targets' names, and refuses each that is not the run's.
func (t *trial) findTaken(ctx context.Context, seen sighting) (refusals []finding.Finding, _ error) {
	t.applier.Saw(t.plan.namespace.Target, seen.namespace)
	if err := t.applier.Read(ctx, sendable(only(t.plan.all, func(g *target) bool {
		return g != t.plan.namespace && g.In != live.Collection{} && !g.Undefined && (seen.namespace != nil || g.In.Namespace != t.namespace)
	}))); err != nil {
		return nil, err
	}
	for _, g := range t.plan.all {
		if g.In == leases(t.namespace) && g.Name() == leaseName {
			refusals = append(refusals,
				finding.TargetTaken.At(finding.Place{Resource: g.ref()}, "it has the name of the run's lock", "add it to spec.omit"))
		} else if t.applier.Taken(g.Target) {
			refusals = append(refusals, t.taken(g))
		}
	}
	return refusals, nil
}

func (t *trial) taken(g *target) finding.Finding {
	fix := ""
	if g.Kept {
		fix = "move it from spec.keep to spec.omit, so that the run uses the one that is there"
	}
	return finding.TargetTaken.At(finding.Place{Resource: g.ref()}, "it exists without the label "+t.selector(), fix)
}
