package main

import (
	"strings"
	"syscall"
	"testing"

	"github.com/krm-harness/krm-harness/internal/testutil"
)

// result is what one command line printed and returned.
type result struct {
	stdout, stderr string
	code           int
}

// execute runs a command line in this process.
func execute(t *testing.T, stdin string, args ...string) result {
	t.Helper()
	var stdout, stderr strings.Builder
	code := run(t.Context(), args, strings.NewReader(stdin), &stdout, &stderr)
	return result{stdout.String(), stderr.String(), code}
}

func TestWrongCommandLinesCannotStart(t *testing.T) {
	got := execute(t, "", "--no-such-flag")
	if got.code != 2 || got.stdout != "" || !strings.Contains(got.stderr, "--help") {
		t.Errorf("got %+v, want exit 2 and a pointer to the help", got)
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, syscall.ENOSPC }

func TestAFailedWriteToStdoutHasOneExitCode(t *testing.T) {
	t.Chdir(testutil.Root("examples", "overlays"))
	for _, line := range []string{
		"--help", "--version", "version", "rules", "completion bash", "prove --help",
		"credential plan --config credential/delivery.yaml",
		"render --config minimal/qualification.yaml minimal/base",
		"check --state gateway-status/exports/local",
	} {
		var stderr strings.Builder
		code := run(t.Context(), strings.Fields(line), strings.NewReader(""), fullDisk{}, &stderr)
		if code != 2 || !strings.Contains(stderr.String(), "writing to standard output: no space left") {
			t.Errorf("%s: got exit %d and %q", line, code, stderr.String())
		}
	}
}
