package atomicfs

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestNewDirLeavesNothingUnlessItSucceeds(t *testing.T) {
	for name, interrupt := range map[string]func(cancel func()) error{
		"a failed write": func(func()) error { return errors.New("no space left on device") },
		"an interrupt":   func(cancel func()) error { cancel(); return nil },
	} {
		parent := t.TempDir()
		ctx, cancel := context.WithCancel(t.Context())
		err := NewDir(ctx, filepath.Join(parent, "run"), func(dir string) error {
			return errors.Join(os.WriteFile(filepath.Join(dir, "first"), nil, 0o600), interrupt(cancel))
		})
		if left, _ := os.ReadDir(parent); err == nil || len(left) > 0 {
			t.Errorf("%s: got %v, and the files %v", name, err, left)
		}
		cancel()
	}
}

func TestNewDirRefusesAPathThatAppearsMeanwhile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "run")
	err := NewDir(t.Context(), path, func(dir string) error {
		return errors.Join(os.Mkdir(path, 0o755), os.WriteFile(filepath.Join(dir, "file"), nil, 0o600))
	})
	if left, _ := os.ReadDir(path); err == nil || len(left) > 0 {
		t.Errorf("got %v, and the files %v", err, left)
	}
}

func TestWriteFileReplacesAFileAndFollowsALink(t *testing.T) {
	dir := t.TempDir()
	file, link := filepath.Join(dir, "file"), filepath.Join(dir, "link")
	if err := errors.Join(WriteFile(file, []byte("first")), WriteFile(file, []byte("second")), os.Symlink(file, link),
		WriteFile(link, []byte("third"))); err != nil {
		t.Fatal(err)
	}
	got, _ := os.ReadFile(file)
	if entries, _ := os.ReadDir(dir); string(got) != "third" || len(entries) != 2 {
		t.Errorf("got %q, and the files %v", got, entries)
	}
}
