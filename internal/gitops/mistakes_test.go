package gitops_test

import (
	"os"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/krm-harness/krm-harness/internal/gitops"
	"github.com/krm-harness/krm-harness/internal/load"
)

func TestNothingIsPassedOverInSilence(t *testing.T) {
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(deployment("wide"))
	const local = "chart: {spec: {" + own + "chart: charts/web"
	runCases(t, []followCase{
		{
			name: "two forms of one object", declared: argo("a", "path: plain") + argo("b", "path: plain") + argo("c", "path: other"),
			more: files{"other/web.yaml": strings.Replace(deployment("web"), "app:1", "app:2", 1)},
			want: "a: shop/web 1 app:1\nb:\nc: unknown: it makes Deployment/shop/web, which Application/flux-system/a makes in another way",
		},
		{
			name: "two applications of one name", declared: argo("a", "path: one") + argo("b", "path: two"),
			more: files{"one/c.yaml": argo("c", "path: plain"), "two/c.yaml": argo("c", "path: overlay")},
			want: "a:\nb:\nc: unknown: it is declared twice, and in another way at one/c.yaml:2\nc: shop/web 1 app:1",
		},
		{name: "a file in UTF-16", declared: argo("a", "path: wide"), more: files{"wide/web.yaml": wide}, want: "a: shop/wide 1 app:1"},
		{
			name:     "a misplaced field",
			declared: kustomization("a", own+"path: plain, postbuild: {}") + helmRelease("b", local+", values: {}}}"),
			want: "b: unknown: cluster/all.yaml:4: spec.chart.spec.values is not a field that krm-harness knows (did you mean \"valuesFiles\"?)\n" +
				`a: unknown: cluster/all.yaml:2: spec.postbuild is not a field that krm-harness knows (did you mean "postBuild"?)`,
		},
		{
			name: "what only an upgrade makes", declared: helmRelease("a", local+"}}"), want: "a: flux-system/a 1 app:1 flux-system/later 1 app:1",
			more: files{"charts/web/templates/later.yaml": "{{ if .Release.IsUpgrade }}\n" + deployment("later") + "{{ end }}"},
		},
		{
			name: "and what Flux does not apply is not proved", declared: kustomization("a", own+"path: off"), want: "a:",
			more: files{"off/web.yaml": strings.Replace(deployment("web"), "  name:",
				"  annotations: {kustomize.toolkit.fluxcd.io/reconcile: disabled}\n  name:", 1)},
		},
	})
}

func TestANamespaceThatTheHostMakesIsAmongTheObjects(t *testing.T) {
	dir := repository(t, files{"plain/web.yaml": deployment("web"), "cluster/a.yaml": strings.Replace(argo("a", "path: plain"), "spec: {",
		"spec: {syncPolicy: {syncOptions: [CreateNamespace=true], managedNamespaceMetadata: {labels: {a: b}}}, ", 1)})
	if got := applications(t, gitops.Options{}, dir+"/cluster")[1].Objects; len(got) != 2 || got[1].Name() != "shop" ||
		got[1].Label("a") != "b" {
		t.Errorf("got %v", got)
	}
}

func TestALinkInTheNamedDirectoryMayNotLeaveTheCheckout(t *testing.T) {
	dir := repository(t, files{"cluster/a.yaml": argo("a", "path: cluster")})
	if err := os.Symlink("../../outside", dir+"/cluster/link"); err != nil {
		t.Fatal(err)
	}
	builder := gitops.New(gitops.Options{})
	defer builder.Close()
	_, err := builder.Applications(t.Context(), []load.Source{{Path: dir + "/cluster"}})
	if err == nil || !strings.Contains(err.Error(), "outside the checkout") {
		t.Errorf("got %v", err)
	}
}
