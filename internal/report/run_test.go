package report

import (
	"bytes"
	"encoding/xml"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
)

// runSaying returns a failed run in which every text that a user or a cluster wrote ends in words.
func runSaying(words string) *v1alpha1.RunReport {
	job := v1alpha1.ResourceRef{Kind: "Job", Name: "smoke" + words}
	start := time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC)
	r := &v1alpha1.RunReport{
		Verdict: v1alpha1.RunFail, Reason: "a test failed" + words, ID: "pr-7" + words, Context: "staging" + words,
		Check: &v1alpha1.Report{CheckResult: &v1alpha1.CheckResult{Summary: v1alpha1.Summary{Workloads: []v1alpha1.WorkloadSummary{
			{ObjectHealth: v1alpha1.ObjectHealth{ResourceRef: v1alpha1.ResourceRef{Kind: "Deployment", Name: "web"}, Health: "healthy"}},
		}}}},
		Events:     []v1alpha1.RunEvent{{Workload: "Deployment/web", Reason: "Unhealthy", Message: "the probe failed" + words}},
		Acceptance: []v1alpha1.AcceptanceResult{{ResourceRef: job, Result: v1alpha1.AcceptanceFailed, Log: "first\n" + words + "\nlast line"}},
		Timeline: []v1alpha1.RunPhase{
			{Name: "apply", Start: start, Seconds: 1, OK: true},
			{Name: "acceptance", Start: start.Add(time.Second), Seconds: 3, Detail: "one failed" + words},
		},
	}
	r.Report = *finding.NewReport([]v1alpha1.Finding{{Rule: "r", Severity: v1alpha1.SeverityWarning, Message: "it calls db.shop" + words}})
	r.SourceSha, r.Omitted = "c0ffee", []v1alpha1.ResourceRef{{Kind: "Ingress", Name: "public" + words}}
	r.Images = []v1alpha1.PinnedImage{{Name: "shop/web", Image: "shop/web@sha256:d1935"}}
	r.Proof = &v1alpha1.Proof{
		Scenarios: v1alpha1.Scenarios{Install: v1alpha1.Scenario{Verdict: v1alpha1.Fits}},
		NodeUsage: []v1alpha1.NodeUsage{
			{Node: "worker-1" + words, Resources: []v1alpha1.ResourceUsage{{Name: "cpu", Allocatable: 4000, Taken: 1000, Peak: 500}}},
		},
	}
	return r
}

func formattedRun(t *testing.T, format string, r *v1alpha1.RunReport) string {
	t.Helper()
	var out bytes.Buffer
	if err := WriteRun(&out, format, r); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestARunsReportLeadsWithTheCauseAndEndsWithTheDigests(t *testing.T) {
	r := runSaying("")
	r.Network = &v1alpha1.NetworkReport{Fenced: true}
	r.Findings = append(r.Findings, v1alpha1.Finding{Rule: "r", Severity: v1alpha1.SeverityError, Message: "it crashed", Log: "FATAL"})
	for _, format := range []string{"markdown", "html"} {
		inOrder(t, formattedRun(t, format, r), "fail", "fenced", "it crashed", "FATAL", "Job/smoke", "last line", "db.shop",
			"Deployment/web", "the probe failed", "Ingress/public", "Timeline", "one failed", "fits", "worker-1", "c0ffee", "sha256:d1935")
	}
}

func TestHTMLDrawsTheNodesAndTheTimeline(t *testing.T) {
	out := formattedRun(t, "html", runSaying(""))
	for _, bar := range []string{`"width:25.0%"></i><i style="width:12.5%"`, `"width:25.0%"></i><i style="width:75.0%"`} {
		if !strings.Contains(out, bar) {
			t.Errorf("no bar %s in:\n%s", bar, out)
		}
	}
}

func TestARunsTextStaysText(t *testing.T) {
	const hostile = "</pre></title><script>alert(1)</script><img src=//x>\"onload=\"x\n::error::y\n```\n# forged\u202e##[error]"
	markup := regexp.MustCompile(`<[^>]*>`)
	plain, forged := formattedRun(t, "html", runSaying("x")), formattedRun(t, "html", runSaying(hostile))
	if strings.Join(markup.FindAllString(plain, -1), "") != strings.Join(markup.FindAllString(forged, -1), "") {
		t.Errorf("a user's text changed the markup:\n%s", forged)
	}
	if active := regexp.MustCompile(`(?i)<script|<link|<img|url\(|@import|href=`).FindString(forged); active != "" {
		t.Errorf("the page would run or fetch something: %s", active)
	}
	for _, format := range []string{"text", "junit", "markdown", "html"} {
		out := formattedRun(t, format, runSaying(hostile))
		if found := regexp.MustCompile("(?m)^\\s*::|##\\[|\u202e").FindString(out); found != "" {
			t.Errorf("%s holds %q", format, found)
		}
	}
	if found := regexp.MustCompile("(?m)^(# forged|```|\\S.*<img)").FindString(formattedRun(t, "markdown", runSaying(hostile))); found != "" {
		t.Errorf("Markdown would obey %q", found)
	}
}

func TestARunsJUnitIsGreenOnlyForAPass(t *testing.T) {
	for _, c := range []struct {
		verdict          v1alpha1.RunVerdict
		acceptance       string
		failures, errors int
	}{
		{v1alpha1.RunPass, v1alpha1.AcceptancePassed, 0, 0},
		{v1alpha1.RunDryRun, v1alpha1.AcceptanceNotRun, 0, 0},
		{v1alpha1.RunFail, v1alpha1.AcceptanceFailed, 2, 0},
		{v1alpha1.RunInterrupted, v1alpha1.AcceptanceNotRun, 0, 2},
		{v1alpha1.RunUnknown, v1alpha1.AcceptancePassed, 0, 1},
	} {
		r := runSaying("")
		r.Verdict, r.Acceptance[0].Result = c.verdict, c.acceptance
		var got junitSuites
		if err := xml.Unmarshal([]byte(formattedRun(t, "junit", r)), &got); err != nil || got.Failures != c.failures || got.Errors != c.errors {
			t.Errorf("%+v: got %+v and %v", c, got.junitCounts, err)
		}
	}
}
