// Command krm-harness renders, proves and checks a qualification run. With no
// arguments it is a KRM function.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"

	_ "github.com/krm-harness/krm-harness/cmd/krm-harness/collector" // tunes the garbage collector
)

const cleanUpTime = 3 * time.Second

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A trial has objects on a cluster to delete, which neither a closed pipe nor the clock may cut short.
	cmd, _, _ := newRoot(nil).Find(os.Args[1:])
	trial := cmd.Name() == "run"
	if trial {
		signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	}
	// A second interrupt ends the process at once. So does a pause, for a write that is stuck in a full pipe.
	context.AfterFunc(ctx, func() {
		stop()
		if !trial {
			time.Sleep(cleanUpTime)
			os.Exit(exitInterrupted)
		}
	})
	os.Exit(run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
