package main

import (
	"github.com/spf13/cobra"

	"github.com/krm-harness/krm-harness/fn"
)

func newInventoryCommand() *cobra.Command {
	var selector string
	var cluster *liveFlags
	cmd := &cobra.Command{
		Use:   "inventory [--selector LABELS] (EXPORT... | --live)",
		Short: "Reduce exports of a cluster to one Inventory object that is safe to keep in Git",
		Long: `Inventory prints what placement needs of a cluster's exports, and nothing else: no env,
arguments, annotations, heartbeats or node addresses. Proofs from it equal proofs
from the exports, and it changes only when something that bears on placement does.`,
		Example: `  # Keep one pool of an export
  krm-harness inventory --selector pool=general examples/overlays/managed-harness/cluster.yaml

  # Straight from the cluster
  krm-harness inventory --live > inventory.yaml`,
		Args: func(cmd *cobra.Command, args []string) error {
			if cluster.live {
				return nil
			}
			return needArgs("the exports")(cmd, args)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			in := newInputs(cmd)
			exports := in.sources(args)
			if in.err != nil {
				return in.err
			}
			exports, err := cluster.inventory(cmd, exports)
			if err != nil {
				return err
			}
			data, report, err := fn.Inventory(cmd.Context(), fn.InventoryOptions{Exports: exports, Selector: selector})
			if err != nil {
				return err
			}
			diagnose(cmd, report.Findings)
			if err := writeOut(cmd, data); err != nil {
				return err
			}
			return exitFor(report)
		},
	}
	cmd.Flags().StringVarP(&selector, "selector", "l", "", "keep only the nodes that match `LABELS`, a selector as kubectl takes it")
	cluster = addLiveFlags(cmd)
	return cmd
}
