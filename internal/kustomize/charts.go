package kustomize

import (
	"cmp"
	"context"
	"os"
	"path/filepath"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/manifest"
)

// Chart is an entry of helmCharts, whose files of values have been resolved, or a directory that the user named.
type Chart struct {
	types.HelmChart
	// Dir is where the chart is, and empty if it is only in its Repo.
	Dir   string
	Named bool
	// File is the kustomization with the entry, and Root the directory that the chart's files must not leave, if any.
	File, Root string
}

// Helm builds a chart. Its errors are problems, perhaps joined.
type Helm func(context.Context, Chart) ([]*manifest.Object, error)

// IsChart reports whether a directory is a Helm chart.
func IsChart(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, "Chart.yaml"))
	return err == nil
}

func (b *Build) template(file string, chart Chart) []*manifest.Object {
	if b.options.Helm == nil {
		b.fail(file, finding.ProblemAt(0, "is a Helm chart", "render it with helm template, and pass the result"))
		return nil
	}
	objects, err := b.options.Helm(b.ctx, chart)
	if err != nil {
		b.failAll(file, err)
	}
	return objects
}

// inflateCharts turns a kustomization's helmCharts into resources, so that kustomize itself runs and fetches nothing.
func (r *referrer) inflateCharts(k *types.Kustomization) {
	if len(k.HelmCharts) > 0 && r.options.Helm == nil {
		r.refuse("helmChart", "uses a Helm chart, which cannot be built in this way", fixBuildYourself)
		return
	}
	home := types.HelmDefaultHome
	if k.HelmGlobals != nil {
		home = cmp.Or(k.HelmGlobals.ChartHome, home)
	}
	for _, entry := range k.HelmCharts {
		chart, before := Chart{HelmChart: entry, File: r.file, Root: r.options.Root}, len(r.problems)
		chart.Namespace = cmp.Or(entry.Namespace, k.Namespace)
		dir := filepath.Join(home, entry.Name)
		if entry.Repo != "" && entry.Version != "" {
			dir = filepath.Join(home, entry.Name+"-"+entry.Version, entry.Name)
		}
		if entry.Repo == "" || IsChart(filepath.Join(r.realDir, dir)) {
			chart.Dir, _, _ = r.resolve(dir)
		}
		if entry.ValuesFile != "" {
			chart.ValuesFile, _, _ = r.resolve(entry.ValuesFile)
		}
		for i, file := range entry.AdditionalValuesFiles {
			chart.AdditionalValuesFiles[i], _, _ = r.resolve(file)
		}
		if len(r.problems) == before {
			r.addResources(k, r.template(r.file, chart))
		}
	}
	k.HelmCharts, k.HelmGlobals = nil, nil
}
