package fn_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/krm-harness/krm-harness/fn"
	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/testutil"
)

func TestANameInTheNamespaceThatAKustomizationReplacedIsALeftover(t *testing.T) {
	example, dir := testutil.Root("examples", "overlays", "minimal"), t.TempDir()
	base := strings.Replace(testutil.Read(t, example+"/base/web.yaml"), "        ports:\n", "        args: [web.shop.svc]\n        ports:\n",
		1)
	testutil.Write(t, dir, "web.yaml", base)
	testutil.Write(t, dir, "kustomization.yaml", "namespace: stage\nresources: [web.yaml]\n")
	result, err := fn.Render(t.Context(), fn.RenderOptions{Config: fn.Source{Path: example + "/qualification.yaml"}, Base: fn.Paths(dir)})
	if err != nil {
		t.Fatal(err)
	}
	if !slices.ContainsFunc(result.Report.Findings, func(f v1alpha1.Finding) bool { return f.Rule == "leftover-reference" }) {
		t.Errorf("got %+v", result.Report.Findings)
	}
}
