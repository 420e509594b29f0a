//go:build e2e

package e2e

import (
	"net/http"
	"os"
	"strconv"
	"sync/atomic"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/credential"
	"github.com/krm-harness/krm-harness/test/e2e/harness"
)

// credentialScene is a command about to run, and what it must come to.
type credentialScene struct {
	name, command string
	// prepare sets the scene anew.
	prepare func() credential.Request
	// requests is how many the command sends when nothing is in its way.
	requests int
	writes   []string
	verify   func(credential.Request)
}

func credentialScenes(s *credentialSite) []credentialScene {
	var current credential.Request
	var generation int64
	next := func() credential.Request {
		// A settled Deployment has no status updates that would add retries to the count.
		s.cluster.WaitForRollout(s.deployment())
		generation = s.deployment().GetGeneration()
		return s.staged(current.Credential)
	}
	published := func(r credential.Request) {
		s.wantCurrent(r)
		if got := s.deployment().GetGeneration(); got != generation+1 {
			s.Fatalf("the Deployment went from generation %d to %d, want one change", generation, got)
		}
		current = r
	}
	gone := func(r credential.Request) {
		s.wantCurrent(current)
		if s.stageOf(r) != nil {
			s.Fatal("the stage is still there")
		}
	}
	publishing := []string{"PATCH stage", "PATCH secret", "PATCH deployment"}
	return []credentialScene{
		{"stage", "stage", func() credential.Request { return credentialRotation("") }, 5, []string{"POST stage"}, func(r credential.Request) {
			_, err := s.direct.Inspect(s.Context(), r.ID)
			s.must(err)
		}},
		{"first publish", "publish", func() credential.Request {
			s.recreate(s.secret())
			current = credential.Request{}
			return next()
		}, 7, publishing, published},
		{"rotation", "publish", next, 7, publishing, published},
		{"discard", "discard", next, 4, []string{"DELETE stage"}, gone},
		{"discard after a broken publish", "discard", func() credential.Request {
			return s.claimed(current.Credential)
		}, 5, []string{"PATCH secret", "DELETE stage"}, gone},
	}
}

// claimed returns a new delivery whose publish failed just before it wrote the Secret.
func (s *credentialSite) claimed(previous string) credential.Request {
	s.Helper()
	r := s.staged(previous)
	s.proxy.once(func(r *credentialRequest) bool { return r.what == "PATCH secret" }, credentialFail)
	s.wantExit(s.publish(r), 3, "500")
	s.wantWrites("PATCH stage")
	return r
}

// halfPublished returns a new delivery whose publish failed between its two writes.
func (s *credentialSite) halfPublished(previous string) credential.Request {
	s.Helper()
	r := s.staged(previous)
	s.proxy.once(func(r *credentialRequest) bool { return r.what == "PATCH deployment" }, credentialFail)
	s.wantExit(s.publish(r), 3, "publish again to finish")
	return r
}

func credentialFail(r *credentialRequest) { r.reply.WriteHeader(http.StatusInternalServerError) }

// credentialFault is one way for a request to go wrong.
type credentialFault struct {
	name   string
	inject func(r *credentialRequest, process *os.Process)
	code   int
}

var credentialFaultKinds = []credentialFault{
	{"a failure before", func(r *credentialRequest, _ *os.Process) { credentialFail(r) }, 3},
	{"a lost reply after", func(r *credentialRequest, _ *os.Process) { r.send(); r.reply = nil }, 3},
	{"a kill before", func(r *credentialRequest, p *os.Process) { _ = p.Kill(); r.reply = nil }, -1},
	{"a kill after", func(r *credentialRequest, p *os.Process) { r.send(); _ = p.Kill(); r.reply = nil }, -1},
	{"a proxy's 503 for", credentialAnswer(http.StatusServiceUnavailable, "no healthy upstream"), 3},
	{"a proxy's 410 for", credentialAnswer(http.StatusGone, "gone"), 3},
	{"a proxy's 429 for", credentialAnswer(http.StatusTooManyRequests, "slow down"), 3},
	{"a proxy's 404 for", credentialAnswer(http.StatusNotFound, "404 page not found"), 3},
	{"a proxy's empty 200 for", credentialAnswer(http.StatusOK, ""), 3},
	{"a cut reply to", func(r *credentialRequest, _ *os.Process) { r.send(); r.reply.Body.Truncate(r.reply.Body.Len() / 2) }, 3},
	{credentialHang, func(r *credentialRequest, _ *os.Process) { <-r.abandoned; r.reply = nil }, 3},
}

const credentialHang = "a hang at"

// credentialAnswer answers in the server's place.
func credentialAnswer(code int, body string) func(*credentialRequest, *os.Process) {
	return func(r *credentialRequest, _ *os.Process) {
		r.reply.WriteHeader(code)
		r.reply.Body.WriteString(body)
	}
}

func credentialFaults(s *credentialSite) {
	injected := 0
	for _, scene := range credentialScenes(s) {
		r := scene.prepare()
		s.proxy.watch(nil)
		s.wantExit(s.play(scene, r, func(*os.Process) {}), 0, "")
		if sent := s.proxy.requests(func(*credentialRequest) bool { return true }); len(sent) != scene.requests {
			s.Fatalf("%s sent %q, and faults are planned for %d requests", scene.name, sent, scene.requests)
		}
		scene.verify(r)
		for n := range scene.requests {
			for _, fault := range credentialFaultKinds {
				s.survive(scene, n, fault)
				injected++
			}
			s.discardSuperseded()
		}
	}
	s.Logf("injected %d faults", injected)
}

// discardSuperseded keeps the target below its limit of stages.
func (s *credentialSite) discardSuperseded() {
	page, err := s.direct.List(s.Context(), "", credential.MaxStages)
	s.must(err)
	for _, intent := range page.Items {
		if intent.ID != s.secret().GetAnnotations()[v1alpha1.CredentialDeliveryAnnotation] {
			_, err := s.direct.Discard(s.Context(), intent.ID)
			s.must(err)
		}
	}
}

// survive runs a scene with a fault at its nth request, and then again.
func (s *credentialSite) survive(scene credentialScene, n int, fault credentialFault) {
	where := scene.name + " with " + fault.name + " request " + strconv.Itoa(n)
	defer func() {
		if s.Failed() {
			s.Log("in", where)
		}
	}()
	r := scene.prepare()
	started := make(chan *os.Process, 1)
	var hit atomic.Pointer[credentialRequest]
	s.proxy.once(func(r *credentialRequest) bool { return r.n == n }, func(r *credentialRequest) {
		hit.Store(r)
		fault.inject(r, <-started)
	})
	var flags []string
	if fault.name == credentialHang {
		flags = []string{"--request-timeout", "700ms"}
	}
	first := s.play(scene, r, func(p *os.Process) { started <- p }, flags...)
	if hit.Load() == nil {
		s.Fatal("the fault was never reached")
	}
	// The HTTP client itself repeats a read whose connection was dropped.
	if repeated := first.Code == 0 && !hit.Load().isWrite() && hit.Load().reply == nil; !repeated {
		s.wantExit(first, fault.code, "")
	}
	s.wantExit(s.play(scene, r, func(*os.Process) {}), 0, "")
	s.wantWrites(scene.writes...)
	scene.verify(r)
}

func (s *credentialSite) play(scene credentialScene, r credential.Request, started func(*os.Process), more ...string) harness.Result {
	program, flags := s.publisher, []string{"--id", r.ID}
	if scene.command == "stage" {
		program, flags = s.stager.WithStdin(string(r.Token)), credentialStageFlags(r)
	}
	result := program.RunAnd(started, s.args(scene.command, append(flags, more...)...)...)
	s.checkForTokens("the output of "+scene.command, result.Stdout+result.Stderr)
	return result
}

func credentialBounds(s *credentialSite) {
	r := s.staged("")
	ended := make(chan struct{})
	s.proxy.once(func(*credentialRequest) bool { return true }, func(*credentialRequest) { <-ended })
	stalled := s.run(s.publisher, "", "publish", "--id", r.ID, "--request-timeout", "500ms")
	close(ended)
	s.wantExit(stalled, 3, "no answer within --request-timeout")

	s.proxy.watch(func(r *credentialRequest) {
		if r.what == "PATCH deployment" {
			s.cluster.Patch(s.deployment(), "metadata: {labels: {touched: n"+strconv.Itoa(r.n)+"}}")
		}
		r.send()
	})
	s.wantExit(s.publish(r), 3, "publish again to finish")
	if got := s.proxy.conflicts("PATCH deployment"); got != 10 {
		s.Errorf("the template was tried %d times, want 10", got)
	}
	s.wantWrites("PATCH stage", "PATCH secret")
	s.wantExit(s.publish(r), 0, "")
	s.wantWrites("PATCH deployment")
	s.wantCurrent(r)
}
