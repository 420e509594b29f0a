// Package report prints a Report, with one file for each format.
package report

import (
	"bytes"
	"fmt"
	"io"
	"strings"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
)

// Options says how to print.
type Options struct {
	// Title names the command that made the report.
	Title string
	// Color allows terminal colours in the text format.
	Color bool
	// Explain adds to the text format what does not bear on the verdict.
	Explain bool
}

// Formats returns the names that Write takes.
func Formats() []string { return []string{"github", "html", "json", "junit", "markdown", "text"} }

// Write prints the report of one command.
func Write(w io.Writer, format string, r *v1alpha1.Report, options Options) error {
	return emit(w, func(out *bytes.Buffer) error {
		switch format {
		case "text":
			writeText(out, r, options)
			return nil
		case "github":
			writeAnnotations(out, r)
			writeText(out, r, options)
			return nil
		case "json":
			return writeJSON(out, r)
		case "junit":
			return suiteOf(r, options).write(out)
		case "markdown":
			return pageOf(r, options).writeMarkdown(out)
		case "html":
			return pageOf(r, options).writeHTML(out)
		}
		return unknownFormat(format)
	})
}

func unknownFormat(format string) error {
	return fmt.Errorf("unknown format %q: use one of %s", format, strings.Join(Formats(), ", "))
}

// emit prints in one write, so that an error leaves no part of a report.
func emit(w io.Writer, format func(*bytes.Buffer) error) error {
	var out bytes.Buffer
	if err := format(&out); err != nil {
		return fmt.Errorf("formatting the report: %w", err)
	}
	if _, err := out.WriteTo(w); err != nil {
		return fmt.Errorf("writing the report: %w", err)
	}
	return nil
}
