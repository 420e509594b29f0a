package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/krm-harness/krm-harness/fn"
	"github.com/krm-harness/krm-harness/internal/gitops"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/kustomize"
	"github.com/krm-harness/krm-harness/internal/load"
	"github.com/krm-harness/krm-harness/internal/snapshot"
)

// chartFlags say how a command builds the charts among its manifests.
type chartFlags struct {
	values []string
	fetch  bool
}

// addChartFlags adds --values and --fetch, and --namespace unless the command has it.
func addChartFlags(cmd *cobra.Command) *chartFlags {
	f := &chartFlags{}
	cmd.Flags().StringArrayVar(&f.values, "values", nil, "a `FILE` of values for a chart (repeatable)")
	cmd.Flags().BoolVar(&f.fetch, "fetch", false, "let helm download the remote charts that are not in the cache")
	if cmd.Flag("namespace") == nil {
		cmd.Flags().StringP("namespace", "n", "", "the namespace `NS` that a chart is installed in, in production (default \"default\")")
		cmd.Annotations = map[string]string{onlyForCharts: "namespace"}
	}
	return f
}

const onlyForCharts = "only for charts"

// use lets the manifests that are read under the command's context be charts, and returns a builder to close.
// The inventory says what the cluster serves, and is read only if there is a chart.
func (f *chartFlags) use(cmd *cobra.Command, paths []string, read readInventory) (*gitops.Builder, error) {
	namespace, ctx := cmd.Flag("namespace").Value.String(), cmd.Context()
	hasChart := slices.ContainsFunc(paths, func(path string) bool { return kustomize.IsChart(path) && !kustomize.Has(path) })
	switch {
	case !hasChart && len(f.values) > 0:
		return nil, errors.New("--values is for a chart, and no path is a directory with a Chart.yaml")
	case !hasChart && cmd.Annotations[onlyForCharts] != "" && namespace != "":
		return nil, errors.New("--namespace is for a chart, and no path is a directory with a Chart.yaml: the run's own is spec.namespace")
	case namespace != "" && validation.IsDNS1123Label(namespace) != nil:
		return nil, fmt.Errorf("%q is not the name of a namespace: use lower-case letters, digits and dashes", namespace)
	}
	builder := gitops.New(gitops.Options{
		Fetch: f.fetch, Values: f.values, Namespace: namespace, Follow: cmd.Name() == "prove",
		Cluster: func() (gitops.Cluster, error) { return clusterOf(ctx, cmd, read) },
	})
	cmd.SetContext(builder.WithCharts(ctx))
	return builder, nil
}

type readInventory func(context.Context) (*inventory.Inventory, error)

func clusterOf(ctx context.Context, cmd *cobra.Command, read readInventory) (cluster gitops.Cluster, err error) {
	inv, err := read(ctx)
	// A command that reads the cluster itself does not use the exports that its config names.
	if config := cmd.Flag("config"); err == nil && config != nil && cmd.Flag("kubeconfig") == nil {
		inv, _, err = snapshot.Inventory(ctx, append(inv.Sources(), inventoryFilesOf(ctx, config.Value.String())...), nil)
	}
	if err != nil {
		return cluster, err
	}
	if flag := cmd.Flag("kube-version"); flag != nil {
		if inv, err = inv.WithVersion(flag.Value.String()); err != nil {
			return cluster, err
		}
	}
	return gitops.ClusterOf(inv), nil
}

// inventoryFilesOf returns the exports that a config names. The render reports a config that cannot be read.
func inventoryFilesOf(ctx context.Context, path string) (sources []load.Source) {
	config, err := load.Config(ctx, load.Source{Path: path})
	if err != nil {
		return nil
	}
	for _, file := range config.Get("spec", "inventoryFiles").Strings() {
		if !filepath.IsAbs(file) {
			file = filepath.Join(filepath.Dir(path), file)
		}
		sources = append(sources, load.Source{Path: file})
	}
	return sources
}

// shared returns a way to read a command's exports for a chart, after which the command does not read them again.
func shared(exports *[]fn.Source) readInventory {
	var sources []load.Source
	for _, export := range *exports {
		sources = append(sources, load.Source(export))
	}
	instead := new(load.Instead)
	if len(sources) > 0 {
		*exports = append(*exports, fn.Source{Reader: instead})
	}
	return func(ctx context.Context) (*inventory.Inventory, error) {
		inv, _, err := snapshot.Inventory(ctx, sources, nil)
		if err == nil {
			instead.Store(new(inv.Sources()))
		}
		return inv, err
	}
}
