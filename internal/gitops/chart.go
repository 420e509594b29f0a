package gitops

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"
	"sigs.k8s.io/yaml"

	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/kustomize"
)

// chart is a chart's files, by their paths from its top. Helm is only ever shown a copy, so it follows no link and writes nothing here.
type chart struct {
	files map[string][]byte
	// dir is where the files are, and empty for a chart that was fetched.
	dir string
}

type chartMetadata struct {
	Name         string
	Dependencies []struct{ Name, Version, Repository string }
}

func (c chart) metadata(file string) (m chartMetadata, err error) {
	if yaml.Unmarshal(c.files[file], &m) != nil {
		return m, finding.ProblemAt(0, "is not valid", "run `helm lint` on the chart").In(filepath.Join(c.dir, file))
	}
	return m, nil
}

// localChart reads a chart, and adds the dependencies that its directory charts lacks. Root, if set, is what no file may leave.
func (b *Builder) localChart(ctx context.Context, root, dir string, parents ...string) (chart, error) {
	c := chart{files: map[string][]byte{}, dir: dir}
	if !kustomize.IsChart(dir) {
		return c, finding.ProblemAt(0, "has no Chart.yaml", "correct the chart's path").In(dir)
	}
	if len(parents) > maxDepth {
		return c, finding.ProblemAt(0, "depends on itself", "break the cycle").In(parents[0])
	}
	if err := c.add(root, dir, "", new(int)); err != nil {
		return c, err
	}
	var wanted, locked chartMetadata
	for _, names := range [][2]string{{"Chart.yaml", "Chart.lock"}, {"requirements.yaml", "requirements.lock"}} {
		m, err := c.metadata(names[0])
		lock, lockErr := c.metadata(names[1])
		if err = cmp.Or(err, lockErr); err != nil {
			return c, err
		}
		wanted.Dependencies, locked.Dependencies = append(wanted.Dependencies, m.Dependencies...), append(locked.Dependencies,
			lock.Dependencies...)
	}
	for i, d := range wanted.Dependencies {
		if i < len(locked.Dependencies) && locked.Dependencies[i].Name == d.Name {
			d.Version = locked.Dependencies[i].Version
		}
		if d.Repository == "" || c.holds(d.Name) {
			continue
		}
		var sub chart
		var err error
		if path, local := strings.CutPrefix(d.Repository, "file://"); local {
			sub, err = b.localChart(ctx, root, filepath.Join(dir, path), append(parents, dir)...)
		} else {
			sub, err = b.remoteChart(ctx, remote{repository: d.Repository, name: d.Name, version: d.Version})
		}
		if err != nil {
			return c, err
		}
		for name, content := range sub.files {
			c.files["charts/"+filepath.Base(d.Name)+"/"+name] = content
		}
	}
	return c, nil
}

// add reads a directory's files under a prefix.
func (c chart) add(root, dir, prefix string, size *int) error {
	return walkFiles(dir, func(name string, entry fs.DirEntry) error {
		path := filepath.Join(dir, name)
		info, err := os.Stat(path)
		switch {
		case entry.IsDir():
			return nil
		case err != nil:
			return finding.Unreadable(err).In(path)
		case root != "" && !kustomize.Within(root, path):
			return finding.ProblemAt(0, "is outside the checkout", "move it into the repository").In(path)
		case *size > maxFileBytes || strings.Count(prefix, "/") > maxDepth:
			return finding.ProblemAt(0, "the chart has more than 100 MiB, or a link to itself", "remove what helm does not need").In(c.dir)
		case info.IsDir():
			return c.add(root, path, prefix+name+"/", size)
		case info.Mode().IsRegular():
			c.files[prefix+name], err = os.ReadFile(path)
			*size += int(info.Size()) + len(name)
		}
		return err
	})
}

func (c chart) holds(dependency string) bool {
	for name := range c.files {
		rest, ok := strings.CutPrefix(name, "charts/"+dependency)
		if _, err := version.ParseGeneric(strings.TrimPrefix(rest, "-")); ok && (rest == "/Chart.yaml" || err == nil) {
			return true
		}
	}
	return false
}

// remote is a chart in a repository or a registry. Without a name, the repository is the chart's own reference.
type remote struct {
	repository, name, version string
	plainHTTP                 bool
}

// pullArguments returns what helm pull needs, and the chart's name for messages.
func (r remote) pullArguments() (args []string, shown string, err error) {
	u, err := url.Parse(r.repository)
	if err != nil || !slices.Contains([]string{"oci", "https", "http"}, u.Scheme) || strings.Contains(r.name, ":") ||
		r.name != "" && !filepath.IsLocal(r.name) {
		return nil, "", because("give the repository's URL", "the chart %s is in no https:// repository or oci:// registry", r.name)
	}
	if r.version != "" {
		args = append(args, "--version="+r.version)
	}
	shown = strings.TrimSpace(strings.TrimSuffix(u.Host+strings.TrimSuffix(u.Path, "/")+"/"+r.name, "/") + " " + r.version)
	if u.Scheme != "oci" {
		return append(args, "--repo="+r.repository, "--", r.name), shown, nil
	}
	// As for Docker, a registry on this machine needs no TLS.
	if r.plainHTTP || u.Hostname() == "localhost" || u.Hostname() == "127.0.0.1" {
		args = append(args, "--plain-http")
	}
	return append(args, "--", strings.TrimSuffix(strings.TrimSuffix(r.repository, "/")+"/"+r.name, "/")), shown, nil
}

// remoteChart takes a chart from the cache. With Fetch it downloads one that is not there, or whose version is a range.
func (b *Builder) remoteChart(ctx context.Context, r remote) (chart, error) {
	args, shown, err := r.pullArguments()
	if err != nil {
		return chart{}, err
	}
	archive, err := once(&b.downloads, fmt.Sprintf("%q", args), func() ([]byte, error) {
		cache, err := os.UserCacheDir()
		if err != nil {
			return nil, because("set XDG_CACHE_HOME", "there is no directory for the cache of charts")
		}
		file := filepath.Join(cache, "krm-harness", "charts", fmt.Sprintf("%.16x.tgz", sha256.Sum256(fmt.Appendf(nil, "%q", args))))
		_, inexact := version.ParseSemantic(r.version)
		switch {
		case !b.options.Fetch && !exists(file):
			return nil, because("pass --fetch to download it", "the chart %s is remote, and not in the cache", shown)
		case b.options.Fetch && (!exists(file) || inexact != nil && !strings.Contains(r.repository, "@sha256:")):
			if err := b.pull(ctx, args, shown, file); err != nil {
				return nil, err
			}
		}
		return os.ReadFile(file)
	})
	if err != nil {
		return chart{}, err
	}
	c, err := unpack(archive)
	if err != nil {
		return c, because("delete krm-harness/charts in your cache directory", "the archive of the chart %s cannot be read: %v", shown, err)
	}
	return c, nil
}

// pull downloads beside the file and then renames, so that the cache never holds a part of a chart.
func (b *Builder) pull(ctx context.Context, args []string, shown, file string) error {
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	dir, err := os.MkdirTemp(filepath.Dir(file), "pull-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	if _, err := helm(ctx, dir, "fetch the chart "+shown, append([]string{"pull"}, args...)); err != nil {
		return err
	}
	pulled, err := os.ReadDir(dir)
	if err != nil || len(pulled) != 1 {
		return cmp.Or(err, because("", "helm gave no archive for the chart %s", shown))
	}
	return os.Rename(filepath.Join(dir, pulled[0].Name()), file)
}

func unpack(archive []byte) (chart, error) {
	c := chart{files: map[string][]byte{}}
	unzipped, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		return c, err
	}
	for entries, size := tar.NewReader(io.LimitReader(unzipped, maxFileBytes)), int64(0); ; {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return c, nil
		} else if err != nil {
			return c, err
		}
		if size += header.Size; size > maxFileBytes {
			return c, errors.New("it has more than 100 MiB")
		}
		if _, name, _ := strings.Cut(header.Name, "/"); header.Typeflag == tar.TypeReg && filepath.IsLocal(name) {
			if c.files[name], err = io.ReadAll(entries); err != nil {
				return c, err
			}
		}
	}
}
