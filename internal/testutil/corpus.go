package testutil

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/krm-harness/krm-harness/internal/image"
)

var imageLine = regexp.MustCompile(`(?m)^[ -]*image(?:Name)?: ["']?([^\s"']+)["']?$`)

// Qualification returns a config for the run NAME in the namespace qual-NAME,
// which pins every image of a base to a made-up digest. spec holds more lines of
// its spec, among them the nodes.
func Qualification(t testing.TB, name, base, spec string) string {
	t.Helper()
	config := fmt.Sprintf("apiVersion: krm-harness.dev/v1alpha1\nkind: Qualification\nmetadata: {name: %[1]s}\nspec:\n  namespace: "+
		"qual-%[1]s\n  sourceSha: %s\n  %s\n  images:\n",
		name, strings.Repeat("c", 40), strings.ReplaceAll(spec, "\n", "\n  "))
	err := filepath.WalkDir(base, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".yaml" {
			return err
		}
		for _, match := range imageLine.FindAllStringSubmatch(Read(t, path), -1) {
			repository, _, _ := image.Split(match[1])
			if entry := fmt.Sprintf("  - {name: %[1]s, image: %[1]s@sha256:%x}\n", repository,
				sha256.Sum256([]byte(repository))); !strings.Contains(config, entry) {
				config += entry
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return config
}
