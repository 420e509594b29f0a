package main

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	trial "github.com/krm-harness/krm-harness/internal/run"
	"github.com/krm-harness/krm-harness/internal/text"
)

type cleanupCommand struct {
	options trial.CleanupOptions
	cluster clusterFlags
}

func newCleanupCommand() *cobra.Command {
	c := &cleanupCommand{}
	cmd := &cobra.Command{
		Use:   "cleanup (ID... | --expired)",
		Short: "Delete runs from a cluster",
		Long: `Cleanup deletes a run's Namespace, with all that is in it, and its PriorityClass, ClusterRoles
and ClusterRoleBindings. It deletes each by its UID, and spares what has only copied the run's marks.`,
		Example: `  # Delete one run
  krm-harness cleanup pr-7

  # List what a sweep would delete
  krm-harness cleanup --expired --dry-run`,
		RunE: c.run,
	}
	cmd.Flags().BoolVar(&c.options.Expired, "expired", false, "delete each run whose --ttl has passed, unless it is under way")
	cmd.Flags().BoolVar(&c.options.DryRun, "dry-run", false, "only print what would be deleted")
	cmd.Flags().DurationVar(&c.options.Wait, "wait", trial.CleanupWait, "longest `DURATION` to wait for the namespaces to go; 0 not to wait")
	c.cluster.register(cmd)
	return cmd
}

func (c *cleanupCommand) run(cmd *cobra.Command, ids []string) error {
	if c.options.Expired == (len(ids) > 0) {
		return errors.New("name the runs to delete, or else pass --expired: see `krm-harness cleanup --help`")
	}
	for _, id := range ids {
		if err := trial.CheckID(id); err != nil {
			return err
		}
	}
	conn, err := c.cluster.connect()
	if err != nil {
		return err
	}
	verb := "deleted"
	if c.options.DryRun {
		verb = "would delete"
	}
	var writeErr error
	c.options.IDs = ids
	c.options.Note = func(line string) { cmd.PrintErrln(text.Printable(line)) }
	c.options.Deleted = func(id, object string) {
		writeErr = cmp.Or(writeErr, writeOut(cmd, fmt.Appendf(nil, "%s %s of the run %s\n", verb, text.Printable(object), id)))
	}
	c.options.Note("cleaning up in the context " + conn.Context)
	if err = trial.Cleanup(cmd.Context(), conn, c.options); errors.Is(err, trial.ErrIncomplete) {
		return exitError{code: v1alpha1.ExitFailed, cause: err}
	}
	return cmp.Or(err, writeErr)
}
