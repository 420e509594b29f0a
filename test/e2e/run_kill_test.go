//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/krm-harness/krm-harness/test/e2e/harness"
)

// A kill at a read leaves what a kill after the write before it leaves, so by default only writes are counted.
// With KRM_HARNESS_EVERY_REQUEST set, every request is, but for repeated polls.
func TestCleanupRemovesWhatAKilledRunLeftAndNothingElse(t *testing.T) {
	t.Parallel()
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

	const atOnce = 6
	var ids []string
	for ended := false; !ended; {
		batch, first := make([]killed, atOnce), len(ids)
		var all sync.WaitGroup
		for i := range batch {
			ids = append(ids, fmt.Sprint("killed-", first+i+1))
			id := ids[first+i]
			all.Go(func() { batch[i] = killAt(s, int32(first+i+1), everyRequest, id, base) })
		}
		all.Wait()
		for i, id := range ids[first:] {
			if ended = ended || batch[i].last; batch[i].Code > 0 {
				t.Fatalf("%s failed by itself:\n%s%s", id, batch[i].Stderr, batch[i].Stdout)
			}
			others = append(others, s.Create(strings.ReplaceAll(`
{apiVersion: v1, kind: ConfigMap, metadata: {name: ID, namespace: default, labels: {`+runLabel+`: ID}}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: ID-copy, labels: {`+runLabel+`: ID}}}`, "ID", id))...)
			s.program().MustRun("cleanup", "--wait", "0", id)
		}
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

type killed struct {
	harness.Result
	// last is set if the run had made its last write.
	last bool
}

// killAt kills a run once the server has handled its nth request.
func killAt(s runSite, n int32, everyRequest bool, id, base string) killed {
	var count atomic.Int32
	var last atomic.Bool
	var seen sync.Map
	var inFlight sync.RWMutex
	process := make(chan *os.Process, 1)
	flag := s.proxy(s.Config, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		inFlight.RLock()
		defer inFlight.RUnlock()
		// How often a run polls, and renews its lock, depends on the machine's speed.
		_, again := seen.LoadOrStore(r.Method+r.URL.Path, true)
		polls := r.Method == http.MethodGet || strings.Contains(r.URL.Path, "/leases/")
		if again && polls || r.URL.Query().Has("dryRun") || r.Method == http.MethodGet && !everyRequest || count.Add(1) != n {
			server.ServeHTTP(w, r)
			return
		}
		server.ServeHTTP(httptest.NewRecorder(), r.WithContext(context.WithoutCancel(r.Context())))
		last.Store(r.Method == http.MethodDelete && strings.HasSuffix(r.URL.Path, "/qual-"+id))
		_ = (<-process).Kill()
		<-r.Context().Done()
	})
	o := s.runAnd(func(p *os.Process) { process <- p }, id, base, flag)
	inFlight.Lock()
	defer inFlight.Unlock()
	return killed{o.Result, last.Load() || o.Code == 0}
}
