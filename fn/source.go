package fn

import (
	"context"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/load"
	"github.com/krm-harness/krm-harness/internal/manifest"
)

// Source is an input: a file, a directory that is read recursively, or a stream.
type Source struct {
	// Path names the file or directory. With a Reader, it only labels findings.
	Path string
	// Reader, when set, is read in place of Path.
	Reader io.Reader
	// Progress, when set, is told how many bytes of a file have been read, and when the read is over.
	// It is called from another goroutine.
	Progress interface {
		Read(file string, bytes int64)
		Done()
	}
}

// Paths returns a Source for each file or directory.
func Paths(paths ...string) []Source {
	sources := make([]Source, len(paths))
	for i, path := range paths {
		sources[i].Path = path
	}
	return sources
}

func loadSources(sources []Source) (converted []load.Source) {
	for _, source := range sources {
		if instead, ok := source.Reader.(*load.Instead); !ok {
			converted = append(converted, load.Source(source))
		} else if others := instead.Load(); others != nil {
			return *others
		}
	}
	return converted
}

// loadManifests leaves out a directory of exports that lies inside a directory of
// manifests, or the cluster's pods would pass for the user's.
func loadManifests(ctx context.Context, manifests, exports []load.Source) ([]*manifest.Object, []finding.Finding, error) {
	nested := slices.DeleteFunc(slices.Clone(exports), func(export load.Source) bool {
		return export.Reader != nil ||
			!slices.ContainsFunc(manifests, func(m load.Source) bool { return m.Reader == nil && isBelow(export.Path, m.Path) })
	})
	return load.Declared(ctx, manifests, func(path string) bool {
		return slices.ContainsFunc(nested, func(export load.Source) bool { return isBelow(path, export.Path) })
	})
}

func isBelow(path, dir string) bool {
	path, pathErr := filepath.Abs(path)
	dir, dirErr := filepath.Abs(dir)
	return pathErr == nil && dirErr == nil && strings.HasPrefix(path, dir+string(filepath.Separator))
}
