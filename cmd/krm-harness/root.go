package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/redact"
	"github.com/krm-harness/krm-harness/internal/text"
)

// exitError ends a command with a code. Its cause is printed, if it has one.
// Any other error means that the command could not start.
type exitError struct {
	code  int
	cause error
}

func (e exitError) Error() string {
	if e.cause == nil {
		return ""
	}
	return e.cause.Error()
}

func (e exitError) Unwrap() error { return e.cause }

// exitInterrupted is the shell's code for a process that SIGINT ended.
const exitInterrupted = 130

// output remembers a failed write, so that it ends every command alike, whatever the command made of it.
type output struct {
	io.Writer
	err error
}

func (o *output) Write(data []byte) (int, error) {
	n, err := o.Writer.Write(data)
	o.err = cmp.Or(o.err, err)
	return n, err
}

// run executes one command line and returns its exit code.
func run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := newRoot(args)
	root.SetArgs(append([]string{}, args...))
	root.SetIn(stdin)
	out := &output{Writer: stdout}
	root.SetOut(out)
	root.SetErr(stderr)
	err := root.ExecuteContext(ctx)
	// The function keeps its own code: hosts know only 0 and 1.
	if out.err != nil && len(args) > 0 {
		err = fmt.Errorf("writing to standard output: %w", out.err)
	}
	if err == nil {
		return v1alpha1.ExitOK
	}
	code := v1alpha1.ExitCannotStart
	if exit, ok := errors.AsType[exitError](err); ok {
		code = exit.code
	} else if errors.Is(ctx.Err(), context.Canceled) {
		code, err = exitInterrupted, errors.New("interrupted")
	}
	prefix := "krm-harness: "
	for line := range strings.Lines(redact.URLs(err.Error())) {
		if line = strings.TrimSpace(line); line != "" {
			_, _ = fmt.Fprintln(stderr, prefix+text.Printable(line))
			prefix = "  "
		}
	}
	return code
}

// newRoot takes the command line for what must be found in it even when it cannot be parsed.
func newRoot(args []string) *cobra.Command {
	root := &cobra.Command{
		Use:   "krm-harness",
		Short: "Render, prove and check a qualification run on a shared Kubernetes cluster",
		Long: `krm-harness finds out what a change will do to a shared Kubernetes cluster, without disturbing it.
"run" tries a pull request in a fenced namespace of its own, "prove --baseline" fails one that makes
a rollout worse, and "prove --running" says which nodes will not drain before a node upgrade.

With no command it is a KRM function, which reads a ResourceList on stdin and writes one.

Exit codes: 0 passed, 1 failed, 2 could not start, 3 not known to pass.`,
		Example:       `  krm-harness render --config examples/overlays/minimal/qualification.yaml examples/overlays/minimal/base`,
		RunE:          runFunction,
		Version:       versionLine(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w: see `%s --help`", err, cmd.CommandPath())
	})
	root.SetVersionTemplate("{{.Version}}")
	root.AddCommand(newRunCommand(), newCleanupCommand(),
		newInitCommand(), newRenderCommand(args), newVerifyCommand(), newInventoryCommand(), newProveCommand(),
		newCheckCommand(), newExportCommand(), newCredentialCommand(), newRulesCommand(), newVersionCommand())
	return root
}
