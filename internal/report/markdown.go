package report

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"

	"github.com/krm-harness/krm-harness/internal/text"
)

// mostBytes keeps a report inside the 65,536 characters of a pull request comment.
const mostBytes = 60_000

func (p *page) writeMarkdown(out *bytes.Buffer) error {
	fmt.Fprintf(out, "## krm-harness %s: %s%s\n", escapeMarkdown(p.Title), p.Verdict, p.Tally)
	if len(p.Facts) > 0 {
		out.WriteByte('\n')
	}
	for _, f := range p.Facts {
		fmt.Fprintf(out, "- %s: **%s**\n", f.Name, escapeMarkdown(f.Value))
	}
	for i, s := range p.Sections {
		// Each section gets an equal share of what those before it have left.
		s.writeMarkdown(out, out.Len()+(mostBytes-out.Len())/(len(p.Sections)-i))
	}
	return nil
}

func (s section) writeMarkdown(out *bytes.Buffer, end int) {
	fmt.Fprintf(out, "\n### %s\n", s.Title)
	if len(s.Rows) > 0 {
		fmt.Fprintf(out, "\n| %s |\n|%s\n", strings.Join(s.Header, " | "), strings.Repeat("---|", len(s.Header)))
	}
	var parts []string
	for _, row := range s.Rows {
		var line strings.Builder
		for _, cell := range row {
			line.WriteString("| " + escapeMarkdown(cell) + " ")
		}
		parts = append(parts, line.String()+"|\n")
	}
	for _, l := range s.Listings {
		// Unlike a fence, an indent cannot be closed by the text inside it.
		parts = append(parts, fmt.Sprintf("\n**%s**\n", escapeMarkdown(l.Caption))+indented(l.Text))
	}
	for i, part := range parts {
		if out.Len()+len(part) > end {
			fmt.Fprintf(out, "\n%s: see the JSON report.\n", text.Count(len(parts)-i, "more row"))
			return
		}
		out.WriteString(part)
	}
}

func indented(s string) string {
	if s == "" {
		return ""
	}
	return "\n    " + strings.Join(printableLines(s), "\n    ") + "\n"
}

var (
	markdownEscaper = strings.NewReplacer(
		"&", "&amp;", "<", "&lt;", ">", "&gt;", `\`, `\\`, "`", "\\`", "*", `\*`, "_", `\_`, "[", `\[`, "]", `\]`,
		"|", `\|`, "~", `\~`, "$", `\$`, "://", `\://`, "www.", `www\.`,
	)
	// Forges turn @name and #1 into notifications and links, even when escaped.
	reference = regexp.MustCompile(`(^|\W)(@)|(#)`)
)

// escapeMarkdown makes text show as itself in a table cell.
func escapeMarkdown(s string) string {
	return reference.ReplaceAllString(markdownEscaper.Replace(text.Printable(s)), "$1$2$3&#8203;")
}
