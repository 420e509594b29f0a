// Package kustomize builds a kustomization in this process, and never fetches anything for it.
package kustomize

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/text"
)

// originAnnotation follows an object through a build, as an index of
// Build.origins. kustomize keeps annotations with this prefix through patches.
const originAnnotation = "internal.config.kubernetes.io/krm-harness-origin"

// FileNames are those of a kustomization.
var FileNames = konfig.RecognizedKustomizationFileNames()

// IsFileName reports whether a name is one of FileNames.
func IsFileName(name string) bool { return slices.Contains(FileNames, name) }

// origin is where an object of a build was written, and under what name.
type origin struct {
	file, namespace, name string
	line                  int
}

// Files reads a build's files within the limits on all input. Its errors are problems, perhaps joined.
type Files interface {
	Objects(ctx context.Context, path string) ([]*manifest.Object, error)
	// Text returns a file as UTF-8, however it was saved.
	Text(ctx context.Context, path string) ([]byte, error)
}

// Options say how to build, beyond what kustomize does by itself.
type Options struct {
	// Helm builds charts. Without it they are refused.
	Helm Helm
	// Root is the real path of a directory that no reference may leave. Within it, a kustomization may read any file.
	Root string
	// Resources stand for the kustomization of a directory that has none, if they are not nil.
	Resources []string
	// Objects are further resources of the top kustomization.
	Objects []*manifest.Object
	// Edit changes the top kustomization.
	Edit func(*types.Kustomization)
	// Cache spares a build whose inputs equal those of an earlier one, in any directory.
	Cache *Cache
}

// Inspect checks a directory's kustomization and all that it refers to. A directory with a chart in its place is built by helm.
func (o Options) Inspect(ctx context.Context, dir string, files Files) *Build {
	b := &Build{
		ctx: ctx, top: dir, files: files, options: o,
		prepared: map[string][]byte{}, verbatim: map[string]bool{}, inspected: map[string]*kustomization{},
	}
	if b.isChart = o.Resources == nil && !Has(dir) && IsChart(dir); !b.isChart {
		b.root = b.inspect(dir)
	}
	return b
}

// Has reports whether a directory has a kustomization.
func Has(dir string) bool { return len(fileNamesIn(dir)) > 0 }

func fileNamesIn(dir string) []string {
	return slices.DeleteFunc(slices.Clone(FileNames), func(name string) bool {
		_, err := os.Lstat(filepath.Join(dir, name))
		return err != nil
	})
}

// IsComponent reports whether the directory is a Component, which only a kustomization can use.
func (b *Build) IsComponent() bool { return b.root != nil && b.root.Kind == types.ComponentKind }

// Run returns the built objects, each with the file and the name that it was written with.
func (b *Build) Run() ([]*manifest.Object, []*finding.Problem) {
	if b.isChart {
		return b.template(b.top, Chart{Dir: b.top, Named: true}), b.problems
	}
	var objects []*manifest.Object
	for _, node := range b.options.Cache.build(b) {
		o := &manifest.Object{Node: yaml.NewRNode(asBuilt(node))}
		from := b.takeOrigin(o, b.top)
		if b.options.Root != "" {
			o.Node.YNode().Line = from.line // a pull request's annotation needs one
		}
		if o.File = from.file; from.name != "" && from.name != o.Name() {
			o.FormerNames = []string{from.name}
		}
		// As kustomize tells a function, an object that named no namespace was in default.
		if written := cmp.Or(from.namespace, "default"); from.name != "" && o.Namespace() != "" && written != o.Namespace() {
			o.FormerNamespace = written
		}
		objects = append(objects, o)
	}
	return objects, b.problems
}

func (b *Build) takeOrigin(o *manifest.Object, dir string) origin {
	annotation := o.Get("metadata", "annotations", originAnnotation)
	i, err := strconv.Atoi(annotation.String())
	annotation.Prune(1)
	if err != nil || i < 0 || i >= len(b.origins) {
		return origin{file: dir}
	}
	return b.origins[i]
}

// asBuilt makes a built object say what `kustomize build` would print: its
// strings are strings for every reader. It has no lines, since any of its
// fields may have come from a patch.
func asBuilt(root *yaml.Node) *yaml.Node {
	root = manifest.Expand(root)
	manifest.Walk(root, func(node *yaml.Node) {
		node.Line = 0
		if node.Kind == yaml.ScalarNode && node.Style == 0 {
			if node.Tag = node.ShortTag(); node.Tag == yaml.NodeTagString {
				node.Style = manifest.StringNode(node.Value).Style
			}
		}
	})
	return root
}

// kustomizing guards the OpenAPI schema, which kustomize keeps in a global.
var kustomizing sync.Mutex

// run builds a directory that has been inspected, unless that found a problem.
func (b *Build) run(dir string) []*resource.Resource {
	if len(b.problems) > 0 || b.ctx.Err() != nil {
		return nil
	}
	kustomizing.Lock()
	defer kustomizing.Unlock()
	defer func() {
		// It panics on some misshapen objects.
		if recover() != nil {
			b.fail(dir, buildFailed(errors.New("panic")))
		}
	}()
	// An absolute path cannot be taken for a Git URL.
	root, err := RealPath(dir)
	if err != nil {
		b.fail(dir, finding.Unreadable(err))
		return nil
	}
	options := krusty.MakeDefaultOptions()
	options.Reorder = krusty.ReorderOptionNone
	if b.options.Root != "" {
		options.LoadRestrictions = types.LoadRestrictionsNone
	}
	built, err := krusty.MakeKustomizer(options).Run(preparedFiles{filesys.MakeFsOnDisk(), b}, root)
	if err != nil {
		b.fail(dir, buildFailed(err))
		return nil
	}
	return built.Resources()
}

// safeCause matches those of kustomize's messages that name only objects, files
// and fields. Others quote patches and literals, which may be secrets.
var safeCause = text.Pattern(`may not add resource with an already registered id: \S+` +
	`|no matches for Id [^\s;]+|no resource matches strategic merge patch "[^"\s]+"|multiple matches for Id [^\s;]+` +
	`|does not exist; cannot merge or replace|exists; (can not use behavior: '\w*', )?behavior must be merge or replace` +
	`|security; file '[^']*' is not in or below '[^']*'|cycle detected|new root '[^']*' cannot be absolute` +
	`|expected kind (!= )?'\w+' for path '[^']*'|kustomization.yaml is empty|namespace transformation produces ID conflict` +
	`|\w+ operation does not apply: doc is missing (path|key): "?[^\s"]+"?|nothing selected by \S+|unable to find field "[^"\s]*"` +
	`|fieldPath .[^\s]*. is missing for replacement source \S+` +
	`|illegally repeats the key|unable to parse SM or JSON patch|invalid literal source`)

func buildFailed(err error) *finding.Problem {
	message := "the kustomization does not build"
	if cause := safeCause().FindString(err.Error()); cause != "" {
		message += " (" + cause + ")"
	}
	return finding.ProblemAt(0, message, "run `kustomize build` on it for the whole message, and correct what that reports")
}

// preparedFiles gives kustomize the files as the loader read them. Its own
// reader drops or misreads several forms of input in silence.
type preparedFiles struct {
	filesys.FileSystem
	build *Build
}

func (f preparedFiles) ReadFile(path string) ([]byte, error) {
	if err := f.build.ctx.Err(); err != nil {
		return nil, err
	}
	if content, ok := f.build.prepared[filepath.Clean(path)]; ok && !f.build.verbatim[filepath.Clean(path)] {
		return content, nil
	}
	return f.FileSystem.ReadFile(path)
}

// CleanedAbs lets kustomize find the files that exist only as prepared.
func (f preparedFiles) CleanedAbs(path string) (filesys.ConfirmedDir, string, error) {
	if _, ok := f.build.prepared[filepath.Clean(path)]; ok {
		return filesys.ConfirmedDir(filepath.Dir(path)), filepath.Base(path), nil
	}
	return f.FileSystem.CleanedAbs(path)
}

// Within reports whether a path that exists is in a directory, which is given by its real path.
func Within(root, path string) bool {
	resolved, err := RealPath(path)
	if err == nil {
		resolved, err = filepath.Rel(root, resolved)
	}
	return err == nil && filepath.IsLocal(resolved)
}

// RealPath returns the one name that a file has however it is reached.
func RealPath(path string) (string, error) {
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil || filepath.IsAbs(resolved) {
		return resolved, err
	}
	here, err := os.Getwd()
	if err == nil {
		here, err = filepath.EvalSymlinks(here)
	}
	return filepath.Join(here, resolved), err
}
