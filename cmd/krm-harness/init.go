package main

import (
	"github.com/spf13/cobra"

	"github.com/krm-harness/krm-harness/fn"
	"github.com/krm-harness/krm-harness/internal/registry"
)

type initCommand struct {
	inventory, kinds []string
	resolve          bool
	cluster          *liveFlags
	charts           *chartFlags
}

func newInitCommand() *cobra.Command {
	c := &initCommand{}
	cmd := &cobra.Command{
		Use:   "init [flags] BASE...",
		Short: "Print a first Qualification for a base",
		Long: `Init prints a commented Qualification with every unpinned image, a count for each autoscaled
workload, and every object that would reach outside the run. What it cannot know is REPLACE_ME.`,
		Example: `  krm-harness init --inventory examples/overlays/minimal/cluster.yaml examples/overlays/minimal/base > qualification.yaml`,
		Args:    needArgs("the base"),
		RunE:    c.run,
	}
	cmd.Flags().StringArrayVar(&c.inventory, "inventory", nil, "an export of the cluster or an Inventory, as a `PATH` (repeatable)")
	cmd.Flags().BoolVar(&c.resolve, "resolve", false, "look up each image's digest in its registry, with Docker's credentials")
	kindsFlag(cmd, &c.kinds)
	c.cluster = addLiveFlags(cmd)
	c.charts = addChartFlags(cmd)
	return cmd
}

func (c *initCommand) run(cmd *cobra.Command, args []string) error {
	in := newInputs(cmd)
	options := fn.InitOptions{Base: in.sources(args), Inventory: in.sources(c.inventory), Kinds: in.sources(c.kinds)}
	if in.err != nil {
		return in.err
	}
	var err error
	if options.Inventory, err = c.cluster.inventory(cmd, options.Inventory); err != nil {
		return err
	}
	builder, err := c.charts.use(cmd, args, shared(&options.Inventory))
	if err != nil {
		return err
	}
	defer builder.Close()
	if c.resolve {
		options.Resolve = registry.Resolve
	}
	result, err := fn.Init(cmd.Context(), options)
	if err != nil {
		return err
	}
	if diagnose(cmd, result.Report.Findings); !result.Report.OK {
		return exitFor(result.Report)
	}
	return writeOut(cmd, result.Config)
}
