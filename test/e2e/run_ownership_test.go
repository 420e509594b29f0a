//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/krm-harness/krm-harness/internal/testutil"
	"github.com/krm-harness/krm-harness/test/e2e/harness"
)

func runRefusesOthers(t *testing.T, s runSite) {
	theirs := s.Create(`
{apiVersion: v1, kind: Namespace, metadata: {name: qual-theirs}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: qual-another, labels: {` + runLabel + `: someone}}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: reader-role}}
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: class}, value: 5}
---
{apiVersion: networking.k8s.io/v1, kind: IngressClass, metadata: {name: shared}, spec: {controller: example.com/theirs}}`)
	base := s.base(runDeployment("web", ""), runReader,
		`{apiVersion: networking.k8s.io/v1, kind: IngressClass, metadata: {name: shared}, spec: {controller: example.com/theirs}}`)
	for id, rule := range map[string]string{
		"theirs": "namespace-taken", "another": "namespace-taken", "role": "target-taken", "class": "priority-class-taken",
	} {
		if o := s.run(1, rule, id, base, s.readOnly()); o.Applied {
			t.Errorf("%s: the report says applied", id)
		}
		s.program().MustRun("cleanup", id, s.readOnly())
	}
	s.run(1, "target-taken", "kept", base, s.readOnly(), "--set", "spec.keep=IngressClass")
	// The rule is the user's to relax, and the refusal is not.
	s.run(1, "target-taken", "theirs", base, s.readOnly(), "--set", "spec.rules.namespace-taken=warning")
	s.mustBeUnchanged(theirs)
}

func runLosesARace(_ *testing.T, s runSite) {
	base := s.base(runDeployment("web", ""), runReader)
	for id, race := range map[string][3]string{
		"race-1": {"clusterroles", "target-taken", "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: " +
			"reader-race-1}}"},
		"race-2": {"namespaces/qual-race-2$", "namespace-taken", "{apiVersion: v1, kind: Namespace, metadata: {name: qual-race-2}}"},
	} {
		theirs := make(chan []*harness.Object, 1)
		s.run(1, race[1], id, base, s.before("PATCH .*/"+race[0], func() { theirs <- s.Create(race[2]) }))
		s.mustBeUnchanged(<-theirs)
		s.mustBeGone(id)
	}
}

func runInAPreparedNamespace(t *testing.T, s runSite) {
	s.Create(`
{apiVersion: v1, kind: Namespace, metadata: {name: prepared, labels: {` + runLabel + `: ready}}}
---
{apiVersion: v1, kind: Secret, metadata: {name: token, namespace: prepared}, stringData: {token: given-by-hand}}`)
	web := strings.Replace(runDeployment("web", ""), "command:", "envFrom: [{secretRef: {name: token}}], command:", 1)
	config := testutil.Write(t, t.TempDir(), "q.yaml", `{apiVersion: krm-harness.dev/v1alpha1, kind: Qualification, metadata: {name: ready},
  spec: {namespace: prepared, sourceSha: `+runCommit+`, nodes: {count: 2}, inventoryFiles: [stale.yaml]}}`)
	base := s.base(web, "{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: shop}}")
	s.run(1, "target-taken", "ready", s.base(web, "{apiVersion: v1, kind: Secret, metadata: {name: token, namespace: shop}}"),
		"--set", "spec.namespace=prepared", s.readOnly())
	// A render that fails leaves the namespace for the next attempt, and gives it an expiry.
	s.program().Run("run", "--config", config, s.base(strings.Replace(web, "cpu: 10m", "cpu: 900", 1)))
	if s.Get("v1", "Namespace", "", "prepared").GetAnnotations()["krm-harness.dev/expires"] == "" {
		t.Error("the namespace has no expiry")
	}
	got := s.program().WithStdin(testutil.Read(t, base+"/base.yaml")).Run("run", "--config", config, "--settle", "0s", "-")
	if s.mustBeGone("ready"); got.Code != 0 {
		t.Errorf("got %+v", got)
	}
}

func runSparesALabelledNamespace(t *testing.T, s runSite) {
	s.Create(`
{apiVersion: v1, kind: Namespace, metadata: {name: qual-stray, labels: {` + runLabel + `: stray}}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: orders, namespace: qual-stray},
  spec: {storageClassName: "", accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`)
	o := s.run(1, "namespace-taken", "stray", s.base(runDeployment("web", "")), s.readOnly())
	if s.program().MustRun("cleanup", "stray", s.readOnly()); !strings.Contains(o.Stdout, "PersistentVolumeClaim/orders") {
		t.Errorf("the claim is not named:\n%s", o.Stdout)
	}
}

func runSparesACopy(_ *testing.T, s runSite) {
	base := s.base(runDeployment("web", ""))
	s.run(0, "", "copied", base, "--keep")
	original, staging := s.Get("v1", "Namespace", "", "qual-copied"), harness.Parse(s.t,
		"{apiVersion: v1, kind: Namespace, metadata: {name: staging}}")[0]
	staging.SetLabels(original.GetLabels())
	staging.SetAnnotations(original.GetAnnotations())
	s.ApplyObjects(staging)
	staging = s.Get("v1", "Namespace", "", "staging")
	role := s.Create("{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: hand-copied, " +
		"labels: {" + runLabel + ": copied}}}")
	s.program().MustRun("cleanup", "copied")
	s.mustBeUnchanged(role)
	s.Delete(role[0])
	s.run(1, "namespace-taken", "copied", base, "--set", "spec.namespace=staging", s.readOnly())
	s.mustBeUnchanged([]*harness.Object{staging})
}

func runRefusesAnotherApplication(t *testing.T, s runSite) {
	web := runDeployment("web", "")
	inRepository := func(remote string) string {
		dir := s.base(web)
		for _, args := range [][]string{{"init"}, {"remote", "add", "origin", remote}} {
			if out, err := exec.Command("git", append([]string{"-C", dir}, args...)...).CombinedOutput(); err != nil {
				t.Fatalf("git: %v: %s", err, out)
			}
		}
		return dir
	}
	s.run(0, "", "pr-7", inRepository("git@git.example:acme/shop.git"), "--keep")
	for _, other := range []string{
		inRepository("https://git.example/acme/billing"), s.base(strings.Replace(runDeployment("billing", ""), "namespace: shop",
			"namespace: billing", 1)),
	} {
		if o := s.run(1, "namespace-taken", "pr-7", other, s.readOnly()); !strings.Contains(o.Reason, "acme/shop") {
			t.Errorf("the first application is not named: %s", o.Reason)
		}
	}
	s.run(0, "", "pr-7", inRepository("https://git.example/acme/shop"))
	s.mustBeGone("pr-7")
}

// runTakesOverAFirstRecord starts from what a run with no record of its namespace has left.
func runTakesOverAFirstRecord(t *testing.T, s runSite) {
	for _, id := range []string{"first-a", "first-b"} {
		s.KubectlProgram().WithStdin(strings.ReplaceAll(testutil.Read(t, testutil.Root("testdata", "ownership", "kept-run.yaml")), "RUN", id)).
			MustRun("apply", "--server-side", "--field-manager=krm-harness/"+id, "--filename=-")
	}
	o := s.run(0, "", "first-a", s.base(runDeployment("web", ""), runJob("seed", "pre-install", "fails", "seed")), "--set",
		"spec.namespace=first-a")
	if got := fmt.Sprint(o.Upgrade, o.Pruned); got != "true [ConfigMap/first-a/dropped]" {
		t.Errorf("upgrade and pruned are %s", got)
	}
	s.program().MustRun("cleanup", "first-b")
	s.mustBeGone("first-a")
	s.mustBeGone("first-b")
}

// runGoesByTheServersClock meets a server that is a day ahead.
func runGoesByTheServersClock(t *testing.T, s runSite) {
	ahead := s.proxy(s.Config, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		w.Header().Set("Date", time.Now().Add(25*time.Hour).UTC().Format(http.TimeFormat))
		server.ServeHTTP(w, r)
	})
	o := s.run(0, "", "clock", s.base(runDeployment("web", "")), "--keep", ahead)
	if left := time.Until(o.Expires); left < 48*time.Hour {
		t.Errorf("it expires in %s", left)
	}
	s.run(0, "", "clock", s.base(runDeployment("web", "")), "--keep")
	if got := s.program().Run("cleanup", "--expired", "--dry-run", ahead); !strings.Contains(got.Stdout, "Namespace/qual-clock") {
		t.Errorf("got %+v", got)
	}
}

func runTakesTurns(t *testing.T, s runSite) {
	var mu sync.Mutex
	var writers []int
	var all sync.WaitGroup
	for i := range 2 {
		base := s.base(runDeployment(fmt.Sprint("web-", i), ""))
		flag := s.proxy(s.Config, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			// Both may try for the namespace and the lock.
			if r.Method != http.MethodGet && !strings.Contains(r.URL.Path, "/leases/") && !strings.HasSuffix(r.URL.Path, "/qual-turns") {
				mu.Lock()
				writers = append(writers, i)
				mu.Unlock()
			}
			server.ServeHTTP(w, r)
		})
		all.Go(func() {
			if o := s.runAnd(func(*os.Process) {}, "turns", base, flag, "--soak", "2s"); o.Code != 0 {
				t.Errorf("exit %d:\n%s%s", o.Code, o.Stderr, o.Stdout)
			}
		})
	}
	all.Wait()
	if s.mustBeGone("turns"); len(slices.Compact(slices.Clone(writers))) != 2 {
		t.Errorf("the writes came from %v", writers)
	}
}
