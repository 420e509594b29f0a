package gitops

import (
	"cmp"
	"context"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/sourceignore"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/krm-harness/krm-harness/internal/kustomize"
	"github.com/krm-harness/krm-harness/internal/load"
	"github.com/krm-harness/krm-harness/internal/manifest"
)

// overlay is what a host lays over a kustomization.
type overlay struct {
	NamePrefix              string        `json:"namePrefix"`
	NameSuffix              string        `json:"nameSuffix"`
	Patches                 []types.Patch `json:"patches"`
	Components              []string      `json:"components"`
	IgnoreMissingComponents bool          `json:"ignoreMissingComponents"`
}

func (o overlay) edit(k *types.Kustomization, dir, namespace string, images []types.Image) {
	k.Namespace, k.NamePrefix, k.NameSuffix = cmp.Or(namespace, k.Namespace), cmp.Or(o.NamePrefix, k.NamePrefix), cmp.Or(o.NameSuffix,
		k.NameSuffix)
	k.Patches = append(k.Patches, o.Patches...)
	for _, component := range o.Components {
		if !o.IgnoreMissingComponents || exists(filepath.Join(dir, component)) {
			k.Components = append(k.Components, component)
		}
	}
	for _, image := range images {
		i := slices.IndexFunc(k.Images, func(written types.Image) bool { return written.Name == image.Name })
		if i < 0 {
			k.Images = append(k.Images, image)
			continue
		}
		if k.Images[i].NewName = cmp.Or(image.NewName, k.Images[i].NewName); image.NewTag+image.Digest != "" {
			k.Images[i].NewTag, k.Images[i].Digest = image.NewTag, image.Digest
		}
	}
}

// fluxCommon is what a Kustomization and a HelmRelease both have.
type fluxCommon struct {
	TargetNamespace string `json:"targetNamespace"`
	CommonMetadata  struct {
		Labels      map[string]string `json:"labels"`
		Annotations map[string]string `json:"annotations"`
	} `json:"commonMetadata"`
	KubeConfig struct {
		SecretRef    reference `json:"secretRef"`
		ConfigMapRef reference `json:"configMapRef"`
	} `json:"kubeConfig"`
}

func (c fluxCommon) finish(a *application) {
	a.cluster = cmp.Or(c.KubeConfig.SecretRef.Name, c.KubeConfig.ConfigMapRef.Name)
	for _, o := range a.objects {
		for key, values := range map[string]map[string]string{"labels": c.CommonMetadata.Labels, "annotations": c.CommonMetadata.Annotations} {
			for name, value := range values {
				o.Get("metadata", key, name).SetString(value)
			}
		}
	}
}

type kustomizationSpec struct {
	SourceRef reference     `json:"sourceRef"`
	Path      string        `json:"path"`
	Images    []types.Image `json:"images"`
	PostBuild *postBuild    `json:"postBuild"`
}

// deploysItself recognises a Flux Kustomization whose path is one of the sources.
func (w *walk) deploysItself(o *manifest.Object, sources []load.Source) bool {
	dir, err := kustomize.RealPath(filepath.Join(w.checkout.dir, o.Get("spec", "path").String()))
	return err == nil && isDeclaration(o) && o.Kind() == "Kustomization" && slices.ContainsFunc(sources, func(s load.Source) bool {
		named, _ := kustomize.RealPath(s.Path)
		return named == dir
	})
}

func (a *application) followKustomization(ctx context.Context) error {
	var spec kustomizationSpec
	var common fluxCommon
	var over overlay
	f := a.declaration.Get("spec")
	if err := cmp.Or(decode(f, &spec), decode(f, &common), decode(f, &over)); err != nil {
		return err
	}
	t, ignore, err := a.source(spec.SourceRef, a.declaration.Namespace())
	if err != nil {
		return err
	}
	variables, err := a.variables(spec.PostBuild)
	if err != nil {
		return err
	}
	dir, err := t.path(t.dir, spec.Path)
	if err != nil {
		return err
	}
	options := kustomize.Options{Edit: func(k *types.Kustomization) { over.edit(k, dir, common.TargetNamespace, spec.Images) }}
	if !kustomize.Has(dir) {
		if options.Resources, err = t.scan(dir, ignore); err != nil {
			return err
		}
	}
	objects, err := a.build(ctx, t, dir, options)
	if err != nil {
		return err
	}
	for i, o := range objects {
		if objects[i], a.doubts[o] = variables.substitute(ctx, o); objects[i].Get("sops").IsMap() && !o.Is("Secret") {
			a.doubts[objects[i]] = because("", "%s is encrypted with SOPS", o)
		}
	}
	a.objects = slices.DeleteFunc(objects, func(o *manifest.Object) bool {
		has := func(key, value string) bool { return strings.EqualFold(cmp.Or(o.Annotation(key), o.Label(key)), value) }
		return has("kustomize.toolkit.fluxcd.io/reconcile", "disabled") || has("kustomize.toolkit.fluxcd.io/ssa", "Ignore")
	})
	a.pruning = prunes(f.Get("prune").Bool(), slices.Contains([]string{"Delete", "WaitForTermination"}, f.Get("deletionPolicy").String()))
	common.finish(a)
	// The objects are proved all the same, so that this fault hides no other.
	if err := a.refusedByFlux(); err != nil {
		a.notes = append(a.notes, a.unknown(err))
	}
	return nil
}

// refusedByFlux finds what kubectl would apply, and Flux does not.
func (a *application) refusedByFlux() error {
	for _, o := range a.objects {
		switch info := o.Info(); {
		case o.Namespace() == "" && info.Builtin && !info.ClusterScoped() && !o.IsLocalConfig() && a.options.Namespace == "":
			return because("set spec.targetNamespace, or give the object a namespace", "%s has no namespace, so Flux cannot apply it", o)
		case o.Is("Secret") && o.Get("sops").IsMap() && !a.declaration.Get("spec", "decryption").Exists():
			return because("set spec.decryption", "%s is encrypted with SOPS, and Flux is not told to decrypt it", o)
		}
	}
	return nil
}

// scan lists what Flux builds in a directory with no kustomization: each YAML file that its source does not ignore, and each
// directory with one.
func (t *tree) scan(dir string, ignore *string) ([]string, error) {
	inside, _ := filepath.Rel(t.dir, dir) // path has checked it
	patterns := sourceignore.VCSPatterns(nil)
	if ignore == nil {
		patterns = append(patterns, sourceignore.DefaultPatterns(nil)...)
	}
	readIgnores := func(parts []string) {
		if content, err := t.read(t.dir, filepath.Join(append(slices.Clone(parts), sourceignore.IgnoreFile)...)); err == nil {
			patterns = append(patterns, sourceignore.ReadPatterns(strings.NewReader(string(content)), parts)...)
		}
	}
	top := slices.DeleteFunc(strings.Split(filepath.ToSlash(inside), "/"), func(part string) bool { return part == "." })
	for i := range len(top) + 1 {
		readIgnores(top[:i])
	}
	own := sourceignore.ReadPatterns(strings.NewReader(*cmp.Or(ignore, new(string))), nil)
	resources := []string{}
	err := walkFiles(dir, func(name string, entry fs.DirEntry) error {
		parts, extension := slices.Concat(top, strings.Split(name, "/")), filepath.Ext(name)
		ignored := sourceignore.NewMatcher(slices.Concat(patterns, own)).Match(parts, entry.IsDir())
		switch {
		case entry.IsDir() && kustomize.Has(filepath.Join(dir, name)):
			if !ignored {
				resources = append(resources, "./"+name)
			}
			return fs.SkipDir
		case entry.IsDir():
			readIgnores(parts)
		case !ignored && (extension == ".yaml" || extension == ".yml"):
			resources = append(resources, "./"+name)
		}
		return nil
	})
	return resources, err
}
