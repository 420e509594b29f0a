package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/krm-harness/krm-harness/fn"
)

func newVerifyCommand() *cobra.Command {
	var (
		qualification qualificationFlags
		output        reportFlags
	)
	cmd := &cobra.Command{
		Use:   "verify --config FILE [flags] MANIFEST...",
		Short: "Hold a pipeline's final manifests to a Qualification",
		Long: `Verify catches a function that was skipped, and a later overlay that undid the run's
namespace, labels, digests, priority, node pins, quota or settings. Run it on what is
about to be applied, with the --set and --image flags that the render had.`,
		Example: `  krm-harness render --config examples/overlays/minimal/qualification.yaml examples/overlays/minimal/base |
    krm-harness verify --config examples/overlays/minimal/qualification.yaml -`,
		Args: needArgs("the manifests"),
		RunE: func(cmd *cobra.Command, args []string) error {
			in := newInputs(cmd)
			rules, err := output.parse()
			options := fn.VerifyOptions{
				Config: in.source(qualification.config), Manifests: in.sources(args),
				Set: qualification.sets, Images: qualification.images, Rules: rules, Kinds: in.sources(qualification.kinds),
			}
			if err = errors.Join(err, in.err); err != nil {
				return err
			}
			report, err := fn.Verify(cmd.Context(), options)
			if err != nil {
				return err
			}
			return output.print(cmd, report)
		},
	}
	qualification.register(cmd)
	output.register(cmd)
	return cmd
}
