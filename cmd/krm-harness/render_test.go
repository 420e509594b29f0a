package main

import (
	"encoding/json"
	"errors"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-containerregistry/pkg/name"
	ggcr "github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/testutil"
)

// renderManaged renders the managed-harness example with more flags.
func renderManaged(t *testing.T, flags ...string) result {
	t.Helper()
	t.Chdir(testutil.Root("examples", "overlays", "managed-harness"))
	if !slices.Contains(flags, "--inventory") {
		flags = append(flags, "--inventory", "cluster.yaml")
	}
	return execute(t, "", append([]string{"render", "--config", "qualification.yaml", "base"}, flags...)...)
}

func readRenderReport(t *testing.T, path string) v1alpha1.RenderReport {
	t.Helper()
	var report v1alpha1.RenderReport
	if err := json.Unmarshal([]byte(testutil.Read(t, path)), &report); err != nil {
		t.Fatal(err)
	}
	return report
}

func TestABadOverrideIsNotBlamedOnTheFile(t *testing.T) {
	for _, flags := range [][]string{{"--set", "spec.namespace=Bad_"}, {"--set", "spec.nodes.names=nope"}, {"--image", "absent=unpinned"}} {
		got := renderManaged(t, flags...)
		if got.code == 0 || !strings.Contains(got.stderr, "at:  <overrides>, ") || strings.Contains(got.stderr, "qualification.yaml:") {
			t.Errorf("%v: got %+v", flags, got)
		}
	}
}

func TestRenderOutputIsAPrivateNewDirectory(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "run")
	if got := renderManaged(t, "--output", dir); got.code != 0 || got.stdout != "" {
		t.Fatalf("got %+v", got)
	}
	for name, want := range map[string]os.FileMode{"": 0o700, "pool.yaml": 0o600, "cleanup.yaml": 0o600, "result.json": 0o600} {
		if info, err := os.Stat(filepath.Join(dir, name)); err != nil || info.Mode().Perm() != want {
			t.Errorf("%q: want mode %o, got %v, %v", name, want, info, err)
		}
	}
	pool := testutil.Read(t, filepath.Join(dir, "pool.yaml"))
	if diff := cmp.Diff(renderManaged(t).stdout, pool); diff != "" {
		t.Errorf("pool.yaml differs from stdout:\n%s", diff)
	}
	report := readRenderReport(t, filepath.Join(dir, "result.json"))
	wantInputs := []v1alpha1.OperatorInput{{Kind: "Secret", Name: "harness-credentials", Keys: []string{"model-api-key"}},
		{Kind: "Secret", Name: "harness-tls"}}
	if diff := cmp.Diff(wantInputs, report.OperatorInputs); diff != "" {
		t.Errorf("operatorInputs:\n%s", diff)
	}
	if !report.OK || !report.Rendered || report.Applied || report.ExecutionAcceptance != "NOT_RUN" ||
		!slices.Equal(report.NodeNames, []string{"worker-1", "worker-2"}) || len(report.Resources) != strings.Count(pool, "\nkind: ") {
		t.Errorf("got %+v", report)
	}
	if got := renderManaged(t, "--output", dir); got.code != 2 || !strings.Contains(got.stderr, "already exists") {
		t.Errorf("an existing directory: got %+v", got)
	}
}

func TestAFailedRenderWritesOnlyItsReport(t *testing.T) {
	dir := t.TempDir()
	got := renderManaged(t, "--output", filepath.Join(dir, "run"), "--report", filepath.Join(dir, "report.json"), "--set",
		"spec.nodes.names[1]=system-1")
	entries, _ := os.ReadDir(dir)
	if got.code != 1 || got.stdout != "" || len(entries) != 1 {
		t.Fatalf("got %+v and the files %v", got, entries)
	}
	if report := readRenderReport(t, filepath.Join(dir, "report.json")); report.OK || report.Rendered ||
		report.Findings[0].Rule != "node-ineligible" {
		t.Errorf("got %+v", report)
	}
}

func TestFlagsOverrideTheConfig(t *testing.T) {
	pinned := "mirror.example/h@sha256:" + strings.Repeat("d", 64)
	for _, c := range []struct {
		flags []string
		code  int
		want  string
	}{
		{[]string{"--set", "spec.sourceSha=" + strings.Repeat("0", 40)}, 0, `source-sha: "` + strings.Repeat("0", 40) + `"`},
		{[]string{"--set", "spec.namespaceLabels.example.dev/team=on"}, 0, `example.dev/team: "on"`},
		{[]string{"--set", "spec.quota.requests.cpu=9"}, 0, `requests.cpu: "9"`},
		{[]string{"--set", "spec.priority=-5"}, 0, "value: -5"},
		{[]string{"--set", "spec.nodes.names=worker-2,worker-1"}, 0, `["worker-2","worker-1"]`},
		{[]string{"--set", "spec.settings[2].value=a: b # c"}, 0, `"id": "a: b # c"`},
		{[]string{"--image", "registry.example/agents/harness=" + pinned}, 0, "image: " + pinned},
		{[]string{"--set", "spec.sourcesha=1"}, 1, `did you mean "sourceSha"`},
		{[]string{"--image", "nginx=" + pinned}, 1, "entry-unmatched"},
		{[]string{"--set", "spec.images[7].image=x"}, 2, "the list has 2 entries"},
		{[]string{"--set", "spec.namespace"}, 2, "PATH=VALUE"},
		{[]string{"--image", pinned}, 2, "NAME=REF"},
		{[]string{"--inventory", "absent.json"}, 2, "absent.json"},
		{[]string{"--inventory", "-", "-"}, 2, "only once"},
	} {
		if got := renderManaged(t, c.flags...); got.code != c.code || !strings.Contains(got.stdout+got.stderr, c.want) {
			t.Errorf("%v: want exit %d and %q, got %d\n%s", c.flags, c.code, c.want, got.code, got.stderr)
		}
	}
}

func TestAnUnquotedSourceShaKeepsItsText(t *testing.T) {
	t.Chdir(testutil.Root("examples", "overlays", "minimal"))
	for _, sha := range []string{"0" + strings.Repeat("1", 39), strings.Repeat("1", 20) + "e" + strings.Repeat("2", 19)} {
		config := regexp.MustCompile(`sourceSha: .*`).ReplaceAllString(testutil.Read(t, "qualification.yaml"), "sourceSha: "+sha)
		if got := execute(t, config, "render", "--config", "-", "base"); !strings.Contains(got.stdout, `source-sha: "`+sha+`"`) {
			t.Errorf("%s: got %+v", sha, got)
		}
	}
}

func TestAnInventoryRedirectedByPowerShellGivesTheSameRun(t *testing.T) {
	want := renderManaged(t)
	var encoded []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + strings.ReplaceAll(testutil.Read(t, "cluster.yaml"), "\n", "\r\n"))) {
		encoded = append(encoded, byte(unit), byte(unit>>8))
	}
	if got := renderManaged(t, "--inventory", testutil.Write(t, t.TempDir(), "cluster.yaml", string(encoded))); got != want || got.code != 0 {
		t.Errorf("got %+v", got)
	}
}

func TestAReportSaysOKOnlyOfManifestsThatWereWritten(t *testing.T) {
	path := filepath.Join(t.TempDir(), "report.json")
	for cause, fail := range map[string]func() int{
		"a missing inventory": func() int { return renderManaged(t, "--report", path, "--inventory", "absent.json").code },
		"a bad flag":          func() int { return renderManaged(t, "--report", path, "--rule", "nope=error").code },
		"an unknown flag":     func() int { return renderManaged(t, "--report", path, "--nope").code },
		"one before --report": func() int { return renderManaged(t, "--nope", "--report", path).code },
		"a bad value before":  func() int { return renderManaged(t, "--resolve=maybe", "--report="+path).code },
		"a missing base":      func() int { return execute(t, "", "render", "--report", path, "--config", "qualification.yaml").code },
		"a missing config":    func() int { return execute(t, "", "render", "--report", path, "base").code },
		"a failed write": func() int {
			return run(t.Context(), []string{"render", "--config", "qualification.yaml", "--inventory", "cluster.yaml", "--report", path, "base"},
				strings.NewReader(""), fullDisk{}, io.Discard)
		},
	} {
		if renderManaged(t, "--report", path); !readRenderReport(t, path).OK {
			t.Fatal("the first render failed")
		}
		code := fail()
		if report := readRenderReport(t, path); code != 2 || report.OK || report.Rendered || report.Findings[0].Rule != "render-unfinished" {
			t.Errorf("%s: got exit %d and %+v", cause, code, report)
		}
	}
}

func TestRenderTakesRulesAndKeepsEachFinding(t *testing.T) {
	if got := renderManaged(t, "--rule", "reference-rewritten=error"); got.code != 1 || got.stdout != "" {
		t.Errorf("a raised rule: got %+v", got)
	}
	got := renderManaged(t, "--set", "spec.quota.pod=1", "--set", "spec.quota.pods=1")
	if !strings.Contains(got.stderr, "config-invalid") || !strings.Contains(got.stderr, "quota-too-small") {
		t.Errorf("a misspelt dimension beside a small one: got %+v", got)
	}
}

func TestRenderResolvesTags(t *testing.T) {
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	server := httptest.NewServer(ggcr.New(ggcr.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	repository := strings.TrimPrefix(server.URL, "http://") + "/app"
	tag, err := name.NewTag(repository + ":1")
	if err = errors.Join(err, remote.Write(tag, empty.Image)); err != nil {
		t.Fatal(err)
	}
	digest, _ := empty.Image.Digest()
	pinned := repository + ":1@" + digest.String()
	t.Chdir(testutil.Root("testdata", "isolation"))
	render := func(image string, flags ...string) result {
		base := "{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: c, image: '" + image + "'}]}}"
		return execute(t, base, append([]string{"render", "--config", "qualification.yaml", "--inventory", "cluster.yaml", "-"}, flags...)...)
	}
	path := filepath.Join(t.TempDir(), "report.json")
	got := render(repository+":1", "--resolve", "--report", path)
	want := []v1alpha1.PinnedImage{{Name: repository, Image: pinned, Digest: digest.String()}}
	if !strings.Contains(got.stdout, pinned) || !slices.Equal(readRenderReport(t, path).Images[:1], want) {
		t.Errorf("a tag of the base: got %+v", got)
	}
	if verified := execute(t, got.stdout, "verify", "--config", "qualification.yaml", "-"); verified.code != 0 {
		t.Errorf("verify: got %+v", verified)
	}
	if got := render(repository+":gone", "--resolve", "--image", repository+"="+repository+":1"); !strings.Contains(got.stdout, pinned) {
		t.Errorf("a tag in an entry: got %+v", got)
	}
	if got := render(repository+":gone", "--resolve"); got.code != 1 ||
		!strings.Contains(got.stderr, "[image-unresolved] Pod/p: image "+repository) {
		t.Errorf("a missing tag: got %+v", got)
	}
	if got := render(repository + ":1"); got.code != 1 || !strings.Contains(got.stderr, "image-unpinned") {
		t.Errorf("without the flag: got %+v", got)
	}
}
