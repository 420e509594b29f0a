package load

import (
	"context"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/testutil"
)

// secret stands for a value that no message may quote.
const secret = "hunter2"

func streamOf(name, text string) []Source {
	return []Source{{Path: name, Reader: strings.NewReader(text)}}
}

// dirOf writes files, given as names and contents in turn, and makes their directory the current one.
func dirOf(t testing.TB, namesAndContents ...string) []Source {
	t.Helper()
	dir := t.TempDir()
	for i := 0; i < len(namesAndContents); i += 2 {
		testutil.Write(t, dir, namesAndContents[i], namesAndContents[i+1])
	}
	t.Chdir(dir)
	return []Source{{Path: "."}}
}

// scanAll returns one line for each object, made by describe.
func scanAll(ctx context.Context, sources []Source, describe func(*Raw) (string, error)) ([]string, *Summary, error) {
	var all []string
	summary, err := Scan(ctx, sources, Options{}, func(r *Raw) error {
		line, err := describe(r)
		if err == nil {
			all = append(all, line)
		}
		return err
	})
	return all, summary, err
}

func byName(r *Raw) (string, error) { return r.APIVersion + " " + r.String(), nil }

func byContent(r *Raw) (string, error) {
	o, err := r.Object()
	if err != nil {
		return "", err
	}
	content, err := o.Get().JSON()
	return string(content), err
}

func mustScan(t testing.TB, sources []Source, describe func(*Raw) (string, error)) ([]string, *Summary) {
	t.Helper()
	all, summary, err := scanAll(t.Context(), sources, describe)
	if err != nil {
		t.Fatal(err)
	}
	return all, summary
}

func mustRead(t testing.TB, sources []Source) []*manifest.Object {
	t.Helper()
	all, _, err := Manifests(t.Context(), sources)
	if err != nil {
		t.Fatal(err)
	}
	return all
}

func mustMarshal(t testing.TB, all []*manifest.Object) string {
	t.Helper()
	text, err := manifest.Marshal(all)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func equal[T any](t testing.TB, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%.3000s", diff)
	}
}

// refused checks that err has exactly one line for each of the wanted texts, and no secret.
func refused(t testing.TB, err error, want ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want %q", want)
	}
	lines := strings.Split(err.Error(), "\n")
	if len(lines) != len(want) || strings.Contains(err.Error(), secret) {
		t.Fatalf("got error\n%.2000v\nwant %q", err, want)
	}
	for i, line := range lines {
		if !strings.Contains(line, want[i]) {
			t.Errorf("got %q, want it to hold %q", line, want[i])
		}
	}
}

// repeat joins n copies of a format, each with its number.
func repeat(format, separator string, n int) string {
	parts := make([]string, n)
	for i := range parts {
		parts[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(parts, separator)
}

// generated is an endless stream of the texts that part returns.
type generated struct {
	part func(i int) string
	i    int
	rest string
}

func endless(start string, part func(i int) string) io.Reader {
	return &generated{part: part, rest: start}
}

func (g *generated) Read(p []byte) (n int, _ error) {
	for n < len(p) {
		if g.rest == "" {
			g.rest, g.i = g.part(g.i), g.i+1
		}
		copied := copy(p[n:], g.rest)
		n, g.rest = n+copied, g.rest[copied:]
	}
	return n, nil
}

func nodeJSON(name string) string {
	return `{"apiVersion":"v1","kind":"Node","metadata":{"name":"` + name + `"}}`
}

func nodeYAML(name string) string {
	return "apiVersion: v1\nkind: Node\nmetadata:\n  name: " + name + "\n"
}

func listJSON(items ...string) string {
	return `{"apiVersion":"v1","items":[` + strings.Join(items, ",") + `],"kind":"List"}`
}

const configMapYAML = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: c}\n"
