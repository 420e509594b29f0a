// Package gitops turns a repository into its applications. It follows what Flux's and Argo CD's objects declare, and builds
// charts by calling helm.
package gitops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/kustomize"
	"github.com/krm-harness/krm-harness/internal/load"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/order"
)

// Options say how to build.
type Options struct {
	// Cluster is called once, when the first chart is built. It may be nil.
	Cluster func() (Cluster, error)
	// Fetch allows helm to download the charts that are not in the cache.
	Fetch bool
	// Follow has Flux's and Argo CD's objects replaced by what they deploy.
	Follow bool
	// Values are the files of values for a chart that the user names, and Namespace is where it is installed.
	Values    []string
	Namespace string
}

// Builder builds charts and applications, and each only once if their inputs are the same. It is safe for concurrent use.
type Builder struct {
	options Options
	cluster func() (Cluster, error)
	// scratch makes the directory that Close removes.
	scratch        func() (string, error)
	usedScratch    atomic.Bool
	kustomizations kustomize.Cache
	// templates and downloads hold a func() ([]byte, error) for each call of helm.
	templates, downloads sync.Map
}

// New returns a Builder, which must be closed.
func New(options Options) *Builder {
	b := &Builder{options: options, cluster: func() (Cluster, error) { return Cluster{}, nil }}
	if options.Cluster != nil {
		b.cluster = sync.OnceValues(options.Cluster)
	}
	b.scratch = sync.OnceValues(func() (string, error) {
		b.usedScratch.Store(true)
		return os.MkdirTemp("", "krm-harness-")
	})
	return b
}

// Close removes the temporary files.
func (b *Builder) Close() {
	if b.usedScratch.Load() {
		dir, _ := b.scratch()
		_ = os.RemoveAll(dir) // a temporary directory that stays changes no result
	}
}

func (b *Builder) tempDir() (string, error) {
	scratch, err := b.scratch()
	if err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp(scratch, "")
	if err != nil {
		return "", err
	}
	return kustomize.RealPath(dir)
}

// WithCharts returns a context under which manifests that are read may be charts, or kustomizations with helmCharts.
func (b *Builder) WithCharts(ctx context.Context) context.Context {
	tools := load.Tools{Helm: b.inflate}
	if b.options.Follow {
		tools.Follow = b.Follow
	}
	return load.WithTools(ctx, tools)
}

// Application is what one Flux or Argo CD object deploys.
type Application struct {
	// Ref is that object. It is nil for the objects that the sources hold themselves.
	Ref *v1alpha1.ResourceRef
	// Objects leave out the declarations, each of which is an Application of its own.
	Objects []*manifest.Object
	// Pruning is what the host does with an object that is taken out of the application.
	Pruning manifest.Pruning
	// Findings are notes, or say with the severity unknown why there are no Objects, or why the host would not apply them.
	Findings []finding.Finding
}

// A declaration can declare others without end, so these bound what is followed.
const (
	maxDepth        = 32
	maxApplications = 5000
)

// Applications reads manifests, and follows the declarations among them to any depth. The first Application has no Ref, and the others
// are sorted by theirs. An error means that the sources themselves cannot be read.
func (b *Builder) Applications(ctx context.Context, sources []load.Source, skip ...load.Skip) ([]Application, error) {
	ctx = b.WithCharts(ctx)
	objects, notes, err := load.Manifests(ctx, sources, skip...)
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(objects, isDeclaration) {
		return []Application{{Objects: objects, Findings: notes}}, nil
	}
	w := &walk{Builder: b, known: map[identity]*manifest.Object{}, unsettled: map[*manifest.Object]error{},
		declared: map[identity]*application{}}
	if w.checkout, err = findCheckout(ctx, sources, objects); err != nil {
		return nil, err
	}
	if err := w.checkout.confine(sources, objects); err != nil {
		return nil, err
	}
	w.learn(objects)
	// Flux's own Kustomization deploys the directory that it is in, and may patch the others there.
	if i := slices.IndexFunc(objects, func(o *manifest.Object) bool { return w.deploysItself(o, sources) }); i >= 0 {
		w.declare(objects[i:i+1], 0)
		w.round(ctx, false)
	}
	w.declare(objects, 0)
	for len(w.waiting) > 0 && ctx.Err() == nil {
		if !w.round(ctx, false) {
			w.round(ctx, true)
		}
	}
	return w.applications(objects, notes), ctx.Err()
}

type identity struct{ group, kind, namespace, name string }

func identityOf(o *manifest.Object) identity {
	return identity{o.Group(), o.Kind(), o.Namespace(), o.Name()}
}

// walk is the state of one call of Applications. It changes only between rounds.
type walk struct {
	*Builder
	checkout *tree
	// known has every object so far, and unsettled says why some cannot be relied on.
	known     map[identity]*manifest.Object
	unsettled map[*manifest.Object]error
	declared  map[identity]*application
	// artifacts holds a func() (*tree, error) for each of an ArtifactGenerator's.
	artifacts     sync.Map
	waiting, done []*application
}

// application is one attempt to follow a declaration.
type application struct {
	*walk
	declaration *manifest.Object
	depth       int
	// last is set once all wait for something, and missed if it then went without an object that it needs.
	last, missed bool
	// cluster names the destination, and is empty for the host's own cluster.
	cluster string
	objects []*manifest.Object
	pruning manifest.Pruning
	// namespace is one that the host makes unless a manifest does.
	namespace *manifest.Object
	// doubts are the objects that hold a value which cannot be known.
	doubts map[*manifest.Object]error
	notes  []finding.Finding
	err    error
}

// errLater says that a declaration refers to an object which another application may yet bring.
var errLater = errors.New("not known yet")

// follower returns the function that builds what an object declares, or nil.
func follower(o *manifest.Object) func(*application, context.Context) error {
	switch o.Kind() + "." + o.Group() {
	case "Kustomization.kustomize.toolkit.fluxcd.io":
		return (*application).followKustomization
	case "HelmRelease.helm.toolkit.fluxcd.io":
		return (*application).followHelmRelease
	case "Application.argoproj.io":
		return (*application).followApplication
	case "ApplicationSet.argoproj.io":
		return (*application).followApplicationSet
	}
	return nil
}

func isDeclaration(o *manifest.Object) bool { return follower(o) != nil && !o.IsLocalConfig() }

func (w *walk) learn(objects []*manifest.Object) {
	for _, o := range objects {
		w.known[identityOf(o)] = o
	}
}

func (w *walk) declare(objects []*manifest.Object, depth int) {
	for _, o := range objects {
		if !isDeclaration(o) {
			continue
		}
		a := &application{walk: w, declaration: o, depth: depth}
		switch first := w.declared[identityOf(o)]; {
		case first == nil:
			w.declared[identityOf(o)], w.waiting = a, append(w.waiting, a)
		case depth > 0 && first.depth > 0 && !manifest.Equal(first.declaration.Get("spec"), o.Get("spec")):
			a.err = because("give each a name of its own", "it is declared twice, and in another way at %s",
				first.declaration.Get().Place().Position())
			w.done = append(w.done, a)
		}
	}
}

// round tries each waiting declaration, side by side, and reports whether any is done.
func (w *walk) round(ctx context.Context, last bool) (progress bool) {
	tried := w.waiting
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0) + 1)
	for _, a := range tried {
		*a = application{walk: w, declaration: a.declaration, depth: a.depth, last: last, doubts: map[*manifest.Object]error{}}
		group.Go(func() error {
			if a.err = w.unsettled[a.declaration]; a.depth > maxDepth || len(w.declared) > maxApplications {
				a.err = because("see that no application declares itself under a new name",
					"declarations are followed only %d deep, and up to %d in all", maxDepth, maxApplications)
			} else if a.err = cmp.Or(a.err, unknownField(a.declaration), a.unserved()); a.err == nil {
				a.err = follower(a.declaration)(a, ctx)
			}
			return nil
		})
	}
	_ = group.Wait() // each keeps its own error
	w.waiting = nil
	// One that did without an object may have brought what another cannot do without.
	hope := slices.ContainsFunc(tried, func(a *application) bool { return a.isWhole() })
	for _, a := range tried {
		if errors.Is(a.err, errLater) || a.missed && hope && !a.isWhole() {
			w.waiting = append(w.waiting, a)
			continue
		}
		for _, o := range a.objects {
			if w.unsettled[o] = a.doubts[o]; !isDeclaration(o) {
				a.err = cmp.Or(a.err, a.doubts[o])
			}
		}
		progress, w.done = true, append(w.done, a)
		w.learn(a.objects)
		w.declare(a.objects, a.depth+1)
	}
	return progress
}

func (a *application) isWhole() bool {
	return a.err == nil && !slices.ContainsFunc(a.objects, func(o *manifest.Object) bool { return a.doubts[o] != nil })
}

// applications gives each object to one application, and to the sources' own only if no other has it.
func (w *walk) applications(own []*manifest.Object, notes []finding.Finding) []Application {
	slices.SortStableFunc(w.done, func(a, b *application) int { return strings.Compare(a.declaration.String(), b.declaration.String()) })
	clusters, taken := map[string]bool{}, owners{}
	for _, a := range w.done {
		if slices.ContainsFunc(a.objects, func(o *manifest.Object) bool { return o.Template() != nil }) {
			clusters[a.cluster] = true
		}
	}
	all := make([]Application, 1, 1+len(w.done))
	for _, a := range w.done {
		if a.cluster != "" && len(clusters) > 1 {
			a.err = cmp.Or(a.err, because("prove each cluster's applications on their own, with that cluster's inventory",
				"it deploys to the cluster %s, and other applications to another", a.cluster))
		}
		app := Application{Ref: new(a.declaration.Ref()), Pruning: a.pruning, Findings: a.notes}
		if a.err = cmp.Or(a.err, taken.conflict(a.objects)); a.err == nil {
			app.Objects = taken.take(app.Ref.String(), a.objects)
		} else {
			app.Findings = append(app.Findings, a.unknown(a.err))
		}
		for i := range app.Findings {
			app.Findings[i].Application = app.Ref.String()
		}
		all = append(all, app)
	}
	all[0] = Application{Objects: taken.take("", own), Findings: notes}
	for i, a := range w.done {
		if a.namespace != nil && a.err == nil {
			all[i+1].Objects = append(all[i+1].Objects, taken.take("", []*manifest.Object{a.namespace})...)
		}
	}
	return all
}

// owners says which application has each object.
type owners map[identity]struct {
	application string
	object      *manifest.Object
}

// take returns the objects that no application has yet, less the declarations.
func (taken owners) take(application string, objects []*manifest.Object) []*manifest.Object {
	objects = slices.DeleteFunc(objects, func(o *manifest.Object) bool { return isDeclaration(o) || taken[identityOf(o)].object != nil })
	for _, o := range objects {
		// A host deletes a hook before it makes one of that name.
		if owner := taken[identityOf(o)]; o.Name() != "" && !order.IsHook(o) {
			owner.application, owner.object = application, o
			taken[identityOf(o)] = owner
		}
	}
	return objects
}

// conflict refuses an object that another application has in another form, since which one the cluster gets is not known.
// Applications commonly each bring their namespace and the CRDs that they need.
func (taken owners) conflict(objects []*manifest.Object) error {
	for _, o := range objects {
		first := taken[identityOf(o)]
		if first.object != nil && !o.Is("Namespace", "CustomResourceDefinition") && !manifest.Equal(first.object.Get(), o.Get()) {
			return because("leave the object to one application", "it makes %s, which %s makes in another way", o, first.application)
		}
	}
	return nil
}

func prunes(always, withApplication bool) manifest.Pruning {
	switch {
	case always:
		return manifest.AlwaysPruned
	case withApplication:
		return manifest.DeletedWithApplication
	}
	return manifest.NeverPruned
}

// because returns why an application cannot be followed. An empty fix means the rule's own.
func because(fix, format string, args ...any) error {
	return finding.ProblemAt(0, fmt.Sprintf(format, args...), cmp.Or(fix, finding.ApplicationUnknown.Fix))
}

func (a *application) unknown(err error) finding.Finding {
	place, message, fix := a.declaration.Get("spec").Place(), err.Error(), ""
	if p, ok := errors.AsType[*finding.Problem](err); ok {
		if message, fix = p.Message, p.Fix; p.File != "" {
			message = finding.Place{File: p.File, Line: p.Line}.Position() + ": " + message
		}
		if info, err := os.Lstat(p.File); err == nil && info.Mode().IsRegular() {
			place.File, place.Line, place.Field = p.File, p.Line, ""
		}
	}
	return finding.ApplicationUnknown.At(place, message, fix)
}

// decode reads a part of a declaration or of a source.
func decode(f *manifest.Field, into any) error {
	if problems := f.Decode(into); len(problems) > 0 {
		return because(problems[0].Fix, "%s of %s: %s", problems[0].Field, f.Object(), problems[0].Message)
	}
	return nil
}

// find returns an object of the repository.
func (a *application) find(id identity) (*manifest.Object, error) {
	switch o := a.known[id]; {
	case o != nil:
		return o, a.unsettled[o]
	case !a.last:
		return nil, errLater
	}
	a.missed = true
	return nil, because("add the file or directory that holds it to the paths", "it needs the %s %s, which is not among the manifests",
		id.kind, strings.TrimPrefix(id.namespace+"/"+id.name, "/"))
}

// placeIn gives a namespace to the objects that need one and have none.
func placeIn(namespace string, objects []*manifest.Object) {
	for _, o := range objects {
		if o.Namespace() == "" && namespace != "" && !o.Info().ClusterScoped() {
			o.Get("metadata", "namespace").SetString(namespace)
		}
	}
}
