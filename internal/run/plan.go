package run

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/krm-harness/krm-harness/fn"
	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/live"
	"github.com/krm-harness/krm-harness/internal/load"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/render"
)

type object = unstructured.Unstructured

// target is one object to apply.
type target struct {
	*manifest.Object
	in live.Collection
	// existing is the object as it was last read or written, and nil if there was none.
	existing *object
	// kept objects lie outside the run and have no label. Hooks run again at each push.
	kept, hook bool
	// undefined is set while the kind's CRD is only among the targets.
	undefined bool
	// sent is set once this push has applied it.
	sent bool
}

func (g *target) ref() *v1alpha1.ResourceRef { return new(g.Ref()) }

// finishes reports whether the target runs once, and cannot be changed afterwards.
func (g *target) finishes() bool { return g.Is("Job", "Pod") }

// plan is what a run will apply, in order.
type plan struct {
	// generated are the Namespace, the quota and the PriorityClass.
	generated []*target
	// early has a stage for each weight of the early hooks, and each negative wave.
	early            [][]*target
	rest, acceptance []*target
}

func (p *plan) install() []*target {
	return slices.Concat(p.generated, slices.Concat(p.early...), p.rest)
}

func (p *plan) all() []*target { return slices.Concat(p.install(), p.acceptance) }

// newPlan finds each object's place in the cluster, and refuses the run if any of them is someone else's. It only reads.
func (t *trial) newPlan(ctx context.Context, rendered *fn.RenderResult, seen sighting) error {
	install, err := t.readTargets(ctx, "pool.yaml", rendered.Pool)
	if err != nil {
		return err
	}
	acceptance, err := t.readTargets(ctx, "acceptance.yaml", rendered.Acceptance)
	if err != nil {
		return err
	}
	t.plan = arrange(install, acceptance)
	t.report.Upgrade, t.report.Acceptance = len(appliedKinds(seen.namespace)) > 0, []v1alpha1.AcceptanceResult{}
	for _, g := range acceptance {
		// One that someone else ran, with kubectl, has an outcome that is not this push's.
		if g.hook = true; g.finishes() {
			t.report.Acceptance = append(t.report.Acceptance, v1alpha1.AcceptanceResult{ResourceRef: g.Ref(), Result: v1alpha1.AcceptanceNotRun})
		}
	}
	before, all := len(t.findings), t.plan.all()
	var located []*target
	for _, g := range all {
		if found, err := t.locate(ctx, g, all); err != nil {
			return fmt.Errorf("asking the cluster about %s: %w", g.Kind(), err)
		} else if found {
			located = append(located, g)
		}
	}
	if err := t.readExisting(ctx, located, seen); err != nil {
		return err
	}
	for _, g := range located {
		if g.in == leases(t.namespace) && g.Name() == leaseName {
			t.findings = append(t.findings,
				finding.TargetTaken.At(finding.Place{Resource: g.ref()}, "it has the name of the run's lock", "add it to spec.omit"))
		} else if g.existing != nil && !t.owns(g) {
			t.refuseTaken(g)
		}
	}
	if len(t.findings) > before {
		return errFailed
	}
	return nil
}

func (t *trial) readTargets(ctx context.Context, file string, manifests []byte) (targets []*target, _ error) {
	if len(manifests) == 0 {
		return nil, nil
	}
	objects, _, err := load.Manifests(ctx, []load.Source{{Path: file, Reader: bytes.NewReader(manifests)}})
	for _, o := range objects {
		// A Job that deletes itself takes its outcome and its log with it.
		if o.Is("Job") {
			o.Get("spec", "ttlSecondsAfterFinished").Delete()
		}
		if o.Is("Secret") {
			t.secrets.add(contentOf(o))
		}
		targets = append(targets, &target{Object: o, kept: o.Label(t.label) != t.id})
	}
	return targets, err
}

// arrange relies on a render to put its three generated objects first.
func arrange(install, acceptance []*target) *plan {
	const generated = 3
	p := &plan{generated: install[:generated], acceptance: acceptance}
	stages := map[[2]int][]*target{}
	for _, g := range install[generated:] {
		order, early, hook := render.Early(g.Object)
		switch g.hook = hook; {
		case early:
			stages[order] = append(stages[order], g)
		case g.Is("CustomResourceDefinition", "Namespace"):
			p.generated = append(slices.Clip(p.generated), g)
		default:
			p.rest = append(p.rest, g)
		}
	}
	for _, order := range slices.SortedFunc(maps.Keys(stages), func(a, b [2]int) int { return slices.Compare(a[:], b[:]) }) {
		p.early = append(p.early, stages[order])
	}
	return p
}

// locate reports whether the cluster has the target's kind, or will have. If not, or in another scope, there is a finding.
func (t *trial) locate(ctx context.Context, g *target, all []*target) (bool, error) {
	kind := contentOf(g.Object).GroupVersionKind()
	in, err := t.objects.Find(ctx, kind, t.namespace)
	if err != nil {
		return false, err
	}
	if in == nil {
		i := slices.IndexFunc(all, func(crd *target) bool {
			return crd.Is("CustomResourceDefinition") && crd.Get("spec", "group").String() == kind.Group &&
				crd.Get("spec", "names", "kind").String() == kind.Kind
		})
		if i < 0 {
			t.note(finding.KindNotServed, g.ref(), "the cluster serves no "+kind.Kind+" in "+g.APIVersion())
			return false, nil
		}
		spec := all[i].Get("spec")
		in, g.undefined = &live.Collection{Resource: kind.GroupVersion().WithResource(spec.Get("names", "plural").String())}, true
		if spec.Get("scope").String() == "Namespaced" {
			in.Namespace = t.namespace
		}
	}
	switch g.in = *in; {
	case in.Namespace != "" && g.Namespace() == "":
		t.note(finding.ScopeDiffers, g.ref(), "the cluster has "+kind.Kind+" as namespaced, and the render took it as cluster-scoped")
		return false, nil
	case in.Namespace != "":
		g.in.Namespace = g.Namespace()
	case !g.kept && !slices.ContainsFunc(clusterKinds, func(k clusterKind) bool { return g.Is(k.kind) }):
		t.note(finding.ScopeDiffers, g.ref(), "the cluster has "+kind.Kind+" as cluster-scoped, so it would not stay in the run's namespace")
	}
	return true, nil
}

func (t *trial) readExisting(ctx context.Context, targets []*target, seen sighting) error {
	const atOnce = 8
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	for _, g := range targets {
		if g == t.plan.generated[0] {
			g.existing = seen.namespace
		} else if !g.undefined && (seen.namespace != nil || g.in.Namespace != t.namespace) {
			group.Go(func() (err error) {
				if g.existing, err = t.objects.Get(ctx, g.in, g.Name()); err != nil {
					return fmt.Errorf("cannot tell whether %s is someone else's: %w", g, err)
				}
				return nil
			})
		}
	}
	return group.Wait()
}

// owns reports whether the run may write over the object that has a target's name.
func (t *trial) owns(g *target) bool {
	switch {
	case g.kept:
		return t.applied(g.existing)
	case g.in.Namespace == t.namespace && (g.Is("ServiceAccount") && g.Name() == "default" || g.Is("ConfigMap") && g.Name() == rootCA):
		return true // the cluster puts these into each new namespace
	}
	return g.existing.GetLabels()[t.label] == t.id
}

const rootCA = "kube-root-ca.crt"

// manager is the run's field manager. Controllers copy labels, and never this.
func (i identity) manager() string { return "krm-harness/" + i.id }

// applied reports whether a push of this run applied the object.
func (i identity) applied(o *object) bool {
	return slices.ContainsFunc(o.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == i.manager() })
}

func (t *trial) refuseTaken(g *target) {
	fix := ""
	if g.kept {
		fix = "move it from spec.keep to spec.omit, so that the run uses the one that is there"
	}
	t.findings = append(t.findings, finding.TargetTaken.At(finding.Place{Resource: g.ref()}, "it exists without the label "+t.selector(), fix))
}

// contentOf returns an object as it is sent.
func contentOf(o *manifest.Object) *object {
	content, _ := o.Get().Value().(map[string]any)
	return &object{Object: content}
}
