package render_test

import (
	"strings"
	"testing"

	"github.com/krm-harness/krm-harness/fn"
)

func TestInitSaysWhyNoNodeCanRunTheBase(t *testing.T) {
	for selector, want := range map[string]string{"zone: b": "", "zone: c": "node selector, affinity or devices: n1, n2, n3"} {
		result, err := fn.Init(t.Context(), fn.InitOptions{
			Base: []fn.Source{source("base.yaml", deployment("web", "", "nodeSelector: {"+selector+"}",
				""))}, Inventory: []fn.Source{source("nodes.yaml", threeNodes)},
		})
		if err != nil || result.Config == nil {
			t.Fatalf("%s: got %+v, %v", selector, result, err)
		}
		findings := result.Report.Findings
		if want == "" && len(findings) > 0 || want != "" && (len(findings) != 1 || !strings.Contains(findings[0].Message, want)) {
			t.Errorf("%s: want %q, got %+v", selector, want, findings)
		}
	}
}
