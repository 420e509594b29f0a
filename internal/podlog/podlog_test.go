package podlog

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Instance n of the tests' container starts at second 10n, in which the one before it has ended. It writes a line at each end.
func at(instance int, milliseconds time.Duration) time.Time {
	return time.Unix(int64(10*instance), 0).Add(milliseconds * time.Millisecond)
}

func logOf(instance int) string { return fmt.Sprintf("%d starts\n%[1]d dies", instance) }

// The moments of one instance, from its end on.
const (
	terminated = iota
	waiting
	restarted
	moments
)

// statusAt counts moments from the end of the first instance.
func statusAt(moment int) corev1.ContainerStatus {
	end := func(instance int) (state corev1.ContainerState) {
		if instance >= 0 {
			state.Terminated = &corev1.ContainerStateTerminated{FinishedAt: metav1.NewTime(at(instance+1, 0))}
		}
		return state
	}
	n := moment / moments
	status := corev1.ContainerStatus{Name: "app", RestartCount: int32(n), LastTerminationState: end(n)}
	switch moment % moments {
	case terminated:
		status.State, status.LastTerminationState = end(n), end(n-1)
	case waiting:
		status.State.Waiting = &corev1.ContainerStateWaiting{}
	case restarted:
		status.State.Running = &corev1.ContainerStateRunning{}
		status.RestartCount++
	}
	return status
}

// kubelet answers each request at the next of some moments. It is tidy if it removes an instance as soon as the next has ended.
func kubelet(tidy bool, requests ...int) Source {
	return func(options corev1.PodLogOptions) (io.ReadCloser, error) {
		moment := requests[0]
		requests = requests[1:]
		instance, log := int(statusAt(moment).RestartCount), ""
		if options.Previous && moment%moments != waiting {
			instance--
		}
		asked := func(t time.Time) bool { return options.SinceTime == nil || !t.Before(options.SinceTime.Time) }
		if instance < 0 {
			return nil, apierrors.NewBadRequest("previous terminated container not found")
		}
		if asked(at(instance, 900)) {
			log = fmt.Sprintln(instance, "starts")
		}
		if instance <= moment/moments && asked(at(instance+1, 100)) {
			log += fmt.Sprintln(instance, "dies")
		}
		if tidy && instance < moment/moments {
			log = "unable to retrieve container logs for containerd://1"
		}
		return io.NopCloser(strings.NewReader(log)), nil
	}
}

func TestTheLogIsThatOfTheEndedInstanceWheneverTheRestartComes(t *testing.T) {
	for seen := range 3 * moments {
		instance := seen / moments
		for first := seen; first/moments == instance; first++ {
			for second := first; second/moments == instance; second++ {
				var tail Tail
				err := tail.ReadEnded(kubelet(instance == 2, first, second), statusAt(seen))
				// Once it is the previous one, its first second cannot be told from the last of the one before.
				cut := seen%moments == terminated && first%moments == restarted && instance > 0
				if got, want := tail.Text(), logOf(instance); err != nil || got != want && (!cut || got != fmt.Sprint(instance, " dies")) {
					t.Errorf("seen at %d, asked at %d and %d: got %q and %v, want %q", seen, first, second, got, err, want)
				}
			}
		}
	}
}

func TestALaterCrashStandsInForOneThatWasRemoved(t *testing.T) {
	for seen := range moments {
		var tail Tail
		if err := tail.ReadEnded(kubelet(true, moments, moments), statusAt(seen)); err != nil || tail.Text() != logOf(1) {
			t.Errorf("seen at %d: got %q and %v", seen, tail.Text(), err)
		}
	}
}

func TestAFailedRequestDoesNotLeaveTheWrongInstance(t *testing.T) {
	var tail Tail
	busy, answers := apierrors.NewServiceUnavailable("busy"), kubelet(false, restarted)
	err := tail.ReadEnded(func(options corev1.PodLogOptions) (io.ReadCloser, error) {
		if options.Previous {
			return nil, busy
		}
		return answers(options)
	}, statusAt(terminated))
	if !errors.Is(err, busy) || tail.Text() != "" {
		t.Errorf("got %q and %v", tail.Text(), err)
	}
}

func TestATailHasWholeLines(t *testing.T) {
	const long = "(a line of over 64 KiB)\n"
	log := strings.Repeat("old\n", 99) + strings.Repeat("x", 3*longestLine) + "\nlast"
	for _, c := range []struct {
		end, wantErr error
		want         string
	}{
		{io.EOF, nil, strings.Repeat("old\n", keptLines-2) + long + "last"},
		{io.ErrUnexpectedEOF, io.ErrUnexpectedEOF, strings.Repeat("old\n", keptLines-1) + strings.TrimSpace(long)},
	} {
		var tail Tail
		err := tail.Read(func(corev1.PodLogOptions) (io.ReadCloser, error) {
			return io.NopCloser(io.MultiReader(strings.NewReader(log), iotest.ErrReader(c.end))), nil
		}, corev1.PodLogOptions{})
		if got := tail.Text(); got != c.want || !errors.Is(err, c.wantErr) {
			t.Errorf("at %v: got %.300q and %v", c.end, got, err)
		}
	}
}
