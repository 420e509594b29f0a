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
		!strings.Contains(out, "more: see the JSON") {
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
				if strings.HasPrefix(strings.TrimSpace(line), "::") && !strings.HasPrefix(line, "::error title=r::a") ||
					strings.Contains(line, "##[") ||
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

func TestGitHubGetsOneAnnotationForEachNewProblem(t *testing.T) {
	report := finding.NewReport([]v1alpha1.Finding{
		{Rule: "new", Severity: v1alpha1.SeverityError, Message: "100%\nfull", Fix: "add a node", File: "./a,b/c::d.yaml", Line: 7},
		{Rule: "old", Severity: v1alpha1.SeverityError, Message: "as before", Preexisting: true},
		{Rule: "note", Severity: v1alpha1.SeverityInfo, Message: "by the way"},
	})
	const want = `::error file=a%2Cb/c%3A%3Ad.yaml,line=7,title=new::100%25\nfull%0AFix: add a node` + "\ncheck: fail"
	if out := formatted(t, "github", report); !strings.HasPrefix(out, want) {
		t.Errorf("got:\n%s", out)
	}
}

func TestAComparisonLeadsWithWhatGotWorseAndFoldsTheRest(t *testing.T) {
	report := finding.NewReport([]v1alpha1.Finding{
		{Rule: "r", Severity: v1alpha1.SeverityError, Message: "an old fault", Preexisting: true},
		{Rule: "r", Severity: v1alpha1.SeverityError, Message: "the new fault"},
	})
	report.Proof, report.Baseline = &v1alpha1.Proof{}, &v1alpha1.Comparison{
		Worse:  []v1alpha1.Change{{Workload: "Job/a/squeezed", Scenario: "install", Before: v1alpha1.Fits, After: v1alpha1.DoesNotFit}},
		Better: []v1alpha1.Change{{Workload: "Job/a/mended", Scenario: "install", Before: v1alpha1.AtRisk, After: v1alpha1.Fits}},
	}
	for _, format := range []string{"markdown", "html"} {
		inOrder(t, formatted(t, format, report), "1 got worse", "squeezed", "mended", "the new fault", "<details>", "an old fault")
	}
	if out := formatted(t, "text", report); strings.Contains(out, "an old fault") || !strings.Contains(out, "fits -> does-not-fit") {
		t.Errorf("got:\n%s", out)
	}
}

func inOrder(t *testing.T, out string, parts ...string) {
	t.Helper()
	rest := out
	for _, next := range parts {
		var found bool
		if _, rest, found = strings.Cut(rest, next); !found {
			t.Fatalf("%q is missing, or too early, in:\n%s", next, out)
		}
	}
}

func TestALongTableOfWorkloadsNeedsExplain(t *testing.T) {
	for _, c := range []struct {
		workloads, rows int
		explain         bool
	}{{20, 20, false}, {21, 0, false}, {21, 21, true}} {
		r := finding.NewReport(nil)
		r.CheckResult = &v1alpha1.CheckResult{Summary: v1alpha1.Summary{Workloads: make([]v1alpha1.WorkloadSummary, c.workloads)}}
		var out bytes.Buffer
		writeText(&out, r, Options{Explain: c.explain})
		if got := out.String(); strings.Count(got, "0/0") != c.rows || strings.Contains(got, "21 workloads were checked") != (c.rows == 0) {
			t.Errorf("%+v:\n%s", c, got)
		}
	}
}
