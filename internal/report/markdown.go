package report

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/krm-harness/krm-harness/internal/text"
)

// mostBytes keeps a report inside the 65,536 characters of a pull request comment.
const mostBytes = 60_000

func (p *page) writeMarkdown(out *bytes.Buffer) {
	fmt.Fprintf(out, "## krm-harness %s: %s%s\n", escapeMarkdown(p.Title), p.Verdict, escapeMarkdown(p.Tally))
	if len(p.Facts) > 0 {
		out.WriteByte('\n')
	}
	for _, f := range p.Facts {
		fmt.Fprintf(out, "- **%s:** %s\n", f.Name, escapeMarkdown(shorten(f.Value)))
	}
	// What is folded gets only the room that the rest has left, less a heading for each later section.
	const heading = 400
	for i, s := range p.Sections {
		later := len(p.Sections) - i - 1
		room := mostBytes - out.Len() - heading*later
		if s.Folded {
			room /= later + 1
		} else if later > 0 {
			room -= room / 3
		}
		s.writeMarkdown(out, out.Len()+room)
	}
}

// shorten keeps a fact, which is never left out, from filling the comment.
func shorten(s string) string {
	const most = 1000
	if runes := []rune(s); len(runes) > most {
		return string(runes[:most]) + "…"
	}
	return s
}

func (s section) writeMarkdown(out *bytes.Buffer, end int) {
	if s.Folded {
		fmt.Fprintf(out, "\n<details><summary>%s</summary>\n", s.Title)
		defer out.WriteString("\n</details>\n")
	} else {
		fmt.Fprintf(out, "\n### %s\n", s.Title)
	}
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
	for _, c := range s.Cards {
		parts = append(parts, c.markdown())
	}
	for _, l := range s.Listings {
		// Unlike a fence, an indent cannot be closed by the text inside it.
		parts = append(parts, fmt.Sprintf("\n**%s**\n", escapeMarkdown(l.Caption))+indented(l.Text))
	}
	for i, part := range parts {
		if out.Len()+len(part) > end {
			fmt.Fprintf(out, "\n%d more: see the JSON report.\n", len(parts)-i)
			return
		}
		out.WriteString(part)
	}
}

// markdown writes a card. Each listing follows a paragraph, since an indent below a list would join that list.
func (c cause) markdown() string {
	heading := cmp.Or(c.Subject, c.Rule)
	if len(c.Places) > 1 {
		heading = c.Rule + ", " + c.Subject
	}
	card := fmt.Sprintf("\n#### %s\n\n%s: %s\n", escapeMarkdown(heading),
		joinSet(", ", "**"+string(c.Severity)+"** "+escapeMarkdown(c.Rule),
			escapeMarkdown(strings.Join(c.Scenarios, " and "))), escapeMarkdown(c.Message))
	card += indented(c.Log)
	labelled := func(label string, lines ...string) {
		if line := joinSet("; ", lines...); line != "" {
			card += fmt.Sprintf("\n**%s:** %s\n", label, escapeMarkdown(line))
		}
	}
	labelled("Fix", c.Fix)
	card += indented(patchesYAML(c.Patches))
	for _, other := range c.Others {
		labelled("Or", other)
	}
	labelled("At", c.Places...)
	return card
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
