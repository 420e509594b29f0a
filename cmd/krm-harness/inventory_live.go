package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/krm-harness/krm-harness/fn"
	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/live"
)

// liveFlags let a command read its inventory from the cluster.
type liveFlags struct {
	clusterFlags
	live bool
	// connection is set once the inventory has been read from it.
	connection *live.Connection
}

func addLiveFlags(cmd *cobra.Command) *liveFlags {
	f := &liveFlags{}
	cmd.Flags().BoolVar(&f.live, "live", false, "read the cluster itself, in place of exports")
	f.register(cmd)
	return f
}

// inventory returns the exports or, with --live, the cluster as it is now.
func (f *liveFlags) inventory(cmd *cobra.Command, exports []fn.Source) ([]fn.Source, error) {
	switch {
	case !f.live && (cmd.Flags().Changed("kubeconfig") || cmd.Flags().Changed("context")):
		return nil, errors.New("--kubeconfig and --context say which cluster --live reads: add --live, or leave them out")
	case !f.live:
		return exports, nil
	case len(exports) > 0:
		return nil, errors.New("--live reads the cluster in place of exports: give one or the other")
	}
	connection, err := f.connect()
	if err != nil {
		return nil, err
	}
	f.connection = connection
	read, err := connection.Inventory(cmd.Context())
	if err != nil {
		return nil, err
	}
	for _, source := range read.Sources() {
		exports = append(exports, fn.Source(source))
	}
	return exports, nil
}

// dryRunner tries writes on the cluster that inventory has read. It is nil without --live.
func (f *liveFlags) dryRunner() v1alpha1.DryRunner {
	if f.connection == nil {
		return nil
	}
	return f.connection.DryRun
}
