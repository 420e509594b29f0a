// Package report prints a Report, with one file for each format.
package report

import (
	"bytes"
	"fmt"
	"io"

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

// Write prints the report of one command, in one write, so that an error leaves no part of it.
func Write(w io.Writer, format string, r *v1alpha1.Report, o Options) (err error) {
	var out bytes.Buffer
	switch format {
	case "github":
		writeAnnotations(&out, r)
		fallthrough
	case "text":
		writeText(&out, r, o)
	case "json":
		err = writeJSON(&out, r)
	case "junit":
		err = suiteOf(r, o).write(&out)
	default:
		err = pageOf(r, o).write(&out, format)
	}
	return emit(w, &out, err)
}

// WriteRun prints the report of a whole run, as text, junit, markdown or html.
func WriteRun(w io.Writer, format string, r *v1alpha1.RunReport) (err error) {
	var out bytes.Buffer
	switch format {
	case "text":
		writeRunText(&out, r)
	case "junit":
		err = runSuite(r).write(&out)
	default:
		err = runPage(r).write(&out, format)
	}
	return emit(w, &out, err)
}

func (p *page) write(out *bytes.Buffer, format string) error {
	switch format {
	case "markdown":
		p.writeMarkdown(out)
		return nil
	case "html":
		return p.writeHTML(out)
	}
	return fmt.Errorf("unknown format %q", format)
}

func emit(w io.Writer, out *bytes.Buffer, err error) error {
	if err == nil {
		_, err = out.WriteTo(w)
	}
	if err != nil {
		return fmt.Errorf("writing the report: %w", err)
	}
	return nil
}
