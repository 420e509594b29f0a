package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"github.com/krm-harness/krm-harness/internal/credential"
	"github.com/krm-harness/krm-harness/internal/text"
)

func (f *credentialFlags) stage() *cobra.Command {
	var request credential.Request
	var tokenFile string
	cmd := &cobra.Command{
		Use:   "stage --config FILE --id UUID --credential ID [--previous ID] [--generation TEXT] --token-file FILE",
		Short: "Store a token in the stage namespace, and print its intent",
		Long: `Store a token in the stage namespace, and print its intent as JSON.
The token is the file's exact bytes: a trailing newline is kept.`,
		Example: `  krm-harness credential stage --config delivery.yaml --id "$id" --credential key-1 --token-file token.txt
  printf %s "$TOKEN" | krm-harness credential stage --config delivery.yaml --id "$id" --credential key-2 --previous key-1 --token-file -`,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if request.Token, err = f.readToken(cmd, tokenFile); err != nil {
				return err
			}
			if err := request.Validate(); err != nil {
				return err
			}
			// Several lines, as in a PEM file, are meant to end in a newline. One line rarely is.
			if bytes.IndexByte(request.Token, '\n') == len(request.Token)-1 {
				cmd.PrintErrln("krm-harness: warning: the token ends in a newline, which is kept; write it with printf, not echo, if that is not meant")
			}
			return f.withClient(cmd, func(client *credential.Client) error {
				intent, err := client.Stage(cmd.Context(), request)
				if err != nil {
					return err
				}
				return printIntents(cmd, intent)
			})
		},
	}
	cmd.Flags().StringVar(&request.Credential, "credential", "", "the `ID` by which the token's issuer knows it; no secret (required)")
	cmd.Flags().StringVar(&request.Previous, "previous", "",
		"the credential `ID`, or the delivery's UUID, that the Secret must hold; none for a first delivery")
	cmd.Flags().StringVar(&request.Generation, "generation", "", "any `TEXT` to record in the intent, such as the issuer's version")
	cmd.Flags().StringVar(&tokenFile, "token-file", "", "`FILE` with the token, or - (required)")
	return requireDeliveryID(cmd, &request.ID)
}

// readToken reads one byte past the limit, so that an endless file is refused too.
func (f *credentialFlags) readToken(cmd *cobra.Command, path string) ([]byte, error) {
	reader := cmd.InOrStdin()
	switch {
	case path == "":
		return nil, errors.New("--token-file is required: name the file with the token, or - for standard input")
	case path == "-" && f.config == "-":
		return nil, errors.New("--config and --token-file cannot both be standard input: put the config in a file")
	case path == "-" && isTerminal(reader):
		return nil, errors.New("--token-file -: a terminal would show the token as you type it; use a pipe or a file")
	case path != "-":
		file, err := os.Open(path)
		if err != nil {
			return nil, tokenFileError(err)
		}
		defer file.Close()
		reader = file
	}
	token, err := io.ReadAll(io.LimitReader(reader, credential.MaxTokenBytes+1))
	if err != nil {
		return nil, tokenFileError(err)
	}
	return token, nil
}

// tokenFileError leaves the path out, which by mistake may be the token itself.
func tokenFileError(err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err
	}
	return fmt.Errorf("cannot read --token-file: %w; give the path of a file that holds the token", err)
}

func (f *credentialFlags) publish() *cobra.Command {
	return f.onStage(&cobra.Command{
		Use:   "publish --config FILE --id UUID",
		Short: "Put a staged token in the Secret, and restart the Deployment",
		Long: `Put a staged token in the Secret, restart the Deployment, and print the
publication digest. It does not wait for the new pod.

The Deployment must have one replica, use Recreate and read the key. The Secret
must be prepared, or hold what the stage names as --previous.`,
		Example: `  krm-harness credential publish --config delivery.yaml --id "$id"`,
	}, func(cmd *cobra.Command, client *credential.Client, id string) error {
		digest, err := client.Publish(cmd.Context(), id)
		if err == nil {
			_, err = fmt.Fprintln(cmd.OutOrStdout(), digest)
		}
		return err
	})
}

func (f *credentialFlags) discard() *cobra.Command {
	return f.onStage(&cobra.Command{
		Use:     "discard --config FILE --id UUID",
		Short:   "Delete a stage, unless it is the current publication",
		Example: `  krm-harness credential discard --config delivery.yaml --id "$id"`,
	}, func(cmd *cobra.Command, client *credential.Client, id string) error {
		discarded, err := client.Discard(cmd.Context(), id)
		switch {
		case err != nil:
			return err
		case discarded.Absent:
			cmd.PrintErrf("krm-harness: delivery %s has no stage, so there is nothing to discard\n", id)
		case len(discarded.KeptBy) > 0:
			cmd.PrintErrf("krm-harness: warning: delivery %s can no longer be published, "+
				"but its stage and token stay in the cluster until its finalizers (%s) are removed\n",
				id, text.List(discarded.KeptBy))
		}
		return nil
	})
}
