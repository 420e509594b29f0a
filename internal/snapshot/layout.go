// Package snapshot knows how an export is laid out, and what its objects and their absence are evidence of.
package snapshot

import (
	"path/filepath"
	"slices"
	"strings"
)

// The files that stand beside an export's lists.
const (
	// CodeSuffix and ErrorSuffix replace a list's extension, for the exit code
	// and the standard error of the command that wrote it.
	CodeSuffix  = ".rc"
	ErrorSuffix = ".err"
	// ScopeFile names the namespaces that its directory was exported from, one to a line.
	ScopeFile = "scope.txt"
	// AllNamespaces is the line for every namespace.
	AllNamespaces = "*"
	// ProbesFile holds a JSON list of Probe.
	ProbesFile = "pod-env.probes"

	// A script's probe is the output of env, with its exit code and the pod's name.
	scriptProbe       = "pod-env"
	scriptProbeOutput = scriptProbe + ".out"
	scriptProbePod    = "pod-name.txt"
)

func isSideFile(file string) bool {
	extension := filepath.Ext(file)
	return extension == CodeSuffix || extension == ErrorSuffix ||
		slices.Contains([]string{ScopeFile, ProbesFile, scriptProbeOutput, scriptProbePod}, filepath.Base(file))
}

// stem returns a file's path without its extension, which its side files share.
func stem(file string) string {
	file = strings.TrimSuffix(filepath.Clean(file), ".gz")
	return strings.TrimSuffix(file, filepath.Ext(file))
}

// namedKind returns the kind that a file's name suggests.
func namedKind(file string) Kind { return ParseKind(filepath.Base(stem(file))) }
