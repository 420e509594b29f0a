package check

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/krm-harness/krm-harness/internal/load"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/testutil"
)

func TestEvidence(t *testing.T) {
	const elsewhere = "{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: i, namespace: %s}}"
	noIngress, noDatabase := model("absent: [Ingress]"), model("absent: [StatefulSet/postgres]")
	notFound := all(drop("statefulsets"), file("db.rc", "1\n"), file("db.json", ""),
		file("db.err", `Error from server (NotFound): statefulsets.apps "postgres" not found`+"\n"))
	nothing := func(f *fixture) { f.lists, f.expect = map[string]*manifest.Object{}, "" }
	namespace := func(name string) change { return func(f *fixture) { f.request.Namespace = name } }
	runScenarios(t, []scenario{
		{"an empty list in a file named for the kind", noIngress, "pass", ""},
		{"an empty list under a short name", all(noIngress, drop("ingresses"), set("ing", "[]")), "pass", ""},
		{"an empty list under another name", all(noIngress, drop("ingresses"), set("things", "[]")), "unknown evidence-missing", ""},
		{"a typed list", all(noIngress, drop("ingresses"),
			file("x.json", `{"apiVersion":"networking.k8s.io/v1","kind":"IngressList","items":[]}`)), "pass", ""},
		{"no list", all(noIngress, drop("ingresses")), "unknown evidence-missing", "kubectl get ingresses -n qual-42"},
		{"no list, and --complete", all(noIngress, drop("ingresses"), complete), "pass", ""},
		{"a list from another namespace", all(noIngress, push("ingresses", fmt.Sprintf(elsewhere, "a"))), "unknown evidence-missing", ""},
		{"a list from all namespaces", all(noIngress, push("ingresses", fmt.Sprintf(elsewhere, "a")),
			push("ingresses", fmt.Sprintf(elsewhere, "b"))), "pass", ""},
		{"empty lists beside another namespace's objects", all(noExpect, noIngress, namespace("default")), "unknown evidence-missing", ""},
		{"empty lists that name another namespace", all(noIngress, file("scope.txt", "other\n")), "unknown evidence-missing", ""},
		{"a list of a custom kind with a built-in name",
			all(drop("services"), add("services", "serving.knative.dev/v1 Service", "name: web", "")), "unknown evidence-missing progressing", ""},
		{"a lone object of the kind", all(noDatabase, file("statefulsets.json",
			`{"apiVersion":"apps/v1","kind":"StatefulSet","metadata":{"name":"x","namespace":"qual-42"},"spec":{"replicas":0}}`)),
			"unknown evidence-missing", ""},
		{"NotFound for the name", all(noDatabase, notFound), "pass", ""},
		{"NotFound for another name", all(model("absent: [StatefulSet/redis]"), notFound), "unknown evidence-missing", ""},
		{"NotFound for one name of the kind", all(model("absent: [StatefulSet]"), notFound), "unknown evidence-missing", ""},
		{"NotFound for an expected object", all(drop("secrets"), file("s.rc", "1"),
			file("s.err", `Error from server (NotFound): secrets "web-token" not found`)), "fail secret-missing", ""},
		{"the empty list that kubectl prints when refused", all(noIngress, refused("ingresses")), "unknown evidence-missing", "Forbidden"},
		{"a refusal, and --complete", all(noIngress, refused("ingresses"), complete), "unknown evidence-missing", ""},
		{"an error with no exit code", all(noIngress, file("ingresses.err", "error: You must be logged in")), "unknown evidence-missing", ""},
		{"an exit code in UTF-16", all(noIngress, file("ingresses.rc", "\xff\xfe0\x00\r\x00\n\x00")), "pass", ""},
		{"a failed export that was cut off", all(file("pods.json", `{"items":[{`), file("pods.rc", "137")), "unknown evidence-missing",
			"exit code 137"},
		{"a failure of who knows what", all(noIngress, drop("ingresses"), complete, file("rest.rc", "1")), "unknown evidence-missing", ""},
		{"a refused kind that may be unhealthy", all(noExpect, refused("daemonsets")), "unknown evidence-missing", ""},
		{"a refused kind that may hold strays", refused("limitranges"), "unknown strays-unknown", ""},
		{"a refused kind that nothing depends on", all(noExpect, refused("limitranges")), "pass export-failed", ""},
		{"no pods", all(noExpect, drop("pods")), "unknown evidence-missing", "its pods"},
		{"an emptied list of pods", all(noExpect, set("pods", "[]")), "unknown state-conflict", ""},
		{"pods whose Deployment was not exported", all(noExpect, drop("deployments")), "unknown evidence-missing", "Deployment/web"},
		{"a blank export", all(nothing, file("state.json", "")), "unknown nothing-checked", ""},
		{"a blank export, and --complete", all(nothing, file("state.json", ""), complete, func(f *fixture) {
			f.model = "{apiVersion: krm-harness.dev/v1alpha1, kind: StatusModel, metadata: {name: m}, spec: {absent: [Ingress]}}"
		}), "unknown nothing-checked", ""},
		{"only empty lists", all(nothing, set("pods", "[]")), "unknown nothing-checked", ""},
		{"a namespace with nothing in it", all(noExpect, namespace("default")), "unknown nothing-checked", ""},
		{"a namespace that does not exist", all(noExpect, namespace("qaul-42")), "fail namespace-inactive nothing-checked", ""},
		{"a selector that matches nothing", model("selector: {app: wbe}"), "unknown nothing-checked", "app=wbe"},
	})
}

func TestLosingAFileThatAClaimNeedsNeverPasses(t *testing.T) {
	claims := model("absent: [Ingress, LimitRange, PersistentVolumeClaim], forbid: [hostPath]")
	needed := []string{"configmaps", "cronjobs", "daemonsets", "deployments", "ingresses", "jobs", "limitranges", "namespaces",
		"networkpolicies", "pods", "priorityclasses", "pvc", "quotas", "secrets", "services", "statefulsets"}
	damages := map[string]func(content string) map[string]string{
		"removed":     func(string) map[string]string { return nil },
		"emptied":     func(string) map[string]string { return map[string]string{".json": ""} },
		"truncated":   func(content string) map[string]string { return map[string]string{".json": content[:len(content)/2]} },
		"overwritten": func(string) map[string]string { return map[string]string{".json": "<html>Bad Gateway</html>"} },
		"foreign":     func(string) map[string]string { return map[string]string{".json": `{"error":"timeout"}`} },
		"failed":      func(content string) map[string]string { return map[string]string{".json": content, ".rc": "1"} },
		"bad code":    func(content string) map[string]string { return map[string]string{".json": content, ".rc": ""} },
		"only a code": func(string) map[string]string { return map[string]string{".rc": "0"} },
	}
	f, dir := healthy(t), t.TempDir()
	claims(f)
	contents := f.contents()
	for name, content := range contents {
		testutil.Write(t, dir, name, content)
	}
	passes := func(vouched bool) bool {
		f.request.Complete = vouched
		r, err := f.try(load.Source{Path: dir})
		return err == nil && r.OK
	}
	for _, name := range needed {
		if !passes(false) {
			t.Fatal("the undamaged export does not pass")
		}
		for damage, replace := range damages {
			_ = os.Remove(filepath.Join(dir, name+".json"))
			for extension, content := range replace(contents[name+".json"]) {
				testutil.Write(t, dir, name+extension, content)
			}
			// --complete is the user's word that a file which is not there would be empty.
			if passes(false) || damage != "removed" && passes(true) {
				t.Errorf("%s.json %s: the check passes", name, damage)
			}
			_ = os.Remove(filepath.Join(dir, name+".rc"))
		}
		testutil.Write(t, dir, name+".json", contents[name+".json"])
	}
}

func TestANamedFileIsReadWithItsExitCode(t *testing.T) {
	dir := t.TempDir()
	testutil.Write(t, dir, "ingresses.rc", "1")
	f := healthy(t)
	all(model("absent: [Ingress]"), noExpect)(f)
	r, err := f.try(load.Source{Path: testutil.Write(t, dir, "ingresses.json", f.contents()["ingresses.json"])},
		stream("ns.json", f.contents()["namespaces.json"]))
	if err != nil {
		t.Fatal(err)
	}
	requireOutcome(t, r, "unknown evidence-missing", "exit code 1")
}

func TestManifestsWithNothingToExpectAreRefused(t *testing.T) {
	f := healthy(t)
	f.expect = "# the render failed\n"
	if _, err := f.try(); err == nil {
		t.Error("an empty file of manifests was accepted")
	}
}
