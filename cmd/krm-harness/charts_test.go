package main

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/krm-harness/krm-harness/internal/testutil"
)

func TestAChartIsToldOfTheCluster(t *testing.T) {
	if _, err := exec.LookPath("helm"); err != nil && os.Getenv("CI") == "" {
		t.Skip("helm is not on PATH")
	}
	dir := t.TempDir()
	testutil.Write(t, dir, "Chart.yaml", "{apiVersion: v2, name: web, version: 1.0.0}")
	testutil.Write(t, dir, "templates/a.yaml", `{{ fail (print .Release.Namespace " " .Values.a " " .Capabilities.KubeVersion.Minor " "
	  (.Capabilities.APIVersions.Has "a.example/v2/Widget")) }}`)
	inventory := testutil.Read(t, testutil.Root("examples", "overlays", "flux", "inventory.yaml"))
	inventory = strings.Replace(inventory, "spec:\n",
		"spec:\n  serverVersion: '1.30'\n  kinds: [{group: a.example, kind: Widget, namespaced: true, versions: v1 v2}]\n", 1)
	values := testutil.Write(t, t.TempDir(), "values.yaml", "a: given")
	for flags, want := range map[string]string{"-n shop": "shop given 30 true", "--kube-version 1.31": "default given 31 true"} {
		got := execute(t, inventory, append([]string{"prove", "--inventory", "-", "--values", values, dir}, strings.Fields(flags)...)...)
		if got.code != 2 || !strings.Contains(got.stderr, want) {
			t.Errorf("%s: want %q, got %+v", flags, want, got)
		}
	}
	testutil.Write(t, dir, "templates/a.yaml", argoPod(""))
	if got := execute(t, inventory, "prove", "--inventory", "-", dir); got.code != 0 {
		t.Errorf("an inventory on stdin must serve the chart and the proof: got %+v", got)
	}
	if got := execute(t, inventory, "prove", "--inventory", "-", "--values", values, dir+"/templates"); got.code != 2 ||
		!strings.Contains(got.stderr, "--values is for a chart") {
		t.Errorf("values with no chart: got %+v", got)
	}
}
