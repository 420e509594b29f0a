//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/krm-harness/krm-harness/internal/testutil"
	"github.com/krm-harness/krm-harness/test/e2e/harness"
)

// Each script runs in an empty directory, which it must leave empty.
func TestAnUnluckyRunEndsCleanly(t *testing.T) {
	const render = `krm-harness render --config "$E/qualification.yaml" --inventory "$E/cluster.yaml" "$E/base"`
	// The pipe's reader has gone before the program starts.
	const closedPipe = `exec 3> >(true); wait $!; `
	for name, c := range map[string]struct {
		script string
		code   int
		stderr string
	}{
		"render to a closed pipe":     {closedPipe + render + " >&3 || exit $?", 128 + int(syscall.SIGPIPE), ""},
		"render to a full disk":       {render + " >/dev/full", 2, "no space left"},
		"prove to a full disk":        {`krm-harness prove --inventory "$E/cluster.yaml" "$E/base" >/dev/full`, 2, "no space left"},
		"inventory to a full disk":    {`krm-harness inventory "$E/cluster.yaml" >/dev/full`, 2, "no space left"},
		"init to a full disk":         {`krm-harness init "$E/base" >/dev/full`, 2, "no space left"},
		"rules to a full disk":        {`krm-harness rules >/dev/full`, 2, "no space left"},
		"check to a full disk":        {`krm-harness check --state "$E/../gateway-status/exports/local" >/dev/full`, 2, "no space left"},
		"a directory that fills up":   {"ulimit -f 1; " + render + " --output run", 2, "writing run/"},
		"a report that fills up":      {"ulimit -f 1; " + render + " --report report.json", 2, "writing report.json"},
		"a link that leads to itself": {`ln -s "$HOME/a.yaml" "$HOME/a.yaml"; ` + render + ` "$HOME/a.yaml" --output run`, 2, "symbolic link"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			got := harness.NewProgram(t, harness.Tool(t, "bash")).WithDir(dir).
				WithEnv(pathWith(filepath.Dir(harness.Binary(t).Path)), "E="+testutil.Root("examples", "overlays", "managed-harness")).
				Run("-c", c.script)
			expectCleanEnd(t, dir, got, c.code, c.stderr)
		})
	}
}

func TestAnInterruptLeavesNothing(t *testing.T) {
	for _, signal := range []os.Signal{os.Interrupt, syscall.SIGTERM} {
		dir, pipe := t.TempDir(), filepath.Join(t.TempDir(), "pods.json")
		if err := syscall.Mkfifo(pipe, 0o600); err != nil {
			t.Fatal(err)
		}
		example := testutil.Root("examples", "overlays", "minimal")
		got := harness.Binary(t).WithDir(dir).RunAnd(func(process *os.Process) {
			// This returns once the program is reading.
			writer, err := os.OpenFile(pipe, os.O_WRONLY, 0)
			if err == nil {
				t.Cleanup(func() { writer.Close() })
				err = process.Signal(signal)
			}
			if err != nil {
				t.Error(err)
			}
		}, "render", "--config", example+"/qualification.yaml", "--inventory", pipe,
			"--output", "run", "--report", "report.json", example+"/base")
		expectCleanEnd(t, dir, got, 130, "interrupted")
	}
}

func expectCleanEnd(t *testing.T, dir string, got harness.Result, code int, stderr string) {
	t.Helper()
	if got.Code != code || got.Stdout != "" || !strings.Contains(got.Stderr, stderr) || strings.Contains(got.Stderr, "goroutine") {
		t.Errorf("want exit %d and %q, got %+v", code, stderr, got)
	}
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("left behind: %v %v", left, err)
	}
}
