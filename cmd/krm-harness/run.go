package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/atomicfs"
	"github.com/krm-harness/krm-harness/internal/report"
	trial "github.com/krm-harness/krm-harness/internal/run"
)

type runCommand struct {
	options        trial.Options
	cluster        clusterFlags
	charts         *chartFlags
	config, output string
	kinds, rules   []string
}

func newRunCommand() *cobra.Command {
	c := &runCommand{}
	cmd := &cobra.Command{
		Use:   "run [flags] BASE...",
		Short: "Try a base on a cluster: render, prove, apply, test, report and clean up",
		Long: `Run reads the cluster, resolves image digests, renders and proves, applies in the order of
hooks and waves, waits until all has settled, runs the acceptance Jobs, soaks, reports, and cleans up,
also after a failure.

With no config it uses what init would write. A second run of one id upgrades the first.`,
		Example: `  # Try a pull request, and write its report
  krm-harness run --id pr-7 --output pr-7 deploy/

  # See what would be applied, and where
  krm-harness run --dry-run deploy/`,
		Args: needArgs("the base"),
		RunE: c.run,
	}
	flags, o := cmd.Flags(), &c.options
	flags.StringVar(&c.config, "config", "", "the Qualification `FILE` (default: what init would write)")
	flags.StringVar(&o.ID, "id", "", "the run's `ID`, which makes its namespace qual-ID (default: the config's, else a new one)")
	flags.StringVar(&o.Sha, "sha", "", "the commit under trial, as a full `SHA` (default: the config's, else Git's HEAD)")
	flags.StringArrayVar(&o.Set, "set", nil, "override one field of the config, as `PATH=VALUE` (repeatable)")
	flags.StringArrayVar(&o.Images, "image", nil, "run another tag or digest of one repository, as `NAME=REF` (repeatable)")
	kindsFlag(cmd, &c.kinds)
	flags.StringArrayVar(&c.rules, "rule", nil, "set a rule's severity, as `ID=SEVERITY` with error, warning or ignore (repeatable)")
	_ = cmd.RegisterFlagCompletionFunc("rule", completeRules)
	flags.DurationVar(&o.Wait, "wait", 10*time.Minute, "longest `DURATION` of each wait: for a hook, for health, for an acceptance Job")
	flags.DurationVar(&o.Settle, "settle", 30*time.Second, "`DURATION` for which all must be ready, with no restart, to be healthy")
	flags.DurationVar(&o.Soak, "soak", 0, "after the acceptance Jobs, go on checking for `DURATION`")
	flags.BoolVar(&o.Keep, "keep", false, "leave the run in the cluster")
	flags.DurationVar(&o.TTL, "ttl", 24*time.Hour, "`DURATION` after which cleanup --expired deletes a run that is left")
	flags.BoolVar(&o.DryRun, "dry-run", false, "stop before the first write")
	flags.StringVarP(&c.output, "output", "o", "", "make a new `DIR` with the manifests, result.json, report.md, report.html and junit.xml")
	_ = cmd.MarkFlagDirname("output")
	c.charts = addChartFlags(cmd)
	c.cluster.register(cmd)
	return cmd
}

func (c *runCommand) validate(cmd *cobra.Command) error {
	// An unset shell variable would start a run that nobody meant, or that nobody can name.
	for _, name := range []string{"config", "id", "sha", "output", "context", "kubeconfig"} {
		if flag := cmd.Flag(name); flag.Changed && flag.Value.String() == "" {
			return fmt.Errorf("--%s is empty: give it a value, or leave it out", name)
		}
	}
	switch {
	case c.options.Wait <= 0:
		return errors.New("--wait: write a duration above zero, such as 5m")
	case c.options.TTL <= 0:
		return errors.New("--ttl: write a duration above zero, such as 24h")
	case c.options.Settle < 0:
		return errors.New("--settle: write a duration such as 30s, or 0s not to wait")
	case c.options.Soak < 0:
		return errors.New("--soak: write a duration such as 5m")
	case c.output == "-":
		return errors.New("--output takes a path, and - is none: name a new directory")
	case c.output != "":
		return atomicfs.CheckNew(c.output)
	}
	return nil
}

func (c *runCommand) run(cmd *cobra.Command, args []string) error {
	in := newInputs(cmd)
	c.options.Base, c.options.Kinds = in.sources(args), in.sources(c.kinds)
	if c.config != "" {
		c.options.Config = new(in.source(c.config))
	}
	rules, err := (&reportFlags{format: "text", rules: c.rules}).parse()
	if err := errors.Join(in.err, err, c.validate(cmd)); err != nil {
		return err
	}
	conn, err := c.cluster.connect()
	if err != nil {
		return err
	}
	builder, err := c.charts.use(cmd, args, conn.Inventory)
	if err != nil {
		return err
	}
	defer builder.Close()
	progress := newRunProgress(cmd.ErrOrStderr())
	var printErr error
	c.options.Rules, c.options.Progress = rules, progress
	c.options.Decided = func(r *v1alpha1.RunReport) {
		progress.aside(func() { printErr = report.WriteRun(cmd.OutOrStdout(), "text", r) })
	}
	ctx := cmd.Context()
	// A closed terminal is an interrupt too, except under nohup.
	if !signal.Ignored(syscall.SIGHUP) {
		var stop func()
		ctx, stop = signal.NotifyContext(ctx, syscall.SIGHUP)
		defer stop()
	}
	result, err := trial.Run(ctx, conn, c.options)
	progress.stop()
	if err != nil {
		return err
	}
	// The report of an interrupted run is still worth having.
	saveErr := c.save(context.WithoutCancel(cmd.Context()), result)
	if err := errors.Join(saveErr, printErr); err != nil {
		return exitError{code: v1alpha1.ExitCannotStart, cause: err}
	}
	if result.Report.Verdict == v1alpha1.RunInterrupted {
		return exitError{code: exitInterrupted}
	}
	return exitFor(&result.Report.Report)
}

func (c *runCommand) save(ctx context.Context, result *trial.Result) (err error) {
	if c.output == "" {
		return nil
	}
	if result.Files["result.json"], err = report.JSON(result.Report); err != nil {
		return err
	}
	for name, format := range map[string]string{"report.md": "markdown", "report.html": "html", "junit.xml": "junit"} {
		var page bytes.Buffer
		if err := report.WriteRun(&page, format, result.Report); err != nil {
			return err
		}
		result.Files[name] = page.Bytes()
	}
	return writeRun(ctx, c.output, result.Files)
}
