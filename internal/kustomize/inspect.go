package kustomize

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/kustomize/api/types"
	sigsyaml "sigs.k8s.io/yaml"

	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/text"
)

// Build is one run of kustomize. kustomize has no switch that keeps it off the
// network, so every reference that it would follow is inspected before it starts.
type Build struct {
	ctx     context.Context
	files   Files
	top     string
	options Options
	isChart bool
	root    *kustomization
	// These maps are by real path. A verbatim file is some generator's data, and so is never replaced by its prepared form.
	prepared  map[string][]byte
	verbatim  map[string]bool
	inspected map[string]*kustomization

	origins  []origin
	problems []*finding.Problem
}

type kustomization struct {
	*types.Kustomization
	file string
}

func (b *Build) fail(file string, p *finding.Problem) { b.problems = append(b.problems, p.In(file)) }

// failAll takes over the problems of a read of one of the build's files. One of a chart may name another file.
func (b *Build) failAll(file string, err error) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, each := range joined.Unwrap() {
			b.failAll(file, each)
		}
	} else {
		p := finding.Unreadable(err)
		b.fail(cmp.Or(p.File, file), p)
	}
}

// prepare returns what kustomize will read from a file. For a file with
// several uses the first content stays, since that has been inspected.
func (b *Build) prepare(path string, content []byte) []byte {
	resolved, _ := RealPath(path) // the file has been read, so it has one
	if _, ok := b.prepared[resolved]; !ok {
		b.prepared[resolved] = content
	}
	return b.prepared[resolved]
}

func (b *Build) prepareKustomization(path string, k *types.Kustomization) {
	content, err := sigsyaml.Marshal(k)
	if err != nil {
		b.fail(path, finding.Unreadable(err))
	}
	resolved, err := RealPath(path)
	if err != nil { // it stands in for one that the directory lacks
		resolved, _ = RealPath(filepath.Dir(path))
		resolved = filepath.Join(resolved, filepath.Base(path))
	}
	b.prepared[resolved] = content
}

func (b *Build) newOrigin(from origin) string {
	b.origins = append(b.origins, from)
	return strconv.Itoa(len(b.origins) - 1)
}

// inspect checks and prepares a directory's kustomization and all that it refers to.
func (b *Build) inspect(dir string) *kustomization {
	resolved, err := RealPath(dir)
	if err != nil {
		b.fail(dir, finding.Unreadable(err))
		return nil
	}
	if k, ok := b.inspected[resolved]; ok {
		if k == nil && len(b.problems) == 0 {
			b.fail(dir, finding.ProblemAt(0, "its kustomization includes itself", "break the cycle"))
		}
		return k
	}
	b.inspected[resolved] = nil
	names, isTop := fileNamesIn(dir), len(b.inspected) == 1
	made := isTop && len(names) == 0 && b.options.Resources != nil
	if made {
		names = FileNames[:1]
	}
	if len(names) != 1 {
		b.fail(dir, finding.ProblemAt(0, fmt.Sprintf("has %d kustomization files", len(names)), "give it exactly one kustomization.yaml"))
		return nil
	}
	// References start from the real directory, but messages should have the name that the user knows.
	at := referrer{Build: b, file: filepath.Join(dir, names[0]), dir: dir, realDir: resolved}
	k := &types.Kustomization{Resources: b.options.Resources, MetaData: new(types.ObjectMeta)}
	if !made {
		k = at.parseKustomization()
	}
	if k != nil {
		if isTop && b.options.Edit != nil {
			b.options.Edit(k)
		}
		at.inspectKustomization(k)
		if isTop && b.options.Objects != nil {
			at.addResources(k, b.options.Objects)
		}
		b.prepareKustomization(at.file, k)
		b.inspected[resolved] = &kustomization{k, at.file}
	}
	return b.inspected[resolved]
}

// referrer is a file that refers to others.
type referrer struct {
	*Build
	file, dir, realDir string
	// text is the file's content, for finding lines.
	text string
}

func (r *referrer) refuse(near, message, fix string) {
	line := 0
	if before, _, found := strings.Cut(r.text, near); found && near != "" {
		line = 1 + strings.Count(before, "\n")
	}
	file := r.file
	if _, err := os.Lstat(file); err != nil { // it stands in for one that the directory lacks
		file = r.dir
	}
	r.fail(file, finding.ProblemAt(line, message, fix))
}

var unknownField = text.Pattern(`unknown field "([\w-]*)"|Go struct field (\S+) of type`)

func (r *referrer) parseKustomization() *types.Kustomization {
	if _, _, ok := r.resolve(filepath.Base(r.file)); !ok {
		return nil
	}
	text, ok := r.readYAML(r.file)
	if !ok {
		return nil
	}
	r.text = string(text)
	k := new(types.Kustomization)
	if err := k.Unmarshal(text); err != nil {
		message, near := "is not a valid kustomization", ""
		if field := unknownField().FindStringSubmatch(err.Error()); field != nil && field[1] != "" {
			message, near = fmt.Sprintf("unknown field %q", field[1]), field[1]
		} else if field != nil {
			message = field[2] + " has a value of the wrong type"
		}
		r.refuse(near, message, "correct it as kustomize's reference describes")
		return nil
	}
	k.FixKustomization()
	if k.CheckEmpty() == nil && k.MetaData == nil {
		k.MetaData = new(types.ObjectMeta) // or one with only empty lists would be empty once prepared
	}
	return k
}

func (r *referrer) inspectKustomization(k *types.Kustomization) {
	for _, reference := range slices.Concat(k.Resources, k.Components) {
		r.inspectResource(reference)
	}
	for _, reference := range slices.Concat(k.Generators, k.Transformers, k.Validators) {
		r.inspectPlugins(reference)
	}
	for _, patch := range slices.Concat(k.Patches, k.PatchesJson6902) { //nolint:staticcheck // deprecated, but kustomize still follows it
		r.inspectYAMLFile(patch.Path)
		r.inspectInline(patch.Patch)
	}
	for _, patch := range k.PatchesStrategicMerge { //nolint:staticcheck // likewise
		r.inspectPatch(string(patch))
	}
	for _, replacement := range k.Replacements {
		r.inspectYAMLFile(replacement.Path)
	}
	for _, reference := range slices.Concat(k.Crds, k.Configurations, []string{k.OpenAPI["path"]}) {
		r.inspectYAMLFile(reference)
	}
	for i := range k.ConfigMapGenerator {
		r.inspectGenerator(&k.ConfigMapGenerator[i].GeneratorArgs)
	}
	for i := range k.SecretGenerator {
		r.inspectGenerator(&k.SecretGenerator[i].GeneratorArgs)
	}
	r.inflateCharts(k)
}

const fixBuildYourself = "run `kustomize build` yourself, and pass its output"

// remoteReference matches all that kustomize would download or clone.
var remoteReference = text.Pattern(`(?i)^(https?:|[a-z][a-z0-9+.-]*://|git::|github\.com[/:]|[a-z][a-z0-9-]*@[^/:]*[/:])`)

// resolve returns the path of a local file or directory that exists, and refuses any other reference.
func (r *referrer) resolve(reference string) (path string, isDir, ok bool) {
	if remoteReference().MatchString(reference) {
		// A URL may hold a token, so the line has to identify it.
		r.refuse(reference, "has a remote reference, which krm-harness never fetches", "copy it into the directory, or "+fixBuildYourself)
		return "", false, false
	}
	path = reference
	if !filepath.IsAbs(path) {
		path = filepath.Join(r.dir, reference)
		named, _ := RealPath(path)
		if meant, _ := RealPath(filepath.Join(r.realDir, reference)); meant != named {
			path = filepath.Join(r.realDir, reference)
		}
	}
	info, err := os.Stat(path)
	switch {
	case err != nil && strings.ContainsAny(reference, "\n={"):
		r.refuse("", "has an entry that is neither a path nor valid inline YAML", "correct the entry")
	case err != nil:
		p := finding.Unreadable(err)
		r.refuse(reference, reference+": "+p.Message, p.Fix)
	case r.options.Root != "" && !Within(r.options.Root, path):
		r.refuse(reference, reference+" is outside the checkout", "move it into the repository")
	case !info.IsDir() && !info.Mode().IsRegular():
		r.refuse(reference, reference+" is not a regular file", "name a file or a directory")
	default:
		return path, info.IsDir(), true
	}
	return "", false, false
}

func (r *referrer) inspectResource(reference string) {
	path, isDir, ok := r.resolve(reference)
	if !ok {
		return
	}
	if isDir {
		r.inspect(path)
		return
	}
	all, err := r.files.Objects(r.ctx, path)
	var content []byte
	if err == nil {
		content, err = r.marshalMarked(all, path)
	}
	if err != nil {
		r.failAll(path, err)
	}
	r.prepare(path, content)
}

// marshalMarked prints objects for kustomize, each marked with where it was written: in its own file, unless one is given.
func (b *Build) marshalMarked(objects []*manifest.Object, file string) ([]byte, error) {
	for _, o := range objects {
		if annotations := o.Get("metadata", "annotations"); annotations.IsMap() || !annotations.Exists() {
			annotations.Get(originAnnotation).SetString(b.newOrigin(origin{cmp.Or(file, o.File), o.Namespace(), o.Name(), o.Node.YNode().Line}))
		}
	}
	return manifest.Marshal(objects)
}

// addResources gives a kustomization objects that are in no file.
func (r *referrer) addResources(k *types.Kustomization, objects []*manifest.Object) {
	content, err := r.marshalMarked(objects, "")
	if err != nil {
		r.failAll(r.file, err)
	}
	name := fmt.Sprintf(".krm-harness-%d.yaml", len(k.Resources))
	r.prepared[filepath.Join(r.realDir, name)], k.Resources = content, append(k.Resources, name)
}

// readYAML returns a file's text as UTF-8, if it is YAML or JSON within the limits.
func (b *Build) readYAML(path string) ([]byte, bool) {
	text, err := b.files.Text(b.ctx, path)
	if err == nil {
		_, err = manifest.ParseYAML(text)
	}
	if err != nil {
		b.failAll(path, err)
	}
	return text, err == nil
}

func (r *referrer) inspectYAMLFile(reference string) {
	if reference == "" {
		return
	}
	if path, _, ok := r.resolve(reference); ok {
		if text, ok := r.readYAML(path); ok {
			r.prepare(path, text)
		}
	}
}

// isInline reports whether an entry that may be a path or YAML is the latter.
func isInline(entry string) bool {
	return !remoteReference().MatchString(entry) && (strings.Contains(entry, "\n") || strings.HasPrefix(entry, "{"))
}

func (r *referrer) inspectPatch(entry string) {
	if isInline(entry) {
		r.inspectInline(entry)
	} else {
		r.inspectYAMLFile(entry)
	}
}

func (r *referrer) inspectInline(text string) bool {
	_, err := manifest.ParseYAML([]byte(text))
	if p, ok := errors.AsType[*finding.Problem](err); ok {
		first, _, _ := strings.Cut(text, "\n")
		r.refuse(first, fmt.Sprintf("line %d of an inline patch or config: %s", p.Line, p.Message), p.Fix)
	}
	return err == nil
}

func (r *referrer) inspectGenerator(generator *types.GeneratorArgs) {
	r.inspectData(generator.KvPairSources)
	if generator.Options == nil {
		generator.Options = new(types.GeneratorOptions)
	}
	if generator.Options.Annotations == nil {
		generator.Options.Annotations = map[string]string{}
	}
	generator.Options.Annotations[originAnnotation] = r.newOrigin(origin{file: r.file, namespace: generator.Namespace, name: generator.Name})
}

func (r *referrer) inspectData(sources types.KvPairSources) {
	references := slices.Clone(sources.EnvSources)
	if sources.EnvSource != "" {
		references = append(references, sources.EnvSource)
	}
	for _, source := range sources.FileSources {
		if _, path, keyed := strings.Cut(source, "="); keyed && !remoteReference().MatchString(source) {
			source = path
		}
		references = append(references, source)
	}
	for _, reference := range references {
		if path, _, ok := r.resolve(reference); ok {
			resolved, _ := RealPath(path)
			r.verbatim[resolved] = true
		}
	}
}
