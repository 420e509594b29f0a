// Package testutil holds what the tests of several packages share.
package testutil

import (
	"os"
	"path/filepath"
	"testing"
)

// root is found before any test changes directory. A source path would not survive -trimpath.
var root = func() string {
	dir, _ := filepath.Abs(".")
	for dir != filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
		dir = filepath.Dir(dir)
	}
	return dir
}()

// Root returns a path below the top of the repository.
func Root(elements ...string) string { return filepath.Join(append([]string{root}, elements...)...) }

// Corpus returns a path in the folder of third-party manifests and exports that
// KRM_HARNESS_CORPUS names, and skips the test when that is unset.
func Corpus(t testing.TB, elements ...string) string {
	t.Helper()
	corpus := os.Getenv("KRM_HARNESS_CORPUS")
	if corpus == "" {
		t.Skip("KRM_HARNESS_CORPUS is unset: this test reads third-party files that are not in the repository")
	}
	if !filepath.IsAbs(corpus) {
		corpus = Root(corpus)
	}
	return filepath.Join(append([]string{corpus}, elements...)...)
}

// Read returns a file's content.
func Read(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// Write creates a file, and its directories, and returns its path.
func Write(t testing.TB, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}
