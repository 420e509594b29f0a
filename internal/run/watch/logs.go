package watch

import (
	"bufio"
	"errors"
	"io"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// LogSource opens the log of a container of a pod.
type LogSource func(pod string, options corev1.PodLogOptions) (io.ReadCloser, error)

const (
	keptLines   = 50
	longestLine = 64 << 10
	// attempts bounds the reads of one log. A read that meets a restart comes back empty.
	attempts = 3
)

// tail is the end of the log of one instance of a container. Each line is whole, so that a Secret value in it can be found.
type tail struct {
	done    chan struct{}
	attempt int

	mu    sync.Mutex
	lines []string
	err   error
}

// keepLog reads the log of each crash. It follows a container that runs once, whose pod a Job may delete at any moment.
func (w *Watch) keepLog(c *Container, status corev1.ContainerStatus) {
	if c.Once && c.running && !isSidecar(c.spec) {
		w.open(c, c.instance, corev1.PodLogOptions{Follow: true})
	}
	if c.ends > 0 && !c.Gone && (c.Crashes > 0 || !c.Ready) {
		w.open(c, c.failed, corev1.PodLogOptions{Previous: status.State.Terminated == nil || status.RestartCount != c.failed})
	}
	for instance := range c.logs {
		if instance != c.failed && instance != c.instance {
			delete(c.logs, instance)
		}
	}
}

// open starts to read an instance's log, unless that has been done with some success.
func (w *Watch) open(c *Container, instance int32, options corev1.PodLogOptions) *tail {
	t := &tail{done: make(chan struct{}), attempt: 1}
	if earlier := c.logs[instance]; earlier != nil {
		if text, _ := earlier.text(); text != "" || !earlier.ends(0) || earlier.attempt == attempts {
			return earlier
		}
		t.attempt += earlier.attempt
	}
	c.logs[instance], options.Container, options.TailLines = t, c.Name, new(int64(keptLines))
	go t.read(w.Logs, c.Pod, options)
	return t
}

func (t *tail) read(source LogSource, pod string, options corev1.PodLogOptions) {
	defer close(t.done)
	log, err := source(pod, options)
	if err != nil {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.err = err
		return
	}
	defer log.Close()
	for lines := bufio.NewReaderSize(log, longestLine); err == nil; {
		var line []byte
		for line, err = lines.ReadSlice('\n'); errors.Is(err, bufio.ErrBufferFull); line = []byte("(a line of over 64 KiB)\n") {
			_, err = lines.ReadSlice('\n')
		}
		// The kubelet answers so, with success, for a container that it has removed.
		if text := string(line); text != "" && (err == nil || errors.Is(err, io.EOF)) &&
			!strings.HasPrefix(text, "unable to retrieve container logs") {
			t.mu.Lock()
			t.lines = append(t.lines[max(0, len(t.lines)-keptLines+1):], text)
			t.mu.Unlock()
		}
	}
}

func (t *tail) text() (string, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.TrimRight(strings.Join(t.lines, ""), "\n"), t.err
}

// ends reports whether the read is over, or is within the limit.
func (t *tail) ends(limit time.Duration) bool {
	select {
	case <-t.done:
		return true
	default:
	}
	select {
	case <-t.done:
		return true
	case <-time.After(limit):
		return false
	}
}

// Log returns the last lines of a container's last crash or, if it has had none, of what it has written so far. Secrets are not hidden.
func (w *Watch) Log(of Container) (string, error) {
	w.mu.Lock()
	c := w.index[[2]string{string(of.uid), of.Name}]
	t, followed := c.logs[c.failed], false
	if c.ends == 0 || t == nil {
		t, followed = w.open(c, c.instance, corev1.PodLogOptions{}), c.Once && c.running
	}
	w.mu.Unlock()
	limit := 10 * time.Second
	if followed {
		limit = time.Second
	}
	t.ends(limit)
	return t.text()
}
