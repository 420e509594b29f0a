package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/krm-harness/krm-harness/fn"
	"github.com/krm-harness/krm-harness/internal/atomicfs"
	"github.com/krm-harness/krm-harness/internal/report"
)

type renderFlags struct {
	qualificationFlags
	inventory      []string
	output, report string
	argocd         bool
}

// qualificationFlags name a Qualification and what overrides it.
type qualificationFlags struct {
	config       string
	sets, images []string
}

func (f *qualificationFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.config, "config", "", "the Qualification `FILE` (required)")
	cmd.Flags().StringArrayVar(&f.sets, "set", nil, "override one field of the config, as `PATH=VALUE` (repeatable)")
	cmd.Flags().StringArrayVar(&f.images, "image", nil, "pin one repository, as `NAME=REF` (repeatable)")
	_ = cmd.MarkFlagRequired("config")
}

func newRenderCommand() *cobra.Command {
	var f renderFlags
	cmd := &cobra.Command{
		Use:   "render --config FILE [flags] BASE...",
		Short: "Render manifests into an isolated, pinned run, and prove that it fits",
		Long: `Render moves a base into a namespace of its own, with a quota and a low priority,
pins its images and nodes, and proves that it installs and rolls out.

The manifests go to stdout and the findings to stderr. On an error no manifest is written.`,
		Example: `  # Print the run
  krm-harness render --config examples/overlays/minimal/qualification.yaml examples/overlays/minimal/base

  # Write pool.yaml, cleanup.yaml and result.json for another run id
  krm-harness render --config examples/overlays/minimal/qualification.yaml \
    --set metadata.name=run-2 --output run-2 examples/overlays/minimal/base`,
		Args: needArgs("the base"),
		RunE: f.run,
	}
	f.register(cmd)
	cmd.Flags().StringArrayVar(&f.inventory, "inventory", nil, "an export of the cluster or an Inventory, as a `PATH` (repeatable)")
	cmd.Flags().StringVarP(&f.output, "output", "o", "", "make a new `DIR` with pool.yaml, cleanup.yaml and result.json")
	cmd.Flags().StringVar(&f.report, "report", "", "write the report as JSON to `FILE`, also after an error")
	cmd.Flags().BoolVar(&f.argocd, "argocd", false,
		"as an Argo CD plugin, take overrides from the Application's parameters in "+argoParametersVariable)
	_ = cmd.MarkFlagDirname("output")
	return cmd
}

func (f *renderFlags) run(cmd *cobra.Command, args []string) error {
	in := newInputs(cmd)
	options := fn.RenderOptions{Config: in.source(f.config), Base: in.sources(args), Inventory: in.sources(f.inventory), Set: f.sets,
		Images: f.images}
	if err := errors.Join(in.err, f.checkDestinations(cmd)); err != nil {
		return err
	}
	if f.argocd {
		if err := addArgoParameters(&options); err != nil {
			return err
		}
	}
	result, err := fn.Render(cmd.Context(), options)
	if err != nil {
		return err
	}
	diagnose(cmd, result.Report.Findings)
	summary, err := report.JSON(result.Report)
	if err != nil {
		return err
	}
	if f.report != "" {
		if err := atomicfs.WriteFile(f.report, summary); err != nil {
			return err
		}
	}
	switch {
	case !result.Report.OK:
		return exitFor(&result.Report.Report)
	case f.output != "":
		return writeRun(cmd.Context(), f.output, map[string][]byte{"pool.yaml": result.Manifests, "cleanup.yaml": result.Cleanup,
			"result.json": summary})
	}
	return writeOut(cmd, result.Manifests)
}

func (f *renderFlags) checkDestinations(cmd *cobra.Command) error {
	switch {
	case f.report == "-" || f.output == "-":
		return errors.New("--report and --output take a path, and - is none: without --output the manifests go to stdout")
	case cmd.Flags().Changed("output") && f.output == "":
		return errors.New("--output is empty: name a new directory")
	case f.output != "":
		return atomicfs.CheckNew(f.output)
	}
	return nil
}

func writeRun(ctx context.Context, path string, files map[string][]byte) error {
	return atomicfs.NewDir(ctx, path, func(dir string) error {
		for name, content := range files {
			if err := os.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
				return fmt.Errorf("writing %s: %w", filepath.Join(path, name), errors.Unwrap(err))
			}
		}
		return nil
	})
}

// writeOut prints a command's data in one write.
func writeOut(cmd *cobra.Command, data []byte) error {
	if _, err := cmd.OutOrStdout().Write(data); err != nil {
		return fmt.Errorf("writing to standard output: %w", err)
	}
	return nil
}
