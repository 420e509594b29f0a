package gitops

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/kustomize"
	"github.com/krm-harness/krm-harness/internal/manifest"
)

type helmReleaseSpec struct {
	ReleaseName string          `json:"releaseName"`
	ChartRef    *reference      `json:"chartRef"`
	ValuesFrom  []dataReference `json:"valuesFrom"`
	Install     struct {
		CRDs            string `json:"crds"`
		CreateNamespace bool   `json:"createNamespace"`
		DisableHooks    bool   `json:"disableHooks"`
		SkipSchema      bool   `json:"disableSchemaValidation"`
	} `json:"install"`
}

type helmChartSpec struct {
	Chart                    string    `json:"chart"`
	Version                  string    `json:"version"`
	SourceRef                reference `json:"sourceRef"`
	ValuesFiles              []string  `json:"valuesFiles"`
	IgnoreMissingValuesFiles bool      `json:"ignoreMissingValuesFiles"`
}

func (a *application) followHelmRelease(ctx context.Context) (err error) {
	var spec helmReleaseSpec
	var common fluxCommon
	f := a.declaration.Get("spec")
	if err := cmp.Or(decode(f, &spec), decode(f, &common)); err != nil {
		return err
	}
	r := release{
		name:      cmp.Or(spec.ReleaseName, strings.TrimPrefix(common.TargetNamespace+"-"+a.declaration.Name(), "-")),
		namespace: cmp.Or(common.TargetNamespace, a.declaration.Namespace(), a.options.Namespace), declared: f.Place(),
	}
	// Helm's limit on a name, and Flux's way round it.
	if len(r.name) > 53 {
		r.name = fmt.Sprintf("%.40s-%.6x", r.name, sha256.Sum256([]byte(r.name)))
	}
	r.flagIf(spec.Install.CRDs != "Skip", "--include-crds")
	r.flagIf(spec.Install.DisableHooks, "--no-hooks")
	r.flagIf(spec.Install.SkipSchema, "--skip-schema-validation")
	for _, ref := range spec.ValuesFrom {
		if err := a.addValues(&r, ref); err != nil {
			return err
		}
	}
	if f.Get("values").IsMap() {
		r.values = append(r.values, []byte(f.Get("values").Compact()))
	}
	t, err := a.setChart(ctx, &r, spec.ChartRef)
	if err != nil {
		return err
	}
	objects, err := a.installOrUpgrade(ctx, r)
	for _, renderer := range f.Get("postRenderers").Items() {
		if err == nil {
			objects, err = a.postRender(ctx, renderer.Get("kustomize"), objects)
		}
	}
	if err != nil {
		return err
	}
	for _, o := range objects {
		o.File = t.written(o.File)
	}
	a.objects, a.pruning = objects, manifest.AlwaysPruned
	placeIn(r.namespace, objects)
	if common.finish(a); spec.Install.CreateNamespace {
		return a.createNamespace(r.namespace, nil)
	}
	return nil
}

// installOrUpgrade builds a chart that tells the two apart as an upgrade, if one of its workloads is running. Otherwise it gives the
// install, and the objects that its first upgrade will add.
func (a *application) installOrUpgrade(ctx context.Context, r release) ([]*manifest.Object, error) {
	installed, err := a.template(ctx, r)
	if err != nil || !slices.ContainsFunc(slices.Collect(maps.Values(r.chart.files)), func(content []byte) bool {
		return bytes.Contains(content, []byte(".IsUpgrade")) || bytes.Contains(content, []byte(".IsInstall"))
	}) {
		return installed, err
	}
	r.flagIf(true, "--is-upgrade")
	upgraded, err := a.template(ctx, r)
	if err != nil {
		// Many charts refuse an upgrade unless they can look up the passwords of the install.
		a.notes = append(a.notes, finding.BuiltAsInstall.At(r.declared, "helm cannot build the chart as an upgrade without the cluster", ""))
		return installed, ctx.Err()
	}
	placeIn(r.namespace, slices.Concat(installed, upgraded))
	if cluster, _ := a.Builder.cluster(); slices.ContainsFunc(installed, cluster.runs) {
		return upgraded, nil
	}
	has := map[identity]bool{}
	for _, o := range installed {
		has[identityOf(o)] = true
	}
	return append(installed, slices.DeleteFunc(upgraded, func(o *manifest.Object) bool { return has[identityOf(o)] })...), nil
}

func (a *application) addValues(r *release, ref dataReference) error {
	if ref.Kind != "ConfigMap" {
		return because("move the values that shape its pods to spec.values, and have the chart name the Secret",
			"it takes values from the %s %s", ref.Kind, ref.Name)
	}
	o, err := a.data(ref)
	if o == nil || err != nil {
		return err
	}
	f := o.Get("data", cmp.Or(ref.ValuesKey, "values.yaml"))
	value := f.String()
	switch unquoted := strings.Trim(value, `"'`); {
	case o.Get("binaryData", f.Key()).Exists():
		return because("save its file as UTF-8", "the key %s of %s is not UTF-8 text", f.Key(), o)
	case !f.Exists() && ref.Optional:
	case !f.Exists():
		return because("correct valuesKey", "%s has no key %s", o, f.Key())
	case ref.TargetPath == "":
		r.values = append(r.values, []byte(value))
	case ref.Literal:
		r.flags = append(r.flags, "--set-literal="+ref.TargetPath+"="+value)
	case len(unquoted) == len(value)-2:
		r.flags = append(r.flags, "--set-string="+ref.TargetPath+"="+unquoted)
	default:
		r.flags = append(r.flags, "--set="+ref.TargetPath+"="+value)
	}
	return nil
}

// setChart gives a release the chart of spec.chart or spec.chartRef, and returns the tree that it is from.
func (a *application) setChart(ctx context.Context, r *release, ref *reference) (t *tree, err error) {
	if ref == nil {
		return a.setChartOfSpec(ctx, r, a.declaration.Get("spec", "chart", "spec"))
	}
	id := ref.source(a.declaration.Namespace())
	if id.kind == "ExternalArtifact" {
		if t, err = a.artifact(id); err == nil {
			r.chart, err = a.localChart(ctx, t.root, t.dir)
		}
		return t, err
	}
	o, err := a.find(id)
	if err != nil {
		return nil, err
	} else if id.kind == "HelmChart" {
		return a.setChartOfSpec(ctx, r, o.Get("spec"))
	}
	from, pin := remote{repository: o.Get("spec", "url").String(), plainHTTP: o.Get("spec", "insecure").Bool()}, o.Get("spec",
		"ref").StringMap()
	switch {
	case pin["digest"] != "":
		from.repository += "@" + pin["digest"]
	case pin["semverFilter"] != "":
		return nil, because("", "%s picks its chart by semverFilter", o)
	default:
		from.version = cmp.Or(pin["semver"], pin["tag"])
	}
	r.chart, err = a.remoteChart(ctx, from)
	return a.checkout, err
}

func (a *application) setChartOfSpec(ctx context.Context, r *release, f *manifest.Field) (t *tree, err error) {
	var spec helmChartSpec
	if err := decode(f, &spec); err != nil {
		return nil, err
	} else if spec.Chart == "" {
		return nil, because("give it spec.chart.spec or spec.chartRef", "it names no chart")
	}
	var read func(name string) ([]byte, error)
	if namespace := f.Object().Namespace(); spec.SourceRef.Kind == "HelmRepository" {
		t, read = a.checkout, func(name string) ([]byte, error) {
			if content, ok := r.chart.files[path.Clean(name)]; ok {
				return content, nil
			}
			return nil, because("correct valuesFiles", "the chart has no %s", name)
		}
		var o *manifest.Object
		if o, err = a.find(spec.SourceRef.source(namespace)); err == nil {
			r.chart, err = a.remoteChart(ctx, remote{o.Get("spec", "url").String(), spec.Chart, spec.Version, o.Get("spec", "insecure").Bool()})
		}
	} else if t, _, err = a.source(spec.SourceRef, namespace); err == nil {
		read = func(name string) ([]byte, error) { return t.read(t.dir, name) }
		var dir string
		if dir, err = t.path(t.dir, spec.Chart); err == nil {
			r.chart, err = a.localChart(ctx, t.root, dir)
		}
	}
	if err != nil {
		return nil, err
	}
	var defaults [][]byte
	for _, name := range spec.ValuesFiles {
		if content, err := read(name); err == nil {
			defaults = append(defaults, content)
		} else if !spec.IgnoreMissingValuesFiles {
			return nil, err
		}
	}
	// These files take the place of the chart's own values.
	if defaults != nil {
		delete(r.chart.files, "values.yaml")
		r.values = append(defaults, r.values...)
	}
	return t, nil
}

func (a *application) postRender(ctx context.Context, f *manifest.Field, objects []*manifest.Object) ([]*manifest.Object, error) {
	var over overlay
	var images []types.Image
	if err := cmp.Or(decode(f, &over), decode(f.Get("images"), &images)); err != nil {
		return nil, err
	}
	dir, err := a.tempDir()
	if err != nil {
		return nil, err
	}
	// A failure names the kustomization, which exists only here.
	t := &tree{dir: dir, root: dir,
		copiedFrom: map[string]string{dir: "postRenderers", path.Join(dir, kustomize.FileNames[0]): "postRenderers"}}
	return a.build(ctx, t, dir, kustomize.Options{
		Resources: []string{}, Objects: objects, Edit: func(k *types.Kustomization) { over.edit(k, dir, "", images) },
	})
}
