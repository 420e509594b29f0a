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

// suite collects cases. What cannot be told is an error, never a skip, since CI systems show a skip as green.
type suite struct {
	junitSuite
	title string
	seen  map[[2]string]int
}

func newSuite(title string) *suite {
	return &suite{junitSuite: junitSuite{junitCounts: junitCounts{Name: "krm-harness " + title}}, title: title, seen: map[[2]string]int{}}
}

// suiteOf gives a case for the verdict and one for each finding.
func suiteOf(r *v1alpha1.Report, o Options) *suite {
	s := newSuite(o.Title)
	verdict, _ := outcome(r)
	severities := map[int]v1alpha1.Severity{v1alpha1.ExitFailed: v1alpha1.SeverityError, v1alpha1.ExitCannotTell: v1alpha1.SeverityUnknown}
	detail := []string{verdict}
	if r.Proof != nil {
		detail = nil
		for name, scenario := range r.Scenarios.All() {
			detail = append(detail, name+": "+string(scenario.Verdict))
		}
	}
	s.add("verdict", "verdict", severities[r.ExitCode()], junitProblem{verdict + subtitle(r), "verdict", strings.Join(detail, ", ")})
	s.addFindings(r.Findings)
	return s
}

// runSuite also has a case for each acceptance test.
func runSuite(r *v1alpha1.RunReport) *suite {
	s := newSuite("run")
	var detail bytes.Buffer
	for _, f := range runPage(r).Facts {
		fmt.Fprintf(&detail, "%s: %s\n", f.Name, text.Printable(f.Value))
	}
	fmt.Fprintf(&detail, "Commit: %s\n", text.Printable(r.SourceSha))
	for _, pinned := range r.Images {
		fmt.Fprintf(&detail, "Image: %s\n", text.Printable(pinned.Image))
	}
	severity := v1alpha1.SeverityUnknown
	switch r.Verdict {
	case v1alpha1.RunPass, v1alpha1.RunDryRun:
		severity = v1alpha1.SeverityInfo
	case v1alpha1.RunFail:
		severity = v1alpha1.SeverityError
	}
	s.add("verdict", "verdict", severity, junitProblem{string(r.Verdict) + tally(r.Findings), "verdict", detail.String()})
	s.addFindings(r.Findings)
	for _, a := range r.Acceptance {
		problem := junitProblem{cmp.Or(a.Message, a.Result), "acceptance", strings.Join(printableLines(a.Log), "\n")}
		switch {
		case a.Result == v1alpha1.AcceptanceFailed:
			s.add("acceptance", a.Kind+"/"+a.Name, v1alpha1.SeverityError, problem)
		case a.Result == v1alpha1.AcceptancePassed:
			s.add("acceptance", a.Kind+"/"+a.Name, v1alpha1.SeverityInfo, problem)
		case r.Verdict != v1alpha1.RunDryRun:
			s.add("acceptance", a.Kind+"/"+a.Name, v1alpha1.SeverityUnknown, problem)
		}
	}
	return s
}

func (s *suite) addFindings(findings []v1alpha1.Finding) {
	for _, f := range findings {
		var detail bytes.Buffer
		writeCauses(&detail, causesOf([]v1alpha1.Finding{f}, nil), Options{})
		if f.Preexisting {
			f.Severity = v1alpha1.SeverityInfo
		}
		problem := junitProblem{joinSet(": ", f.Scenario, f.Message), f.Rule, detail.String()}
		s.add(f.Rule, cmp.Or(strings.TrimSpace(subject(f)+" "+f.Field), f.Rule), f.Severity, problem)
	}
}

func (s *suite) add(class, name string, severity v1alpha1.Severity, problem junitProblem) {
	c := junitCase{ClassName: s.title + "." + class, Name: text.Printable(name)}
	problem.Message = text.Printable(problem.Message)
	// CI systems merge cases that have one name.
	key := [2]string{c.ClassName, c.Name}
	if s.seen[key]++; s.seen[key] > 1 {
		c.Name += fmt.Sprintf(" (%d)", s.seen[key])
	}
	switch severity {
	case v1alpha1.SeverityError:
		c.Failure, s.Failures = &problem, s.Failures+1
	case v1alpha1.SeverityUnknown, v1alpha1.SeverityProgressing:
		c.Error, s.Errors = &problem, s.Errors+1
	default:
		c.Output = problem.Detail
	}
	s.Cases, s.Tests = append(s.Cases, c), s.Tests+1
}

func (s *suite) write(out *bytes.Buffer) error {
	out.WriteString(xml.Header)
	encoder := xml.NewEncoder(out)
	encoder.Indent("", "  ")
	err := encoder.Encode(junitSuites{junitCounts: s.junitCounts, Suite: s.junitSuite})
	out.WriteByte('\n')
	return err
}

func subject(f v1alpha1.Finding) string {
	if f.Resource == nil {
		return ""
	}
	return f.Resource.String()
}
