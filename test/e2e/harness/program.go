package harness

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/krm-harness/krm-harness/internal/testutil"
)

// Program is a command to run. Its With methods return changed copies.
type Program struct {
	Path string

	t     testing.TB
	env   []string
	dir   string
	stdin string
}

// Result is what a program printed and returned. Code is -1 after a signal.
type Result struct {
	Stdout, Stderr string
	Code           int
}

// NewProgram returns the program at path. Of this process's environment it gets
// only PATH, and its home is empty, so it cannot find anyone's real cluster.
// A request for a host that the tests do not serve goes to a proxy on a port that nothing can listen on.
func NewProgram(t testing.TB, path string) Program {
	home := t.TempDir()
	return Program{Path: path, t: t, env: []string{
		"PATH=" + os.Getenv("PATH"),
		"HOME=" + home,
		"KUBECONFIG=" + filepath.Join(home, "no-kubeconfig"),
		"HTTP_PROXY=http://127.0.0.1:0",
		"HTTPS_PROXY=http://127.0.0.1:0",
		// Loopback is always exempt. This is the closed network of the real kubelets.
		"NO_PROXY=10.200.0.0/24,10.200.0.1",
	}}
}

// WithEnv adds or replaces variables, each given as NAME=VALUE.
func (p Program) WithEnv(variables ...string) Program {
	p.env = slices.Concat(p.env, variables)
	return p
}

// WithKubeconfig sets KUBECONFIG.
func (p Program) WithKubeconfig(path string) Program { return p.WithEnv("KUBECONFIG=" + path) }

// WithDir sets the working directory.
func (p Program) WithDir(dir string) Program {
	p.dir = dir
	return p
}

// WithStdin sets the standard input.
func (p Program) WithStdin(stdin string) Program {
	p.stdin = stdin
	return p
}

// Command returns the command, for a test that starts or kills it itself.
func (p Program) Command(args ...string) *exec.Cmd {
	cmd := exec.Command(p.Path, args...)
	cmd.Env, cmd.Dir, cmd.Stdin = p.env, p.dir, strings.NewReader(p.stdin)
	dieWithParent(cmd)
	return cmd
}

// Run runs the program to its end. Any goroutine may call it.
func (p Program) Run(args ...string) Result {
	p.t.Helper()
	return p.RunAnd(func(*os.Process) {}, args...)
}

// RunAnd is Run for a test that wants the process once it has started.
func (p Program) RunAnd(started func(*os.Process), args ...string) Result {
	p.t.Helper()
	var stdout, stderr strings.Builder
	cmd := p.Command(args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Start(); err != nil {
		p.t.Errorf("starting %s: %v", p.Path, err)
		return Result{Code: -1}
	}
	started(cmd.Process)
	// The exit code says all that this error would.
	_ = cmd.Wait()
	return Result{Stdout: stdout.String(), Stderr: stderr.String(), Code: cmd.ProcessState.ExitCode()}
}

// MustRun returns the program's stdout, and fails the test unless it exits 0.
func (p Program) MustRun(args ...string) string {
	p.t.Helper()
	result := p.Run(args...)
	if result.Code != 0 {
		p.t.Fatalf("%s %s: exit %d\n%s%s", filepath.Base(p.Path), strings.Join(args, " "), result.Code, result.Stdout, result.Stderr)
	}
	return result.Stdout
}

// buildDir outlives each test, since they share one build.
var buildDir string

// Main runs the tests of a package that calls Binary, and returns their exit code.
func Main(m *testing.M) int {
	var err error
	if buildDir, err = os.MkdirTemp("", "krm-harness-e2e-"); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	defer os.RemoveAll(buildDir)
	return m.Run()
}

var build = sync.OnceValues(func() (string, error) {
	if buildDir == "" {
		return "", errors.New("TestMain must call harness.Main")
	}
	path := filepath.Join(buildDir, "krm-harness")
	cmd := exec.Command("go", "build", "-ldflags=-s -w", "-o", path, "./cmd/krm-harness")
	cmd.Dir = testutil.Root()
	if output, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building krm-harness: %w\n%s", err, output)
	}
	return path, nil
})

// Binary returns krm-harness, which is built once for all tests.
func Binary(t testing.TB) Program {
	t.Helper()
	path, err := build()
	must(t, err)
	return NewProgram(t, path)
}
