package gitops

import (
	"cmp"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/krm-harness/krm-harness/internal/manifest"
)

const (
	sourceGroup = "source.toolkit.fluxcd.io"
	// fluxSystem is the name and the namespace of the source that Flux was bootstrapped from.
	fluxSystem = "flux-system"
)

// reference names another object, by default in the namespace of the one that has it.
type reference struct {
	Kind      string `json:"kind"`
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
}

func (r reference) source(namespace string) identity {
	return identity{sourceGroup, r.Kind, cmp.Or(r.Namespace, namespace), r.Name}
}

// source returns the files of one of Flux's sources, and its spec.ignore.
func (a *application) source(ref reference, namespace string) (t *tree, ignore *string, err error) {
	id := ref.source(namespace)
	if id.kind == "ExternalArtifact" {
		t, err = a.artifact(id)
		return t, nil, err
	}
	own, o := id.name == fluxSystem && cmp.Or(id.namespace, fluxSystem) == fluxSystem, a.known[id]
	switch {
	case own && o == nil:
		return a.checkout, nil, nil
	case !own && id.kind != "GitRepository":
		return nil, nil, because("", "its source is the %s %s, whose files are not in this repository", id.kind, id.name)
	case !own:
		if o, err = a.find(id); err != nil {
			return nil, nil, err
		}
		err = a.checkout.requireRemote(o.Get("spec", "url").String())
	}
	if len(o.Get("spec", "include").Items()) > 0 {
		err = cmp.Or(err, because("", "its source %s includes other repositories", o))
	}
	if f := o.Get("spec", "ignore"); f.Exists() {
		ignore = new(f.String())
	}
	return a.checkout, ignore, err
}

type artifactGeneratorSpec struct {
	Sources []struct {
		reference
		Alias string `json:"alias"`
	} `json:"sources"`
	Artifacts []struct {
		Name string         `json:"name"`
		Copy []artifactCopy `json:"copy"`
	} `json:"artifacts"`
}

type artifactCopy struct {
	From     string   `json:"from"`
	To       string   `json:"to"`
	Exclude  []string `json:"exclude"`
	Strategy string   `json:"strategy"`
}

// artifact makes what an ArtifactGenerator copies from the checkout.
func (a *application) artifact(id identity) (*tree, error) {
	var generator *manifest.Object
	for other, o := range a.known {
		if other.kind == "ArtifactGenerator" && other.namespace == id.namespace &&
			len(o.Get().Select("spec.artifacts[name="+id.name+"]")) > 0 {
			generator = o
		}
	}
	if generator == nil {
		_, err := a.find(identity{kind: "ArtifactGenerator of the artifact", namespace: id.namespace, name: id.name})
		return nil, err
	}
	var spec artifactGeneratorSpec
	if err := cmp.Or(a.unsettled[generator], decode(generator.Get("spec"), &spec)); err != nil {
		return nil, err
	}
	var copies []artifactCopy
	for _, artifact := range spec.Artifacts {
		if artifact.Name == id.name {
			copies = artifact.Copy
		}
	}
	for _, s := range spec.Sources {
		if !slices.ContainsFunc(copies, func(c artifactCopy) bool { return strings.HasPrefix(c.From, "@"+s.Alias+"/") }) {
			continue
		}
		if s.Kind == "ExternalArtifact" {
			return nil, because("", "%s copies from another artifact", generator)
		}
		if _, _, err := a.source(s.reference, id.namespace); err != nil {
			return nil, err
		}
	}
	return once(&a.artifacts, id.namespace+"/"+id.name, func() (*tree, error) {
		dir, err := a.tempDir()
		t := &tree{dir: dir, root: dir, copiedFrom: map[string]string{}}
		for _, c := range copies {
			if err == nil {
				err = t.copy(a.checkout, c)
			}
		}
		return t, err
	})
}

// copy works as cp does. A directory goes into the target, and what a pattern matches keeps its path from the pattern's fixed start.
func (t *tree) copy(checkout *tree, c artifactCopy) error {
	if c.Strategy != "" && c.Strategy != "Overwrite" {
		return because("", "its artifact is made with the strategy %s", c.Strategy)
	}
	_, from, _ := strings.Cut(c.From, "/")
	_, to, _ := strings.Cut(c.To, "/")
	start, pattern := from, ""
	if i := strings.IndexAny(from, "*?[{"); i >= 0 {
		start = from[:strings.LastIndexByte(from[:i], '/')+1]
		pattern = from[len(start):]
	}
	source, err := checkout.path(checkout.dir, start)
	if err != nil {
		return err
	}
	one := func(file, name string) error {
		inside, _ := filepath.Rel(checkout.dir, file)
		if slices.ContainsFunc(c.Exclude, func(exclude string) bool {
			return glob(exclude, "[^/]*", filepath.ToSlash(inside)) || glob("**/"+exclude, "[^/]*", name)
		}) {
			return nil
		}
		content, err := checkout.read(checkout.dir, inside)
		if t.copiedFrom[filepath.Join(t.dir, name)] = file; err != nil {
			return err
		}
		return writeFile(t.dir, name, content)
	}
	if info, err := os.Stat(source); err == nil && !info.IsDir() {
		if to == "" || strings.HasSuffix(to, "/") {
			to += path.Base(from)
		}
		return one(source, to)
	}
	if pattern == "" {
		to = path.Join(to, path.Base(from))
	}
	return walkFiles(source, func(name string, entry fs.DirEntry) error {
		if entry.IsDir() || pattern != "" && !glob(pattern, "[^/]*", name) {
			return nil
		}
		return one(filepath.Join(source, name), path.Join(to, name))
	})
}
