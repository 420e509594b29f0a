//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/testutil"
	"github.com/krm-harness/krm-harness/test/e2e/harness"
)

func runIsCleanedUpMeanwhile(t *testing.T, s runSite) {
	code, output := runUntilLine(s, "apply ok", func(*os.Process) { s.program().MustRun("cleanup", "closed") },
		"--id", "closed", s.base(runDeployment("web", "never-ready")))
	if s.mustBeGone("closed"); code == 0 {
		t.Errorf("it passed:\n%s", output)
	}
}

func cleanupMeetsAProxy(t *testing.T, s runSite) {
	s.run(0, "", "proxied", s.base(runDeployment("web", "")), "--keep")
	for _, code := range []int{http.StatusOK, http.StatusNotFound} {
		got := s.program().Run("cleanup", "proxied", "--wait", "0",
			s.proxy(s.Config, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
				if r.Method == http.MethodDelete {
					w.WriteHeader(code)
				} else {
					server.ServeHTTP(w, r)
				}
			}))
		if got.Code != 1 || got.Stdout != "" {
			t.Errorf("after a plain %d: %+v", code, got)
		}
	}
}

func runExpires(t *testing.T, s runSite) {
	example := func(file string) string { return testutil.Root("examples", "run", file) }
	s.Kubectl("apply", "-f", example("roles.yaml"), "-f", example("sweep.yaml"))
	runner := s.ServiceAccountKubeconfig("krm-harness", "runner")
	harness.Eventually(t, "the policy", func() error {
		got := s.KubectlProgram().WithKubeconfig(runner).Run("create", "configmap", "x", "-n", "default", "--dry-run=server")
		if !strings.Contains(got.Stderr, "only to a run") {
			return fmt.Errorf("a write outside a run gave %+v", got)
		}
		return nil
	})
	base := s.base(runDeployment("web", ""), runJob("smoke", "test", "", "test"),
		"{apiVersion: v1, kind: Secret, metadata: {name: db, namespace: shop}, stringData: {password: correct-horse}}",
		"{apiVersion: v1, kind: Service, metadata: {name: web, namespace: shop}, spec: {selector: {app: web}, ports: [{port: 80}]}}")
	fresh := s.run(0, "", "fresh", base, "--keep", "--kubeconfig", runner)
	if fresh.has("inventory-incomplete") || fresh.Scenarios.Rollout.Verdict != v1alpha1.Fits {
		t.Errorf("the roles keep something from the proof:\n%s", fresh.Stdout)
	}
	stale := s.run(0, "", "stale", base, "--keep", "--ttl", "1s", "--kubeconfig", runner)
	recorded := s.Get("v1", "Namespace", "", "qual-stale").GetAnnotations()["krm-harness.dev/expires"]
	if recorded != stale.Expires.Format(time.RFC3339) {
		t.Errorf("the Namespace expires at %q, and the report says %s", recorded, stale.Expires)
	}
	time.Sleep(time.Until(stale.Expires))

	want := "deleted PriorityClass/stale of the run stale\ndeleted Namespace/qual-stale of the run stale\n"
	if got := s.program().MustRun("cleanup", "--expired", "--dry-run", s.readOnly()); got != strings.ReplaceAll(want, "deleted",
		"would delete") {
		t.Errorf("a dry run printed %q", got)
	}
	args := s.Kubectl("get", "cronjob", "sweep", "-n", "krm-harness", "-o", "jsonpath={..containers[0].args[*]}")
	sweeper := s.program().WithKubeconfig(s.ServiceAccountKubeconfig("krm-harness", "sweeper"))
	if diff := cmp.Diff(want, sweeper.MustRun(strings.Fields(args)...)); diff != "" {
		t.Errorf("the sweep (-want +got):\n%s", diff)
	}
	if s.mustBeGone("stale"); s.Get("v1", "Namespace", "", "qual-fresh").GetDeletionTimestamp() != nil {
		t.Error("the run that has not expired was deleted")
	}
}

// cleanupOnAnOldServer is told that the server is one which may delete a namespace's policies before its pods.
func cleanupOnAnOldServer(t *testing.T, s runSite) {
	s.run(0, "", "old-server", s.base(runDeployment("web", "")), "--keep")
	s.program().MustRun("cleanup", "old-server", s.proxy(s.Config, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if r.URL.Path == "/version" {
			_, _ = w.Write([]byte(`{"gitVersion": "v1.32.4-eks-1"}`))
			return
		}
		if r.Method == http.MethodDelete && strings.HasSuffix(r.URL.Path, "/qual-old-server") {
			if pods := s.List("v1", "Pod", "qual-old-server"); len(pods) > 0 {
				t.Errorf("the namespace is deleted while it has %d pods", len(pods))
			}
		}
		server.ServeHTTP(w, r)
	}))
	s.mustBeGone("old-server")
}
