package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/krm-harness/krm-harness/fn"
	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/atomicfs"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/registry"
	"github.com/krm-harness/krm-harness/internal/report"
)

type renderFlags struct {
	qualificationFlags
	inventory, rules []string
	kubeVersion      string
	output, report   string
	argocd, resolve  bool
	charts           *chartFlags
}

// qualificationFlags name a Qualification and what overrides it.
type qualificationFlags struct {
	config              string
	sets, images, kinds []string
}

func (f *qualificationFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.config, "config", "", "the Qualification `FILE` (required)")
	cmd.Flags().StringArrayVar(&f.sets, "set", nil, "override one field of the config, as `PATH=VALUE` (repeatable)")
	cmd.Flags().StringArrayVar(&f.images, "image", nil, "pin one repository, as `NAME=REF` (repeatable)")
	kindsFlag(cmd, &f.kinds)
	_ = cmd.MarkFlagRequired("config")
}

func newRenderCommand(commandLine []string) *cobra.Command {
	var f renderFlags
	cmd := &cobra.Command{
		Use:   "render --config FILE [flags] BASE...",
		Short: "Render manifests into an isolated, pinned run, and prove that it fits",
		Long: `Render moves a base into a namespace of its own, with a quota and a low priority,
fences its network, pins its images, and proves that it installs and rolls out.

The manifests go to stdout and the findings to stderr. On an error no manifest is written.`,
		Example: `  # Print the run
  krm-harness render --config examples/overlays/minimal/qualification.yaml examples/overlays/minimal/base

  # Write pool.yaml, cleanup.yaml and result.json for another run id
  krm-harness render --config examples/overlays/minimal/qualification.yaml \
    --set metadata.name=run-2 --output run-2 examples/overlays/minimal/base`,
		// The report of an earlier render goes before anything else can fail, a missing argument included.
		Args: func(cmd *cobra.Command, args []string) error {
			if f.report == "-" || f.output == "-" {
				return errors.New("--report and --output take a path, and - is none: without --output the manifests go to stdout")
			}
			return errors.Join(needArgs("the base")(cmd, args), f.retractReport(errUnfinished))
		},
		RunE: f.run,
	}
	cmd.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		// Parsing stopped at the wrong flag, and --report may come after it.
		lenient := &cobra.Command{FParseErrWhitelist: cobra.FParseErrWhitelist{UnknownFlags: true}}
		lenient.Flags().StringVar(&f.report, "report", f.report, "")
		_ = lenient.ParseFlags(commandLine)
		return errors.Join(cmd.Root().FlagErrorFunc()(cmd, err), f.retractReport(errUnfinished))
	})
	f.register(cmd)
	f.charts = addChartFlags(cmd)
	cmd.Flags().StringArrayVar(&f.inventory, "inventory", nil, "an export of the cluster or an Inventory, as a `PATH` (repeatable)")
	cmd.Flags().StringVarP(&f.output, "output", "o", "", "make a new `DIR` with pool.yaml, cleanup.yaml, result.json and any acceptance.yaml")
	cmd.Flags().StringVar(&f.report, "report", "", "write the report as JSON to `FILE`, also after an error")
	cmd.Flags().BoolVar(&f.argocd, "argocd", false,
		"as an Argo CD plugin, take overrides from the Application's parameters in "+argoParametersVariable)
	cmd.Flags().BoolVar(&f.resolve, "resolve", false, "ask the registries for the digests of images that have none, with Docker's credentials")
	cmd.Flags().StringVar(&f.kubeVersion, "kube-version", "", "the cluster's `VERSION`, such as 1.30, in place of the inventory's")
	cmd.Flags().StringArrayVar(&f.rules, "rule", nil, "set a rule's severity, as `ID=SEVERITY` with error, warning or ignore (repeatable)")
	_ = cmd.RegisterFlagCompletionFunc("rule", completeRules)
	_ = cmd.MarkFlagDirname("output")
	return cmd
}

// run writes --report last, so that it says ok only of a render whose manifests were written.
func (f *renderFlags) run(cmd *cobra.Command, args []string) error {
	result, err := f.render(cmd, args)
	if err != nil {
		return errors.Join(err, f.retractReport(err))
	}
	diagnose(cmd, result.Report.Findings)
	if result.Report.OK {
		if err := f.write(cmd, result); err != nil {
			// The report is not ok already, if it can be written at all.
			_ = f.retractReport(err)
			return err
		}
	}
	if err := f.writeReport(result.Report); err != nil {
		return err
	}
	return exitFor(&result.Report.Report)
}

func (f *renderFlags) render(cmd *cobra.Command, args []string) (*fn.RenderResult, error) {
	in := newInputs(cmd)
	rules, err := (&reportFlags{format: "text", rules: f.rules}).parse()
	options := fn.RenderOptions{
		Config: in.source(f.config), Base: in.sources(args), Inventory: in.sources(f.inventory), Kinds: in.sources(f.kinds),
		Set: f.sets, Images: f.images, Rules: rules, KubeVersion: f.kubeVersion,
	}
	if err := errors.Join(err, in.err, f.checkOutput(cmd)); err != nil {
		return nil, err
	}
	if f.resolve {
		options.Resolve, options.Platforms = registry.Resolve, registry.Platforms
	}
	if f.argocd {
		if err := addArgoParameters(&options); err != nil {
			return nil, err
		}
	} else {
		builder, err := f.charts.use(cmd, args, shared(&options.Inventory))
		if err != nil {
			return nil, err
		}
		defer builder.Close()
	}
	return fn.Render(cmd.Context(), options)
}

func (f *renderFlags) write(cmd *cobra.Command, result *fn.RenderResult) error {
	// No manifest goes out unless the report can be written. A pipe or a device takes only one report.
	if info, err := os.Stat(f.report); err != nil || info.IsDir() {
		pending := *result.Report
		pending.OK, pending.Findings = false, append(unfinished(errUnfinished).Findings, pending.Findings...)
		if err := f.writeReport(&pending); err != nil {
			return err
		}
	}
	if f.output == "" {
		return writeOut(cmd, result.Manifests)
	}
	summary, err := report.JSON(result.Report)
	if err != nil {
		return err
	}
	files := result.Files()
	files["result.json"] = summary
	return writeRun(cmd.Context(), f.output, files)
}

func (f *renderFlags) writeReport(r *v1alpha1.RenderReport) error {
	if f.report == "" {
		return nil
	}
	summary, err := report.JSON(r)
	if err != nil {
		return err
	}
	return atomicfs.WriteFile(f.report, summary)
}

var errUnfinished = errors.New("the render has not finished")

// retractReport replaces the report of an earlier render. It makes no new file, which might lie in the base and be read.
func (f *renderFlags) retractReport(cause error) error {
	if info, err := os.Stat(f.report); err == nil && info.Mode().IsRegular() {
		return f.writeReport(unfinished(cause))
	}
	return nil
}

// unfinished returns the report of a render that an error has stopped.
func unfinished(cause error) *v1alpha1.RenderReport {
	none := []v1alpha1.ResourceRef{}
	return &v1alpha1.RenderReport{
		Report:              *finding.NewReport([]finding.Finding{finding.RenderUnfinished.At(finding.Place{}, cause.Error(), "")}),
		ExecutionAcceptance: "NOT_RUN", NodeNames: []string{}, Resources: none, Omitted: none, Kept: none,
		Images: []v1alpha1.PinnedImage{}, OperatorInputs: []v1alpha1.OperatorInput{}, Limitations: []string{},
	}
}

func (f *renderFlags) checkOutput(cmd *cobra.Command) error {
	switch {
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
