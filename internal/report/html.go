package report

import (
	"bytes"
	_ "embed"
	"fmt"
	"html/template"
	"slices"
	"strings"

	"github.com/krm-harness/krm-harness/internal/text"
)

//go:embed page.html.tmpl
var pageTemplate string

// tones colours the words that are a judgement.
var tones = map[string]string{
	"pass": "good", "passed": "good", "fits": "good", "healthy": "good",
	"fail": "bad", "failed": "bad", "does-not-fit": "bad", "error": "bad",
	"at-risk": "unsure", "unknown": "unsure", "progressing": "unsure", "warning": "unsure", "interrupted": "unsure",
}

// judgements are the columns that hold such a word.
var judgements = []string{"Verdict", "Health", "Result", "Before", "After"}

func (p *page) writeHTML(out *bytes.Buffer) error {
	layout, err := template.New("page").Funcs(template.FuncMap{
		"text":   text.Printable,
		"lines":  func(s string) string { return strings.Join(printableLines(s), "\n") },
		"yaml":   patchesYAML,
		"both":   func(words []string) string { return strings.Join(words, " and ") },
		"tone":   func(word any) string { return tones[strings.ToLower(fmt.Sprint(word))] },
		"judges": func(column string) bool { return slices.Contains(judgements, column) },
	}).Parse(pageTemplate)
	if err != nil {
		return err
	}
	return layout.Execute(out, p)
}
