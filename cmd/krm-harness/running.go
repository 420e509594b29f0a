package main

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/krm-harness/krm-harness/fn"
)

// addRunningFlag lets prove do without manifests.
func addRunningFlag(cmd *cobra.Command, options *fn.ProveOptions) {
	cmd.Flags().BoolVar(&options.Running, "running", false,
		"judge the workloads that are running, in place of manifests: what does the drain of a node, or the loss of a zone, do to them?")
	needManifests := cmd.Args
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if !options.Running {
			return needManifests(cmd, args)
		}
		stderr := cmd.ErrOrStderr()
		options.Progress = judgingProgress(stderr, isTerminal(stderr) && os.Getenv("TERM") != "dumb", time.Now)
		return nil
	}
}

// logEvery is how often a log, which cannot erase a line, gets one.
const logEvery = 5 * time.Second

// judgingProgress says how many nodes and zones have been judged, once the command has taken a while.
func judgingProgress(stderr io.Writer, terminal bool, now func() time.Time) func(done, total int) {
	next, shown := now().Add(progressAfter), false
	if !terminal {
		next = now().Add(logEvery)
	}
	return func(done, total int) {
		switch t := now(); {
		case done == total && shown:
			fmt.Fprint(stderr, eraseLine)
		case done == total || t.Before(next):
		case terminal:
			next, shown = t.Add(progressEvery), true
			fmt.Fprintf(stderr, "%sjudged %d of %d nodes and zones", eraseLine, done, total)
		default:
			next = t.Add(logEvery)
			fmt.Fprintf(stderr, "judged %d of %d nodes and zones\n", done, total)
		}
	}
}
