package check

import (
	"encoding/base64"
	"strings"

	"cel.dev/cel-go/cel"

	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/redact"
	"github.com/krm-harness/krm-harness/internal/refs"
	"github.com/krm-harness/krm-harness/internal/text"
)

// secretDecides tests an assertion on a Secret's own values and, in place of those
// that an export hid, on guesses. It returns false if that gives no result, and
// keeps the error to itself, since it may quote a value.
func (c *checker) secretDecides(a assertion, program cel.Program, o *manifest.Object) bool {
	try := func(value func(key, own string) string) any {
		content := asExported(o)
		for _, field := range []string{"data", "stringData"} {
			entries, _ := content[field].(map[string]any)
			for key := range entries {
				entries[key] = value(key, o.Get(field, key).String())
			}
		}
		if result, _, err := program.Eval(map[string]any{"object": content}); err == nil {
			return result.Value()
		}
		return nil
	}
	entries := refs.Entries(o)
	holds, decided := try(func(_, own string) string { return own }).(bool)
	for _, guess := range guesses(a.Expression) {
		other, alsoDecided := try(func(key, own string) string {
			if entries[key] != redact.Marker {
				return own
			}
			return strings.ReplaceAll(guess, keyPlaceholder, base64.StdEncoding.EncodeToString([]byte(key)))
		}).(bool)
		if decided && alsoDecided && other != holds {
			c.reportFix(finding.EvidenceMissing, o.Get().Place(),
				"cannot tell whether assertion "+a.Name+" holds: it depends on a Secret's value, which the export does not have",
				"check with --live")
			return true
		}
	}
	if decided && !holds {
		c.reportFalse(a, o)
	}
	return decided
}

const keyPlaceholder = "\x00"

var stringLiteral = text.Pattern(`'[^']*'|"[^"]*"`)

// guesses returns values that a hidden one may have, and that an expression is
// likely to tell apart: its own strings, a short and a long one, and one for each key.
func guesses(expression string) []string {
	values := []string{"eA==", strings.Repeat("eHh4", 4096), keyPlaceholder}
	for _, literal := range stringLiteral().FindAllString(expression, -1) {
		if text := literal[1 : len(literal)-1]; text != "" {
			values = append(values, text)
		}
	}
	return values
}
