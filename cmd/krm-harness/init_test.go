package main

import (
	"strings"
	"testing"

	"github.com/krm-harness/krm-harness/internal/testutil"
)

// fillIn replaces the placeholders that init leaves, as a user would.
func fillIn(config string) string {
	return strings.NewReplacer("sha256:REPLACE_ME", "sha256:"+strings.Repeat("a", 64), "sourceSha: REPLACE_ME",
		"sourceSha: "+strings.Repeat("c", 40), "REPOSITORY", "app").Replace(config)
}

func initThenRender(t *testing.T, inventory, base string) {
	t.Helper()
	first := execute(t, "", "init", "--inventory", inventory, base)
	if got := execute(t, first.stdout, "render", "--config", "-", base); first.code != 0 || got.code != 1 ||
		!strings.Contains(got.stderr, "REPLACE_ME") {
		t.Errorf("init gave %+v, and a render of its placeholders %+v", first, got)
	}
	if got := execute(t, fillIn(first.stdout), "render", "--config", "-", base); got.code != 0 {
		t.Errorf("%s\n%s", first.stdout, got.stderr)
	}
}

func TestInitLeavesOnlyPlaceholdersToFillIn(t *testing.T) {
	example := testutil.Root("examples", "overlays", "managed-harness")
	initThenRender(t, example+"/cluster.yaml", example+"/base")
	initThenRender(t, example+"/cluster.yaml", testutil.Root("testdata", "golden", "init", "base.yaml"))
	for _, app := range []string{"app-microservices-demo", "app-podinfo/webapp", "app-ingress-nginx"} {
		t.Run(app, func(t *testing.T) {
			initThenRender(t, testutil.Corpus(t, "nodes-digitalocean", "nodes.json"), testutil.Corpus(t, app))
		})
	}
}

func TestInitKeepsOffALiveRunAndAnExportInsideTheBase(t *testing.T) {
	example := testutil.Root("examples", "overlays", "minimal")
	base := t.TempDir()
	testutil.Write(t, base, "web.yaml", testutil.Read(t, example+"/base/web.yaml"))
	testutil.Write(t, base, "cluster/all.yaml", testutil.Read(t, example+"/cluster.yaml")+`
---
{apiVersion: v1, kind: Namespace, metadata: {name: qual-1, labels: {krm-harness.dev/qualification-run: run-1}}}
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: run-2}}
`)
	got := execute(t, "", "init", "--inventory", base+"/cluster", base)
	if !strings.Contains(got.stdout, "name: run-3\n") || !strings.Contains(got.stdout, "namespace: qual-3\n") ||
		strings.Contains(got.stdout, "PriorityClass/") {
		t.Errorf("want the third run, and nothing of the export to omit: %+v", got)
	}
	initThenRender(t, base+"/cluster", base)
}
