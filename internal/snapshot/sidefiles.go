package snapshot

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/krm-harness/krm-harness/internal/load"
	"github.com/krm-harness/krm-harness/internal/redact"
)

// sideFiles holds the text of the files beside the lists, by clean path.
type sideFiles map[string]string

// largestSideFile is far above any error text or environment.
const largestSideFile = 16 << 20

// collect reads the side files of the sources, and returns the sources that hold objects.
func (s sideFiles) collect(sources []load.Source) ([]load.Source, error) {
	var lists []load.Source
	var errs []error
	for _, source := range sources {
		switch info, err := os.Stat(source.Path); {
		case isSideFile(source.Path) && source.Reader != nil:
			errs = append(errs, s.readFrom(source.Path, source.Reader))
			continue
		case source.Reader != nil || err != nil: // the loader says what is wrong with a path
		case info.IsDir():
			errs = append(errs, s.readDirectory(source.Path, map[string]bool{}))
		case isSideFile(source.Path):
			errs = append(errs, s.read(source.Path))
			continue
		default:
			errs = append(errs, s.read(stem(source.Path)+CodeSuffix), s.read(stem(source.Path)+ErrorSuffix),
				s.read(filepath.Join(filepath.Dir(source.Path), ScopeFile)))
		}
		lists = append(lists, source)
	}
	return lists, errors.Join(errs...)
}

// withoutFailed keeps the loader from the lists of failed exports: kubectl prints
// an empty list when it is refused, and may have been cut off anywhere.
func (s sideFiles) withoutFailed(sources []load.Source) (load.Skip, []load.Source) {
	unusable := func(file string) bool { return isSideFile(file) || s.outcomeOf(stem(file)).failure != "" }
	return unusable, slices.DeleteFunc(sources, func(source load.Source) bool { return unusable(source.Path) })
}

// readDirectory goes where the loader goes: through symbolic links, and not into hidden entries.
func (s sideFiles) readDirectory(dir string, visited map[string]bool) error {
	resolved, err := filepath.EvalSymlinks(dir)
	if err != nil || visited[resolved] {
		return err
	}
	visited[resolved] = true
	entries, err := os.ReadDir(dir)
	errs := []error{err}
	for _, entry := range entries {
		file := filepath.Join(dir, entry.Name())
		switch info, err := os.Stat(file); {
		case strings.HasPrefix(entry.Name(), ".") || err != nil:
		case info.IsDir():
			errs = append(errs, s.readDirectory(file, visited))
		case info.Mode().IsRegular() && isSideFile(file):
			errs = append(errs, s.read(file))
		}
	}
	return errors.Join(errs...)
}

func (s sideFiles) read(file string) error {
	opened, err := os.Open(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer opened.Close()
	return s.readFrom(file, opened)
}

func (s sideFiles) readFrom(file string, r io.Reader) error {
	// PowerShell redirects as UTF-16, with a byte order mark.
	data, err := io.ReadAll(transform.NewReader(io.LimitReader(r, largestSideFile), unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return fmt.Errorf("reading %s: %w", file, err)
	}
	s[filepath.Clean(file)] = strings.ReplaceAll(string(data), "\r\n", "\n")
	return nil
}

// outcome is what the side files say of one export.
type outcome struct {
	// failure is empty if the export can be relied on.
	failure string
	// notFound lists the objects that the server was asked for and did not have.
	notFound []Listing
}

var (
	notFoundLine = regexp.MustCompile(`^Error from server \(NotFound\): (\S+) "([^"]+)" not found$`)
	// PowerShell names the program first.
	errorLine   = regexp.MustCompile(`^(\S+ : )?((?i:error)\b|The connection to the server|Unable to connect)`)
	colour      = regexp.MustCompile(`\x1b\[[0-9;]*m`)
	warningLine = regexp.MustCompile(`^(Warning: |[IW]\d{4} |No resources found|$)`)
	refusedKind = regexp.MustCompile(`\(Forbidden\): (\S+) (?:"[^"]+" )?is forbidden`)
)

// outcomeOf reads the exit code and the errors of the export with a stem.
func (s sideFiles) outcomeOf(exportStem string) outcome {
	var result outcome
	var complaints []string
	for line := range strings.Lines(s[exportStem+ErrorSuffix]) {
		line = strings.TrimSpace(colour.ReplaceAllString(line, ""))
		if match := notFoundLine.FindStringSubmatch(line); match != nil {
			result.notFound = append(result.notFound, Listing{Kind: ParseKind(match[1]), Name: match[2]})
		} else if !warningLine.MatchString(line) {
			complaints = append(complaints, line)
		}
	}
	written, recorded := s[exportStem+CodeSuffix]
	code, err := strconv.Atoi(strings.TrimSpace(written))
	switch {
	case recorded && err != nil:
		return outcome{failure: filepath.Base(exportStem) + CodeSuffix + " holds no exit code"}
	case recorded && code == 0, !recorded && !slices.ContainsFunc(complaints, errorLine.MatchString):
	case len(complaints) > 0:
		return outcome{failure: QuoteError(complaints[len(complaints)-1])}
	case len(result.notFound) == 0:
		return outcome{failure: "exit code " + strconv.Itoa(code)}
	}
	return result
}

// QuoteError shortens a line of another program's errors. From a brace on, it
// may be printing an object.
func QuoteError(line string) string {
	const longest = 300
	line = redact.URLs(line)
	if i := strings.IndexAny(line, "{["); i >= 0 {
		line = line[:i] + "…"
	}
	return fmt.Sprintf("%.*s", longest, line)
}

// failedKind returns what a failed export was of, by its name or else by the server's refusal.
func (s sideFiles) failedKind(exportStem string) Kind {
	kind := ParseKind(filepath.Base(exportStem))
	if match := refusedKind.FindStringSubmatch(s[exportStem+ErrorSuffix]); match != nil && !kind.Recognized() {
		return ParseKind(match[1])
	}
	return kind
}

// exports returns the stems of the exports that have an exit code or errors.
func (s sideFiles) exports() []string {
	var stems []string
	for file := range s {
		if extension := filepath.Ext(file); (extension == CodeSuffix || extension == ErrorSuffix) && filepath.Base(stem(file)) != scriptProbe {
			stems = append(stems, stem(file))
		}
	}
	slices.Sort(stems)
	return slices.Compact(stems)
}
