// Command gen writes the JSON Schemas and the lists of rules and kinds. Run it from the top of
// the repository, with `make generate` or `go run ./internal/gen`.
package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/krm-harness/krm-harness/internal/report"
)

func main() {
	if err := write("."); err != nil {
		fmt.Fprintln(os.Stderr, "gen:", err)
		os.Exit(1)
	}
}

func write(root string) error {
	files, err := generate(root)
	if err != nil {
		return err
	}
	for name, content := range files {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, content, 0o644); err != nil {
			return err
		}
	}
	return nil
}

// generate returns the files by their paths below the top of the repository.
func generate(root string) (map[string][]byte, error) {
	comments, err := readComments(filepath.Join(root, "fn", "v1alpha1"))
	if err != nil {
		return nil, fmt.Errorf("reading the types, from the top of the repository: %w", err)
	}
	files := map[string][]byte{"docs/rules.md": rulesPage(), "docs/known-kinds.md": kindsPage(), "docs/doubts.md": doubtsPage()}
	for _, kind := range configKinds {
		schema, err := comments.schemaOf(kind)
		if err != nil {
			return nil, err
		}
		if files[schemaPath(kind.Name())], err = report.JSON(schema); err != nil {
			return nil, err
		}
	}
	return files, nil
}

func schemaPath(kind string) string { return "schemas/" + strings.ToLower(kind) + ".json" }
