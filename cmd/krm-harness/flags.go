package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/krm-harness/krm-harness/fn"
	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/load"
	"github.com/krm-harness/krm-harness/internal/report"
)

// inputs turns a command's path arguments into sources, with - for stdin.
type inputs struct {
	stdin    io.Reader
	progress load.Progress
	// err is set once stdin has been named twice. Check it before reading.
	err   error
	taken bool
}

func newInputs(cmd *cobra.Command) *inputs {
	return &inputs{stdin: cmd.InOrStdin(), progress: progressOn(cmd.ErrOrStderr())}
}

func (in *inputs) source(path string) fn.Source {
	if path != "-" {
		return fn.Source{Path: path, Progress: in.progress}
	}
	if in.taken {
		in.err = errors.New("- names standard input, which can be read only once: put the other input in a file")
	}
	in.taken = true
	return fn.Source{Path: "<stdin>", Reader: in.stdin, Progress: in.progress}
}

func (in *inputs) sources(paths []string) []fn.Source {
	var sources []fn.Source
	for _, path := range paths {
		sources = append(sources, in.source(path))
	}
	return sources
}

// needArgs refuses a command line with no arguments, and says what they are.
func needArgs(what string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return fmt.Errorf("name %s (a file, a directory or -): see `%s --help`", what, cmd.CommandPath())
		}
		return nil
	}
}

// reportFlags are the flags of the commands whose output is a Report.
type reportFlags struct {
	format  string
	rules   []string
	explain bool
}

func (f *reportFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.format, "format", "text", "output `FORMAT`: "+strings.Join(report.Formats(), ", "))
	cmd.Flags().StringArrayVar(&f.rules, "rule", nil, "set a rule's severity, as `ID=SEVERITY` with error, warning or ignore (repeatable)")
	_ = cmd.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(report.Formats(), cobra.ShellCompDirectiveNoFileComp))
	_ = cmd.RegisterFlagCompletionFunc("rule", completeRules)
}

func completeRules(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	var ids []string
	for _, rule := range finding.Rules() {
		if !rule.Fixed {
			ids = append(ids, cobra.CompletionWithDesc(rule.ID+"=", rule.Summary))
		}
	}
	return ids, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
}

// parse checks the flags and returns the rule overrides.
func (f *reportFlags) parse() (map[string]v1alpha1.Severity, error) {
	if !slices.Contains(report.Formats(), f.format) {
		return nil, fmt.Errorf("--format %s: use one of %s", f.format, strings.Join(report.Formats(), ", "))
	}
	overrides := finding.Overrides{}
	for _, flag := range f.rules {
		id, severity, ok := strings.Cut(flag, "=")
		if !ok {
			return nil, fmt.Errorf("--rule %s: write ID=SEVERITY, with error, warning or ignore", flag)
		}
		overrides[id] = v1alpha1.Severity(severity)
	}
	var errs []error
	for _, p := range overrides.Problems("") {
		errs = append(errs, fmt.Errorf("--rule: %s: %s", p.Message, p.Fix))
	}
	return overrides, errors.Join(errs...)
}

// print writes the report to stdout and ends the command with its exit code.
func (f *reportFlags) print(cmd *cobra.Command, r *v1alpha1.Report) error {
	options := report.Options{Title: cmd.Name(), Color: wantsColor(cmd.OutOrStdout()), Explain: f.explain}
	if err := report.Write(cmd.OutOrStdout(), f.format, r, options); err != nil {
		return err
	}
	return exitFor(r)
}

// diagnose prints findings on stderr, for the commands whose output is data.
func diagnose(cmd *cobra.Command, findings []v1alpha1.Finding) {
	// There is nowhere left to report a failure to write to stderr.
	_ = report.Findings(cmd.ErrOrStderr(), findings, report.Options{Color: wantsColor(cmd.ErrOrStderr())})
}

func exitFor(r *v1alpha1.Report) error {
	if r.OK {
		return nil
	}
	return exitError{code: r.ExitCode()}
}

func isTerminal(stream any) bool {
	if out, ok := stream.(*output); ok {
		stream = out.Writer
	}
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

func wantsColor(w io.Writer) bool {
	return isTerminal(w) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
}
