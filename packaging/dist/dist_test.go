package main

import (
	"archive/tar"
	"archive/zip"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/krm-harness/krm-harness/internal/testutil"
)

// checkout returns a release of a small source tree, whose program says what it was built for.
func checkout(at time.Time, mode fs.FileMode) release {
	source := fstest.MapFS{}
	for _, name := range []string{"CHANGELOG.md", "LICENSE", "README.md", "docs/a.md", "examples/b/c.yaml", "schemas/d.json", "go.mod"} {
		source[name] = &fstest.MapFile{Data: []byte("text"), ModTime: at, Mode: mode}
	}
	return release{version: "v1.2.3", source: source, build: func(p platform, version string) ([]file, error) {
		if p.os == "broken" {
			return nil, errors.New("no compiler")
		}
		return []file{{name: "program", content: []byte(p.os + " " + version), mode: 0o755}}, nil
	}}
}

func pack(t *testing.T, r release, platforms ...string) string {
	t.Helper()
	dir := t.TempDir()
	must(t, r.write(dir, platforms))
	return dir
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func describe(t *testing.T, name string, mode fs.FileMode, r io.Reader) string {
	content, err := io.ReadAll(r)
	must(t, err)
	return fmt.Sprintf("%s %o %s", name, mode, content)
}

func listTar(t *testing.T, path string) (entries []string) {
	uncompressed, err := gzip.NewReader(strings.NewReader(testutil.Read(t, path)))
	must(t, err)
	for archive := tar.NewReader(uncompressed); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return entries
		}
		must(t, err)
		entries = append(entries, describe(t, header.Name, header.FileInfo().Mode(), archive))
	}
}

func listZip(t *testing.T, path string) (entries []string) {
	archive, err := zip.OpenReader(path)
	must(t, err)
	defer archive.Close()
	for _, f := range archive.File {
		r, err := f.Open()
		must(t, err)
		entries = append(entries, describe(t, f.Name, f.Mode(), r))
	}
	return entries
}

func TestArchivesHoldTheProgramAndTheManualAndHaveChecksums(t *testing.T) {
	dir := pack(t, checkout(time.Now(), 0o600), "windows/arm64", "darwin/arm64")
	var sums string
	for _, c := range []struct {
		os, extension string
		list          func(*testing.T, string) []string
	}{{"darwin", ".tar.gz", listTar}, {"windows", ".zip", listZip}} {
		top := "krm-harness_v1.2.3_" + c.os + "_arm64"
		want := []string{
			top + "/CHANGELOG.md 644 text", top + "/LICENSE 644 text", top + "/README.md 644 text", top + "/docs/a.md 644 text",
			top + "/examples/b/c.yaml 644 text", top + "/program 755 " + c.os + " v1.2.3", top + "/schemas/d.json 644 text",
		}
		path := filepath.Join(dir, top+c.extension)
		if diff := cmp.Diff(want, c.list(t, path)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", c.os, diff)
		}
		sums += fmt.Sprintf("%x  %s\n", sha256.Sum256([]byte(testutil.Read(t, path))), filepath.Base(path))
	}
	if diff := cmp.Diff(sums, testutil.Read(t, filepath.Join(dir, "checksums.txt"))); diff != "" {
		t.Errorf("checksums (-want +got):\n%s", diff)
	}
}

func TestAnotherCheckoutGivesTheSameBytes(t *testing.T) {
	first := pack(t, checkout(time.Unix(1e9, 0), 0o600), "linux/amd64", "windows/amd64")
	second := pack(t, checkout(time.Now(), 0o775), "windows/amd64", "linux/amd64")
	if diff := cmp.Diff(testutil.Read(t, filepath.Join(first, "checksums.txt")),
		testutil.Read(t, filepath.Join(second, "checksums.txt"))); diff != "" {
		t.Error(diff)
	}
}

func TestAFailedReleaseHasNoChecksums(t *testing.T) {
	for _, c := range []struct{ version, platforms, missing, want string }{
		{"", "linux/amd64", "", "not a version"},
		{"feature/x", "linux/amd64", "", "not a version"},
		{"v1", "", "", "at least one platform"},
		{"v1", "linux/amd64 linux", "", "OS/ARCH"},
		{"v1", "linux/amd64 broken/amd64", "", "broken/amd64: no compiler"},
		{"v1", "linux/amd64", "LICENSE", "LICENSE"},
	} {
		dir, r := t.TempDir(), checkout(time.Now(), 0o644)
		r.version = c.version
		delete(r.source.(fstest.MapFS), c.missing)
		err := r.write(dir, strings.Fields(c.platforms))
		if _, absent := os.Stat(filepath.Join(dir, "checksums.txt")); err == nil || !strings.Contains(err.Error(), c.want) || absent == nil {
			t.Errorf("%+v: got %v, and for the checksums %v", c, err, absent)
		}
	}
}

func TestEveryLinkedModuleShipsItsLicence(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "module cache")
	testutil.Write(t, dir, "license.go", "package a")
	modules := strings.Repeat("example.dev/a "+dir+"\n", 2)
	if _, err := licences(modules); err == nil || !strings.Contains(err.Error(), "example.dev/a has no licence") {
		t.Errorf("got %v", err)
	}
	testutil.Write(t, dir, "LICENSE.txt", "terms")
	got, err := licences(modules)
	must(t, err)
	if diff := cmp.Diff([]file{{"licenses/example.dev/a/LICENSE.txt", []byte("terms"), 0o644}}, got, cmp.AllowUnexported(file{})); diff != "" {
		t.Error(diff)
	}
}

func TestTheRealProgramsModulesAllHaveALicence(t *testing.T) {
	t.Chdir(testutil.Root())
	files, err := platform{"linux", "amd64"}.licences()
	if err != nil || len(files) == 0 {
		t.Errorf("got %d files and %v", len(files), err)
	}
}
