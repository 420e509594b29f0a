package report

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"fmt"
	"strings"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/text"
)

type junitSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	junitCounts
	Suite junitSuite `xml:"testsuite"`
}

type junitCounts struct {
	Name     string `xml:"name,attr"`
	Tests    int    `xml:"tests,attr"`
	Failures int    `xml:"failures,attr"`
	Errors   int    `xml:"errors,attr"`
	// Time is always zero, so that a report repeats. Some readers require it.
	Time int `xml:"time,attr"`
}

type junitSuite struct {
	junitCounts
	Cases []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name      string        `xml:"name,attr"`
	ClassName string        `xml:"classname,attr"`
	Time      int           `xml:"time,attr"`
	Failure   *junitProblem `xml:"failure"`
	Error     *junitProblem `xml:"error"`
	Output    string        `xml:"system-out,omitempty"`
}

type junitProblem struct {
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr"`
	Detail  string `xml:",chardata"`
}

// writeJUnit gives a case for the verdict and one for each finding. What cannot
// be told is an error, never a skip, since CI systems show a skip as green.
func writeJUnit(out *bytes.Buffer, r *v1alpha1.Report, o Options) error {
	suite := junitSuite{junitCounts: junitCounts{Name: "krm-harness " + o.Title}}
	seen := map[[2]string]int{}
	add := func(class, name string, severity v1alpha1.Severity, problem junitProblem) {
		c := junitCase{ClassName: o.Title + "." + class, Name: text.Printable(name)}
		// CI systems merge cases that have one name.
		key := [2]string{c.ClassName, c.Name}
		if seen[key]++; seen[key] > 1 {
			c.Name += fmt.Sprintf(" (%d)", seen[key])
		}
		switch severity {
		case v1alpha1.SeverityError:
			c.Failure, suite.Failures = &problem, suite.Failures+1
		case v1alpha1.SeverityUnknown, v1alpha1.SeverityProgressing:
			c.Error, suite.Errors = &problem, suite.Errors+1
		default:
			c.Output = problem.Detail
		}
		suite.Cases, suite.Tests = append(suite.Cases, c), suite.Tests+1
	}
	verdict, _ := outcome(r)
	severity := map[int]v1alpha1.Severity{v1alpha1.ExitFailed: v1alpha1.SeverityError,
		v1alpha1.ExitCannotTell: v1alpha1.SeverityUnknown}[r.ExitCode()]
	add("verdict", "verdict", severity, junitProblem{Message: verdict + tally(r.Findings), Type: "verdict", Detail: verdictDetail(r, verdict)})
	for _, f := range r.Findings {
		var detail bytes.Buffer
		writeFindings(&detail, []v1alpha1.Finding{f}, Options{})
		add(f.Rule, cmp.Or(strings.TrimSpace(subject(f)+" "+f.Field), f.Rule), f.Severity,
			junitProblem{Message: text.Printable(f.Message), Type: f.Rule, Detail: detail.String()})
	}
	out.WriteString(xml.Header)
	encoder := xml.NewEncoder(out)
	encoder.Indent("", "  ")
	err := encoder.Encode(junitSuites{junitCounts: suite.junitCounts, Suite: suite})
	out.WriteByte('\n')
	return err
}

func verdictDetail(r *v1alpha1.Report, verdict string) string {
	if r.Proof == nil {
		return verdict
	}
	return fmt.Sprintf("install: %s, rollout: %s", r.Scenarios.Install.Verdict, r.Scenarios.Rollout.Verdict)
}

func subject(f v1alpha1.Finding) string {
	if f.Resource == nil {
		return ""
	}
	return f.Resource.String()
}
