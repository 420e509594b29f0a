//go:build e2e

package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/testutil"
	"github.com/krm-harness/krm-harness/test/e2e/harness"
)

// checkRun runs check, and returns its report.
func checkRun(t *testing.T, program harness.Program, args ...string) *v1alpha1.Report {
	t.Helper()
	result := program.Run(append([]string{"check", "--format", "json"}, args...)...)
	var r v1alpha1.Report
	if err := json.Unmarshal([]byte(result.Stdout), &r); err != nil || r.ExitCode() != result.Code {
		t.Fatalf("check %v exited %d: %v\n%s%s", args, result.Code, err, result.Stdout, result.Stderr)
	}
	return &r
}

// checkWant requires a verdict, and exactly these rules among the findings that are more than notes.
func checkWant(t *testing.T, r *v1alpha1.Report, verdict v1alpha1.CheckVerdict, rules ...string) {
	t.Helper()
	var got, lines []string
	for _, f := range r.Findings {
		lines = append(lines, fmt.Sprintf("%s %s %v: %s", f.Severity, f.Rule, f.Resource, f.Message))
		if f.Severity != v1alpha1.SeverityInfo && !slices.Contains(got, f.Rule) {
			got = append(got, f.Rule)
		}
	}
	if r.Verdict != verdict || !slices.Equal(slices.Sorted(slices.Values(got)), rules) {
		t.Errorf("got %s, want %s with %v:\n%s", r.Verdict, verdict, rules, strings.Join(lines, "\n"))
	}
}

// checkExport exports into a new directory, and returns it.
func checkExport(t *testing.T, program harness.Program, args ...string) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "state")
	program.MustRun(append([]string{"export", "-o", dir}, args...)...)
	return dir
}

func TestCheckFollowsRenderedRuns(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t)
	t.Run("managed-harness", func(t *testing.T) {
		cluster := cluster.For(t)
		cluster.AddNodes(testutil.Read(t, testutil.Root("examples", "overlays", "managed-harness", "cluster.yaml")))
		pool := filepath.Join(renderExample(t, "managed-harness"), "pool.yaml")
		cluster.Kubectl("apply", "-f", pool)
		program := harness.Binary(t).WithKubeconfig(cluster.Kubeconfig)
		cluster.WaitForRollout(harness.Parse(t, testutil.Read(t, pool))...)
		checkWant(t, checkRun(t, program, "--live", "--expect", pool), v1alpha1.CheckFail, "secret-missing")
		cluster.Kubectl("-n", "qual-42", "create", "secret", "generic", "harness-credentials", "--from-literal=model-api-key=made-up-key")
		cluster.Kubectl("-n", "qual-42", "create", "secret", "generic", "harness-tls", "--from-literal=tls.crt=a", "--from-literal=tls.key=b",
			"--from-literal=ca.crt=c")
		checkInstallAndRoll(t, cluster, pool)
		checkRidesARefusedPod(t, cluster, pool)
	})
	t.Run("corpus", func(t *testing.T) {
		cluster.For(t).AddNodes(testutil.Read(t, testutil.Corpus(t, "nodes-digitalocean", "nodes.json")))
		for _, app := range []struct{ name, path, spec string }{
			{"shop", "app-microservices-demo", "resources: [{requests: {cpu: 10m, memory: 16Mi}, limits: {cpu: 100m, memory: 64Mi}}]"},
			{"podinfo", "app-podinfo/webapp", ""},
		} {
			t.Run(app.name, func(t *testing.T) {
				checkInstallAndRoll(t, cluster.For(t), filepath.Join(renderCorpus(t, app.name, app.path, app.spec), "pool.yaml"))
			})
		}
	})
}

func checkInstallAndRoll(t *testing.T, cluster *harness.Cluster, pool string) {
	program := harness.Binary(t).WithKubeconfig(cluster.Kubeconfig)
	objects := harness.Parse(t, testutil.Read(t, pool))
	cluster.Kubectl("apply", "-f", pool)
	checkWant(t, checkRun(t, program, "--live", "--wait", "3m", "--expect", pool), v1alpha1.CheckPass)
	if err := cluster.RolledOut(objects...); err != nil {
		t.Errorf("check passed before the install had finished: %v", err)
	}
	for _, args := range [][]string{{"--namespace", objects[0].GetName()}, {"--expect", pool}, {}} {
		checkWant(t, checkRun(t, program, "--state", checkExport(t, program, args...), "--expect", pool), v1alpha1.CheckPass)
	}

	cluster.Kubelet.Pause()
	cluster.Kubectl("-n", objects[0].GetName(), "rollout", "restart", "deployment")
	checkWant(t, checkRun(t, program, "--live", "--wait", "1s", "--expect", pool), v1alpha1.CheckFail, "progressing", "wait-timeout")
	cluster.Kubelet.Resume()
	checkWant(t, checkRun(t, program, "--live", "--wait", "3m", "--expect", pool), v1alpha1.CheckPass)
	if err := cluster.RolledOut(objects...); err != nil {
		t.Errorf("check passed before the rollout had finished: %v", err)
	}
}

// checkRidesARefusedPod holds old pods in their grace period, where they keep
// their share of the quota, so that the server does refuse a new pod. No single
// check on the way may fail.
func checkRidesARefusedPod(t *testing.T, cluster *harness.Cluster, pool string) {
	program := harness.Binary(t).WithKubeconfig(cluster.Kubeconfig)
	old := cluster.List("v1", "Pod", "qual-42")
	// The run's own quota has room for terminating pods.
	cluster.Create(fmt.Sprintf("---\n{apiVersion: v1, kind: ResourceQuota, metadata: {name: tight, namespace: qual-42}, "+
		"spec: {hard: {pods: %d}}}", len(old)+1))
	cluster.Kubelet.Pause()
	defer cluster.Kubelet.Resume()
	cluster.Kubectl("-n", "qual-42", "patch", "deployment", "harness", "-p",
		`{"spec":{"template":{"metadata":{"annotations":{"revision":"next"}}}}}`)
	// With the kubelet paused, only the first new pod is made ready, and no deletion finishes.
	harness.Eventually(t, "the first new pod", func() error {
		for _, pod := range cluster.List("v1", "Pod", "qual-42") {
			if !slices.ContainsFunc(old, func(o *harness.Object) bool { return o.GetUID() == pod.GetUID() }) &&
				harness.As[corev1.Pod](t, pod).Spec.NodeName != "" {
				cluster.Patch(pod, `{status: {phase: Running, conditions: [{type: Ready, status: "True", `+
					`lastTransitionTime: "2026-01-01T00:00:00Z"}]}}`, "status")
				return nil
			}
		}
		return errors.New("none is scheduled")
	})
	watch := func(what string, done func(*v1alpha1.Report) bool) {
		harness.Eventually(t, what, func() error {
			r := checkRun(t, program, "--live", "--expect", pool)
			if r.Verdict != v1alpha1.CheckPass {
				checkWant(t, r, v1alpha1.CheckProgressing, "progressing")
			}
			if !done(r) {
				return fmt.Errorf("the check has %v", r.Findings)
			}
			return nil
		})
	}
	watch("the quota to refuse a pod", func(r *v1alpha1.Report) bool { return strings.Contains(fmt.Sprint(r.Findings), "exceeded quota") })
	cluster.Kubelet.Resume()
	watch("the rollout to finish", func(r *v1alpha1.Report) bool { return r.OK })
}
