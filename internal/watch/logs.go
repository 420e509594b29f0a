package watch

import (
	"io"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/internal/podlog"
)

// LogSource opens the log of a container of a pod.
type LogSource func(pod string, options corev1.PodLogOptions) (io.ReadCloser, error)

// attempts bounds the readings of one log that fail.
const attempts = 3

// logKey names a log of one instance of a container: as it ran, or after its crash.
type logKey struct {
	instance int32
	crashed  bool
}

// reading is one read of a log, in the background.
type reading struct {
	podlog.Tail
	how     func(*podlog.Tail, podlog.Source) error
	attempt int
	// err is set before done is closed.
	err  error
	done chan struct{}
}

func reads(options corev1.PodLogOptions) func(*podlog.Tail, podlog.Source) error {
	return func(t *podlog.Tail, source podlog.Source) error { return t.Read(source, options) }
}

// keepLog reads the log of each crash. It also follows a container that runs once, whose pod a Job may delete at any moment.
func (w *Watch) keepLog(c *Container, status corev1.ContainerStatus) {
	if c.Once && c.running && (!c.Sidecar || !c.Ready) {
		w.open(c, logKey{c.instance, false}, reads(corev1.PodLogOptions{Container: c.Name, Follow: true}))
	}
	if c.ends > 0 && !c.Gone && (c.Crashes > 0 || !c.Ready) {
		how := func(t *podlog.Tail, source podlog.Source) error { return t.ReadEnded(source, status) }
		if status.State.Terminated != nil && status.RestartCount != c.failed {
			// Its last end was no crash.
			how = reads(corev1.PodLogOptions{Container: c.Name, Previous: true})
		}
		w.open(c, logKey{c.failed, true}, how)
	}
	for key := range c.logs {
		if key.instance != c.failed && key.instance != c.instance && key != crashBefore(c) {
			delete(c.logs, key)
		}
	}
}

func crashBefore(c *Container) logKey { return logKey{c.failed - 1, true} }

// open starts a reading, unless there is one that has not failed.
func (w *Watch) open(c *Container, key logKey, how func(*podlog.Tail, podlog.Source) error) *reading {
	r := &reading{how: how, attempt: 1, done: make(chan struct{})}
	if earlier := c.logs[key]; earlier != nil {
		if !earlier.hasFailed() || earlier.attempt == attempts {
			return earlier
		}
		r.attempt += earlier.attempt
	}
	c.logs[key] = r
	pod, logs := c.Pod, w.Logs
	go func() {
		defer close(r.done)
		r.err = how(&r.Tail, func(options corev1.PodLogOptions) (io.ReadCloser, error) { return logs(pod, options) })
	}()
	return r
}

func (r *reading) hasFailed() bool {
	select {
	case <-r.done:
		return r.err != nil && r.Text() == ""
	default:
		return false
	}
}

// await returns what has been read when the reading is over, or after the limit.
func (r *reading) await(limit time.Duration) (string, error) {
	select {
	case <-r.done:
		return r.Text(), r.err
	case <-time.After(limit):
		return r.Text(), nil
	}
}

// Log returns the last lines of a container's last crash or, if it has had none, of what it has written so far. A retry that has not
// finished either may hang, so its lines follow. Secrets are not hidden.
func (w *Watch) Log(of Container) (string, error) {
	w.mu.Lock()
	c := w.index[[2]string{string(of.uid), of.Name}]
	var retry *reading
	if c.Once && c.ends > 0 && c.instance > c.failed && c.amiss() {
		retry = c.logs[logKey{c.instance, false}]
	}
	w.mu.Unlock()
	log, err := w.lastLog(c)
	if retry != nil && retry.Text() != "" && retry.Text() != log {
		return strings.TrimPrefix(log+"\n(the attempt after the crash)\n"+retry.Text(), "\n"), nil
	}
	return log, err
}

func (w *Watch) lastLog(c *Container) (string, error) {
	w.mu.Lock()
	crash, limit := logKey{c.failed, true}, 10*time.Second
	meant, followed, before := c.logs[crash], c.logs[logKey{c.failed, false}], c.logs[crashBefore(c)]
	switch {
	case meant != nil:
		meant = w.open(c, crash, meant.how)
	case c.ends > 0 && followed != nil:
		meant = followed
	default:
		meant = w.open(c, logKey{c.instance, false}, reads(corev1.PodLogOptions{Container: c.Name}))
		if c.Once && c.running {
			limit = time.Second // it is being followed, and may not end
		}
	}
	w.mu.Unlock()
	log, err := meant.await(limit)
	if log != "" || err == nil {
		return log, nil
	}
	// The log has gone with its pod, or cannot be reached.
	for _, standIn := range []struct {
		*reading
		title string
	}{{followed, ""}, {before, "(the crash before the last)\n"}} {
		if standIn.reading == nil {
			continue
		}
		if log, _ := standIn.await(time.Second); log != "" {
			return standIn.title + log, nil
		}
	}
	return "", err
}
