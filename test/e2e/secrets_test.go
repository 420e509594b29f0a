//go:build e2e

package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/krm-harness/krm-harness/internal/report"
	"github.com/krm-harness/krm-harness/internal/testutil"
	"github.com/krm-harness/krm-harness/test/e2e/harness"
)

// secretsTeam has a password wherever a team may write one.
const secretsTeam = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: team, annotations: {note: MARK-note}}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}, annotations: {note: MARK-pod}}
    spec:
      containers:
      - name: app
        image: app
        args: [--password=MARK-argument]
        env: [{name: PASSWORD, value: MARK-variable}, {name: URL, value: "postgres://app:MARK-url@db"}]
        readinessProbe: {httpGet: {port: 80, httpHeaders: [{name: Authorization, value: MARK-header}]}}
        resources: {requests: {cpu: 600m}}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: one-pod, namespace: team}
spec: {hard: {pods: "1"}}
`

// secretsEvent repeats the parts of a Secret in an event.
const secretsEvent = `
apiVersion: v1
kind: Secret
metadata: {name: db, namespace: events}
stringData: {url: "postgres://app:MARK-url@db", config.yaml: "db:\n  token: MARK-yaml"}
---
apiVersion: v1
kind: Pod
metadata: {name: stuck, namespace: events}
spec: {nodeName: absent, containers: [{name: app, image: app}]}
---
apiVersion: v1
kind: Event
metadata: {name: probe, namespace: events}
type: Warning
reason: Unhealthy
message: no login with MARK-url or MARK-yaml
involvedObject: {kind: Pod, namespace: events, name: stuck}
---
apiVersion: v1
kind: Event
metadata: {name: earlier, namespace: events}
type: Warning
message: no login with MARK-of-an-earlier-secret
involvedObject: {kind: Pod, namespace: events, name: gone}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: view, namespace: events}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: view}
subjects: [{kind: ServiceAccount, name: default, namespace: events}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: view, namespace: events}
rules: [{apiGroups: [""], resources: [pods, events], verbs: [list]}]
`

func TestSecretsReachNoExportOrReport(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t)
	cluster.AddNode("worker")
	program := harness.Binary(t).WithKubeconfig(cluster.Kubeconfig)
	marked := strings.NewReplacer("MARK", exportMark).Replace
	exported := func(program harness.Program, args ...string) (dir, content string) {
		dir = filepath.Join(t.TempDir(), "export")
		program.Run(append([]string{"export", "--output", dir}, args...)...)
		files, _ := filepath.Glob(filepath.Join(dir, "*"))
		for _, file := range files {
			content += testutil.Read(t, file)
		}
		return dir, content
	}

	cluster.CreateNamespace("team")
	manifests := testutil.Write(t, t.TempDir(), "team.yaml", marked(secretsTeam))
	cluster.Kubectl("apply", "-f", manifests)
	cluster.Kubectl("rollout", "status", "--namespace=team", "--timeout=2m", "deployment/web")
	dir, content := exported(program, "--for", "prove")
	if !strings.Contains(content, `"name":"web"`) || testutil.Leaks(content+program.MustRun("inventory", dir), exportMark) {
		t.Errorf("the export for a proof lacks the workload, or holds a password:\n%s", content)
	}
	// The quota has no room for a second pod, so only an unchanged template fits.
	changed := testutil.Write(t, t.TempDir(), "team.yaml", marked(strings.Replace(secretsTeam, "MARK-variable", "another", 1)))
	for file, want := range map[string]int{manifests: 0, changed: 1} {
		if result := program.Run("prove", "--scenario", "upgrade", "--inventory", dir, file); result.Code != want {
			t.Errorf("want exit %d from the upgrade: %+v", want, result)
		}
	}

	cluster.Kubelet.Pause()
	cluster.CreateNamespace("events")
	cluster.Create(marked(secretsEvent))
	limited := program.WithKubeconfig(cluster.ServiceAccountKubeconfig("events", "default"))
	for want, program := range map[string]harness.Program{"no login with <redacted> or <redacted>": program, "(withheld": limited} {
		harness.Eventually(t, want, func() error {
			if result := program.Run("check", "--live", "--namespace=events"); !strings.Contains(result.Stdout, "Unhealthy: "+want) {
				return fmt.Errorf("%+v", result)
			}
			return nil
		})
		_, output := exported(program, "--namespace=events")
		for _, format := range report.Formats() {
			result := program.Run("check", "--live", "--namespace=events", "--format", format)
			output += result.Stdout + result.Stderr
		}
		if testutil.Leaks(output, exportMark) {
			t.Errorf("a part of the Secret is printed or written:\n%s", output)
		}
	}
}
