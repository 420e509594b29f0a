package fn_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/krm-harness/krm-harness/fn"
	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/prove/provetest"
	"github.com/krm-harness/krm-harness/internal/testutil"
)

func TestAHookOfARunFindsWhatTheRenderHasGenerated(t *testing.T) {
	dir := testutil.Root("examples", "overlays", "minimal")
	hook := strings.NewReplacer("image: app", "image: example.com/app@sha256:"+strings.Repeat("a", 64),
		"name: migrate", "name: migrate, annotations: {helm.sh/hook: pre-install}").Replace(provetest.Job("migrate", "10m", ""))
	result, err := fn.Render(t.Context(), fn.RenderOptions{
		Config: fn.Source{Path: filepath.Join(dir, "qualification.yaml")},
		Base:   []fn.Source{{Path: "base.yaml", Reader: strings.NewReader(hook)}},
	})
	if err != nil {
		t.Fatal(err)
	}
	if report := result.Report; !report.OK || report.Proof == nil || report.Scenarios.Install.Verdict != v1alpha1.Fits {
		t.Errorf("got %v", report.Findings)
	}
}
