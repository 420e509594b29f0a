package watch

import (
	"errors"
	"io"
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
	if c.Once && c.running && !c.Sidecar {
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
		if key.instance != c.failed && key.instance != c.instance {
			delete(c.logs, key)
		}
	}
}

// open starts a reading, unless there is one that has not failed.
func (w *Watch) open(c *Container, key logKey, how func(*podlog.Tail, podlog.Source) error) *reading {
	r := &reading{how: how, attempt: 1, done: make(chan struct{})}
	if earlier := c.logs[key]; earlier != nil {
		if earlier.failure() == nil || earlier.Text() != "" || earlier.attempt == attempts {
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

// failure is nil while the reading goes on. A log that the kubelet has removed is only empty.
func (r *reading) failure() error {
	select {
	case <-r.done:
		if !errors.Is(r.err, podlog.ErrRemoved) {
			return r.err
		}
	default:
	}
	return nil
}

// Log returns the last lines of a container's last crash or, if it has had none, of what it has written so far. Secrets are not hidden.
func (w *Watch) Log(of Container) (string, error) {
	w.mu.Lock()
	c := w.index[[2]string{string(of.uid), of.Name}]
	var kept []*reading
	// What was followed stands in for the crash's log, which is lost with its pod.
	for _, key := range []logKey{{c.failed, true}, {c.failed, false}} {
		if r := c.logs[key]; r != nil && c.ends > 0 {
			if key.crashed {
				r = w.open(c, key, r.how)
			}
			kept = append(kept, r)
		}
	}
	limit := 10 * time.Second
	if len(kept) == 0 {
		kept = append(kept, w.open(c, logKey{c.instance, false}, reads(corev1.PodLogOptions{Container: c.Name})))
		if c.Once && c.running {
			limit = time.Second // it is being followed, and may not end
		}
	}
	w.mu.Unlock()
	for _, r := range kept {
		select {
		case <-r.done:
		case <-time.After(limit):
		}
		if log := r.Text(); log != "" {
			return log, nil
		}
	}
	return "", kept[len(kept)-1].failure()
}
