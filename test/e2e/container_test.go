//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/krm-harness/krm-harness/internal/testutil"
	"github.com/krm-harness/krm-harness/test/e2e/harness"
)

const containerImage = "localhost/krm-harness:e2e"

// These settings let podman run inside a CI sandbox, where crun refuses the
// cgroups and the default ulimits are not permitted.
const containersConf = `[containers]
default_ulimits = ["nofile=1024:1024", "nproc=1024:1024"]
[engine]
pull_policy = "never"
runtime = "runc"
`

var containerBuild struct {
	sync.Once
	err error
}

// containerHost builds the image with make, and returns a program that finds it
// through podman or docker. Calls to docker, which kustomize insists on, go to
// podman and are logged in the returned file.
func containerHost(t *testing.T, path string) (host harness.Program, calls string) {
	t.Helper()
	podman, dir := harness.Tool(t, "podman"), t.TempDir()
	conf := "CONTAINERS_CONF=" + testutil.Write(t, dir, "containers.conf", containersConf)
	containerBuild.Do(func() {
		build := exec.Command(harness.Tool(t, "make"), "-C", testutil.Root(), "image", "CONTAINER_ENGINE="+podman, "IMAGE="+containerImage)
		build.Env = append(os.Environ(), conf)
		if out, err := build.CombinedOutput(); err != nil {
			containerBuild.err = fmt.Errorf("make image: %w\n%s", err, out)
		}
	})
	if containerBuild.err != nil {
		t.Fatal(containerBuild.err)
	}
	calls = filepath.Join(dir, "calls")
	// Rootless podman keeps its images under the real home.
	shim := fmt.Sprintf("#!/bin/sh\necho \"$@\" >>%q\nHOME=%q XDG_RUNTIME_DIR=%q exec %q \"$@\"\n", calls, os.Getenv("HOME"),
		os.Getenv("XDG_RUNTIME_DIR"), podman)
	for _, name := range []string{"docker", "podman"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(shim), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	return harness.NewProgram(t, path).WithEnv(conf, pathWith(dir)), calls
}

// pathWith returns a PATH variable that starts with a directory.
func pathWith(dir string) string {
	return "PATH=" + dir + string(os.PathListSeparator) + os.Getenv("PATH")
}
