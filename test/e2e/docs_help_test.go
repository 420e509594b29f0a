//go:build e2e

package e2e

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/krm-harness/krm-harness/test/e2e/harness"
)

// docsCommand is what a command's help says of it.
type docsCommand struct {
	path        string
	flags       []string
	example     string
	subcommands map[string]*docsCommand
}

var (
	docsHelpFlag       = regexp.MustCompile(`(?m)^  (?:(-\w), |    )(--[\w-]+)`)
	docsHelpSubcommand = regexp.MustCompile(`(?m)^  (\S+)`)
	docsHelpHeading    = regexp.MustCompile(`\n\n\S`)
)

func docsHelpSection(help, heading string) string {
	_, rest, _ := strings.Cut(help, "\n"+heading+":\n")
	return docsHelpHeading.Split(rest, 2)[0]
}

// docsReadHelp asks the program for a command and all below it.
func docsReadHelp(t *testing.T, words ...string) *docsCommand {
	t.Helper()
	help := harness.Binary(t).MustRun(append(slices.Clone(words), "--help")...)
	command := &docsCommand{
		path:        strings.Join(append([]string{"krm-harness"}, words...), " "),
		example:     docsHelpSection(help, "Examples"),
		subcommands: map[string]*docsCommand{},
	}
	for _, m := range docsHelpFlag.FindAllStringSubmatch(docsHelpSection(help, "Flags")+"\n"+docsHelpSection(help, "Global Flags"), -1) {
		command.flags = append(command.flags, m[1], m[2])
	}
	for _, m := range docsHelpSubcommand.FindAllStringSubmatch(docsHelpSection(help, "Available Commands"), -1) {
		command.subcommands[m[1]] = docsReadHelp(t, append(slices.Clone(words), m[1])...)
	}
	return command
}

func (c *docsCommand) all() []*docsCommand {
	commands := []*docsCommand{c}
	for _, subcommand := range c.subcommands {
		commands = append(commands, subcommand.all()...)
	}
	return commands
}

var (
	// A comment, a redirection, what ends a command, or a word with its quoted parts.
	docsToken      = regexp.MustCompile(`#.*|\d?[<>]+&?[ ]*[^\s|;&()]*|[|;&()\n]|(?:'[^']*'|"[^"$]*"|\\.|[^\s|;&()<>'"\\])+`)
	docsNoWord     = regexp.MustCompile(`^(#|\d?[<>])`)
	docsBeforeName = regexp.MustCompile(`^(\w+=.*|if|then|else|do|until|while|time|!)$`)
)

// docsCalls splits a script into its commands, each starting with the program's name.
func docsCalls(script string) [][]string {
	var calls [][]string
	var words []string
	for _, token := range docsToken.FindAllString(strings.ReplaceAll(script, "\\\n", " ")+"\n", -1) {
		switch {
		case len(token) == 1 && strings.ContainsAny(token, "|;&()\n"):
			if len(words) > 0 {
				calls, words = append(calls, words), nil
			}
		case docsNoWord.MatchString(token):
		case len(words) > 0:
			words = append(words, token)
		case !docsBeforeName.MatchString(token):
			words = []string{path.Base(token)}
		}
	}
	return calls
}

// unknownWords returns the commands and flags in a script that the program does not have.
func (c *docsCommand) unknownWords(script string) []string {
	var unknown []string
	for _, call := range docsCalls(script) {
		if call[0] != "krm-harness" {
			continue
		}
		command, args := c, call[1:]
		for len(args) > 0 && command.subcommands[args[0]] != nil {
			command, args = command.subcommands[args[0]], args[1:]
		}
		for i, arg := range args {
			flag, _, _ := strings.Cut(arg, "=")
			isFlag := len(flag) > 1 && flag[0] == '-'
			if (isFlag && !slices.Contains(command.flags, flag)) || (!isFlag && i == 0 && len(command.subcommands) > 0) {
				unknown = append(unknown, fmt.Sprintf("%s has no %s", command.path, flag))
			}
		}
	}
	return unknown
}

// docsConnects reports whether a script would reach for a cluster.
func docsConnects(script string) bool {
	return slices.ContainsFunc(docsCalls(script), func(call []string) bool {
		line := strings.Join(call, " ") + " "
		return !slices.Contains(call, "--help") && docsOnline.MatchString(line) && !docsOffline.MatchString(line)
	})
}

var (
	docsOnline  = regexp.MustCompile(`^(kubectl|flux|argocd|kpt live|krm-harness (run|cleanup|export|credential|.*--live)) `)
	docsOffline = regexp.MustCompile(`^(kubectl kustomize|krm-harness credential plan) `)
)

func TestDocsUnknownCommandsAndFlagsAreFound(t *testing.T) {
	script := `# krm-harness commented --out
A='x y' bin/krm-harness render --config=a -o b \
  --confg c - 2>&1 | krm-harness rendre > --file
id="$(krm-harness credential stag)"; other --flag 'krm-harness --quoted'
`
	want := []string{"krm-harness render has no --confg", "krm-harness has no rendre", "krm-harness credential has no stag"}
	if diff := cmp.Diff(want, docsReadHelp(t).unknownWords(script)); diff != "" {
		t.Error(diff)
	}
}

// Each paragraph of an Example runs, unless it needs a cluster.
func TestDocsHelpExamplesRun(t *testing.T) {
	root := docsReadHelp(t)
	for _, command := range root.all() {
		// Cobra writes these two, and explains them in their long help.
		if strings.HasPrefix(command.path, "krm-harness completion") || command.path == "krm-harness help" {
			continue
		}
		t.Run(command.path, func(t *testing.T) {
			var blocks []docsBlock
			satisfied := docsConnects(command.path)
			for paragraph := range strings.SplitSeq(command.example, "\n\n") {
				block := docsBlock{Language: "sh", Text: paragraph}
				if docsConnects(paragraph) {
					block.Markers = map[string]string{"needs": "cluster"}
				} else {
					satisfied = true
				}
				blocks = append(blocks, block)
			}
			if !strings.Contains(command.example, command.path) {
				t.Error("the help has no example of the command")
			} else if !satisfied {
				t.Error("the command works offline, so one paragraph of its example must run without a cluster")
			}
			for _, problem := range docsRun(t, root, blocks) {
				t.Error(problem)
			}
		})
	}
}
