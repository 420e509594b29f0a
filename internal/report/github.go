package report

import (
	"bytes"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/text"
)

// A runner undoes these in a workflow command's message, and in its properties.
var (
	messageEscaper  = strings.NewReplacer("%", "%25", "\n", "%0A")
	propertyEscaper = strings.NewReplacer("%", "%25", ":", "%3A", ",", "%2C")
)

// writeAnnotations makes GitHub Actions show each problem at its line. Notes, and what the baseline has too, get none.
func writeAnnotations(out *bytes.Buffer, r *v1alpha1.Report) {
	for _, f := range r.Findings {
		if f.Preexisting || f.Severity == v1alpha1.SeverityInfo {
			continue
		}
		level, place := "warning", ""
		if f.Severity != v1alpha1.SeverityWarning || f.Scenario != "" && !r.OK {
			level = "error"
		}
		if f.File != "" {
			place = "file=" + propertyEscaper.Replace(text.Printable(filepath.ToSlash(filepath.Clean(f.File)))) + ","
			if f.Line > 0 {
				place += fmt.Sprintf("line=%d,", f.Line)
			}
		}
		message := text.Printable(joinSet(": ", f.Scenario, f.Message))
		if f.Fix != "" {
			message += "\nFix: " + text.Printable(f.Fix)
		}
		title := propertyEscaper.Replace(text.Printable(joinSet(" ", f.Rule, subject(f))))
		fmt.Fprintf(out, "::%s %stitle=%s::%s\n", level, place, title, messageEscaper.Replace(message))
	}
}
