//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/krm-harness/krm-harness/test/e2e/harness"
)

// A kill at a read leaves what a kill after the write before it leaves, so by default only writes are counted.
// With KRM_HARNESS_EVERY_REQUEST set, every request is.
func TestCleanupRemovesWhatAKilledRunLeftAndNothingElse(t *testing.T) {
	s := newRunSite(t)
	for _, node := range []string{"n1", "n2", "n3"} {
		s.AddNode(node)
	}
	everyRequest := os.Getenv("KRM_HARNESS_EVERY_REQUEST") != ""
	base := s.base(runDeployment("web", ""), runReader, runJob("migrate", "pre-install", "", "up"), runJob("smoke", "test", "", "test"),
		`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: reader},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: reader},
  subjects: [{kind: ServiceAccount, name: default, namespace: shop}]}`)
	s.run(0, "", "bystander", base, "--keep")
	others := []*harness.Object{
		s.Get("v1", "Namespace", "", "qual-bystander"), s.Get("scheduling.k8s.io/v1", "PriorityClass", "", "bystander"),
		s.Get("rbac.authorization.k8s.io/v1", "ClusterRole", "", "reader-bystander"), s.Get("apps/v1", "Deployment", "qual-bystander", "web"),
	}

	var ids []string
	for n, ended := int32(1), false; !ended; n++ {
		id := fmt.Sprint("killed-", n)
		ended = killAt(s, n, everyRequest, id, base)
		copies := s.Create(strings.ReplaceAll(`
{apiVersion: v1, kind: ConfigMap, metadata: {name: ID, namespace: default, labels: {`+runLabel+`: ID}}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: ID-copy, labels: {`+runLabel+`: ID}}}`, "ID", id))
		s.program().MustRun("cleanup", "--wait", "0", id)
		ids, others = append(ids, id), append(others, copies...)
	}
	t.Logf("killed at %d requests", len(ids))
	for _, id := range ids {
		harness.Eventually(t, "the end of "+id, func() error {
			if left := s.left(id); len(left) != 1 || left[0] != "ClusterRole/"+id+"-copy" {
				return fmt.Errorf("what has its label is %v", left)
			}
			return nil
		})
	}
	s.mustBeUnchanged(others)
}

// killAt kills a run once the server has handled its nth request. It reports whether that was the run's last write.
func killAt(s runSite, n int32, everyRequest bool, id, base string) bool {
	var count atomic.Int32
	var last atomic.Bool
	var inFlight sync.RWMutex
	process := make(chan *os.Process, 1)
	flag := s.proxy(s.Config, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		inFlight.RLock()
		defer inFlight.RUnlock()
		if r.Method == http.MethodGet && !everyRequest || count.Add(1) != n {
			server.ServeHTTP(w, r)
			return
		}
		server.ServeHTTP(lostAnswer{}, r.WithContext(context.WithoutCancel(r.Context())))
		last.Store(r.Method == http.MethodDelete && strings.HasSuffix(r.URL.Path, "/qual-"+id))
		_ = (<-process).Kill()
		<-r.Context().Done()
	})
	o := s.runAnd(func(p *os.Process) { process <- p }, id, base, flag)
	inFlight.Lock()
	defer inFlight.Unlock()
	if o.Code > 0 {
		s.t.Fatalf("the run failed by itself:\n%s%s", o.Stderr, o.Stdout)
	}
	return last.Load() || o.Code == 0
}
