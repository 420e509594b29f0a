//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"sync"
	"syscall"
	"testing"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
)

// signalAt runs a trial, and signals it just ahead of the first request that matches.
func signalAt(s runSite, signal os.Signal, pattern, id, base string, flags ...string) runOutcome {
	process := make(chan *os.Process, 1)
	flags = append(flags, s.before(pattern, func() { _ = (<-process).Signal(signal) }))
	return s.runAnd(func(p *os.Process) { process <- p }, id, base, flags...)
}

func runIsInterrupted(t *testing.T, s runSite) {
	base := s.base(runDeployment("web", "never-ready"), runReader)
	var all sync.WaitGroup
	for i, pattern := range []string{"PATCH /api/v1/namespaces/", "PATCH .*/leases/", "PATCH .*/clusterroles/", "GET .*/qual-.*/pods"} {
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
	killed := signalAt(s, os.Kill, "GET .*/qual-again/pods", "again", s.base(runDeployment("old", "never-ready"), runReader))
	if o := s.run(0, "", "again", s.base(runDeployment("web", "")), "--keep"); killed.Code != -1 || len(o.Pruned) != 2 {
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
