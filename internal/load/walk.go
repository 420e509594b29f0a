package load

import (
	"bytes"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/kustomize"
	"github.com/krm-harness/krm-harness/internal/text"
)

// format is what a file's name says of its content.
type format int

const (
	formatOther format = iota
	formatJSON
	formatYAML
	// formatUnsure is for the names that people also give to an export.
	formatUnsure
)

func formatOf(name string) format {
	switch filepath.Ext(strings.TrimSuffix(strings.ToLower(name), ".gz")) {
	case ".json", ".jsonl", ".ndjson":
		return formatJSON
	case ".yaml", ".yml":
		return formatYAML
	case "", ".txt", ".out", ".dump":
		return formatUnsure
	}
	return formatOther
}

var sideFiles = []string{
	"logs.txt", "pod-env.out", "pod-env.probes", "pod-name.txt", "scope.txt", "timestamp", "event-filter.html", "must-gather.logs",
}

// isSideFile reports whether the name is one that goes with exports, and so needs no note.
func isSideFile(name string) bool {
	extension := filepath.Ext(name)
	return extension == ".rc" || extension == ".err" || slices.Contains(sideFiles, name)
}

// exportStart matches how kubectl's output starts, below any warnings. It allows for
// colours and a stray line or two, so that such an export is refused and not passed over.
var exportStart = text.Pattern(`^\x{feff}?(.*\n){0,2}((Warning: |[IWE]\d{4} |#|---).*\n|\s)*` +
	`((\[\s*)?\{\s*"(apiVersion|kind|items)"|(apiVersion|kind|items):)|^\x1b\[[0-9;]*m(\{|apiVersion)`)

// startsLikeExport also knows one in UTF-32 or unmarked UTF-16, which is to be refused.
func startsLikeExport(text []byte) bool {
	return exportStart().Match(bytes.TrimPrefix(bytes.ReplaceAll(text, []byte{0}, nil), []byte("\xfe\xff")))
}

func (r *reader) readSources(sources []Source) {
	for _, source := range sources {
		if r.progress = source.Progress; r.progress != nil {
			defer r.progress.Done()
		}
		if source.Reader != nil {
			r.readStream(source.Path, r.open(source.Path, source.Reader, nil), false)
		} else {
			r.readPath(source.Path)
		}
	}
}

func (r *reader) readPath(path string) {
	switch info, err := os.Stat(path); {
	case err != nil:
		r.fail(finding.Unreadable(err).In(path))
	case info.IsDir() && r.purpose == forConfig:
		r.fail(problemAt(0, "is a directory", "name the config file").In(path))
	case info.IsDir():
		r.readDirectory(path, map[string]bool{})
	case r.purpose == forManifests && kustomize.IsFileName(filepath.Base(path)):
		r.readKustomization(filepath.Dir(path), false)
	case !r.skips(path):
		r.readFile(path, false)
	}
}

// readFile reads a file that was named or, if optional, met in a directory.
func (r *reader) readFile(path string, optional bool) {
	file, err := os.Open(path)
	if err != nil {
		r.fail(finding.Unreadable(err).In(path))
		return
	}
	defer file.Close()
	var rereadable io.ReaderAt
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
		rereadable = file
	}
	in := r.open(path, file, rereadable)
	if optional && formatOf(path) == formatUnsure && in.err == nil && !startsLikeExport(in.rest()) {
		r.skipFile(path, "it is not a JSON or YAML export")
		return
	}
	r.readStream(path, in, optional)
}

// readDirectory follows symbolic links. visited has the real paths of the directories read so far.
func (r *reader) readDirectory(dir string, visited map[string]bool) {
	if r.purpose == forExports && r.dump == nil {
		if d := dumpAt(dir); d != nil {
			r.readDump(d, func() { r.readDirectory(dir, visited) })
			return
		}
	}
	resolved, err := kustomize.RealPath(dir)
	if err == nil && visited[resolved] {
		r.skipFile(dir, "it is a symbolic link to a directory that is read already")
		return
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		r.fail(finding.Unreadable(err).In(dir))
		return
	}
	isTop := len(visited) == 0
	visited[resolved] = true
	has := func(name string) bool {
		return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == name })
	}
	if r.purpose == forManifests && (slices.ContainsFunc(kustomize.FileNames, has) || isTop && has("Chart.yaml")) {
		r.readKustomization(dir, !isTop)
		return
	}
	if r.purpose == forManifests && has("Chart.yaml") {
		r.fail(problemAt(0, "is a Helm chart", "name the chart itself, or render it with helm template").In(dir))
		return
	}
	for _, entry := range entries {
		switch name, path := entry.Name(), filepath.Join(dir, entry.Name()); {
		case r.ctx.Err() != nil:
			return
		case strings.HasPrefix(name, "."):
		case name == "cleanup.yaml" && has("pool.yaml") && has("result.json"):
			r.skipFile(path, "it only names the objects of pool.yaml")
		default:
			r.readEntry(path, visited)
		}
	}
}

func (r *reader) readEntry(path string, visited map[string]bool) {
	named := formatOf(path)
	isData := named == formatJSON || named == formatYAML
	switch info, err := os.Stat(path); {
	case (err != nil || !info.IsDir()) && r.skips(path):
	case r.dump != nil && r.dump.leavesOut(path):
		r.dump.skipped++
	case err != nil && isData:
		r.fail(finding.Unreadable(err).In(path))
	case err != nil:
		r.skipFile(path, finding.Unreadable(err).Message)
	case info.IsDir():
		r.readDirectory(path, visited)
	case r.readsKptfiles && filepath.Base(path) == "Kptfile" && info.Mode().IsRegular():
		r.readFile(path, false)
	case r.purpose == forManifests && !isData, isSideFile(filepath.Base(path)):
	case !info.Mode().IsRegular():
		r.skipFile(path, "it is not a regular file")
	case named == formatOther || kustomize.IsFileName(filepath.Base(path)):
		r.skipFile(path, "it is not a JSON or YAML export")
	case r.dump != nil && r.dump.folders[0] == bundled:
		r.readBundled(path)
	default:
		r.readFile(path, true)
	}
}

func (r *reader) skips(path string) bool {
	return slices.ContainsFunc(r.options.Skip, func(skip Skip) bool { return skip(path) })
}
