package fn_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/krm-harness/krm-harness/fn"
	"github.com/krm-harness/krm-harness/internal/testutil"
)

func TestAProofHeedsTheSideFilesOfAnExport(t *testing.T) {
	const example = "../examples/overlays/minimal/"
	for _, c := range []struct {
		name  string
		files map[string]string
		want  string
	}{
		{"every export succeeded", map[string]string{"cluster.rc": "0", "scope.txt": "*"}, "true []"},
		{"one of pods failed", map[string]string{"pods.rc": "1"}, "pods: this export failed (exit code 1)"},
		{"one that could be of anything failed", map[string]string{"more.rc": "1"}, "more: this export failed"},
		{"PowerShell saved the error", map[string]string{"pods.err": "kubectl : \x1b[31mError from server (Forbidden)"}, "this export failed"},
		{"one of quotas was cut off", map[string]string{"quotas.rc": "1", "quotas.json": `{"items": [`}, "the export of ResourceQuota failed"},
		{"one that no proof needs failed", map[string]string{"secrets.rc": "1"}, "true []"},
		{"it is of one namespace", map[string]string{"scope.txt": "shop"}, "only of namespace shop"},
	} {
		dir := t.TempDir()
		testutil.Write(t, dir, "cluster.yaml", testutil.Read(t, example+"cluster.yaml"))
		for name, content := range c.files {
			testutil.Write(t, dir, name, content)
		}
		report, err := fn.Prove(t.Context(), fn.ProveOptions{Manifests: []fn.Source{{Path: example + "base"}},
			Inventory: []fn.Source{{Path: dir}}})
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprint(report.OK, report.Findings)
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}
