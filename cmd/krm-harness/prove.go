package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/krm-harness/krm-harness/fn"
)

func newProveCommand() *cobra.Command {
	var (
		inventory, kinds []string
		baseline         []string
		charts           *chartFlags
		options          fn.ProveOptions
		cluster          *liveFlags
		output           reportFlags
	)
	cmd := &cobra.Command{
		Use:   "prove (--inventory PATH... | --live) [--namespace NS] (MANIFEST... | --running)",
		Short: "Prove that manifests install, roll out, upgrade and survive a drain",
		Long: `Prove answers whether the manifests run on a cluster without preempting
anything. The scenarios are a fresh install, a rollout in which every workload then gets
a new template, an upgrade from the pods that are running, a drain of any one node, and
the loss of any one zone. With --running it asks the last two of the cluster's own
workloads, and needs no manifests.

  fits          every order that the scheduler may take succeeds   exit 0
  does-not-fit  none does                                          exit 1
  at-risk       some order gets stuck, and is shown                exit 3
  unknown       something is not modelled, or the search ran out   exit 3

A forecast says how often the default scheduler finishes what is at risk, and each
remedy that is offered has been proved to fit.`,
		Example: `  # From files
  krm-harness prove --inventory examples/overlays/minimal/cluster.yaml examples/overlays/minimal/base

  # Can any one node be drained? Accept what gets stuck in at most 1 run of 100
  krm-harness prove --scenario drain --max-risk 1% --inventory examples/overlays/minimal/cluster.yaml examples/overlays/minimal/base

  # Before a node upgrade: which nodes will not drain, and whose service goes down?
  krm-harness prove --running --live

  # What does a pull request make worse? Flux's and Argo CD's objects are followed
  krm-harness prove --live --baseline ../main/clusters/prod --format markdown clusters/prod

  # A build, on the cluster as it is now
  krm-harness export --for prove --output cluster
  kustomize build overlays/prod | krm-harness prove --inventory cluster --format json -`,
		Args: needArgs("the manifests"),
		RunE: func(cmd *cobra.Command, args []string) error {
			var err error
			if options.Rules, err = output.parse(); err != nil {
				return err
			}
			if len(inventory) == 0 && !cluster.live {
				return errors.New("--inventory is required: name an export, such as that of " +
					"`kubectl get nodes,pods --all-namespaces -o json`, or read the cluster with --live")
			}
			in := newInputs(cmd)
			options.Inventory, options.Manifests, options.Kinds = in.sources(inventory), in.sources(args), in.sources(kinds)
			if options.Baseline = in.sources(baseline); in.err != nil {
				return in.err
			}
			if options.Inventory, err = cluster.inventory(cmd, options.Inventory); err != nil {
				return err
			}
			options.DryRun = cluster.dryRunner()
			builder, err := charts.use(cmd, args, shared(&options.Inventory))
			if err != nil {
				return err
			}
			defer builder.Close()
			report, err := fn.Prove(cmd.Context(), options)
			if err != nil {
				return err
			}
			return output.print(cmd, report)
		},
	}
	cmd.Flags().StringArrayVar(&inventory, "inventory", nil, "`PATH` of an export of the cluster, or of an Inventory object (repeatable)")
	cmd.Flags().StringVarP(&options.Namespace, "namespace", "n", "",
		"the namespace `NS` of the manifests that name none (default \"default\"); with --running, the only one to judge")
	cmd.Flags().StringSliceVar(&options.Scenarios, "scenario", nil,
		"`NAME` of a scenario: install, rollout, upgrade, drain or zone (repeatable; default the first two, and upgrade where pods are running)")
	cmd.Flags().StringVar(&options.MaxRisk, "max-risk", "",
		"accept a scenario that gets stuck in at most `PERCENT` of simulations, such as 1%")
	cmd.Flags().StringVar(&options.KubeVersion, "kube-version", "", "the cluster's `VERSION`, such as 1.30, in place of the inventory's")
	cmd.Flags().StringArrayVar(&baseline, "baseline", nil,
		"`PATH` of the manifests before a change: only what got worse then fails (repeatable)")
	addRunningFlag(cmd, &options)
	charts = addChartFlags(cmd)
	kindsFlag(cmd, &kinds)
	cluster = addLiveFlags(cmd)
	output.register(cmd)
	cmd.Flags().BoolVar(&output.explain, "explain", false, "add each node's load, what its loss would do, every remedy and every assumption")
	return cmd
}
