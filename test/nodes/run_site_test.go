//go:build e2e

package nodes

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/testutil"
	"github.com/krm-harness/krm-harness/test/e2e/harness"
)

// trial is how one call of the run command ended.
type trial struct {
	harness.Result
	*v1alpha1.RunReport
	t   *testing.T
	dir string
}

// try runs a base with default flags, but for the gate's image, and wants an exit code. It never waits for a wait to run out.
func (s *site) try(code int, id, base string, flags ...string) trial {
	s.t.Helper()
	o := trial{RunReport: &v1alpha1.RunReport{}, t: s.t, dir: filepath.Join(s.t.TempDir(), "out")}
	o.Result = s.program().Run(slices.Concat([]string{
		"run", "--id", id, "--sha", strings.Repeat("c", 40), "--output", o.dir, "--set", "spec.network.gateImage=" + busybox,
	}, flags, []string{base})...)
	if content, err := os.ReadFile(filepath.Join(o.dir, "result.json")); err == nil {
		if err := json.Unmarshal(content, o.RunReport); err != nil {
			s.t.Fatal(err)
		}
	}
	if o.Code != code || o.has("wait-timeout") {
		s.t.Fatalf("want exit %d, got %d:\n%s%s", code, o.Code, o.Stderr, o.Stdout)
	}
	s.t.Logf("%s after %s: %s", o.Verdict, o.untilVerdict().Round(100*time.Millisecond), o.Reason)
	return o
}

func (o trial) untilVerdict() time.Duration {
	phases := slices.DeleteFunc(slices.Clone(o.Timeline), func(p v1alpha1.RunPhase) bool { return p.Name == "cleanup" })
	last := phases[len(phases)-1]
	return last.Start.Sub(phases[0].Start) + time.Duration(last.Seconds*float64(time.Second))
}

func (o trial) has(rule string) bool {
	return slices.ContainsFunc(o.Findings, func(f v1alpha1.Finding) bool { return f.Rule == rule })
}

func (o trial) read(file string) string { return testutil.Read(o.t, filepath.Join(o.dir, file)) }

// says fails unless report.md has each text, and the run has one error at most, with nothing that only follows from it.
func (o trial) says(texts ...string) trial {
	o.t.Helper()
	report := strings.ReplaceAll(o.read("report.md"), `\`, "")
	for _, text := range texts {
		if !strings.Contains(report, text) {
			o.t.Errorf("report.md lacks %q:\n%s", text, report)
		}
	}
	if causes := slices.DeleteFunc(slices.Clone(o.Findings), func(f v1alpha1.Finding) bool {
		return f.Severity == v1alpha1.SeverityWarning || f.Severity == v1alpha1.SeverityInfo
	}); len(causes) > 1 {
		o.t.Errorf("there are %d causes:\n%s", len(causes), o.Stdout)
	}
	return o
}

// hides fails if any output has a text.
func (o trial) hides(text string) {
	o.t.Helper()
	if strings.Contains(o.Stdout+o.Stderr+o.read("result.json")+o.read("report.md")+o.read("report.html")+o.read("junit.xml"), text) {
		o.t.Errorf("an output has %q:\n%s", text, o.Stdout)
	}
}

// eachTrial runs the cases side by side, each with a run id, and as often as KRM_HARNESS_REPEAT says.
func eachTrial(t *testing.T, cases map[string]func(s *site, id string)) {
	t.Parallel()
	times, _ := strconv.Atoi(os.Getenv("KRM_HARNESS_REPEAT"))
	for name, test := range cases {
		for i := range max(times, 1) {
			t.Run(name, func(t *testing.T) { test(enforcing(t), fmt.Sprint(name, "-", i)) })
		}
	}
}

// write saves a base.
func (s *site) write(documents ...string) string {
	return testutil.Write(s.t, s.t.TempDir(), "base.yaml", strings.Join(documents, "\n---\n"))
}

// serves is the script of a web server that stops when it is told to.
const serves = `echo ok >/tmp/index.html; httpd -p 8080 -h /tmp; trap "exit 0" TERM; sleep 9999 & wait`

func shellContainer(name, script, more string) string {
	return fmt.Sprintf(`{name: %s, image: %q, command: [sh, -c, %q], %s
  resources: {requests: {cpu: 10m, memory: 16Mi}, limits: {cpu: 500m, memory: 64Mi}}}`, name, busybox, script, more)
}

// webServer is a Deployment and its Service. It is ready once its script serves. More is for the pod's spec.
func webServer(name, script, more string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: %[1]s, namespace: shop}, spec: {
  selector: {matchLabels: {app: %[1]s}}, template: {metadata: {labels: {app: %[1]s}}, spec: {%[2]s containers: [%[3]s]}}}}
---
{apiVersion: v1, kind: Service, metadata: {name: %[1]s, namespace: shop}, spec: {selector: {app: %[1]s}, ports: [{port: 8080}]}}`,
		name, more, shellContainer("app", script, "readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 1},"))
}

// shellJob has no retry, unless its spec says so.
func shellJob(name, annotations, spec, script string) string {
	if !strings.Contains(spec, "backoffLimit") {
		spec += " backoffLimit: 0,"
	}
	return fmt.Sprintf(`{apiVersion: batch/v1, kind: Job, metadata: {name: %s, namespace: shop, annotations: {%s}}, spec: {%s
  template: {spec: {restartPolicy: Never, containers: [%s]}}}}`, name, annotations, spec, shellContainer("app", script, ""))
}

const asTest = "helm.sh/hook: test"

// shouts is a script that prints a word in upper case, so that only its log has that.
func shouts(word string) string { return "echo " + word + " | tr a-z A-Z; " }
