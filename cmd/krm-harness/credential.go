package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/config"
	"github.com/krm-harness/krm-harness/internal/credential"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/load"
	"github.com/krm-harness/krm-harness/internal/report"
	"github.com/krm-harness/krm-harness/internal/text"
)

func newCredentialCommand() *cobra.Command {
	var flags credentialFlags
	cmd := &cobra.Command{
		Use:   "credential",
		Short: "Deliver a token to a Secret in the cluster, and rotate it",
		Long: `Deliver a token to a Secret in the cluster, and rotate it.

stage stores the token in a namespace of its own. publish moves it into the
prepared Secret and restarts the Deployment that reads it. After any failure,
run the same command again: it finishes the work and writes nothing twice.

Exit 1 is a conflict: drift, a wrong predecessor, another cluster or a lost race.
Exit 3 is unavailable: an API error, something missing, or too many stages.`,
		Example: `  id=$(uuidgen)
  krm-harness credential stage --config delivery.yaml --id "$id" --credential key-1 --token-file token.txt
  krm-harness credential publish --config delivery.yaml --id "$id"`,
		// Left to cobra, a missing or mistyped subcommand would print the help and exit 0.
		Args: cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			var names []string
			for _, sub := range cmd.Commands() {
				names = append(names, sub.Name())
			}
			return fmt.Errorf("name one of %s%s: see `%s --help`", strings.Join(names, ", "), text.Suggest(strings.Join(args, " "), names),
				cmd.CommandPath())
		},
	}
	cmd.PersistentFlags().StringVar(&flags.config, "config", "", "`FILE` with the CredentialDelivery, or - (required)")
	flags.cluster.register(cmd)
	for _, sub := range []*cobra.Command{flags.plan(), flags.stage(), flags.inspect(), flags.list(), flags.publish(), flags.discard()} {
		sub.Args = noArgsUnquoted
		cmd.AddCommand(sub)
	}
	return cmd
}

// noArgsUnquoted is cobra.NoArgs for commands where a stray argument may be a token.
func noArgsUnquoted(cmd *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("%s takes only flags: see `%s --help`", cmd.Name(), cmd.CommandPath())
	}
	return nil
}

// credentialFlags are the flags that the credential commands share.
type credentialFlags struct {
	config  string
	cluster clusterFlags
}

func (f *credentialFlags) spec(cmd *cobra.Command) (v1alpha1.CredentialDeliverySpec, error) {
	var delivery v1alpha1.CredentialDelivery
	if f.config == "" {
		return delivery.Spec, errors.New("--config is required: name the file with the CredentialDelivery")
	}
	object, err := load.Config(cmd.Context(), load.Source(newInputs(cmd).source(f.config)))
	if err != nil {
		return delivery.Spec, err
	}
	if findings := config.Decode(object, v1alpha1.KindCredentialDelivery, &delivery); len(findings) > 0 {
		diagnose(cmd, finding.Sorted(findings))
		return delivery.Spec, exitError{code: v1alpha1.ExitFailed}
	}
	return delivery.Spec, nil
}

// withClient does work on the config's cluster, and gives a failure its exit code.
func (f *credentialFlags) withClient(cmd *cobra.Command, work func(*credential.Client) error) error {
	spec, err := f.spec(cmd)
	if err != nil {
		return err
	}
	connection, err := f.cluster.connect()
	if err != nil {
		return err
	}
	client, err := credential.Open(cmd.Context(), connection.Dynamic, spec)
	if err == nil {
		err = work(client)
	}
	if err == nil || cmd.Context().Err() != nil {
		return err
	}
	if _, ok := errors.AsType[*credential.Conflict](err); ok {
		return exitError{code: v1alpha1.ExitFailed, cause: err}
	}
	return exitError{code: v1alpha1.ExitCannotTell, cause: err}
}

// onStage completes a command that needs only a client and --id.
func (f *credentialFlags) onStage(cmd *cobra.Command, work func(*cobra.Command, *credential.Client, string) error) *cobra.Command {
	var id string
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return f.withClient(cmd, func(client *credential.Client) error { return work(cmd, client, id) })
	}
	return requireDeliveryID(cmd, &id)
}

// requireDeliveryID gives a command --id, which is checked before it runs.
func requireDeliveryID(cmd *cobra.Command, id *string) *cobra.Command {
	cmd.Flags().StringVar(id, "id", "", "the delivery's `UUID` (required)")
	cmd.PreRunE = func(*cobra.Command, []string) (err error) {
		if *id, err = credential.ParseID(*id); err != nil {
			return fmt.Errorf("--id must name the delivery: %w", err)
		}
		return nil
	}
	return cmd
}

func printIntents[T credential.Intent | credential.Page](cmd *cobra.Command, intents T) error {
	data, err := report.JSON(intents)
	if err == nil {
		_, err = cmd.OutOrStdout().Write(data)
	}
	return err
}
