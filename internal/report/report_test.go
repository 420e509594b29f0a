package report

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"strconv"
	"strings"
	"testing"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
)

func formatted(t *testing.T, format string, r *v1alpha1.Report) string {
	t.Helper()
	var out bytes.Buffer
	if err := Write(&out, format, r, Options{Title: "check"}); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestUsersTextStaysText(t *testing.T) {
	const hostile = "a|b\n# forged\x1b[2J\u202e<img src=x>]]>[link](https://example.test) @team `c`"
	report := finding.NewReport([]v1alpha1.Finding{{
		Rule: "r", Severity: v1alpha1.SeverityError, Message: hostile, Fix: hostile, Field: hostile, File: hostile,
		Resource: &v1alpha1.ResourceRef{Kind: "Pod", Name: hostile},
	}})
	for format, forbidden := range map[string][]string{
		"text":     {"\n# forged", "\x1b", "\u202e"},
		"junit":    {"\n# forged", "\x1b", "\u202e", "<img", "]]>"},
		"markdown": {"\n# forged", "\x1b", "\u202e", "<img", "a|b", "[link](", "https://", "@team", " `c`"},
	} {
		out := formatted(t, format, report)
		for _, part := range forbidden {
			if strings.Contains(out, part) || !strings.Contains(out, "forged") {
				t.Errorf("%s holds %q, or lost the text:\n%s", format, part, out)
			}
		}
	}
}

func TestJUnitIsGreenExactlyWhenTheReportIsOK(t *testing.T) {
	with := func(severity v1alpha1.Severity) *v1alpha1.Report {
		return finding.NewReport([]v1alpha1.Finding{{Rule: "r", Severity: severity, Message: "one"},
			{Rule: "r", Severity: severity, Message: "two"}})
	}
	atRisk := with(v1alpha1.SeverityWarning)
	atRisk.OK = false
	for _, c := range []struct {
		report                  *v1alpha1.Report
		tests, failures, errors int
	}{
		{finding.NewReport(nil), 1, 0, 0},
		{with(v1alpha1.SeverityWarning), 3, 0, 0},
		{with(v1alpha1.SeverityError), 3, 3, 0},
		{with(v1alpha1.SeverityUnknown), 3, 0, 3},
		{with(v1alpha1.SeverityProgressing), 3, 0, 3},
		{atRisk, 3, 0, 1},
	} {
		out := formatted(t, "junit", c.report)
		var got junitSuites
		if err := xml.Unmarshal([]byte(out), &got); err != nil {
			t.Fatal(err)
		}
		names := map[string]bool{}
		for _, testCase := range got.Suite.Cases {
			names[testCase.ClassName+testCase.Name] = true
		}
		if got.Tests != c.tests || len(names) != c.tests || got.Failures != c.failures || got.Errors != c.errors ||
			strings.Count(out, "<failure") != c.failures || strings.Count(out, "<error") != c.errors {
			t.Errorf("want %+v, got:\n%s", c, out)
		}
	}
}

func TestMarkdownFitsAPullRequestComment(t *testing.T) {
	var findings []v1alpha1.Finding
	for i := range 5000 {
		findings = append(findings, v1alpha1.Finding{Rule: "r", Severity: v1alpha1.SeverityError, Message: strconv.Itoa(i), File: "f",
			Line: i + 1})
	}
	if out := formatted(t, "markdown", finding.NewReport(findings)); len(out) > 65536 || !strings.Contains(out, "5000 errors") ||
		!strings.Contains(out, "more rows") {
		t.Errorf("%d bytes that end in %q", len(out), out[len(out)-100:])
	}
}

func TestUsersTextDoesNotActInACILog(t *testing.T) {
	for _, command := range []string{"##vso[task.complete]", "x ##[error]y", "###[group]", "##teamcity[buildStatus]", "::error::x",
		" ::stop"} {
		report := finding.NewReport([]v1alpha1.Finding{{Rule: "r", Severity: v1alpha1.SeverityError, Message: "a\n" + command, Fix: command}})
		report.CheckResult = &v1alpha1.CheckResult{Summary: v1alpha1.Summary{Workloads: []v1alpha1.WorkloadSummary{
			{ObjectHealth: v1alpha1.ObjectHealth{ResourceRef: v1alpha1.ResourceRef{Namespace: command, Kind: "Job", Name: "a"}}},
		}}}
		for _, format := range Formats() {
			for line := range strings.Lines(formatted(t, format, report)) {
				if strings.HasPrefix(strings.TrimSpace(line), "::") || strings.Contains(line, "##[") ||
					strings.Contains(line, "##vso[") || strings.Contains(line, "##teamcity[") {
					t.Errorf("%s: a runner would obey %q", format, line)
				}
			}
		}
	}
}

func TestJSONEscapesControlsAndKeepsTheValue(t *testing.T) {
	const value = "é ##vso[a] \u007f\u009b\u202e\u2066\U000e0041"
	data, err := JSON(value)
	if want := `"é #\u0023vso[a] \u007f\u009b\u202e\u2066\udb40\udc41"` + "\n"; err != nil || string(data) != want {
		t.Errorf("got %s and %v, want %s", data, err, want)
	}
	var back string
	if err := json.Unmarshal(data, &back); err != nil || back != value {
		t.Errorf("read back as %q: %v", back, err)
	}
}

func TestFindingsOfOneCauseAreSaidOnce(t *testing.T) {
	findings := []v1alpha1.Finding{
		{Rule: "one", Severity: v1alpha1.SeverityError, Message: "the error"},
		{Rule: "many", Severity: v1alpha1.SeverityWarning, Message: "another cause"},
	}
	for i := range 30 {
		findings = append(findings, v1alpha1.Finding{
			Rule: "many", Severity: v1alpha1.SeverityWarning, Message: "the cause", Resource: &v1alpha1.ResourceRef{Kind: "Job",
				Name: strconv.Itoa(i)},
		})
	}
	for _, format := range []string{"text", "markdown"} {
		out := formatted(t, format, finding.NewReport(findings))
		for _, once := range []string{"the error", "another cause", "the cause", "30 times", "Job/0", "26 more", "31 warnings"} {
			if strings.Count(out, once) != 1 {
				t.Errorf("%s should have %q once:\n%s", format, once, out)
			}
		}
	}
}

func TestALogInAFindingKeepsItsLines(t *testing.T) {
	failed := finding.HookFailed.At(finding.Place{}, "it failed", "")
	failed.Log = "one\ntwo\n"
	report := finding.NewReport([]v1alpha1.Finding{failed})
	for format, want := range map[string]string{"text": "it failed\n  | one\n  | two\n", "markdown": "    one\n    two\n",
		"html": "<pre>one\ntwo<"} {
		if out := formatted(t, format, report); !strings.Contains(out, want) {
			t.Errorf("%s lacks %q:\n%s", format, want, out)
		}
	}
}
