package gitops

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/kustomize"
	"github.com/krm-harness/krm-harness/internal/load"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/redact"
)

// tree is a directory that no path may leave: the checkout, or an artifact that was copied from it.
type tree struct {
	// dir is its name for the user, and root its real path.
	dir, root string
	// remotes are those of a checkout, in the form that repositoryOf gives.
	remotes []string
	// copiedFrom maps an artifact's files to the checkout's.
	copiedFrom map[string]string
}

// findCheckout returns the Git work tree that the first path is in. Without Git's files, that is the nearest directory
// above it in which a declared path exists, with the remotes of the working directory.
func findCheckout(ctx context.Context, sources []load.Source, objects []*manifest.Object) (*tree, error) {
	start := "."
	if i := slices.IndexFunc(sources, func(s load.Source) bool { return s.Reader == nil }); i >= 0 {
		start = sources[i].Path
	}
	absolute := filepath.IsAbs(start)
	start, err := kustomize.RealPath(start)
	if err != nil {
		return nil, err
	}
	here, err := kustomize.RealPath(".")
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(start); err == nil && !info.IsDir() {
		start = filepath.Dir(start)
	}
	var declared []string
	for _, o := range objects {
		for _, f := range o.Get().Select("spec.**.path") {
			if path := filepath.Clean(f.String()); isDeclaration(o) && path != "." && filepath.IsLocal(path) {
				declared = append(declared, path)
			}
		}
	}
	root := nearestWith(start, ".git")
	t := &tree{root: cmp.Or(root, nearestWith(start, declared...), start), remotes: remotesOf(ctx, cmp.Or(root, here), true)}
	// A baseline that was copied into the work tree must not be built from the files of the change.
	if inner := nearestWith(filepath.Dir(start), declared...); root != "" && len(inner) > len(root) &&
		exists(filepath.Join(root, strings.TrimPrefix(start, inner))) {
		t.root = inner
	}
	if t.dir, err = filepath.Rel(here, t.root); err != nil || absolute && !filepath.IsLocal(t.dir) {
		t.dir = t.root
	}
	return t, nil
}

// nearestWith returns the nearest directory that holds one of some paths. The file system's top is never a checkout.
func nearestWith(dir string, paths ...string) string {
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if slices.ContainsFunc(paths, func(path string) bool { return exists(filepath.Join(dir, path)) }) {
			return dir
		}
	}
	return ""
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// remotesOf asks Git. A clone of a local clone has that one's remotes too.
func remotesOf(ctx context.Context, dir string, follow bool) (remotes []string) {
	// With no Git or no remote, each source says that it is not this repository.
	out, _ := exec.CommandContext(ctx, "git", "-C", dir, "config", "--get-regexp", `^remote\..*\.url$`).Output()
	for line := range strings.Lines(string(out)) {
		_, address, _ := strings.Cut(strings.TrimSpace(line), " ")
		if remotes = append(remotes, repositoryOf(address)); follow && filepath.IsAbs(address) {
			remotes = append(remotes, remotesOf(ctx, address, false)...)
		}
	}
	return remotes
}

// repositoryOf returns HOST/PATH, which is the same for each way to write a repository's URL.
func repositoryOf(address string) string {
	if host, path, scp := strings.Cut(address, ":"); scp && !strings.Contains(address, "://") {
		address = "ssh://" + host + "/" + path
	}
	u, err := url.Parse(address)
	if err != nil {
		return "an invalid URL"
	}
	return strings.ToLower(u.Hostname() + "/" + strings.TrimSuffix(strings.Trim(u.Path, "/"), ".git"))
}

// confine refuses the objects that a link or a kustomization has brought from beyond the checkout and the paths that the user named.
func (t *tree) confine(sources []load.Source, objects []*manifest.Object) error {
	roots, seen := []string{t.root}, map[string]bool{}
	for _, s := range sources {
		seen[s.Path] = true
		if named, err := kustomize.RealPath(s.Path); err == nil && s.Reader == nil {
			roots = append(roots, named)
		}
	}
	for _, o := range objects {
		if !seen[o.File] && !slices.ContainsFunc(roots, func(root string) bool { return kustomize.Within(root, o.File) }) {
			return finding.ProblemAt(0, "is outside the checkout", "move it into the repository").In(o.File)
		}
		seen[o.File] = true
	}
	return nil
}

// requireRemote refuses the URL of another repository.
func (t *tree) requireRemote(address string) error {
	if slices.Contains(t.remotes, repositoryOf(address)) {
		return nil
	}
	return because("prove it in its own repository or, if that is this one, name it with `git remote add`",
		"its source %s is not one of this checkout's remotes", redact.URLs(repositoryOf(address)))
}

// path returns a file or a directory that exists in the tree. One that starts with a slash is from the tree's top, and any other from a
// directory.
func (t *tree) path(from, reference string) (string, error) {
	if strings.HasPrefix(reference, "/") {
		from = t.dir
	}
	path := filepath.Join(from, reference)
	inside, err := filepath.Rel(t.dir, path)
	switch {
	case strings.Contains(reference, "://"):
		return "", because("copy the file into the repository", "it names a file by a URL, which is never fetched")
	case err != nil || !filepath.IsLocal(inside) || exists(path) && !kustomize.Within(t.root, path):
		return "", because("move it into the repository", "%s is outside the checkout", reference)
	case !exists(path):
		return "", errors.Join(because("correct the path", "%s is not in the repository", reference), fs.ErrNotExist)
	}
	return path, nil
}

// read returns a file's content.
func (t *tree) read(from, reference string) ([]byte, error) {
	path, err := t.path(from, reference)
	if err != nil {
		return nil, err
	}
	return readFile(path)
}

// maxFileBytes bounds a file that is read whole, and a chart.
const maxFileBytes = 100 << 20

func readFile(path string) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && (info.IsDir() || info.Size() > maxFileBytes) {
		return nil, finding.ProblemAt(0, "is a directory, or larger than 100 MiB", "name a file of at most 100 MiB").In(path)
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, finding.Unreadable(err).In(path)
	}
	return bytes.TrimPrefix(content, []byte("\ufeff")), nil
}

// walkFiles visits what is below a directory, by its path from there. It leaves out Git's own files, and follows no link to a directory.
func walkFiles(dir string, visit func(name string, entry fs.DirEntry) error) error {
	return fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return finding.Unreadable(err).In(filepath.Join(dir, name))
		case entry.Name() == ".git" && entry.IsDir():
			return fs.SkipDir
		case name == "." || entry.Name() == ".git":
			return nil
		}
		return visit(name, entry)
	})
}

// glob reports whether a name matches a pattern with *, **, ? and {a,b}. A single * matches what star does.
func glob(pattern, star, name string) bool {
	expression := strings.NewReplacer(`\*\*/`, "(.*/)?", `\*\*`, ".*", `\*`, star, `\?`, ".", `\{`, "(", `\}`, ")", ",", "|",
		`\[!`, "[^", `\[`, "[", `\]`, "]").Replace(regexp.QuoteMeta(pattern))
	matched, _ := regexp.MatchString("^("+expression+")$", name) // an invalid pattern matches nothing, as in the hosts
	return matched
}

// build runs kustomize on a directory of the tree.
func (a *application) build(ctx context.Context, t *tree, dir string, options kustomize.Options) ([]*manifest.Object, error) {
	options.Root, options.Cache, options.Helm = t.root, &a.kustomizations, a.inflate
	objects, problems := options.Inspect(ctx, dir, load.Files{Notes: &a.notes}).Run()
	if len(problems) > 0 {
		problems[0].File = t.written(problems[0].File)
		return nil, problems[0]
	}
	for _, o := range objects {
		o.File = t.written(o.File)
	}
	return objects, ctx.Err()
}

// written returns the file of the checkout that a file of the tree is a copy of, or else the file itself.
func (t *tree) written(file string) string { return cmp.Or(t.copiedFrom[file], file) }
