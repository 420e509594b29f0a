//go:build e2e

package nodes

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/test/e2e/harness"
)

const checkedFailures = `
apiVersion: v1
kind: Secret
metadata: {name: db, namespace: checked}
stringData: {url: "postgres://app:planted-password@db/app"}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: crashes, namespace: checked}
spec:
  selector: {matchLabels: {app: crashes}}
  template:
    metadata: {labels: {app: crashes}}
    spec:
      containers:
      - name: app
        image: IMAGE
        command: [sh, -c, 'p=${URL#*app:}; echo "no login with ${p%@*}"; exit 3']
        env: [{name: URL, valueFrom: {secretKeyRef: {name: db, key: url}}}]
---
apiVersion: v1
kind: Service
metadata: {name: crashes, namespace: checked}
spec: {selector: {app: crashes}, ports: [{port: 80}]}
---
apiVersion: batch/v1
kind: Job
metadata: {name: fails, namespace: checked}
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      terminationGracePeriodSeconds: 1
      initContainers: [{name: proxy, image: IMAGE, restartPolicy: Always, command: [sleep, "999"]}]
      containers: [{name: test, image: IMAGE, command: [sh, -c, "echo 1 of 2 failed; exit 2"]}]
---
apiVersion: v1
kind: Pod
metadata: {name: hungry, namespace: checked}
spec:
  restartPolicy: Never
  containers:
  - {name: app, image: IMAGE, command: [tail, /dev/zero], resources: {limits: {memory: 32Mi}}}
`

func TestALiveCheckShowsWhyEachContainerFailed(t *testing.T) {
	s := enforcing(t)
	s.CreateNamespace("checked")
	s.Create(strings.ReplaceAll(checkedFailures, "IMAGE", busybox))
	defer s.Kubectl("delete", "namespace", "checked", "--wait=false")
	want := [][]string{
		{"Deployment/checked/crashes", "container app", "exit code 3", "log: no login with <redacted>"},
		{"Job/checked/fails", "container test: Error, exit code 2", "log: 1 of 2 failed"},
		{"Pod/checked/hungry", "exit code 137, at its memory limit of 32Mi"},
	}
	harness.Eventually(t, "each cause, once", func() error {
		var report v1alpha1.Report
		if err := json.Unmarshal([]byte(s.program().Run("check", "--live", "--namespace=checked", "--format=json").Stdout), &report); err != nil {
			return err
		}
		var got []string
		for _, f := range report.Findings {
			if f.Severity != v1alpha1.SeverityInfo && f.Severity != v1alpha1.SeverityWarning {
				got = append(got, f.Workload+": "+f.Message+"; log: "+f.Log)
			}
		}
		if !slices.EqualFunc(got, want, func(line string, parts []string) bool {
			return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(line, part) })
		}) {
			return fmt.Errorf("got %q, want %q", got, want)
		}
		return nil
	})

	// The server records no time for the removal of a key.
	s.Kubectl("patch", "secret", "db", "--namespace=checked", "--type=json", `--patch=[{"op": "remove", "path": "/data/url"}]`)
	if report := s.program().Run("check", "--live", "--namespace=checked").Stdout; strings.Contains(report, "planted-password") ||
		!strings.Contains(report, "1 of 2 failed") {
		t.Errorf("want only the log that knows no lost key:\n%s", report)
	}
}

func TestACheckThatWaitsKeepsWhatAJobDeletes(t *testing.T) {
	const (
		counts = `echo >>/state/n; n=$(wc -l </state/n); echo "try $n with $TOKEN"; `
		first  = "try 1 with <redacted>"
	)
	// With no message, the check must pass.
	ends := func(limit, script, message, log string) func(*site, string) {
		return func(s *site, id string) {
			namespace := "waited-" + id
			s.CreateNamespace(namespace)
			defer s.Kubectl("delete", "namespace", namespace, "--wait=false")
			s.Kubectl("create", "secret", "generic", "api", "--namespace="+namespace, "--from-literal=TOKEN=planted-token")
			job := fmt.Sprintf(`{apiVersion: batch/v1, kind: Job, metadata: {name: work, namespace: %s}, spec: {%s, template: {spec: {
  restartPolicy: OnFailure, terminationGracePeriodSeconds: 1, volumes: [{name: state, emptyDir: {}}],
  containers: [%s]}}}}`, namespace, limit,
				shellContainer("app", counts+script, "envFrom: [{secretRef: {name: api}}, {configMapRef: {name: go}}], "+
					"volumeMounts: [{name: state, mountPath: /state}],"))
			s.Create(job)
			output := s.checkWhile(func() { s.Kubectl("create", "configmap", "go", "--namespace="+namespace) }, "--namespace="+namespace)
			var report v1alpha1.Report
			if err := json.Unmarshal([]byte(output), &report); err != nil {
				s.t.Fatal(err)
			}
			if strings.Contains(output, "planted-token") || report.OK != (message == "") ||
				!report.OK && !slices.ContainsFunc(report.Findings, func(f v1alpha1.Finding) bool {
					return f.Rule == "job-failed" && strings.Contains(f.Message, message) && strings.Contains(f.Log, log)
				}) {
				s.t.Errorf("want a Job that fails with %q and the log %q:\n%s", message, log, output)
			}
		}
	}
	eachTrial(t, map[string]func(*site, string){
		"no-retry": ends("backoffLimit: 0", "sleep 3; echo gave up; exit 2", "app: Error, exit code 2", first+"\ngave up"),
		"deadline": ends("activeDeadlineSeconds: 60", `trap "exit 0" TERM; sleep 999 & wait`, "had not finished", first),
		// The instance that the Job's failure stops is not the one to blame.
		"stopped":    ends("backoffLimit: 1", "[ $n = 1 ] || exec sleep 999; sleep 3; exit 4", "exit code 4", first),
		"ttl-fails":  ends("backoffLimit: 0, ttlSecondsAfterFinished: 0", "sleep 3; exit 5", "exit code 5", first),
		"ttl-passes": ends("ttlSecondsAfterFinished: 0", "sleep 3; [ $n = 2 ]", "", ""),
	})
}

// checkWhile calls start once a live check says that it waits, and returns the check's report.
func (s *site) checkWhile(start func(), args ...string) string {
	var report strings.Builder
	check := s.program().Command(append([]string{"check", "--live", "--wait=3m", "--format=json"}, args...)...)
	check.Stdout = &report
	progress, _ := check.StderrPipe() // it has not been started
	if err := check.Start(); err != nil {
		s.t.Fatal(err)
	}
	if line, _ := bufio.NewReader(progress).ReadString('\n'); !strings.HasPrefix(line, "waiting:") {
		s.t.Errorf("the check said %q", line)
	}
	start()
	_, _ = io.Copy(io.Discard, progress)
	_ = check.Wait() // the report has the verdict
	return report.String()
}
