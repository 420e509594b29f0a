package load

import (
	"bytes"
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/kinds"
	"github.com/krm-harness/krm-harness/internal/text"
)

// A dump is a directory in which a support tool keeps a cluster's objects among its logs and other files.
type dump struct {
	root string
	// folders are those of the root that hold objects.
	folders []string
	skipped int
}

// The folders of an OpenShift must-gather, and of a Troubleshoot support bundle.
const (
	gatheredScoped, gatheredNamespaces = "cluster-scoped-resources", "namespaces"
	bundled                            = "cluster-resources"
)

// dumpAt returns the dump that a directory is, or nil.
func dumpAt(dir string) *dump {
	has := func(pattern string) bool {
		found, _ := fs.Glob(os.DirFS(dir), pattern) // the patterns are valid
		return len(found) > 0
	}
	switch {
	case has(gatheredScoped), has(gatheredNamespaces + "/*/core"):
		return &dump{root: dir, folders: []string{gatheredScoped, gatheredNamespaces}}
	case has(bundled + "/pods"), has(bundled + "/nodes.json"):
		return &dump{root: dir, folders: []string{bundled}}
	}
	return nil
}

func (r *reader) readDump(d *dump, read func()) {
	r.dump = d
	read()
	r.dump, r.gathered = nil, r.gathered || d.folders[0] == gatheredScoped
	if d.skipped > 0 {
		r.notes = append(r.notes, finding.FileSkipped.At(finding.Place{File: d.root},
			fmt.Sprintf("skipped %s in this dump, such as logs, which hold no objects", text.Count(d.skipped, "path")), ""))
	}
}

// parts returns the way from the dump's root to a file, with no extension.
func (d *dump) parts(file string) []string {
	relative, _ := filepath.Rel(d.root, strings.TrimSuffix(file, filepath.Ext(file))) // the file is below the root
	return strings.Split(filepath.ToSlash(relative), "/")
}

// leavesOut reports whether a path is outside the folders of objects, or a bundle's second copy of a list.
func (d *dump) leavesOut(file string) bool {
	parts := d.parts(file)
	if stem, isYAML := strings.CutSuffix(file, ".yaml"); isYAML && parts[0] == bundled {
		if _, err := os.Stat(stem + ".json"); err == nil {
			return true
		}
	}
	return !slices.Contains(d.folders, parts[0])
}

// namespaceOf returns the namespace that a file's list was taken from, or "".
func (d *dump) namespaceOf(file string) string {
	switch parts := d.parts(file); {
	case parts[0] == gatheredNamespaces && len(parts) > 2:
		return parts[1]
	case parts[0] == bundled && len(parts) > 2:
		return parts[len(parts)-1]
	}
	return ""
}

var bundleWords = map[string]string{"pvcs": "persistentvolumeclaims", "pvs": "persistentvolumes"}

// typeOf returns the type that a bundle names only by a file's path, if it is one of Kubernetes' own.
func (d *dump) typeOf(file string) (h head) {
	parts := d.parts(file)
	if parts[0] != bundled || len(parts) < 2 {
		return h
	}
	word := strings.ReplaceAll(parts[1], "-", "")
	for kind := range kinds.Builtins() {
		name := strings.ToLower(kind.Kind)
		if (name == word || kinds.Plural(name) == cmp.Or(bundleWords[word], word)) && kind.Group != "extensions" &&
			kind.Group != "events.k8s.io" {
			h.apiVersion, h.kind = path.Join(kind.Group, "v1"), kind.Kind
		}
	}
	return h
}

// mask is what a bundle has in place of an address, in keys too and with no quotes added.
const mask = "***HIDDEN***"

var maskedKey = text.Pattern(`(?m)^[ -]*("(?:[^"\\\n]|\\.)*HIDDEN(?:[^"\\\n]|\\.)*":|[^"\s]\S*HIDDEN\S*:\s|HIDDEN\S*:\s)`)

// readBundled reads a file of a bundle. YAML would take a mask for an alias, and two masked keys for one.
func (r *reader) readBundled(file string) {
	content, err := os.ReadFile(file)
	failed, isErrors := strings.CutSuffix(strings.TrimSuffix(filepath.Base(file), ".json"), "-errors")
	switch {
	case err != nil:
		r.fail(finding.Unreadable(err).In(file))
	case isErrors && (failed == "pods" || failed == "nodes") && bytes.Contains(content, []byte(`"`)):
		r.notes = append(r.notes, finding.InventoryIncomplete.At(finding.Place{File: file},
			"the bundle's collector could not list all "+failed+", so some are missing", "collect it again with the right to list them"))
	default:
		if count := 0; bytes.Contains(content, []byte(mask)) {
			content = maskedKey().ReplaceAllFunc(bytes.ReplaceAll(content, []byte(mask), []byte("HIDDEN")), func(key []byte) []byte {
				count++
				return bytes.Replace(key, []byte("HIDDEN"), fmt.Appendf(nil, "HIDDEN%d", count), 1)
			})
		}
		r.readStream(file, r.open(file, bytes.NewReader(content), nil), true)
	}
}
