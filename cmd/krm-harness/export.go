package main

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/atomicfs"
	"github.com/krm-harness/krm-harness/internal/live"
	"github.com/krm-harness/krm-harness/internal/text"
)

type exportCommand struct {
	expectationFlags
	cluster         clusterFlags
	output, purpose string
}

func newExportCommand() *cobra.Command {
	c := &exportCommand{}
	cmd := &cobra.Command{
		Use:   "export -o DIR",
		Short: "Write what check or prove needs from a cluster into a new directory",
		Long: `Export only reads. It writes one list and one .rc file for each kind, and replaces Secret
values and the passwords in URLs before they reach the disk. For prove, it writes no variable,
argument or probe either.

It goes on past a kind that it may not read, and then exits 3.`,
		Example: `  # What check needs for a rendered run
  krm-harness export -o state --expect run/pool.yaml

  # One namespace, with two variables of its running containers
  krm-harness export -o state --namespace platform --env HTTP_PROXY --env NO_PROXY

  # The nodes and their load, for prove and render
  krm-harness export -o cluster --for prove`,
		Args: cobra.NoArgs,
		RunE: c.run,
	}
	cmd.Flags().StringVarP(&c.output, "output", "o", "", "new `DIR` to write")
	cmd.Flags().StringVar(&c.purpose, "for", "check", "the `COMMAND` to export for: check, or prove, which reads every namespace")
	_ = cmd.RegisterFlagCompletionFunc("for", cobra.FixedCompletions([]string{"check", "prove"}, cobra.ShellCompDirectiveNoFileComp))
	c.register(cmd)
	c.cluster.register(cmd)
	return cmd
}

func (c *exportCommand) validate() error {
	switch {
	case c.output == "" || c.output == "-":
		return errors.New("name a new directory with --output: see `krm-harness export --help`")
	case c.purpose != "check" && c.purpose != "prove":
		return fmt.Errorf("--for %s: use check or prove", c.purpose)
	case c.purpose == "prove" && len(c.env) > 0:
		return errors.New("--env is for check: a proof reads no variables")
	}
	return atomicfs.CheckNew(c.output)
}

func (c *exportCommand) run(cmd *cobra.Command, _ []string) error {
	options, err := c.options(newInputs(cmd))
	if err = cmp.Or(err, refuseEmpty(cmd), c.validate()); err != nil {
		return err
	}
	conn, err := c.cluster.connect()
	if err != nil {
		return err
	}
	plan, invalid, err := conn.Plan(cmd.Context(), c.onCluster(options))
	if err != nil {
		return err
	} else if invalid != nil {
		diagnose(cmd, invalid.Findings)
		return exitFor(invalid)
	}
	result, err := conn.Export(cmd.Context(), c.output,
		live.ExportOptions{ForProof: c.purpose == "prove", Needs: plan.Needs(), Table: plan.Kinds(), Env: c.env})
	if err != nil {
		return err
	}
	cmd.PrintErrf("export: wrote %s in %s to %s\n", text.Count(result.Objects, "object"), text.Count(result.Lists, "list"),
		text.Printable(c.output))
	for _, note := range result.Notes {
		cmd.PrintErrln("export: went without", text.Printable(note))
	}
	if len(result.Failures) > 0 {
		return exitError{v1alpha1.ExitCannotTell,
			fmt.Errorf("the export is incomplete, because these could not be read:\n%s", strings.Join(result.Failures, "\n"))}
	}
	return nil
}
