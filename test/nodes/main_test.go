//go:build e2e

// Package nodes tests the built program on two real kubelets, in a network with no route out.
package nodes

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/krm-harness/krm-harness/internal/testutil"
	"github.com/krm-harness/krm-harness/test/e2e/harness"
)

// stateVariable names the running cluster's directory, to the tests that were started inside its network.
const stateVariable = "KRM_HARNESS_NODES_STATE"

var script = testutil.Root("test", "nodes", "cluster", "cluster.sh")

// TestMain starts one cluster, and runs this program again inside its network. So no test can reach anything else, and the
// cluster is stopped even if a test panics.
func TestMain(m *testing.M) {
	if os.Getenv(stateVariable) != "" {
		os.Exit(harness.Main(m))
	}
	if _, err := exec.LookPath("kubelet"); (err != nil || os.Geteuid() != 0) && os.Getenv("CI") == "" {
		fmt.Println("skipped: the tests on real nodes need root, and kubelet on PATH")
		return
	}
	if err := runInside(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runInside() (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGPIPE)
	defer stop()
	dir, err := os.MkdirTemp("", "nodes-")
	if err != nil {
		return err
	}
	state := filepath.Join(dir, "state")
	quietly := func(ctx context.Context, verb string) error {
		if output, err := cluster(ctx, state, verb).CombinedOutput(); err != nil {
			return fmt.Errorf("cluster.sh %s: %w\n%s", verb, err, output)
		}
		return nil
	}
	defer func() { err = errors.Join(err, quietly(context.Background(), "down"), os.Remove(dir)) }()
	if err := os.Chmod(dir, 0o755); err != nil {
		return err
	}
	if err := quietly(ctx, "up"); err != nil {
		return err
	}
	tests := cluster(ctx, state, append([]string{"connect"}, os.Args...)...)
	tests.Stdout, tests.Stderr = os.Stdout, os.Stderr
	return tests.Run()
}

func cluster(ctx context.Context, state string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, script, args...)
	cmd.Env = append(os.Environ(), "STATE="+state, stateVariable+"="+state, "NO_PROXY=*", "no_proxy=*")
	return cmd
}
