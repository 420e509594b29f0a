// Package scaffold writes a first, commented Qualification.
package scaffold

import (
	"bytes"
	_ "embed"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/image"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/text"
)

//go:embed qualification.yaml.tmpl
var qualification string

// Write returns the Qualification for a survey.
func Write(survey *Survey, inventoryFiles []string) ([]byte, error) {
	functions := template.FuncMap{"yaml": scalar, "comment": text.Printable, "pinned": pinned}
	page, err := template.New("").Funcs(functions).Parse(qualification)
	if err != nil {
		return nil, err
	}
	has := func(rule *finding.Rule) bool {
		return slices.ContainsFunc(survey.Findings, func(f finding.Finding) bool { return f.Rule == rule.ID })
	}
	var out bytes.Buffer
	err = page.Execute(&out, struct {
		*Survey
		InventoryFiles      []string
		Unbounded, Insecure bool
	}{survey, inventoryFiles, has(finding.QuotaUnbounded), has(finding.PodSecurityRefused)})
	return out.Bytes(), err
}

// pinned gives a reference without a digest a placeholder for one.
func pinned(ref string) string {
	if image.CheckPinned(ref) == nil {
		return ref
	}
	return ref + "@sha256:REPLACE_ME"
}

var plain = text.Pattern(`^[A-Za-z0-9./_][A-Za-z0-9./_@:-]*$`)

// scalar writes text from a base so that it stays one YAML string.
func scalar(s string) string {
	if plain().MatchString(s) && !strings.HasSuffix(s, ":") && manifest.StringNode(s).Style == 0 {
		return s
	}
	return strconv.Quote(s)
}
