//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/testutil"
)

func phasesOf(o runOutcome) string {
	var names []string
	for _, phase := range o.Timeline {
		names = append(names, phase.Name)
	}
	return strings.Join(names, " ")
}

func runPasses(t *testing.T, s runSite) {
	base := s.base(runDeployment("web", ""), runReader, runJob("smoke", "test", "", "test"))
	o := s.run(0, "", "passes", base, "--soak", "1s")
	if s.mustBeGone("passes"); !o.Applied || o.ExecutionAcceptance != "PASSED" || o.Verdict != v1alpha1.RunPass || !o.CleanedUp {
		t.Errorf("got %+v", o.RunReport)
	}
	if got := phasesOf(o); got != "read render apply wait acceptance soak check cleanup" {
		t.Errorf("the timeline is %s", got)
	}
	if !strings.Contains(o.Stderr, "context e2e") {
		t.Errorf("the context is not named:\n%s", o.Stderr)
	}
	_, digest := s.push("shop/app", "v1")
	for _, file := range []string{"result.json", "report.md", "report.html", "pool.yaml"} {
		if content := testutil.Read(t, filepath.Join(o.dir, file)); !strings.Contains(content, digest) || !strings.Contains(content, runCommit) {
			t.Errorf("%s lacks the commit or the index's digest", file)
		}
	}
}

func runFailsAcceptance(t *testing.T, s runSite) {
	base := s.base(runDeployment("web", ""), runJob("a-smoke", "test", "fails", "test"), runJob("b-load", "test", "", "test"),
		`{apiVersion: v1, kind: Secret, metadata: {name: db, namespace: shop}, stringData: {password: correct-horse, pin: qz7x9}}`)
	o := s.run(1, "acceptance-failed", "rejected", base, s.withLog("login with correct-horse, pin=qz7x9\nFAIL: checkout returned 500\n"))
	if s.mustBeGone("rejected"); !o.Applied || o.ExecutionAcceptance != "FAILED" || o.Acceptance[1].Result != "PASSED" {
		t.Errorf("got %+v", o.RunReport)
	}
	printed := map[string]string{"the output": o.Stdout + o.Stderr}
	for _, file := range []string{"result.json", "report.md", "report.html", "junit.xml"} {
		printed[file] = testutil.Read(t, filepath.Join(o.dir, file))
	}
	for where, content := range printed {
		if !strings.Contains(content, "checkout returned 500") || strings.Contains(content, "horse") || strings.Contains(content, "qz7x9") {
			t.Errorf("%s lacks the log, or has a Secret value:\n%s", where, content)
		}
	}
}

func runCrashesInSoak(t *testing.T, s runSite) {
	base := s.base(runDeployment("web", ""))
	for id, status := range map[string]string{
		"loops":     `"ready": false, "state": {"waiting": {"reason": "CrashLoopBackOff"}}`,
		"recovered": `"ready": true, "state": {"running": {}}`,
	} {
		code, output := runUntilLine(s, "soak ...", func(*os.Process) {
			s.Patch(s.List("v1", "Pod", "qual-"+id)[0], `{"status": {"containerStatuses": [{"name": "app", "restartCount": 3, `+status+
				`, "lastState": {"terminated": {"exitCode": 2}}}]}}`, "status")
		}, "--id", id, "--soak", "2m", base)
		if s.mustBeGone(id); code != 1 || !strings.Contains(output, "3 restarts during the soak") {
			t.Errorf("%s: exit %d:\n%s", id, code, output)
		}
	}
}

func runIsEvictedInSoak(t *testing.T, s runSite) {
	code, output := runUntilLine(s, "soak ...", func(*os.Process) {
		s.Patch(s.List("v1", "Pod", "qual-evicted")[0], `{"status": {"phase": "Failed", "reason": "Evicted"}}`, "status")
	}, "--id", "evicted", "--soak", "12s", s.base(runDeployment("web", "")))
	if code != 1 {
		t.Errorf("exit %d:\n%s", code, output)
	}
}

func runOfNothing(t *testing.T, s runSite) {
	web := runDeployment("web", "")
	settings := func(value string) string {
		return "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: shop}, immutable: true, data: {a: " + value + "}}"
	}
	s.run(3, "workload-idle", "idle", s.base(strings.Replace(web, "selector:", "paused: true, selector:", 1), settings("b")), "--keep")
	empty := strings.Replace(runJob("smoke", "test", "", "test"), "backoffLimit", "completions: 0, backoffLimit", 1)
	s.run(1, "acceptance-failed", "idle", s.base(web, empty, settings("c")), "--keep")
	if o := s.run(1, "job-failed", "idle", s.base(web, runJob("seed", "", "fails", "seed")), s.withLog("no such table")); !strings.Contains(
		o.Stdout, "no such table") {
		t.Errorf("the Job's log is missing:\n%s", o.Stdout)
	}
	s.run(3, "workload-idle", "zero", s.base(strings.Replace(web, "selector:", "replicas: 0, selector:", 1)))
	s.run(1, "apply-refused", "typo", s.base(strings.Replace(web, "selector:", "bogus: 1, selector:", 1)))
}
