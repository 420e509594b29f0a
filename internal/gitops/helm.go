package gitops

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/kustomize"
	"github.com/krm-harness/krm-harness/internal/load"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/redact"
	"github.com/krm-harness/krm-harness/internal/text"
)

// release is one call of helm template.
type release struct {
	chart           chart
	name, namespace string
	// values are the contents of files of values. Later ones win.
	values [][]byte
	flags  []string
	// declared is where the objects of a template that is not in the repository are said to come from.
	declared finding.Place
}

func (r *release) flagIf(wanted bool, flag string) {
	if wanted {
		r.flags = append(r.flags, flag)
	}
}

// set returns a flag such as --set. Helm would take a comma in the value for the start of another key.
func set(flag, key, value string) string {
	if !strings.HasPrefix(value, "{") || !strings.HasSuffix(value, "}") {
		value = strings.NewReplacer(`\,`, `\,`, ",", `\,`).Replace(value)
	}
	return flag + "=" + key + "=" + value
}

// once calls a function for a key only once, and makes other callers wait for that call.
func once[T any](calls *sync.Map, key string, call func() (T, error)) (T, error) {
	first, _ := calls.LoadOrStore(key, sync.OnceValues(call))
	value, err := first.(func() (T, error))()
	if p, ok := err.(*finding.Problem); ok { //nolint:errorlint // each caller may name its own file in it
		err = new(*p)
	}
	return value, err
}

// remoteSchema matches a reference that helm would download to validate the values.
var remoteSchema = text.Pattern(`"\$ref"\s*:\s*"\w+:`)

// template returns a release's objects, each with the file of its template.
func (b *Builder) template(ctx context.Context, r release) ([]*manifest.Object, error) {
	cluster, err := b.cluster()
	if err != nil {
		return nil, err
	}
	args := []string{"template", "--namespace=" + cmp.Or(r.namespace, "default")}
	if cluster.KubeVersion != "" {
		args = append(args, "--kube-version="+cluster.KubeVersion)
	}
	for apis := range slices.Chunk(cluster.APIVersions, 500) {
		args = append(args, "--api-versions="+strings.Join(apis, ","))
	}
	inputs := map[string][]byte{}
	for name, content := range r.chart.files {
		inputs["chart/"+name] = content
	}
	r.flagIf(!b.options.Fetch && slices.ContainsFunc(slices.Collect(maps.Keys(inputs)), func(name string) bool {
		return path.Base(name) == "values.schema.json" && remoteSchema().Match(inputs[name])
	}), "--skip-schema-validation")
	for i, content := range r.values {
		name := fmt.Sprintf("values-%d.yaml", i+1)
		inputs[name], args = content, append(args, "--values="+name)
	}
	args = slices.Concat(args, r.flags, []string{"--", r.name, "./chart"})
	sum := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(inputs)) {
		fmt.Fprintf(sum, "%q %d %s", name, len(inputs[name]), inputs[name])
	}
	out, err := once(&b.templates, fmt.Sprintf("%x %q", sum.Sum(nil), args), func() ([]byte, error) {
		dir, err := b.tempDir()
		for name, content := range inputs {
			err = cmp.Or(err, writeFile(dir, name, content))
		}
		defer func() { _ = os.RemoveAll(dir) }()
		if err != nil {
			return nil, err
		}
		return helm(ctx, dir, "build the chart", args, r.values...)
	})
	if p, ok := errors.AsType[*finding.Problem](err); ok && r.chart.dir != "" {
		if at := templateLine().FindStringSubmatch(p.Message); at != nil && exists(filepath.Join(r.chart.dir, at[1])) {
			p.Line, _ = strconv.Atoi(at[2])
			p.File = filepath.Join(r.chart.dir, at[1])
		}
	}
	if err != nil {
		return nil, err
	}
	return r.objects(ctx, string(out))
}

// templateLine matches where helm says that a template has failed.
var templateLine = text.Pattern(`[\w.-]+/([\w./-]+):(\d+)`)

func writeFile(dir, name string, content []byte) error {
	path := filepath.Join(dir, name)
	if dir == "" || !filepath.IsLocal(name) {
		return because("correct the path", "%s is outside the directory that it is copied to", name)
	}
	return cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, content, 0o600))
}

// objects reads helm's output. Its lines are not the templates', so the objects have none.
func (r release) objects(ctx context.Context, out string) ([]*manifest.Object, error) {
	var sources []load.Source
	for _, document := range strings.Split("\n"+out, "\n---\n# Source: ")[1:] {
		source, content, _ := strings.Cut(document, "\n")
		_, name, _ := strings.Cut(source, "/")
		file := filepath.Join(r.chart.dir, name)
		if r.chart.dir == "" || !exists(file) {
			file = r.declared.File
		}
		sources = append(sources, load.Source{Path: file, Reader: strings.NewReader(content)})
	}
	objects, _, err := load.Manifests(ctx, sources)
	if p, ok := errors.AsType[*finding.Problem](err); ok {
		return nil, because("run `helm template` on the chart, and correct its templates", "what %s gives is not valid: %s", p.File, p.Message)
	}
	for _, o := range objects {
		if manifest.Walk(o.Node.YNode(), func(node *yaml.Node) { node.Line = 0 }); o.File == r.declared.File {
			o.Node.YNode().Line = r.declared.Line
		}
	}
	return objects, err
}

// helm runs the program in a directory, with no cluster to ask. Its errors may quote the files of values, or the flags that set one.
func helm(ctx context.Context, dir, purpose string, args []string, values ...[]byte) ([]byte, error) {
	cmd, stderr := exec.CommandContext(ctx, "helm", args...), &bytes.Buffer{}
	cmd.Dir, cmd.Stderr, cmd.Env = dir, stderr, append(os.Environ(), "KUBECONFIG="+os.DevNull, "HELM_DEBUG=false")
	out, err := cmd.Output()
	switch {
	case err == nil || ctx.Err() != nil:
		return out, ctx.Err()
	case errors.Is(err, exec.ErrNotFound):
		return nil, because("install helm, or pass the output of `helm template`", "there is no helm on PATH to %s", purpose)
	}
	_, cause, _ := strings.Cut(stderr.String(), "Error: ")
	cause, _, _ = strings.Cut(cause, "\n\n")
	// A schema's verdict quotes the values.
	if strings.Contains(cause, "specifications of the schema") {
		cause = "the values do not meet the chart's schema"
	}
	var secrets redact.Secrets
	for _, content := range values {
		secrets.AddEntry("values", string(content))
	}
	for _, arg := range args {
		if flag, setting, _ := strings.Cut(arg, "="); strings.HasPrefix(flag, "--set") {
			secrets.AddEntry("values", setting)
		}
	}
	return nil, because("run helm on it yourself, and correct what that reports", "helm could not %s: %.400s", purpose,
		strings.Join(strings.Fields(secrets.Hide(cmp.Or(cause, err.Error()))), " "))
}

// inflate builds a chart that the user named, or an entry of a kustomization's helmCharts.
func (b *Builder) inflate(ctx context.Context, c kustomize.Chart) (objects []*manifest.Object, err error) {
	r := release{namespace: c.Namespace, declared: finding.Place{File: cmp.Or(c.File, filepath.Join(c.Dir, "Chart.yaml"))}}
	if c.Dir != "" {
		r.chart, err = b.localChart(ctx, c.Root, c.Dir)
	} else {
		r.chart, err = b.remoteChart(ctx, remote{repository: c.Repo, name: c.Name, version: c.Version})
	}
	if err != nil {
		return nil, err
	}
	// Helm calls a release with no name release-name, and so does kustomize.
	r.name = cmp.Or(c.ReleaseName, "release-name")
	if c.Named {
		metadata, _ := r.chart.metadata("Chart.yaml") // localChart has read it
		r.name, r.namespace, c.AdditionalValuesFiles = strings.ToLower(metadata.Name), b.options.Namespace, b.options.Values
	}
	if r.values, err = valuesOf(c, r.chart.files["values.yaml"]); err != nil {
		return nil, err
	}
	r.flagIf(c.IncludeCRDs, "--include-crds")
	r.flagIf(c.SkipTests, "--skip-tests")
	r.flagIf(c.SkipHooks, "--no-hooks")
	r.flagIf(c.KubeVersion != "", "--kube-version="+c.KubeVersion)
	r.flagIf(len(c.ApiVersions) > 0, "--api-versions="+strings.Join(c.ApiVersions, ","))
	if objects, err = b.template(ctx, r); c.Named {
		placeIn(r.namespace, objects)
	}
	// Helm knows a file of values only by the name of its copy.
	for _, path := range append(c.AdditionalValuesFiles, c.ValuesFile) {
		if err != nil && strings.Contains(err.Error(), "failed to parse values-") {
			content, _ := readFile(path) // one that is not there is not the cause
			if _, p := manifest.ParseYAMLAt(content, 1); p != nil {
				return nil, p.In(path)
			}
		}
	}
	return objects, err
}

// valuesOf orders an entry's values as kustomize does.
func valuesOf(c kustomize.Chart, defaults []byte) (values [][]byte, err error) {
	var file []byte
	if c.ValuesFile != "" {
		file, err = readFile(c.ValuesFile)
	} else if c.ValuesMerge == "merge" {
		file = defaults
	}
	inline, _ := json.Marshal(c.ValuesInline) // it was read from JSON
	switch {
	case len(c.ValuesInline) == 0:
		values = [][]byte{file}
	case c.ValuesMerge == "merge":
		values = [][]byte{inline, file}
	case c.ValuesMerge == "replace":
		values = [][]byte{inline}
	default:
		values = [][]byte{file, inline}
	}
	for _, path := range c.AdditionalValuesFiles {
		more, moreErr := readFile(path)
		values, err = append(values, more), cmp.Or(err, moreErr)
	}
	return slices.DeleteFunc(values, func(content []byte) bool { return len(content) == 0 }), err
}
