//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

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
	// This test has passed before, and must run again.
	smoke := runJob("smoke", "test", "", "test")
	s.Create(strings.NewReplacer("namespace: shop", "namespace: prepared, labels: {"+runLabel+": ready}", "ttlSecondsAfterFinished: 0,", "",
		"template: {metadata: {", "template: {metadata: {labels: {"+runLabel+": ready}, ").Replace(smoke))
	config := testutil.Write(t, t.TempDir(), "q.yaml", `{apiVersion: krm-harness.dev/v1alpha1, kind: Qualification, metadata: {name: ready},
  spec: {namespace: prepared, sourceSha: `+runCommit+`, nodes: {count: 2}, inventoryFiles: [stale.yaml]}}`)
	base := s.base(web, smoke, "{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: shop}}")
	got := s.program().WithStdin(testutil.Read(t, base+"/base.yaml")).Run("run", "--config", config, "--output", config+".out", "-")
	if s.mustBeGone("ready"); got.Code != 0 || !strings.Contains(testutil.Read(t, config+".out/result.json"), `"replaced"`) {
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
