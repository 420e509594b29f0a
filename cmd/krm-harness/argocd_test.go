package main

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/krm-harness/krm-harness/internal/testutil"
)

func TestArgoCDParametersOverrideTheConfig(t *testing.T) {
	t.Chdir(testutil.Root("examples", "overlays", "argocd", "app"))
	revision, pinned := strings.Repeat("c", 40), "mirror.example/indexer@sha256:"+strings.Repeat("d", 64)
	t.Setenv(argoRevisionVariable, revision)
	const runID = `[{"name":"run-id","string":"run-9"}]`
	for _, c := range []struct {
		name, parameters, flags string
		code                    int
		want                    string
	}{
		{"only the flag turns them on", runID, "--argocd=false", 0, "qualification-run: indexer-trial"},
		{"an Application with no plugin section", "", "", 0, "qualification-run: indexer-trial"},
		{"an Application with no parameters", "null", "", 0, "qualification-run: indexer-trial"},
		{"the run id", runID, "", 0, "qualification-run: run-9"},
		{"the plugin's own flags win", runID, "--set metadata.name=fixed", 0, "qualification-run: fixed"},
		{"the namespace", `[{"name":"namespace","string":"qual-9"}]`, "", 0, "namespace: qual-9"},
		{"a source", `[{"name":"source-sha","string":"` + strings.Repeat("a", 40) + `"}]`, "", 0, "source-sha: " + strings.Repeat("a", 40)},
		{"the revision as the source", `[{"name":"source-sha","string":"${ARGOCD_APP_REVISION}"}]`, "", 0, "source-sha: " + revision},
		{"no other variable is expanded", `[{"name":"run-id","string":"$HOME"}]`, "", 1, "$HOME"},
		{"an image", `[{"name":"images","map":{"registry.example/search/indexer":"` + pinned + `"}}]`, "", 0, "image: " + pinned},
		{"an image that matches nothing", `[{"name":"images","map":{"nginx":"` + pinned + `"}}]`, "", 1, "entry-unmatched"},
		{"an empty value", `[{"name":"source-sha","string":""}]`, "", 1, "spec.sourceSha"},
		{"a misspelt name", `[{"name":"runid","string":"x"}]`, "", 2, `did you mean "run-id"`},
		{"images as a list", `[{"name":"images","array":["x"]}]`, "", 2, "write it as map"},
		{"a run id as a map", `[{"name":"run-id","map":{"a":"b"}}]`, "", 2, "write it as string"},
		{"no JSON", "run-id=x", "", 2, argoParametersVariable},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Setenv(argoParametersVariable, c.parameters)
			got := execute(t, "", strings.Fields("render --argocd --config qualification.yaml base "+c.flags)...)
			if got.code != c.code || !strings.Contains(got.stdout+got.stderr, c.want) || (c.code != 0 && got.stdout != "") {
				t.Errorf("want exit %d and %q, got %+v", c.code, c.want, got)
			}
		})
	}
}

// argoApplication makes a repository with an Application in apps/web, and returns a render of it as Argo CD would start one.
func argoApplication(t *testing.T, base string) (top string, render func(inventory string) result) {
	top = t.TempDir()
	app, cases := filepath.Join(top, "repository", "apps", "web"), testutil.Root("testdata", "isolation")
	if err := os.MkdirAll(app, 0o700); err != nil {
		t.Fatal(err)
	}
	for _, dir := range []string{top, filepath.Join(top, "repository")} {
		testutil.Write(t, dir, "cluster.yaml", testutil.Read(t, filepath.Join(cases, "cluster.yaml")))
	}
	testutil.Write(t, app, "qualification.yaml", testutil.Read(t, filepath.Join(cases, "qualification.yaml")))
	t.Chdir(app)
	t.Setenv(argoPathVariable, "apps/web")
	return top, func(inventory string) result {
		return execute(t, base, "render", "--argocd", "--config", "qualification.yaml", "--set", "spec.inventoryFiles="+inventory, "-")
	}
}

func argoPod(spec string) string {
	return "{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {" + spec + "containers: [{name: c, image: a@sha256:" +
		strings.Repeat("a", 64) + "}]}}"
}

func TestArgoCDReadsNoInventoryOutsideTheRepository(t *testing.T) {
	top, render := argoApplication(t, argoPod(""))
	outside := filepath.Join(top, "cluster.yaml")
	if err := errors.Join(os.Mkdir("exports", 0o700), os.Symlink(outside, "exports/link.yaml"), os.Symlink(top, "up")); err != nil {
		t.Fatal(err)
	}
	if got := render("../../cluster.yaml"); got.code != 0 || strings.Contains(got.stdout, "qualification-proof") {
		t.Errorf("inside the repository: got %+v", got)
	}
	for _, path := range []string{"../../../cluster.yaml", outside, "exports/link.yaml", "exports", "up/cluster.yaml", "../../../absent"} {
		if got := render(path); got.code != 2 || !strings.Contains(got.stderr, "inside the repository") {
			t.Errorf("%s: got %+v", path, got)
		}
	}
}

func TestArgoCDIsShownAProofThatIsNotFits(t *testing.T) {
	_, render := argoApplication(t, argoPod("schedulerName: other, "))
	got := render("../../cluster.yaml")
	if got.code != 0 || !strings.Contains(got.stdout, "name: qualification-proof-unknown") ||
		!strings.Contains(got.stdout, "scheduler other") {
		t.Errorf("got %+v", got)
	}
}

func TestArgoCDIsGivenNothingThatWouldTakeProductionOver(t *testing.T) {
	_, render := argoApplication(t, strings.Replace(argoPod(""), "name: p", "name: p, namespace: production", 1))
	t.Setenv(argoParametersVariable, `[{"name":"namespace","string":"production"}]`)
	if got := render("../../cluster.yaml"); got.code != 1 || got.stdout != "" || !strings.Contains(got.stderr, "namespace-unmoved") {
		t.Errorf("got %+v", got)
	}
}

func TestArgoCDNeverGivesTwoNamespacesOneRunID(t *testing.T) {
	t.Chdir(testutil.Root("examples", "overlays", "argocd", "app"))
	for _, more := range []string{"", `,{"name":"run-id","string":"qual-1"}`,
		`,{"name":"run-id","string":"` + strings.Repeat("a", 63) + `"}`} {
		ids := map[string]bool{}
		for _, namespace := range []string{"qual-1", "qual-2", "qual-3"} {
			t.Setenv(argoParametersVariable, `[{"name":"namespace","string":"`+namespace+`"}`+more+`]`)
			got := execute(t, "", strings.Fields("render --argocd --config qualification.yaml base")...)
			_, rest, _ := strings.Cut(got.stdout, "qualification-run: ")
			id, _, _ := strings.Cut(rest, "\n")
			if got.code != 0 || ids[id] || len(id) > 63 {
				t.Errorf("%s%s: the id is %q, and others were %v: %s", namespace, more, id, ids, got.stderr)
			}
			ids[id] = true
		}
	}
}

func TestArgoCDRunsTestsAndShowsWarnings(t *testing.T) {
	test := strings.Replace(argoPod(""), "name: p", "name: smoke, annotations: {helm.sh/hook: test}", 1)
	_, render := argoApplication(t, argoPod("")+"\n---\n"+test+
		"\n---\n{apiVersion: v1, kind: Service, metadata: {name: s, annotations: {a.example/b: c}}, spec: {ports: [{port: 80}]}}")
	got := render("../../cluster.yaml")
	for _, want := range []string{"name: smoke", "argocd.argoproj.io/hook: PostSync", "name: qualification-has-", "[annotation-unknown]"} {
		if !strings.Contains(got.stdout, want) {
			t.Errorf("the manifests lack %q: %+v", want, got)
		}
	}
}
