package snapshot

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/krm-harness/krm-harness/internal/load"
	"github.com/krm-harness/krm-harness/internal/redact"
	"github.com/krm-harness/krm-harness/internal/text"
)

// sideFiles holds the text of the files beside the lists, by clean path.
type sideFiles map[string]string

// largestSideFile is far above any error text or environment.
const largestSideFile = 16 << 20

// around has read load the lists among some sources, and takes in the side files that it passes. The lists of failed
// exports are skipped: kubectl prints an empty list when it is refused, and may have been cut off anywhere.
func (s sideFiles) around(sources []load.Source, read func(lists []load.Source, skip load.Skip) error) error {
	var errs []error
	for _, source := range sources {
		if source.Reader != nil && isSideFile(source.Path) {
			errs = append(errs, s.readFrom(source.Path, source.Reader))
		}
	}
	unusable := func(file string) bool { return isSideFile(file) || s.outcomeOf(stem(file)).failure != "" }
	lists := slices.DeleteFunc(slices.Clone(sources), func(source load.Source) bool { return source.Reader != nil && unusable(source.Path) })
	if err := read(lists, func(file string) bool {
		if isSideFile(file) {
			errs = append(errs, s.read(file))
		} else {
			errs = append(errs, s.read(stem(file)+CodeSuffix), s.read(stem(file)+ErrorSuffix), s.read(filepath.Join(filepath.Dir(file), ScopeFile)))
		}
		return unusable(file)
	}); err != nil {
		return err
	}
	return errors.Join(errs...)
}

// read passes over a file that is not there, or is known already.
func (s sideFiles) read(file string) error {
	if _, known := s[filepath.Clean(file)]; known {
		return nil
	} else if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	opened, err := os.Open(file)
	if err != nil {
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
	notFoundLine = text.Pattern(`^Error from server \(NotFound\): (\S+) "([^"]+)" not found$`)
	// PowerShell names the program first.
	errorLine   = text.Pattern(`^(\S+ : )?((?i:error)\b|The connection to the server|Unable to connect)`)
	colour      = text.Pattern(`\x1b\[[0-9;]*m`)
	warningLine = text.Pattern(`^(Warning: |[IW]\d{4} |No resources found|$)`)
	refusedKind = text.Pattern(`\(Forbidden\): (\S+) (?:"[^"]+" )?is forbidden`)
)

// outcomeOf reads the exit code and the errors of the export with a stem.
func (s sideFiles) outcomeOf(exportStem string) outcome {
	var result outcome
	var complaints []string
	for line := range strings.Lines(s[exportStem+ErrorSuffix]) {
		line = strings.TrimSpace(colour().ReplaceAllString(line, ""))
		if match := notFoundLine().FindStringSubmatch(line); match != nil {
			result.notFound = append(result.notFound, Listing{Kind: ParseKind(match[1]), Name: match[2]})
		} else if !warningLine().MatchString(line) {
			complaints = append(complaints, line)
		}
	}
	written, recorded := s[exportStem+CodeSuffix]
	code, err := strconv.Atoi(strings.TrimSpace(written))
	switch {
	case recorded && err != nil:
		return outcome{failure: filepath.Base(exportStem) + CodeSuffix + " holds no exit code"}
	case recorded && code == 0, !recorded && !slices.ContainsFunc(complaints, errorLine().MatchString):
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
	if match := refusedKind().FindStringSubmatch(s[exportStem+ErrorSuffix]); match != nil && !kind.Recognized() {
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
