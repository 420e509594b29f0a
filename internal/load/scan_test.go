package load

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/testutil"
)

func placesOf(findings []finding.Finding) []string {
	var places []string
	for _, f := range findings {
		places = append(places, f.Rule+" "+filepath.ToSlash(f.File))
	}
	return places
}

func TestADirectoryOfExports(t *testing.T) {
	got, summary := mustScan(t, dirOf(t,
		".git/config.json", "{",
		"README.md", "# Exports",
		"dump.txt", "Warning: old\n"+nodeJSON("b"),
		"empty.json", "",
		"expected.json", `{"nodes": 3, "items": [1]}`,
		"ingresses.json", listJSON(),
		"nodes.err", "Error from server",
		"nodes.json", listJSON(nodeJSON("a")),
		"nodes.json.bak", "{",
		"nodes.rc", "0\n",
		"pod-env.out", "kind: "+secret,
		"q/p/logs.txt", logsOpen+nodeJSON("x"),
		"q/pods.json.gz", gzipped(`{"kind":"PodList","apiVersion":"v1","items":[{"metadata":{"name":"p","namespace":"q"}}]}`),
		"result.json", `{"apiVersion":"krm-harness.dev/v1alpha1","kind":"Report"}`,
		"table.txt", "NAME   READY\n",
	), byName)
	pods := filepath.Join("q", "pods.json.gz")
	equal(t, []string{"v1 Node/b", "v1 Node/a", "v1 Pod/q/p"}, got)
	equal(t, []string{"empty.json", "expected.json", "result.json"}, summary.Blank)
	equal(t, []List{
		{File: "ingresses.json", APIVersion: "v1"},
		{File: "nodes.json", APIVersion: "v1", Kinds: []string{"Node"}, Count: 1},
		{File: pods, APIVersion: "v1", ItemKind: "Pod", Kinds: []string{"Pod"}, Namespaces: []string{"q"}, Count: 1},
	}, summary.Lists)
	equal(t, []string{
		"file-skipped README.md", "line-skipped dump.txt", "file-skipped empty.json", "file-skipped expected.json",
		"file-skipped nodes.json.bak", "file-skipped result.json", "file-skipped table.txt",
	}, placesOf(summary.Findings))
}

func TestADamagedFileInADirectoryIsNeverSkipped(t *testing.T) {
	for _, c := range [][3]string{
		{"pods.json", `{"api`, "truncated"},
		{"pods.json", "\x00\x00\x00\x00", "zero byte"},
		{"pods.json", "NAME   READY\n", "table"},
		{"pods.json", "bash: kubectl not found", "has no kind"},
		{"pods.json", `{"items":[` + nodeJSON("a") + `]}`, "no kind"},
		{"pods.txt", `{"apiVersion":"v1","items":[`, "truncated"},
		{"pods.yaml", "spec: {}\n---\n" + nodeYAML("a"), `pods.yaml:1: an object that starts with "spec" has no kind`},
	} {
		_, _, err := scanAll(t.Context(), dirOf(t, c[0], c[1]), byName)
		refused(t, err, c[2])
	}
}

func TestSkippedFilesAreNotOpened(t *testing.T) {
	options := Options{Skip: []Skip{func(path string) bool { return path == "failed.json" }}}
	sources := append(dirOf(t, "failed.json", "{", "nodes.json", listJSON()), Source{Path: "failed.json"})
	summary, err := Scan(t.Context(), sources, options, func(*Raw) error { return nil })
	if err != nil {
		t.Fatal(err)
	}
	equal(t, &Summary{Lists: []List{{File: "nodes.json", APIVersion: "v1"}}}, summary)
}

func TestADirectoryOfManifests(t *testing.T) {
	all, notes, err := Manifests(t.Context(), dirOf(t,
		"Kptfile", "apiVersion: kpt.dev/v1\nkind: Kptfile\nmetadata: {name: p}",
		"README.md", "text",
		"b/a.YML", nodeYAML("a"),
		"out/cleanup.yaml", nodeYAML("b"),
		"out/pool.yaml", nodeYAML("b")+"spec: {}",
		"out/result.json", `{"apiVersion":"krm-harness.dev/v1alpha1","kind":"Report"}`,
		"values.yaml", "replicas: 2",
	))
	if err != nil {
		t.Fatal(err)
	}
	equal(t, nodeYAML("a")+"---\n"+nodeYAML("b")+"spec: {}\n", mustMarshal(t, all))
	equal(t, []string{"file-skipped out/cleanup.yaml", "file-skipped out/result.json", "file-skipped values.yaml"}, placesOf(notes))

	_, _, err = Manifests(t.Context(), dirOf(t, "Chart.yaml", "apiVersion: v2", "templates/a.yaml", "{{ x }}"))
	refused(t, err, "is a Helm chart")
}

func symlink(t *testing.T, to, name string) {
	t.Helper()
	if err := os.Symlink(to, name); err != nil {
		t.Skip("no symbolic links here:", err)
	}
}

func TestSymbolicLinksAreFollowedButNotRound(t *testing.T) {
	elsewhere := filepath.Dir(testutil.Write(t, t.TempDir(), "b.yaml", nodeYAML("b")))
	sources := dirOf(t, "d/a.yaml", nodeYAML("a"))
	symlink(t, "..", "d/up")
	symlink(t, elsewhere, "linked")
	symlink(t, "self", "self")
	got, summary := mustScan(t, sources, byName)
	equal(t, []string{"v1 Node/a", "v1 Node/b"}, got)
	equal(t, []string{"file-skipped d/up", "file-skipped self"}, placesOf(summary.Findings))

	symlink(t, "self.json", "self.json")
	_, _, err := scanAll(t.Context(), sources, byName)
	refused(t, err, "self.json: is a symbolic link that leads back to itself")
}

func TestDuplicatesAreJudgedByContentAlone(t *testing.T) {
	const asJSON = `{"kind":"PodList","apiVersion":"v1","items":[{"metadata":{"name":"p"},"spec":{"mode":288,"b":[true,"\u00e9",null,1.0]}}]}`
	const asYAML = "spec: {b: [yes, é, ~, 1], mode: 0440}\nkind: Pod\napiVersion: v1\nmetadata: {name: p}\n"
	got, summary := mustScan(t, dirOf(t, "a.json", asJSON, "b.yaml", asYAML, "c.json", asJSON), byName)
	equal(t, []string{"v1 Pod/p"}, got)
	equal(t, 1, summary.Lists[1].Count)

	for _, edit := range [][2]string{{"0440", "'288'"}, {"yes, é", "é, yes"}, {"mode", "made"}, {"~", "[]"}} {
		dirOf(t, "a.json", asJSON, "b.yaml", strings.Replace(asYAML, edit[0], edit[1], 1))
		for _, first := range append(streamOf("a.json", asJSON), Source{Path: "a.json"}) {
			_, _, err := scanAll(t.Context(), []Source{first, {Path: "b.yaml"}}, byName)
			refused(t, err, "b.yaml:1: Pod/p is a duplicate of the one at a.json:1")
		}
	}
}

func TestDecodeNamesFileObjectAndField(t *testing.T) {
	pod := `{"apiVersion":"v1","kind":"Pod","metadata":{"name":"p","namespace":"q"},` + "\n" +
		`"spec":{"priority":"1","overhead":{"cpu":"` + secret + `"}}}`
	for _, text := range []string{pod, "!!map " + pod} {
		_, _, err := scanAll(t.Context(), streamOf("in", text), func(r *Raw) (string, error) { return "", r.Decode(new(corev1.Pod)) })
		refused(t, err, "in:2: Pod/q/p: spec.priority: expected a whole number, found quoted text",
			"in:2: Pod/q/p: spec.overhead.cpu: the value is not a quantity")
	}
}

func TestAFailedReadIsNoEndOfInput(t *testing.T) {
	for _, text := range []string{nodeYAML("a"), nodeJSON("a"), "{\"a\":"} {
		broken := io.MultiReader(strings.NewReader(text), iotest.ErrReader(fs.ErrClosed))
		_, _, err := scanAll(t.Context(), []Source{{Path: "in", Reader: broken}}, byName)
		refused(t, err, "in: cannot be read (file already closed)")
	}
}

func TestAnInterruptEndsAReadThatIsWaiting(t *testing.T) {
	pipe, writer := io.Pipe()
	defer writer.Close()
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		_, _ = io.WriteString(writer, nodeJSON("a"))
		cancel()
	}()
	if _, _, err := Manifests(ctx, []Source{{Reader: pipe}}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want %v", err, context.Canceled)
	}
}

func TestEveryFileOfTheCorpusThatIsValidSurvivesWriting(t *testing.T) {
	read := 0
	err := filepath.WalkDir(testutil.Corpus(t), func(path string, _ fs.DirEntry, err error) error {
		if named := formatOf(path); err == nil && (named == formatJSON || named == formatYAML) {
			want, _, err := scanAll(t.Context(), []Source{{Path: path}}, byContent)
			if err != nil {
				// A few of these files are broken in just these ways.
				if !strings.Contains(err.Error(), "has no name") && !strings.Contains(err.Error(), "duplicate key") {
					t.Error(err)
				}
				return nil
			}
			got, _ := mustScan(t, streamOf(path+".yaml", mustMarshal(t, mustRead(t, []Source{{Path: path}}))), byContent)
			equal(t, want, got)
			read += len(got)
		}
		return err
	})
	if err != nil || read == 0 {
		t.Errorf("read %d objects: %v", read, err)
	}
}

func TestALongJSONListIsReadAsItsItemsAreAlone(t *testing.T) {
	place := func(r *Raw) (string, error) {
		content, err := byContent(r)
		return fmt.Sprint(r.Line, " ", len(content), " ", r), err
	}
	plain := func(name string) string {
		return `{"apiVersion":"v1","kind":"Node","metadata":{"name":"` + name + `"},"spec":{"a":"` + strings.Repeat("x", 4000) + `"}}`
	}
	for name, odd := range map[string]string{
		"nothing odd":           plain("odd"),
		"a list among them":     `{"apiVersion":"v1","kind":"List","items":[` + plain("inner") + `]}`,
		"a mistyped name":       `{"apiVersion":"v1","kind":"Node","metadata":{"name":7}}`,
		"what looks like a cut": `{"apiVersion":"v1","kind":"Node","metadata":{"name":"odd"},"a":[` + repeat(plain("in%d"), ",", 200) + `]}`,
	} {
		items := make([]string, 900)
		for i := range items {
			items[i] = plain(fmt.Sprint("n", i))
		}
		items[500] = odd
		for _, gap := range []string{"", "\r\n  "} {
			want, _ := mustScan(t, streamOf("a.json", strings.Join(items, gap)), place)
			got, _ := mustScan(t, streamOf("a.json", `{"apiVersion":"v1","kind":"List","items":[`+strings.Join(items, ","+gap)+"]}"), place)
			if len(want) != len(items) || !slices.Equal(want, got) {
				t.Errorf("%s, with %q between: got %d objects that differ from the %d alone", name, gap, len(got), len(want))
			}
		}
		for damage, cause := range map[string]string{",": "invalid JSON", `,{"a":1,"a":2}`: "", "}": "invalid JSON"} {
			damaged := strings.Join(items[:700], ",\n") + damage + ",\n" + strings.Join(items[700:], ",\n")
			_, _, err := scanAll(t.Context(), streamOf("a.json", `{"apiVersion":"v1","kind":"List","items":[`+damaged+"]}"), byName)
			refused(t, err, "a.json:700: "+cause)
		}
	}
}
