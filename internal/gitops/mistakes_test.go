package gitops_test

import (
	"os"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/gitops"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/load"
	"github.com/krm-harness/krm-harness/internal/manifest"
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
		{
			name: "an object with no namespace", declared: kustomization("a", own+"path: plain"),
			want: "a: /web 1 app:1 unknown: Deployment/web has no namespace, so Flux cannot apply it",
		},
		{
			name: "a Secret that nothing decrypts", more: files{"s/s.yaml": object("v1", "Secret", "s", "sops: {mac: x}")},
			declared: kustomization("a", own+"path: s") + kustomization("b", own+"path: s, decryption: {provider: sops}"),
			want:     "a: unknown: Secret/flux-system/s is encrypted with SOPS, and Flux is not told to decrypt it\nb:",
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

func TestHelmsErrorsQuoteNoPassword(t *testing.T) {
	const password = "Hunter2Sup3r"
	for _, template := range []string{"a: {{ .Values.db.password }}", `{{ fail (print "weak: " .Values.db.password) }}`} {
		dir := repository(t, chartIn("chart"), files{"chart/templates/s.yaml": template, "cluster/a.yaml": argo("a",
			"path: chart, helm: {valuesObject: {db: {password: '*"+password+"'}}}") +
			argo("b", "path: chart, helm: {parameters: [{name: db.password, value: '*"+password+"'}]}")})
		if got := summary(applications(t, gitops.Options{}, dir+"/cluster")); strings.Contains(got, password) ||
			strings.Count(got, "s.yaml") < 2 {
			t.Errorf("%s: got %s", template, got)
		}
	}
}

func TestADeclarationIsHeldToTheVersionsThatAreServed(t *testing.T) {
	dir := repository(t, files{"plain/web.yaml": deployment("web"), "cluster/a.yaml": argo("a", "path: plain")})
	for versions, want := range map[string]string{
		"v1 v1alpha1": "a: shop/web 1 app:1", "v1": "a: unknown: the cluster serves no Application in argoproj.io/v1alpha1",
	} {
		inv := &inventory.Inventory{Kinds: []v1alpha1.ServedKind{{Group: "argoproj.io", Kind: "Application", Versions: versions}}}
		options := gitops.Options{Cluster: func() (gitops.Cluster, error) { return gitops.Cluster{Inventory: inv}, nil }}
		if got := summary(applications(t, options, dir+"/cluster")); got != want {
			t.Errorf("%s: got %s", versions, got)
		}
	}
}

func TestAnApplicationSaysWhetherItsHostPrunes(t *testing.T) {
	policy := func(name, policy string) string {
		return strings.Replace(argo(name, "path: plain"), "spec: {", "spec: {syncPolicy: {"+policy+"}, ", 1)
	}
	const plain = own + "path: plain, targetNamespace: shop, prune: "
	dir := repository(t, files{"plain/web.yaml": deployment("web"), "cluster/a.yaml": policy("by-hand", "") +
		policy("keeps", "automated: {}") + policy("prunes", "automated: {prune: true}") +
		kustomization("keeps", plain+"false") + kustomization("prunes", plain+"true")})
	want := map[string]manifest.Pruning{
		"Kustomization keeps": manifest.NeverPruned, "Kustomization prunes": manifest.AlwaysPruned,
		"Application keeps": manifest.DeletedWithApplication, "Application prunes": manifest.AlwaysPruned,
	}
	for _, app := range applications(t, gitops.Options{}, dir+"/cluster")[1:] {
		if app.Pruning != want[app.Ref.Kind+" "+app.Ref.Name] {
			t.Errorf("%s: got %v", app.Ref, app.Pruning)
		}
	}
}
