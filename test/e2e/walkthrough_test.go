//go:build e2e

package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/krm-harness/krm-harness/internal/testutil"
	"github.com/krm-harness/krm-harness/test/e2e/harness"
)

func TestTheWalkThroughPassesAndLeavesNothing(t *testing.T) {
	t.Parallel()
	s := newRunSite(t)
	s.AddNodes(testutil.Read(t, testutil.Root("examples", "overlays", "minimal", "cluster.yaml")))
	candidate, _ := s.push("candidate", "v1")
	shell := docsShell(t).WithKubeconfig(s.Kubeconfig).WithEnv(
		"KUBECTL_DIR="+filepath.Dir(harness.Tool(t, "kubectl")), "COMMIT="+runCommit, "IMAGE="+candidate)
	var printed string
	for _, block := range docsPages(t)["docs/walkthrough.md"].Blocks {
		printed += shell.MustRun("-euo", "pipefail", "-c", "PATH=$PATH:$KUBECTL_DIR\n"+block.Text)
	}
	for _, want := range []string{"check: pass", "deleted Namespace/qual-first", "deleted Namespace/qual-1"} {
		if !strings.Contains(printed, want) {
			t.Errorf("it did not print %q:\n%s", want, printed)
		}
	}
	s.mustBeGone("first")
	s.mustBeGone("run-1")
}
