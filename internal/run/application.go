package run

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/krm-harness/krm-harness/fn"
	"github.com/krm-harness/krm-harness/internal/text"
)

// application is what a run tries. Any part may be unknown.
type application struct {
	// Repository is the path of the base's Git remote, and Path the base's place in it or, outside Git, on its machine.
	Repository string `json:"repository,omitempty"`
	Path       string `json:"path,omitempty"`
	// Sources are the namespaces that the base's workloads are in.
	Sources []string `json:"sources,omitempty"`
	// Workloads are those of the last push, as Kind/name.
	Workloads []string `json:"workloads,omitempty"`
}

// continues reports whether a push is the next of an earlier one. A pull request may rename its workloads or move its
// manifests, so one of the two must stay. A source namespace alone may hold many applications.
func (a application) continues(earlier application) bool {
	shares := func(a, b []string) bool {
		return slices.ContainsFunc(a, func(s string) bool { return slices.Contains(b, s) })
	}
	bothInGit := a.Repository != "" && earlier.Repository != ""
	if bothInGit && a.Repository != earlier.Repository ||
		len(a.Sources) > 0 && len(earlier.Sources) > 0 && !shares(a.Sources, earlier.Sources) {
		return false
	}
	return len(earlier.Workloads) == 0 || shares(a.Workloads, earlier.Workloads) || a.Path == earlier.Path && (bothInGit || a.Path != "")
}

func (a application) String() string {
	words := cmp.Or(text.List(a.Workloads), "a base")
	if len(a.Sources) > 0 {
		words += " in " + text.List(a.Sources)
	}
	if a.Repository != "" {
		words += ", from " + strings.Trim(a.Repository+"/"+a.Path, "/")
	}
	return words
}

func git(ctx context.Context, dir string, args ...string) (string, error) {
	out, err := exec.CommandContext(ctx, "git", append([]string{"--no-optional-locks", "-C", dir}, args...)...).Output()
	if err != nil {
		return "", err
	}
	return strings.TrimSpace(string(out)), nil
}

// directoryOf returns the directory of a base, which for a stream is the working directory.
func directoryOf(base []fn.Source) string {
	if len(base) == 0 || base[0].Reader != nil {
		return "."
	}
	if info, err := os.Stat(base[0].Path); err == nil && info.IsDir() {
		return base[0].Path
	}
	return filepath.Dir(base[0].Path)
}

// gitHead returns the commit of the repository that holds the base, or else the working directory.
func gitHead(ctx context.Context, base []fn.Source) (sha string, uncommitted bool, _ error) {
	for _, dir := range []string{directoryOf(base), "."} {
		if sha, err := git(ctx, dir, "rev-parse", "--verify", "HEAD"); err == nil {
			changes, _ := git(ctx, dir, "status", "--porcelain", "--untracked-files=no")
			return sha, changes != "", nil
		}
	}
	return "", false, cmp.Or(ctx.Err(), errors.New("`git rev-parse HEAD` names no commit here or at the base: pass a full id as --sha"))
}

// remoteHost matches what differs between the URLs of one repository, and may hold a token.
var remoteHost = regexp.MustCompile(`^([a-z+]+://[^/]*|[^/]*:)/*|(\.git)?/*(\?.*)?$`)

// locateBase asks Git where the base is from. A repository with no remote goes by its first commit, which a shallow clone lacks.
func locateBase(ctx context.Context, base []fn.Source) (a application) {
	dir := directoryOf(base)
	if remote, _ := git(ctx, dir, "config", "--get", "remote.origin.url"); remote != "" {
		a.Repository = strings.ToLower(remoteHost.ReplaceAllString(remote, ""))
	} else if shallow, _ := git(ctx, dir, "rev-parse", "--is-shallow-repository"); shallow == "false" {
		a.Repository, _ = git(ctx, dir, "rev-list", "--max-parents=0", "--first-parent", "HEAD")
	}
	named := len(base) > 0 && base[0].Reader == nil
	if a.Repository != "" {
		if a.Path, _ = git(ctx, dir, "rev-parse", "--show-prefix"); named && dir != base[0].Path {
			a.Path += filepath.Base(base[0].Path)
		}
	} else if named {
		a.Path, _ = filepath.Abs(base[0].Path)
	}
	return a
}
