//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/testutil"
)

// signalAt runs a trial, and signals it just ahead of the first request that matches.
func signalAt(s runSite, sent os.Signal, pattern, id, base string, flags ...string) runOutcome {
	process := make(chan *os.Process, 1)
	flags = append(flags, s.before(pattern, func() { _ = (<-process).Signal(sent) }))
	return s.runAnd(func(p *os.Process) { process <- p }, id, base, flags...)
}

func runIsInterrupted(t *testing.T, s runSite) {
	base := s.base(runDeployment("web", "never-ready"), runReader)
	// Under nohup a run inherits an ignored SIGHUP, and rightly goes on. It does not inherit one that is caught.
	if signal.Ignored(syscall.SIGHUP) {
		signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	}
	var all sync.WaitGroup
	for i, pattern := range []string{"PATCH /api/v1/namespaces/", "PATCH .*/leases/", "PATCH .*/clusterroles/", "GET .*/qual-.*/replicasets"} {
		all.Go(func() {
			id := fmt.Sprint("stopped-", i)
			o := signalAt(s, []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP}[i%3], pattern, id, base)
			if s.mustBeGone(id); o.Code != 130 || o.Verdict != v1alpha1.RunInterrupted || o.OK {
				t.Errorf("at %s: exit %d:\n%s%s", pattern, o.Code, o.Stderr, o.Stdout)
			}
		})
	}
	all.Wait()
}

func runAfterAKill(t *testing.T, s runSite) {
	base := s.base(runDeployment("old", "never-ready"), runReader)
	killed := signalAt(s, os.Kill, "GET .*/qual-again/replicasets", "again", base)
	testutil.Write(t, base, "base.yaml", testutil.Read(t, filepath.Join(s.base(runDeployment("web", "")), "base.yaml")))
	if o := s.run(0, "", "again", base, "--keep"); killed.Code != -1 || len(o.Pruned) != 2 {
		t.Errorf("the first run ended with %d, and the second pruned %v", killed.Code, o.Pruned)
	}
}

// runMeetsFaults loses the answer to each write once, and answers each read with a fault once.
func runMeetsFaults(_ *testing.T, s runSite) {
	var seen sync.Map
	flag := s.proxy(s.Config, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		switch _, again := seen.LoadOrStore(r.Method+r.URL.Path, true); {
		case again:
			server.ServeHTTP(w, r)
		case r.Method == http.MethodGet:
			http.NotFound(w, r)
		default:
			server.ServeHTTP(httptest.NewRecorder(), r)
			http.Error(w, "upstream reset", http.StatusBadGateway)
		}
	})
	s.run(0, "", "faults", s.base(runDeployment("web", ""), runReader, runJob("smoke", "test", "", "test")), flag)
	s.mustBeGone("faults")
}

// runOutlastsAnOutage meets one 401, and then four seconds of 503.
func runOutlastsAnOutage(_ *testing.T, s runSite) {
	var refused atomic.Bool
	var until atomic.Int64
	flag := s.proxy(s.Config, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		switch applies := r.Method == http.MethodPatch && strings.HasSuffix(r.URL.Path, "/deployments/web"); {
		case applies && refused.CompareAndSwap(false, true):
			http.Error(w, "expired", http.StatusUnauthorized)
		case strings.HasSuffix(r.URL.Path, "/nodes") && until.CompareAndSwap(0, time.Now().Add(4*time.Second).UnixNano()),
			time.Now().UnixNano() < until.Load():
			http.Error(w, "restarting", http.StatusServiceUnavailable)
		default:
			server.ServeHTTP(w, r)
		}
	})
	s.run(0, "", "outage", s.base(runDeployment("web", "")), flag)
}

func runLosesItsServer(t *testing.T, s runSite) {
	var lost atomic.Bool
	flag := s.proxy(s.Config, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if lost.Load() {
			http.Error(w, "gone", http.StatusServiceUnavailable)
			return
		}
		server.ServeHTTP(w, r)
		lost.CompareAndSwap(false, r.Method == http.MethodPatch && strings.HasSuffix(r.URL.Path, "/deployments/web") &&
			!r.URL.Query().Has("dryRun"))
	})
	if o := s.run(3, "run-aborted", "lost", s.base(runDeployment("web", "")), flag, "--wait", "10s"); o.Verdict != v1alpha1.RunUnknown {
		t.Errorf("the verdict is %s", o.Verdict)
	}
}

// runTakesWhatKubectlTakes pushes what a server-side apply refuses, or does not take back.
func runTakesWhatKubectlTakes(t *testing.T, s runSite) {
	web := runDeployment("web", "")
	secret := func(entries string) string {
		return "{apiVersion: v1, kind: Secret, metadata: {name: db, namespace: shop}, stringData: {" + entries + "}}"
	}
	const account = "{apiVersion: v1, kind: ServiceAccount, metadata: {name: web, namespace: shop}}"
	repeated := strings.Replace(runDeployment("twice", ""), "command:", "env: [{name: A, value: x}, {name: A, value: $(A)y}], command:", 1)
	s.run(0, "", "kubectl", s.base(repeated, account, secret("old: one, new: two"),
		strings.Replace(web, "containers:", "serviceAccount: gone, serviceAccountName: web, containers:", 1)), "--keep")
	s.Create(`{apiVersion: v1, kind: Pod, metadata: {name: debug, namespace: qual-kubectl, annotations: {fate: fails}},
  spec: {restartPolicy: Never, ` + runPodSpec("sh") + `}}`)
	s.run(0, "", "kubectl", s.base(strings.Replace(repeated, "$(A)y", "$(A)z", 1), secret("new: two"), web), "--keep")
	s.run(0, "", "kubectl", s.base(runDeployment("twice", ""), secret("new: two"),
		strings.Replace(web, "selector:", "strategy: {type: Recreate}, selector:", 1)), "--keep")
	got := s.Kubectl("get", "secret/db", "deployment/web", "deployment/twice", "--namespace=qual-kubectl",
		"--output=jsonpath={.items[*].data}{.items[*].spec.template.spec.serviceAccountName}{.items[*].spec.template.spec.containers[*].env}")
	if got != `{"new":"dHdv"}` {
		t.Errorf("the earlier pushes have left something: %s", got)
	}
}
