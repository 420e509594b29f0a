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
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/kustomize"
	"github.com/krm-harness/krm-harness/internal/load"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/order"
)

// Cluster is what a chart may ask about the cluster.
type Cluster struct {
	// KubeVersion is such as 1.34.0. If it is empty, helm assumes one.
	KubeVersion string
	// APIVersions are GROUP/VERSION and GROUP/VERSION/KIND of the custom kinds.
	APIVersions []string
}

// ClusterOf returns what an inventory shows of its cluster.
func ClusterOf(inv *inventory.Inventory) Cluster {
	cluster := Cluster{KubeVersion: inv.Version().String() + ".0"}
	for _, kind := range inv.Kinds {
		for version := range strings.FieldsSeq(kind.Versions) {
			cluster.APIVersions = append(cluster.APIVersions, kind.Group+"/"+version, kind.Group+"/"+version+"/"+kind.Kind)
		}
	}
	slices.Sort(cluster.APIVersions)
	cluster.APIVersions = slices.Compact(cluster.APIVersions)
	return cluster
}

// Options say how to build.
type Options struct {
	// Cluster is called once, when the first chart is built. It may be nil.
	Cluster func() (Cluster, error)
	// Fetch allows helm to download the charts that are not in the cache.
	Fetch bool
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
	return kustomize.WithHelm(ctx, b.inflate)
}

// Application is what one Flux or Argo CD object deploys.
type Application struct {
	// Ref is that object. It is nil for the objects that the sources hold themselves.
	Ref *v1alpha1.ResourceRef
	// Objects leave out the declarations, each of which is an Application of its own.
	Objects []*manifest.Object
	// Findings are notes, or say with the severity unknown why there are no Objects.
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
	w := &walk{Builder: b, known: map[identity]*manifest.Object{}, unsettled: map[*manifest.Object]error{}, declared: map[identity]bool{}}
	if w.checkout, err = findCheckout(ctx, sources, objects); err != nil {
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
	declared  map[identity]bool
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
		if id := identityOf(o); isDeclaration(o) && !w.declared[id] {
			w.declared[id] = true
			w.waiting = append(w.waiting, &application{walk: w, declaration: o, depth: depth})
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
			} else if a.err == nil {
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
	slices.SortFunc(w.done, func(a, b *application) int { return strings.Compare(a.declaration.String(), b.declaration.String()) })
	clusters, taken := map[string]bool{}, map[identity]bool{}
	for _, a := range w.done {
		if slices.ContainsFunc(a.objects, func(o *manifest.Object) bool { return o.Template() != nil }) {
			clusters[a.cluster] = true
		}
	}
	take := func(objects []*manifest.Object) []*manifest.Object {
		objects = slices.DeleteFunc(objects, func(o *manifest.Object) bool { return isDeclaration(o) || taken[identityOf(o)] })
		for _, o := range objects {
			taken[identityOf(o)] = o.Name() != "" && !order.IsHook(o)
		}
		return objects
	}
	all := make([]Application, 1, 1+len(w.done))
	for _, a := range w.done {
		if a.cluster != "" && len(clusters) > 1 {
			a.err = cmp.Or(a.err, because("prove each cluster's applications on their own, with that cluster's inventory",
				"it deploys to the cluster %s, and other applications to another", a.cluster))
		}
		app := Application{Ref: new(a.declaration.Ref()), Findings: a.notes}
		if a.err == nil {
			app.Objects = take(a.objects)
		} else {
			app.Findings = append(app.Findings, a.unknown())
		}
		for i := range app.Findings {
			app.Findings[i].Application = app.Ref.String()
		}
		all = append(all, app)
	}
	all[0] = Application{Objects: take(own), Findings: notes}
	return all
}

// because returns why an application cannot be followed. An empty fix means the rule's own.
func because(fix, format string, args ...any) error {
	return finding.ProblemAt(0, fmt.Sprintf(format, args...), cmp.Or(fix, finding.ApplicationUnknown.Fix))
}

func (a *application) unknown() finding.Finding {
	message, fix := a.err.Error(), ""
	if p, ok := errors.AsType[*finding.Problem](a.err); ok {
		if message, fix = p.Message, p.Fix; p.File != "" {
			message = finding.Place{File: p.File, Line: p.Line}.Position() + ": " + message
		}
	}
	return finding.ApplicationUnknown.At(a.declaration.Get("spec").Place(), message, fix)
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
