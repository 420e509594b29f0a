package main

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/krm-harness/krm-harness/fn"
	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/check"
	"github.com/krm-harness/krm-harness/internal/live"
	"github.com/krm-harness/krm-harness/internal/load"
	"github.com/krm-harness/krm-harness/internal/snapshot"
	"github.com/krm-harness/krm-harness/internal/text"
)

// expectationFlags say what a check is about. export takes them to learn what to read.
type expectationFlags struct {
	namespace, model          string
	expect, modes, env, kinds []string
}

func (f *expectationFlags) register(cmd *cobra.Command) {
	kindsFlag(cmd, &f.kinds)
	flags := cmd.Flags()
	flags.StringVarP(&f.namespace, "namespace", "n", "", "`NS` to look in (default: the model's, else those of --expect, else all)")
	flags.StringArrayVar(&f.expect, "expect", nil, "`PATH` of manifests that the cluster must hold (repeatable)")
	flags.StringVar(&f.model, "model", "", "`FILE` with a StatusModel")
	flags.StringArrayVar(&f.modes, "mode", nil, "`NAME` of a mode of the model, in place of its own choice (repeatable)")
	flags.StringArrayVar(&f.env, "env", nil, "`NAME` of a variable to read from the running containers, through pods/exec (repeatable)")
}

// variableName keeps a name from being taken for one of printenv's options.
var variableName = regexp.MustCompile(`^[^-=\s][^=\s]*$`)

func (f *expectationFlags) options(in *inputs) (fn.CheckOptions, error) {
	options := fn.CheckOptions{Expect: in.sources(f.expect), Kinds: in.sources(f.kinds), Modes: f.modes, Namespace: f.namespace}
	if f.model != "" {
		options.Model = new(in.source(f.model))
	}
	if slices.ContainsFunc(f.env, func(name string) bool { return !variableName.MatchString(name) }) {
		return options, errors.New("--env takes the name of one variable, without a value")
	}
	return options, in.err
}

// onCluster returns the options of the same check of a live cluster.
func (f *expectationFlags) onCluster(options fn.CheckOptions) live.CheckOptions {
	files := snapshot.ExpectedFiles{Model: (*load.Source)(options.Model)}
	for _, source := range options.Expect {
		files.Manifests = append(files.Manifests, load.Source(source))
	}
	for _, source := range options.Kinds {
		files.Catalogs = append(files.Catalogs, load.Source(source))
	}
	request := check.Request{Namespace: options.Namespace, Modes: options.Modes, Complete: options.Complete, Rules: options.Rules}
	return live.CheckOptions{Files: files, Request: request, Env: f.env}
}

type checkCommand struct {
	expectationFlags
	report         reportFlags
	cluster        clusterFlags
	state          []string
	live, complete bool
	wait           time.Duration
}

func newCheckCommand() *cobra.Command {
	c := &checkCommand{}
	cmd := &cobra.Command{
		Use:   "check (--state PATH... | --live [--wait DURATION])",
		Short: "Check a cluster's state: its health, its drift, and a StatusModel",
		Long: `Check judges an export, or the live cluster. Alone it judges health. --expect adds
manifests that the cluster and its running pods must hold, and --model a StatusModel.

It exits 0 for pass, 1 for fail, and 3 when evidence is missing or a rollout is under way.`,
		Example: `  # Judge an export's health
  krm-harness check --state examples/overlays/gateway-status/exports/local

  # Hold it to the manifests and to one mode of a model
  krm-harness check --state examples/overlays/gateway-status/exports/local \
    --expect examples/overlays/gateway-status/modes/local \
    --model examples/overlays/gateway-status/model.yaml --mode local

  # Follow a rendered run on the cluster for up to ten minutes
  krm-harness check --live --wait 10m --expect run/pool.yaml`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("check takes no arguments: write --state %[1]s or --expect %[1]s", args[0])
			}
			return nil
		},
		RunE: c.run,
	}
	cmd.Flags().StringArrayVar(&c.state, "state", nil, "`PATH` of an export: a file, a directory or - (repeatable)")
	cmd.Flags().BoolVar(&c.live, "live", false, "read the cluster in place of an export")
	cmd.Flags().DurationVar(&c.wait, "wait", 0, "with --live, repeat for up to `DURATION` while the check may still pass")
	cmd.Flags().BoolVar(&c.complete, "complete", false, "declare the export complete, so that what it lacks does not exist")
	c.register(cmd)
	c.report.register(cmd)
	cmd.Flags().BoolVar(&c.report.explain, "explain", false, "list every workload, however many there are")
	c.cluster.register(cmd)
	return cmd
}

func (c *checkCommand) validate(cmd *cobra.Command) error {
	if c.live == (len(c.state) > 0) {
		return errors.New("pass either --state PATH or --live: see `krm-harness check --help`")
	}
	for _, name := range []string{"wait", "env", "kubeconfig", "context", "request-timeout"} {
		if !c.live && cmd.Flags().Changed(name) {
			return fmt.Errorf("--%s needs --live: an export is checked as it is", name)
		}
	}
	if cmd.Flags().Changed("wait") && c.wait <= 0 {
		return errors.New("--wait: write a duration above zero, such as 5m")
	}
	return refuseEmpty(cmd)
}

// refuseEmpty catches an unset shell variable, which would check less than was
// meant and pass, or export every namespace.
func refuseEmpty(cmd *cobra.Command) error {
	for _, name := range []string{"model", "namespace"} {
		if flag := cmd.Flags().Lookup(name); flag.Changed && flag.Value.String() == "" {
			return fmt.Errorf("--%s is empty: give it a value, or leave it out", name)
		}
	}
	return nil
}

func (c *checkCommand) run(cmd *cobra.Command, _ []string) error {
	rules, err := c.report.parse()
	if err = cmp.Or(err, c.validate(cmd)); err != nil {
		return err
	}
	in := newInputs(cmd)
	state := in.sources(c.state)
	options, err := c.options(in)
	if err != nil {
		return err
	}
	options.State, options.Complete, options.Rules = state, c.complete, rules
	var result *v1alpha1.Report
	if c.live {
		result, err = c.checkLive(cmd, options)
	} else {
		result, err = fn.Check(cmd.Context(), options)
	}
	if err != nil {
		return err
	}
	return c.report.print(cmd, result)
}

func (c *checkCommand) checkLive(cmd *cobra.Command, options fn.CheckOptions) (*v1alpha1.Report, error) {
	conn, err := c.cluster.connect()
	if err != nil {
		return nil, err
	}
	var shown string
	onCluster := c.onCluster(options)
	onCluster.Wait, onCluster.Waiting = c.wait, func(r *v1alpha1.Report) {
		if line := live.Awaited(r); line != shown {
			shown = line
			cmd.PrintErrln("waiting:", text.Printable(line))
		}
	}
	return conn.Check(cmd.Context(), onCluster)
}
