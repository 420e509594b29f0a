package report

import (
	"bytes"
	"fmt"
	"io"
	"strings"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/text"
)

// color is an ANSI graphic rendition.
type color string

const (
	red    color = "31"
	green  color = "32"
	yellow color = "33"
	cyan   color = "36"
	dim    color = "2"
)

func (o Options) paint(c color, s string) string {
	if !o.Color || s == "" {
		return s
	}
	return "\x1b[" + string(c) + "m" + s + "\x1b[0m"
}

var severityColors = map[v1alpha1.Severity]color{
	v1alpha1.SeverityError:       red,
	v1alpha1.SeverityUnknown:     yellow,
	v1alpha1.SeverityProgressing: cyan,
	v1alpha1.SeverityWarning:     yellow,
	v1alpha1.SeverityInfo:        dim,
}

func writeText(out *bytes.Buffer, r *v1alpha1.Report, o Options) {
	if r.Proof != nil {
		writeProofText(out, r.Proof, o)
	}
	if r.CheckResult != nil {
		writeCheckText(out, r.CheckResult, o)
	}
	writeFindings(out, r.Findings, o)
	if out.Len() > 0 && !bytes.HasSuffix(out.Bytes(), []byte("\n\n")) {
		out.WriteByte('\n')
	}
	verdict, c := outcome(r)
	fmt.Fprintf(out, "%s: %s%s\n", o.Title, o.paint(c, verdict), tally(r.Findings))
}

// outcome is the one word that sums a report up.
func outcome(r *v1alpha1.Report) (string, color) {
	switch {
	case r.OK:
		return "pass", green
	case r.ExitCode() == v1alpha1.ExitFailed:
		return "fail", red
	case finding.Has(r.Findings, v1alpha1.SeverityProgressing) && !finding.Has(r.Findings, v1alpha1.SeverityUnknown):
		return "progressing", cyan
	}
	return "cannot tell", yellow
}

func tally(findings []v1alpha1.Finding) string {
	counts := map[v1alpha1.Severity]int{}
	for _, f := range findings {
		counts[f.Severity]++
	}
	var parts []string
	for _, severity := range []v1alpha1.Severity{v1alpha1.SeverityError, v1alpha1.SeverityUnknown, v1alpha1.SeverityWarning} {
		if n := counts[severity]; n > 0 {
			parts = append(parts, text.Count(n, string(severity)))
		}
	}
	if len(parts) == 0 {
		return ""
	}
	return " (" + strings.Join(parts, ", ") + ")"
}

// Findings prints only findings, as diagnostics beside a command's data.
func Findings(w io.Writer, findings []v1alpha1.Finding, o Options) error {
	var out bytes.Buffer
	writeFindings(&out, findings, o)
	_, err := out.WriteTo(w)
	return err
}

func writeFindings(out *bytes.Buffer, findings []v1alpha1.Finding, o Options) {
	for _, g := range grouped(findings) {
		f := g[0]
		line, places := headline(f), []string{location(f)}
		if len(g) > 1 {
			line, places = fmt.Sprintf("%d times: %s", len(g), f.Message), g.places()
		}
		fmt.Fprintf(out, "%s [%s] %s\n", o.paint(severityColors[f.Severity], string(f.Severity)), f.Rule, text.Printable(line))
		writeLog(out, f.Log)
		for _, at := range places {
			if at != "" {
				fmt.Fprintf(out, "  at:  %s\n", text.Printable(at))
			}
		}
		if f.Fix != "" {
			fmt.Fprintf(out, "  fix: %s\n", text.Printable(f.Fix))
		}
	}
}

func writeLog(out *bytes.Buffer, log string) {
	for _, line := range printableLines(log) {
		fmt.Fprintf(out, "  | %s\n", line)
	}
}

func headline(f v1alpha1.Finding) string {
	if f.Resource == nil {
		return f.Message
	}
	return f.Resource.String() + ": " + f.Message
}

func location(f v1alpha1.Finding) string {
	position := finding.Place{File: f.File, Line: f.Line}.Position()
	if position == "" || f.Field == "" {
		return position + f.Field
	}
	return position + ", " + f.Field
}
