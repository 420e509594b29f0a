package fn_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/krm-harness/krm-harness/fn"
	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/testutil"
)

const roomyNodes = "nodes: {names: [biggernode-3i745, repldev-marc]}\n"

func renderFromCorpus(t *testing.T, app, nodes, spec string) *fn.RenderResult {
	t.Helper()
	base := testutil.Corpus(t, app)
	result, err := fn.Render(t.Context(), fn.RenderOptions{
		// The conformance suite is of this version.
		KubeVersion: "1.37",
		Config:      fn.Source{Path: "config", Reader: strings.NewReader(testutil.Qualification(t, "run", base, spec))},
		Base:        fn.Paths(base),
		Inventory:   fn.Paths(testutil.Corpus(t, nodes, "nodes.json")),
	})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func errorsOf(result *fn.RenderResult) []v1alpha1.Finding {
	return slices.DeleteFunc(result.Report.Findings, func(f v1alpha1.Finding) bool { return f.Severity != v1alpha1.SeverityError })
}

func TestIngressNginxRendersOnlyOnceItsReachIsDecided(t *testing.T) {
	var got []string
	for _, f := range errorsOf(renderFromCorpus(t, "app-ingress-nginx", "nodes-digitalocean", roomyNodes)) {
		got = append(got, f.Rule+" "+f.Resource.String())
	}
	want := []string{
		"cluster-grant ClusterRoleBinding/ingress-nginx", "cluster-grant ClusterRoleBinding/ingress-nginx-admission",
		"cluster-scoped IngressClass/nginx", "cluster-scoped ValidatingWebhookConfiguration/ingress-nginx-admission",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("errors (-want +got):\n%s", diff)
	}
	decided := renderFromCorpus(t, "app-ingress-nginx", "nodes-digitalocean",
		roomyNodes+"keep: [ClusterRoleBinding, IngressClass]\nomit: [ValidatingWebhookConfiguration]")
	if !decided.Report.OK {
		t.Fatalf("got %+v", decided.Report.Findings)
	}
	if !strings.Contains(string(decided.Manifests), "kind: IngressClass") || strings.Contains(string(decided.Cleanup), "IngressClass") {
		t.Errorf("a kept object is to be applied and never cleaned up:\n%s", decided.Cleanup)
	}
}

func TestTaintedNodesAreRefusedWithTheirTaint(t *testing.T) {
	got := errorsOf(renderFromCorpus(t, "app-podinfo/webapp", "nodes-eks", "nodes: {names: [duckboat-01, duckboat-02]}"))
	if len(got) != 2 || slices.ContainsFunc(got, func(f v1alpha1.Finding) bool {
		return !strings.Contains(f.Message,
			"type=hound:NoSchedule")
	}) {
		t.Errorf("got %+v", got)
	}
}

func TestPodSecurityVerdictsMatchTheConformanceSuite(t *testing.T) {
	rows := strings.Split(strings.TrimSpace(testutil.Read(t, testutil.Corpus(t, "pod-security", "expected.tsv"))), "\n")[1:]
	for _, row := range rows {
		columns := strings.Split(row, "\t")
		got := errorsOf(renderFromCorpus(t, "pod-security/"+columns[0], "nodes-digitalocean",
			roomyNodes+"podSecurity: "+columns[2]+"\nrules: {pod-unfenced: ignore}"))
		refused := slices.ContainsFunc(got, func(f v1alpha1.Finding) bool { return f.Rule == "pod-security" })
		if refused != (columns[1] == "fail") || !refused && len(got) > 0 {
			t.Errorf("%s: got %+v", row, got)
		}
	}
	t.Logf("%d verdicts", len(rows))
}
