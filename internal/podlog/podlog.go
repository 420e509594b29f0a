// Package podlog reads the end of a container's log, from the instance that is meant.
package podlog

import (
	"bufio"
	"errors"
	"io"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	keptLines   = 50
	longestLine = 64 << 10
)

// Source opens a log of one pod.
type Source func(corev1.PodLogOptions) (io.ReadCloser, error)

// ErrRemoved is for an instance that has ended, and is not the last to have. The kubelet keeps only that one.
var ErrRemoved = errors.New("the kubelet has removed it")

// Tail is the end of a log. Each line is whole, so that a Secret value in it can be found. It can be looked at during a read.
type Tail struct {
	mu    sync.Mutex
	lines []string
}

// Text returns the lines so far. Secrets are not hidden.
func (t *Tail) Text() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.TrimRight(strings.Join(t.lines, ""), "\n")
}

// Read takes in a log until it ends.
func (t *Tail) Read(source Source, options corev1.PodLogOptions) error {
	options.TailLines = new(int64(keptLines))
	log, err := source(options)
	if err != nil {
		return err
	}
	defer log.Close()
	for lines, first := bufio.NewReaderSize(log, longestLine), true; err == nil; first = false {
		var line []byte
		for line, err = lines.ReadSlice('\n'); errors.Is(err, bufio.ErrBufferFull); line = []byte("(a line of over 64 KiB)\n") {
			_, err = lines.ReadSlice('\n')
		}
		text := string(line)
		switch {
		case err != nil && !errors.Is(err, io.EOF):
			return err
		case first && strings.HasPrefix(text, "unable to retrieve container logs"): // the kubelet sends this with a status of 200
			return ErrRemoved
		case text != "":
			t.mu.Lock()
			t.lines = append(t.lines[max(0, len(t.lines)-keptLines+1):], text)
			t.mu.Unlock()
		}
	}
	return nil
}

// ReadEnded takes in the log of the instance that a status shows as the last to have ended.
//
// A request can only ask for the present instance or the previous one. The kubelet decides which those are by its own status,
// and may have restarted the container since it sent this one.
func (t *Tail) ReadEnded(source Source, status corev1.ContainerStatus) error {
	present, previous := corev1.PodLogOptions{Container: status.Name}, corev1.PodLogOptions{Container: status.Name, Previous: true}
	if status.State.Terminated == nil {
		if err := t.Read(source, previous); !errors.Is(err, ErrRemoved) {
			return err
		}
		return t.Read(source, present) // it has ended once more
	}
	// The present one is read first. If a restart came before that read, the second finds the instance that is meant.
	var first, second Tail
	if err := first.Read(source, present); err != nil {
		return err
	}
	if before := status.LastTerminationState.Terminated; before != nil {
		// With no restart, the previous one is that before it, whose lines this leaves out. A status has whole seconds.
		previous.SinceTime = &metav1.Time{Time: before.FinishedAt.Add(time.Second)}
	}
	// Asking for a previous instance that never was is a bad request. A pod that has gone will not have been restarted.
	err := second.Read(source, previous)
	if err != nil && !errors.Is(err, ErrRemoved) && !apierrors.IsBadRequest(err) && !apierrors.IsNotFound(err) {
		return err
	}
	meant := &second
	if strings.HasSuffix(first.Text(), second.Text()) {
		meant = &first
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.lines = meant.lines
	return nil
}
