package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/krm-harness/krm-harness/internal/text"
)

func writeJSON(out *bytes.Buffer, value any) error {
	data, err := JSON(value)
	out.Write(data)
	return err
}

// JSON returns a value in the indented form of all JSON that the tool prints.
func JSON(value any) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return inert(out.Bytes()), err
}

// inert respells what a terminal or a CI log would act on. All of it stands inside strings, so no value changes.
func inert(data []byte) []byte {
	out := make([]byte, 0, len(data))
	for _, r := range string(text.LogCommand.ReplaceAll(data, []byte(`#\u0023$1`))) {
		if r == '\n' || unicode.IsGraphic(r) {
			out = utf8.AppendRune(out, r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			out = fmt.Appendf(out, `\u%04x`, unit)
		}
	}
	return out
}
