package report

import (
	"bytes"
	"fmt"
	"io"
	"strings"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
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

// writeText gives the verdict, then each cause once with its fix, and stops.
func writeText(out *bytes.Buffer, r *v1alpha1.Report, o Options) {
	verdict, c := outcome(r)
	fmt.Fprintf(out, "%s: %s%s\n", o.Title, o.paint(c, verdict), text.Printable(subtitle(r)))
	if r.Baseline != nil {
		writeComparisonText(out, r.Baseline, o)
	}
	if r.Proof != nil && (r.Baseline == nil || o.Explain) {
		writeVerdicts(out, r.Proof, o)
	}
	shown, old := splitOld(r.Findings)
	if o.Explain {
		shown = append(shown, old...)
	}
	paragraph(out, func(out *bytes.Buffer) { writeCauses(out, causesOf(shown, r.Proof), o) })
	if r.Proof != nil {
		writeProofDetail(out, r, o)
	}
	if r.CheckResult != nil {
		writeCheckText(out, r.CheckResult, o)
	}
}

// paragraph puts an empty line before what write prints, if it prints anything.
func paragraph(out *bytes.Buffer, write func(*bytes.Buffer)) {
	var part bytes.Buffer
	if write(&part); part.Len() > 0 {
		fmt.Fprintf(out, "\n%s", &part)
	}
}

// Findings prints only findings, as diagnostics beside a command's data.
func Findings(w io.Writer, findings []v1alpha1.Finding, o Options) error {
	var out bytes.Buffer
	writeCauses(&out, causesOf(findings, nil), o)
	_, err := out.WriteTo(w)
	return err
}

func writeCauses(out *bytes.Buffer, causes []cause, o Options) {
	for _, c := range causes {
		line := joinSet(": ", c.Subject, strings.Join(c.Scenarios, " and "), c.Message)
		fmt.Fprintf(out, "%s [%s] %s\n", o.paint(severityColors[c.Severity], string(c.Severity)), c.Rule, text.Printable(line))
		writeLog(out, c.Log)
		writeLabelled(out, "at: ", c.Places...)
		writeLabelled(out, "fix:", c.Fix)
		for _, patch := range c.Patches {
			writeLabelled(out, "    ", patchLine(patch))
		}
		writeLabelled(out, "or: ", c.Others...)
	}
}

func writeLabelled(out *bytes.Buffer, label string, lines ...string) {
	for _, line := range lines {
		if line != "" {
			fmt.Fprintf(out, "  %s %s\n", label, text.Printable(line))
		}
	}
}

func writeLog(out *bytes.Buffer, log string) {
	for _, line := range printableLines(log) {
		fmt.Fprintf(out, "  | %s\n", line)
	}
}
