package main

import (
	"github.com/spf13/cobra"

	"github.com/krm-harness/krm-harness/internal/live"
)

// clusterFlags are the flags of the commands that open a connection.
type clusterFlags struct {
	options live.Options
}

// register adds the flags to a command and its subcommands.
func (f *clusterFlags) register(cmd *cobra.Command) {
	flags := cmd.PersistentFlags()
	flags.StringVar(&f.options.Kubeconfig, "kubeconfig", "", "kubeconfig `FILE` (default: $KUBECONFIG, else ~/.kube/config)")
	flags.StringVar(&f.options.Context, "context", "", "`NAME` of the kubeconfig's context (default: its current one)")
	flags.StringVar(&f.options.RequestTimeout, "request-timeout", live.DefaultTimeout.String(),
		"longest `DURATION` of one request; 0 for no limit")
}

func (f *clusterFlags) connect() (*live.Connection, error) { return live.Connect(f.options) }
