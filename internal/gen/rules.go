package main

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/krm-harness/krm-harness/internal/finding"
)

const rulesIntroduction = `<!-- Generated from internal/finding by "make generate". Do not edit. -->
# Rules

Every finding cites one of these rules, and may have a more exact fix. %[1]skrm-harness rules%[1]s prints the same list.

To change a rule's severity to %[1]serror%[1]s, %[1]swarning%[1]s or %[1]signore%[1]s, name it under %[1]sspec.rules%[1]s in a config or
pass %[1]s--rule ID=SEVERITY%[1]s. That never changes a proof's verdict. A severity marked *fixed* cannot be changed.
`

func rulesPage() []byte {
	var page bytes.Buffer
	fmt.Fprintf(&page, rulesIntroduction, "`")
	var area finding.Area
	for _, rule := range finding.Rules() {
		if rule.Area != area {
			area = rule.Area
			fmt.Fprintf(&page, "\n## %s\n\n| Rule | Severity | Meaning | Fix |\n|---|---|---|---|\n", area)
		}
		severity := string(rule.Severity)
		if rule.Fixed {
			severity += ", fixed"
		}
		fmt.Fprintf(&page, "| `%s` | %s | %s | %s |\n", rule.ID, severity, cell(rule.Summary), cell(rule.Fix))
	}
	return page.Bytes()
}

// cell keeps text from being read as Markdown, except for its code spans.
func cell(text string) string {
	parts := strings.Split(text, "`")
	for i := 0; i < len(parts); i += 2 {
		parts[i] = strings.NewReplacer("*", `\*`, "<", `\<`).Replace(parts[i])
	}
	return strings.ReplaceAll(strings.Join(parts, "`"), "|", `\|`)
}
