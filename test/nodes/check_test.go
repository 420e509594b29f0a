//go:build e2e

package nodes

import (
	"encoding/json"
	"fmt"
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
