//go:build e2e

package e2e

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/krm-harness/krm-harness/internal/credential"
	"github.com/krm-harness/krm-harness/test/e2e/harness"
)

// credentialRace runs a command for eight deliveries at once.
func credentialRace(next func() credential.Request, command func(credential.Request) harness.Result) ([]credential.Request,
	[]harness.Result) {
	racers, results := make([]credential.Request, 8), make([]harness.Result, 8)
	for i := range racers {
		racers[i] = next()
	}
	var running sync.WaitGroup
	for i, r := range racers {
		running.Go(func() { results[i] = command(r) })
	}
	running.Wait()
	return racers, results
}

// credentialBarrier holds requests of a sort until n have come, and lets them go together.
func credentialBarrier(what string, n int32) credentialHook {
	var arrived atomic.Int32
	open := make(chan struct{})
	return func(r *credentialRequest) {
		if r.what == what {
			if arrived.Add(1) == n {
				close(open)
			}
			select {
			case <-open:
			case <-time.After(time.Minute):
			}
		}
		r.send()
	}
}

func credentialRotationRace(s *credentialSite) {
	current := s.published("")
	lostSwaps, retriedTemplates := 0, 0
	for round := range 50 {
		// Every other round, all eight have read the same Secret before any writes it.
		s.proxy.watch(nil)
		if round%2 == 0 {
			s.proxy.watch(credentialBarrier("PATCH secret", 8))
		}
		previous := current
		racers, results := credentialRace(func() credential.Request {
			// A pod that has to be replaced keeps the controller writing status during the race.
			s.deletePods()
			return s.staged(previous.Credential)
		}, s.publish)

		stale := []credential.Request{previous}
		for i, result := range results {
			if result.Code == 0 {
				current = racers[i]
				continue
			}
			s.wantExit(result, 1, "holds credential")
			stale = append(stale, racers[i])
		}
		writes := slices.DeleteFunc(s.proxy.writes(), func(what string) bool { return what == "PATCH stage" })
		if len(stale) != 8 || !slices.Equal(writes, []string{"PATCH secret", "PATCH deployment"}) {
			s.Fatalf("round %d had %d winners, and the writes %q", round, 9-len(stale), writes)
		}
		s.wantCurrent(current)
		lostSwaps += s.proxy.conflicts("PATCH secret")
		retriedTemplates += s.proxy.conflicts("PATCH deployment")
		for _, r := range stale {
			_, err := s.direct.Discard(s.Context(), r.ID)
			s.must(err)
		}
	}
	s.Logf("%d writes to the Secret lost, and the controller made %d writes to the template retry", lostSwaps, retriedTemplates)
	if lostSwaps < 25*7 {
		s.Errorf("only %d writes to the Secret lost, so the rotations did not race", lostSwaps)
	}
}

func (s *credentialSite) deletePods() {
	s.must(s.cluster.Resource("v1", "Pod", s.spec.Namespace).DeleteCollection(s.Context(), metav1.DeleteOptions{}, metav1.ListOptions{}))
}

func credentialSlowPublisher(s *credentialSite) {
	current := s.published("")
	for _, slowness := range []struct {
		prepare func(string) credential.Request
		before  string
	}{
		{s.staged, "PATCH deployment"},
		{s.halfPublished, "GET deployment"},
		{s.halfPublished, "GET secret"},
		{s.halfPublished, "PATCH deployment"},
	} {
		slow := slowness.prepare(current.Credential)
		s.proxy.before(slowness.before, func() {
			current = s.published(slow.Credential)
			// Otherwise a status update would defeat even a write that was wrong to try.
			s.cluster.WaitForRollout(s.deployment())
		})
		s.wantExit(s.publish(slow), 1, "holds credential")
		s.wantCurrent(current)
	}
}

// credentialDiscardRace tries every order of the two commands' requests.
func credentialDiscardRace(s *credentialSite) {
	rival, current := s.rival(), s.published("")
	for _, prepare := range []func(string) credential.Request{s.staged, s.claimed} {
		publishWins, discardWins := 0, 0
		for order, more := []int{}, true; more; order, more = credentialNextOrder(order) {
			r := prepare(current.Credential)
			var publish, discard harness.Result
			order = credentialInterleave(order,
				newCredentialRunner(s.proxy, func() { publish = s.publish(r) }),
				newCredentialRunner(rival.proxy, func() { discard = rival.discard(r) }))
			switch kept := s.stageOf(r) != nil; {
			case publish.Code == 0 && discard.Code == 1 && kept:
				current = r
				publishWins++
			case discard.Code == 0 && strings.Contains(publish.Stderr, "was discarded") && !kept:
				discardWins++
			default:
				s.Fatalf("in the order %v, publish gave %+v and discard %+v; the stage is kept: %t", order, publish, discard, kept)
			}
			s.wantCurrent(current)
		}
		s.Logf("publish won in %d orders, and discard in %d", publishWins, discardWins)
		if publishWins == 0 || discardWins == 0 {
			s.Error("one side never won")
		}
	}
}

// credentialRunner is a command that sends a request only when told to.
type credentialRunner struct {
	// asking yields when a request is waiting, and is closed when the command has ended.
	asking, allow chan struct{}
}

func newCredentialRunner(proxy *credentialProxy, run func()) credentialRunner {
	runner := credentialRunner{make(chan struct{}), make(chan struct{})}
	proxy.watch(func(r *credentialRequest) {
		// Only one of the commands touches the Deployment, and neither changes kube-system.
		if strings.HasSuffix(r.what, "stage") || strings.HasSuffix(r.what, "secret") {
			runner.asking <- struct{}{}
			<-runner.allow
		}
		r.send()
	})
	go func() {
		run()
		proxy.watch(nil)
		close(runner.asking)
	}()
	return runner
}

// credentialInterleave runs two commands to their ends. While both are waiting,
// the order says which goes next, and past its end the first does. It returns
// the choices that it made.
func credentialInterleave(order []int, runners ...credentialRunner) []int {
	var made []int
	var waiting [2]bool
	for i, runner := range runners {
		_, waiting[i] = <-runner.asking
	}
	for waiting[0] || waiting[1] {
		next := slices.Index(waiting[:], true)
		if waiting[0] && waiting[1] {
			if len(made) < len(order) {
				next = order[len(made)]
			}
			made = append(made, next)
		}
		runners[next].allow <- struct{}{}
		_, waiting[next] = <-runners[next].asking
	}
	return made
}

// credentialNextOrder steps a depth-first search by turning its last 0 into a 1.
func credentialNextOrder(order []int) ([]int, bool) {
	for i, choice := range slices.Backward(order) {
		if choice == 0 {
			return append(order[:i], 1), true
		}
	}
	return nil, false
}

func credentialReplacedStage(s *credentialSite) {
	replaceBefore := func(what string, r credential.Request) {
		s.proxy.before(what, func() {
			stage := s.stageOf(r)
			s.cluster.Delete(stage)
			s.cluster.CreateObjects(stage)
		})
	}
	r := s.staged("")
	replaceBefore("DELETE stage", r)
	s.wantExit(s.discard(r), 1, "was replaced")
	s.wantWrites()

	replaceBefore("PATCH stage", r)
	s.wantExit(s.publish(r), 1, "was discarded")
	s.wantWrites()
	if s.stageOf(r) == nil {
		s.Error("the replacement was deleted")
	}
}
