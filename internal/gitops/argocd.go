package gitops

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/krm-harness/krm-harness/internal/image"
	"github.com/krm-harness/krm-harness/internal/kustomize"
	"github.com/krm-harness/krm-harness/internal/load"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/redact"
)

type argoSource struct {
	RepoURL        string `json:"repoURL"`
	Path           string `json:"path"`
	TargetRevision string `json:"targetRevision"`
	Chart          string `json:"chart"`
	Ref            string `json:"ref"`
	Directory      struct {
		Recurse bool   `json:"recurse"`
		Include string `json:"include"`
		Exclude string `json:"exclude"`
	} `json:"directory"`
}

type argoKustomize struct {
	Namespace string   `json:"namespace"`
	Images    []string `json:"images"`
	Replicas  []struct {
		Name  string             `json:"name"`
		Count intstr.IntOrString `json:"count"`
	} `json:"replicas"`
	CommonLabels          map[string]string `json:"commonLabels"`
	CommonAnnotations     map[string]string `json:"commonAnnotations"`
	LabelWithoutSelector  bool              `json:"labelWithoutSelector"`
	LabelIncludeTemplates bool              `json:"labelIncludeTemplates"`
}

type argoHelm struct {
	ReleaseName             string   `json:"releaseName"`
	Namespace               string   `json:"namespace"`
	ValueFiles              []string `json:"valueFiles"`
	IgnoreMissingValueFiles bool     `json:"ignoreMissingValueFiles"`
	Values                  string   `json:"values"`
	Parameters              []struct {
		Name        string `json:"name"`
		Value       string `json:"value"`
		ForceString bool   `json:"forceString"`
	} `json:"parameters"`
	FileParameters []struct {
		Name string `json:"name"`
		Path string `json:"path"`
	} `json:"fileParameters"`
	KubeVersion          string   `json:"kubeVersion"`
	APIVersions          []string `json:"apiVersions"`
	SkipCRDs             bool     `json:"skipCrds"`
	SkipTests            bool     `json:"skipTests"`
	SkipSchemaValidation bool     `json:"skipSchemaValidation"`
}

func (a *application) followApplication(ctx context.Context) error {
	spec := a.declaration.Get("spec")
	destination := spec.Get("destination").StringMap()
	if cluster := cmp.Or(destination["server"], destination["name"]); cluster != "in-cluster" &&
		!strings.HasPrefix(cluster, "https://kubernetes.default.svc") {
		a.cluster = redact.URLs(cluster)
	}
	sources := spec.Get("sources").Items()
	if len(sources) == 0 {
		sources = slices.DeleteFunc([]*manifest.Field{spec.Get("source"), spec.Get("sourceHydrator", "drySource")},
			func(f *manifest.Field) bool { return !f.Exists() })
	}
	if len(sources) == 0 {
		return because("give it spec.source", "it has no source")
	}
	// Whoever syncs by hand may prune, and what is pruned last or on confirmation is still there meanwhile.
	options := spec.Get("syncPolicy", "syncOptions").Strings()
	late := slices.Contains(options, "PruneLast=true") || slices.Contains(options, "Prune=confirm")
	if automated := spec.Get("syncPolicy", "automated"); automated.IsMap() && (!late || !automated.Get("prune").Bool()) {
		a.pruning = prunes(automated.Get("prune").Bool(), true) // with no finalizer too, Argo CD's own delete cascades by default
	}
	var all []*manifest.Object
	for _, source := range sources {
		objects, err := a.argoObjects(ctx, source, destination["namespace"])
		if err != nil {
			return err
		}
		// Of two sources that give one object, the later wins.
		placeIn(destination["namespace"], objects)
		later := map[identity]bool{}
		for _, o := range objects {
			later[identityOf(o)] = o.Name() != ""
		}
		all = append(slices.DeleteFunc(all, func(o *manifest.Object) bool { return later[identityOf(o)] }), objects...)
	}
	if a.objects = all; slices.Contains(options, "CreateNamespace=true") {
		return a.createNamespace(destination["namespace"], spec.Get("syncPolicy", "managedNamespaceMetadata", "labels").StringMap())
	}
	return nil
}

func (a *application) argoObjects(ctx context.Context, f *manifest.Field, namespace string) ([]*manifest.Object, error) {
	var s argoSource
	switch err := cmp.Or(decode(f, &s), onlyFields(f, argoToolFields)); {
	case err != nil:
		return nil, err
	case f.Get("plugin").Exists():
		return nil, because("", "it is built by the plugin %s, which krm-harness never runs",
			cmp.Or(f.Get("plugin", "name").String(), "that Argo CD picks"))
	case s.Chart != "" || strings.HasPrefix(s.RepoURL, "oci://"):
		if !strings.Contains(s.RepoURL, "://") {
			s.RepoURL = "oci://" + s.RepoURL
		}
		c, err := a.remoteChart(ctx, remote{repository: s.RepoURL, name: s.Chart, version: s.TargetRevision})
		if err != nil {
			return nil, err
		}
		return a.argoRelease(ctx, f.Get("helm"), c, namespace)
	case s.Ref != "" && s.Path == "":
		return nil, nil
	}
	if err := a.checkout.requireRemote(s.RepoURL); err != nil {
		return nil, err
	}
	dir, err := a.checkout.path(a.checkout.dir, s.Path)
	if err != nil {
		return nil, err
	}
	for _, name := range []string{".argocd-source.yaml", ".argocd-source-" + filepath.Base(a.declaration.Name()) + ".yaml"} {
		if exists(filepath.Join(dir, name)) {
			return nil, because("move the overrides into the Application", "%s overrides its parameters", filepath.Join(dir, name))
		}
	}
	switch named := f.Get("directory").Exists() || f.Get("kustomize").Exists(); {
	case f.Get("helm").Exists() || !named && kustomize.IsChart(dir):
		c, err := a.localChart(ctx, a.checkout.root, dir)
		if err != nil {
			return nil, err
		}
		return a.argoRelease(ctx, f.Get("helm"), c, namespace)
	case !f.Get("directory").Exists() && kustomize.Has(dir):
		return a.argoKustomization(ctx, f.Get("kustomize"), dir)
	}
	return a.argoDirectory(ctx, s, dir)
}

func (a *application) argoDirectory(ctx context.Context, s argoSource, dir string) (all []*manifest.Object, err error) {
	err = walkFiles(dir, func(name string, entry fs.DirEntry) error {
		switch extension, d := filepath.Ext(name), s.Directory; {
		case entry.IsDir() && !d.Recurse:
			return fs.SkipDir
		case entry.IsDir() || glob(d.Exclude, ".*", name) || d.Include != "" && !glob(d.Include, ".*", name):
			return nil
		case extension == ".jsonnet":
			return because("", "%s is Jsonnet, which krm-harness does not evaluate", filepath.Join(dir, name))
		case extension != ".yaml" && extension != ".yml" && extension != ".json":
			return nil
		}
		content, err := a.checkout.read(dir, name)
		// Argo CD passes over a file that does not look like a manifest. UTF-16 has a zero beside each of these letters.
		plain := bytes.ToLower(bytes.ReplaceAll(content, []byte{0}, nil))
		has := func(word string) bool { return bytes.Contains(plain, []byte(word)) }
		if err != nil || has("+argocd:skip-file-rendering") || !has("kind") && !has("apiversion") {
			return err
		}
		objects, err := load.Files{Notes: &a.notes}.Objects(ctx, filepath.Join(dir, name))
		if err != nil && (!has("metadata") || !has("kind") || !has("apiversion")) {
			return nil
		}
		all = append(all, objects...)
		return err
	})
	return all, err
}

func (a *application) argoKustomization(ctx context.Context, f *manifest.Field, dir string) ([]*manifest.Object, error) {
	var s argoKustomize
	var over overlay
	if err := cmp.Or(decode(f, &s), decode(f, &over)); err != nil {
		return nil, err
	}
	var images []types.Image
	for _, entry := range s.Images {
		images = append(images, parseImage(a.expand(entry)))
	}
	return a.build(ctx, a.checkout, dir, kustomize.Options{Edit: func(k *types.Kustomization) {
		over.edit(k, dir, s.Namespace, images)
		for _, r := range s.Replicas {
			k.Replicas = append(k.Replicas, types.Replica{Name: r.Name, Count: int64(r.Count.IntValue())})
		}
		if len(s.CommonLabels) > 0 {
			k.Labels = append(k.Labels,
				types.Label{Pairs: s.CommonLabels, IncludeSelectors: !s.LabelWithoutSelector, IncludeTemplates: s.LabelIncludeTemplates})
		}
		for key, value := range s.CommonAnnotations {
			if k.CommonAnnotations == nil {
				k.CommonAnnotations = map[string]string{}
			}
			k.CommonAnnotations[key] = value
		}
	}})
}

// parseImage reads [NAME=]NEW[:TAG][@DIGEST], as kustomize edit set image does.
func parseImage(entry string) (parsed types.Image) {
	if name, rest, renamed := strings.Cut(entry, "="); renamed {
		parsed.Name = name
		parsed.NewName, parsed.NewTag, parsed.Digest = image.Split(rest)
	} else {
		parsed.Name, parsed.NewTag, parsed.Digest = image.Split(entry)
	}
	return parsed
}

// expand replaces those of Argo CD's build variables that the Application settles.
func (a *application) expand(value string) string {
	name, namespace := a.declaration.Name(), a.declaration.Get("spec", "destination", "namespace").String()
	return strings.NewReplacer("$ARGOCD_APP_NAMESPACE", namespace, "${ARGOCD_APP_NAMESPACE}", namespace,
		"$ARGOCD_APP_NAME", name, "${ARGOCD_APP_NAME}", name).Replace(value)
}

func (a *application) argoRelease(ctx context.Context, f *manifest.Field, c chart, namespace string) ([]*manifest.Object, error) {
	var s argoHelm
	if err := decode(f, &s); err != nil {
		return nil, err
	}
	r := release{chart: c, name: cmp.Or(s.ReleaseName, a.declaration.Name()), namespace: cmp.Or(s.Namespace, namespace), declared: f.Place()}
	for _, name := range s.ValueFiles {
		content, err := a.argoFile(c, a.expand(name))
		if err != nil && (!s.IgnoreMissingValueFiles || !errors.Is(err, fs.ErrNotExist)) {
			return nil, err
		}
		r.values = append(r.values, content)
	}
	if f.Get("valuesObject").IsMap() {
		s.Values = f.Get("valuesObject").Compact()
	}
	r.values = append(r.values, []byte(s.Values))
	for _, p := range s.Parameters {
		r.flagIf(p.ForceString, set("--set-string", p.Name, a.expand(p.Value)))
		r.flagIf(!p.ForceString, set("--set", p.Name, a.expand(p.Value)))
	}
	for i, p := range s.FileParameters {
		content, err := a.argoFile(c, p.Path)
		if err != nil {
			return nil, err
		}
		name := ".parameter-" + strconv.Itoa(i)
		c.files[name], r.flags = content, append(r.flags, set("--set-file", strings.ReplaceAll(p.Name, "=", `\=`), "chart/"+name))
	}
	r.flagIf(!s.SkipCRDs, "--include-crds")
	r.flagIf(s.SkipTests, "--skip-tests")
	r.flagIf(s.SkipSchemaValidation, "--skip-schema-validation")
	r.flagIf(s.KubeVersion != "", "--kube-version="+s.KubeVersion)
	r.flagIf(len(s.APIVersions) > 0, "--api-versions="+strings.Join(s.APIVersions, ","))
	return a.template(ctx, r)
}

// argoFile reads a file of the chart or, by $REF/PATH, of another of the Application's sources.
func (a *application) argoFile(c chart, name string) ([]byte, error) {
	if strings.ContainsAny(name, "*?") {
		return nil, because("list the files one by one", "it picks files of values by the pattern %s", name)
	}
	if ref, path, _ := strings.Cut(name, "/"); strings.HasPrefix(ref, "$") {
		sources := a.declaration.Get().Select("spec.sources[ref=" + ref[1:] + "]")
		if len(sources) == 0 {
			return nil, because("give a source that ref", "none of its sources is %s", ref)
		} else if err := a.checkout.requireRemote(sources[0].Get("repoURL").String()); err != nil {
			return nil, err
		}
		return a.checkout.read(a.checkout.dir, path)
	}
	if c.dir != "" {
		return a.checkout.read(c.dir, name)
	}
	if content, ok := c.files[filepath.ToSlash(filepath.Clean(name))]; ok {
		return content, nil
	}
	return nil, errors.Join(because("correct the path", "the chart has no %s", redact.URLs(name)), fs.ErrNotExist)
}
