//go:build e2e

package e2e

import (
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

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
	if got := phasesOf(o); got != "read render admit apply wait acceptance soak check cleanup" {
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

func runIsEvictedInSoak(t *testing.T, s runSite) {
	code, output := runUntilLine(s, "soak ...", func(*os.Process) {
		s.Patch(s.podOf("qual-evicted", "web"), `{"status": {"phase": "Failed", "reason": "Evicted"}}`, "status")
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
	zero := strings.Replace(web, "selector:", "replicas: 0, selector:", 1)
	s.run(3, "workload-idle", "hook-only", s.base(zero, runJob("migrate", "pre-install", "", "up")))
	s.run(0, "never-ran", "one-idle", s.base(zero, runDeployment("other", "")))
	s.run(3, "workload-idle", "settings", s.base(settings("a")))
	s.run(3, "workload-idle", "nightly", s.base(`{apiVersion: batch/v1, kind: CronJob, metadata: {name: nightly, namespace: shop}, spec: {
  schedule: "0 0 1 1 *", jobTemplate: {spec: {template: {spec: {restartPolicy: Never, `+runPodSpec("report")+`}}}}}}`))
	s.run(1, "", "typo", s.base(strings.Replace(web, "selector:", "bogus: 1, selector:", 1)))
}

// runNeedsSecrets is on the Secrets that are not in the base.
func runNeedsSecrets(t *testing.T, s runSite) {
	s.Create(`{apiVersion: v1, kind: Namespace, metadata: {name: vault}}
---
{apiVersion: v1, kind: Secret, metadata: {name: api, namespace: vault}, stringData: {key: copied-and-never-saved}}`)
	needing := func(key string) string {
		return s.base(strings.Replace(runDeployment("web", ""), "command:",
			"env: [{name: KEY, valueFrom: {secretKeyRef: {name: api, key: "+key+"}}}], command:", 1))
	}
	const entry = "--set=spec.secrets=[{name: api, namespace: vault}]"
	for _, flag := range []string{"--dry-run", "--keep"} {
		if o := s.run(1, "input-unsupplied", "needs", needing("key"), s.readOnly(), flag); !strings.Contains(o.Stdout, "secrets: [{name: api}]") {
			t.Errorf("there is no entry to paste:\n%s", o.Stdout)
		}
	}
	s.run(1, "input-unsupplied", "needs", needing("other"), s.readOnly(), entry)
	s.run(1, "input-unsupplied", "needs", needing("key"), s.readOnly(), "--set=spec.secrets=[{name: api}]")
	o := s.run(0, "", "needs", needing("key"), entry, "--keep")
	files, _ := filepath.Glob(filepath.Join(o.dir, "*"))
	encoded := base64.StdEncoding.EncodeToString([]byte("copied-and-never-saved"))
	for _, file := range files {
		if content := testutil.Read(t, file); strings.Contains(content, "never-saved") || strings.Contains(content, encoded) {
			t.Errorf("%s has the value", file)
		}
	}
	if got := s.Kubectl("get", "secret/api", "--namespace=qual-needs", "--output=jsonpath={.data.key}"); got != encoded {
		t.Errorf("the copy has %q", got)
	}
	before := s.podOf("qual-needs", "web")
	s.Patch(s.Get("v1", "Secret", "vault", "api"), `{"stringData": {"key": "rotated-meanwhile"}}`)
	if s.run(0, "", "needs", needing("key"), entry, "--keep"); s.podOf("qual-needs", "web").GetUID() == before.GetUID() {
		t.Error("the pod still runs with the earlier value")
	}
	// The copy goes with its entry, so it meets no need.
	s.run(1, "input-unsupplied", "needs", needing("key"), s.readOnly())
}

// runHidesEvents has an event repeat a value of this push and one of the push before.
func runHidesEvents(t *testing.T, s runSite) {
	base := func(password, fate string) string {
		return s.base(runDeployment("web", ""), runJob("smoke", "test", fate, "test"),
			"{apiVersion: v1, kind: Secret, metadata: {name: db, namespace: shop}, stringData: {url: 'postgres://shop:"+password+"@db/shop'}}")
	}
	s.run(0, "", "events", base("first-horse", ""), "--keep")
	for _, mayList := range []bool{true, false} {
		var once sync.Once
		o := s.run(1, "acceptance-failed", "events", base("second-horse", "fails"), "--keep",
			s.proxy(s.Config, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
				switch {
				case strings.HasSuffix(r.URL.Path, "/log"):
					_, _ = io.WriteString(w, "denied first-horse and second-horse\n")
				case strings.HasSuffix(r.URL.Path, "/secrets") && !mayList && !r.URL.Query().Has("labelSelector"):
					http.Error(w, "no", http.StatusForbidden)
				default:
					if r.Method == http.MethodPatch && strings.HasSuffix(r.URL.Path, "/jobs/smoke") {
						once.Do(func() {
							s.Create(fmt.Sprintf(`{apiVersion: v1, kind: Event, metadata: {name: probe-%v, namespace: qual-events}, type: Warning,
  involvedObject: {kind: Job, name: smoke, namespace: qual-events}, reason: Unhealthy, message: denied first-horse and second-horse,
  lastTimestamp: %q}`, mayList, time.Now().UTC().Format(time.RFC3339)))
						})
					}
					server.ServeHTTP(w, r)
				}
			}))
		all := o.Stdout + o.Stderr + testutil.Read(t, filepath.Join(o.dir, "result.json"))
		if strings.Contains(all, "horse") || strings.Contains(all, "denied") != mayList || (len(o.Events) > 0) != mayList {
			t.Errorf("with the right to list Secrets %v:\n%s", mayList, all)
		}
	}
}
