// Package watch follows containers from one list of their pods to the next. It counts their crashes, keeps their logs, and says
// when waiting for them is hopeless.
package watch

import (
	"cmp"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/krm-harness/krm-harness/internal/check/health"
)

// Pod is a pod to follow.
type Pod struct {
	*corev1.Pod
	// Workload stands for what made it, or for itself. A run gives a Kind/name, and a check the UID of a Job.
	Workload string
	// Earlier is set if it is older than the watch. The crashes that it has had by then do not count.
	Earlier bool
}

// Container is what has been seen of one container.
type Container struct {
	Workload, Pod, Name string
	// Once is set in a pod that runs to an end, where a restart is a retry.
	Once, Sidecar bool
	// Crashes counts the times that it ended when it should not have, since the watch began. Failure words the last.
	Crashes     int
	Failure     string
	ExitCode    int32
	OutOfMemory bool
	// Ready is also set once it has done its work.
	Ready bool
	// Gone is set once its pod is being deleted.
	Gone bool
	// RunsSince is when its present instance started, by its node's clock.
	RunsSince time.Time

	uid  types.UID
	spec corev1.Container
	// awaited is false while it stands behind an init container, and once its pod has ended.
	awaited, running, ran bool
	// served is whether it was ready when last seen before it was told to stop.
	served bool
	// cutShort is set if its pod was deleted or killed while it was at work. It may well exit with 0 then.
	cutShort bool
	// instance numbers its starts, ends counts those that have crashed in all, and failed is the last of them.
	instance, ends, failed int32
	// The times are when the watch first saw the present instance, its readiness, and the last instance that crashed.
	started, readySince, failedStart time.Time
	// lived is how long the last instance that crashed had run.
	lived time.Duration
	logs  map[logKey]*reading
}

// Watch is safe for concurrent use.
type Watch struct {
	// Logs opens a log of a pod.
	Logs LogSource
	// Calls reports whether one workload is known to call another.
	Calls func(from, to string) bool

	mu         sync.Mutex
	containers []*Container
	index      map[[2]string]*Container
}

// See takes in a whole list of pods.
func (w *Watch) See(now time.Time, pods []Pod) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.index == nil {
		w.index = map[[2]string]*Container{}
	}
	for _, c := range w.containers {
		c.Gone = true
	}
	for _, pod := range pods {
		statuses := map[string]corev1.ContainerStatus{}
		for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
			statuses[status.Name] = status
		}
		blocked := false
		for i, spec := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
			id, status := [2]string{string(pod.UID), spec.Name}, statuses[spec.Name]
			c, known := w.index[id]
			if !known {
				c = &Container{
					Workload: pod.Workload, Pod: pod.Name, Name: spec.Name, Once: pod.Spec.RestartPolicy != corev1.RestartPolicyAlways,
					Sidecar: isSidecar(spec), uid: pod.UID, spec: spec, instance: -1, logs: map[logKey]*reading{},
				}
				w.index[id], w.containers = c, append(w.containers, c)
			}
			init := i < len(pod.Spec.InitContainers)
			if c.see(now, pod.Pod, status, init); !known && pod.Earlier {
				c.Crashes = 0
			}
			w.keepLog(c, status)
			c.awaited = c.awaited && !blocked
			blocked = blocked || init && !c.Ready && (!c.Sidecar || !c.running)
		}
	}
}

func isSidecar(c corev1.Container) bool {
	return c.RestartPolicy != nil && *c.RestartPolicy == corev1.ContainerRestartPolicyAlways
}

func (c *Container) see(now time.Time, pod *corev1.Pod, status corev1.ContainerStatus, init bool) {
	sidecar, ended := init && isSidecar(c.spec), status.State.Terminated
	finishes := !sidecar && (init || c.Once)
	over := pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
	c.Gone, c.awaited, c.running = pod.DeletionTimestamp != nil, !over, status.State.Running != nil
	last := cmp.Or(ended, status.LastTerminationState.Terminated)
	if c.running {
		c.RunsSince = status.State.Running.StartedAt.Time
	}
	c.ran = c.ran || c.running || last != nil
	done := finishes && ended != nil && ended.ExitCode == 0
	stopped := c.Gone || !slices.ContainsFunc(health.Answerable(pod), func(s corev1.ContainerStatus) bool { return s.Name == c.Name })
	ends := status.RestartCount
	if !c.running && last != nil && !done && (!stopped || ended == nil) {
		ends++
	} else {
		last = status.LastTerminationState.Terminated
	}
	if ends > c.ends {
		c.Crashes, c.ends, c.failed, c.failedStart = c.Crashes+int(ends-c.ends), ends, ends-1, now
		if c.instance == c.failed {
			c.failedStart = c.started
		}
		if c.Failure = "it was restarted"; last != nil {
			c.Failure, c.ExitCode, c.OutOfMemory = health.Exit(&c.spec, last), last.ExitCode, last.Reason == "OOMKilled"
			if !last.StartedAt.IsZero() {
				c.lived = last.FinishedAt.Sub(last.StartedAt.Time)
			}
		}
	}
	killed := pod.Status.Phase == corev1.PodFailed && pod.Status.Reason != ""
	c.cutShort = c.cutShort || (killed || c.Gone) && c.Once && !init && !c.Ready
	if killed && !c.Gone && !finishes && !init {
		c.Crashes, c.Failure = max(c.Crashes, 1), "its pod was ended as "+pod.Status.Reason+": "+pod.Status.Message
	}
	if status.RestartCount != c.instance && (c.running || ended != nil) {
		c.instance, c.started, c.readySince = status.RestartCount, now, time.Time{}
	}
	if c.Ready = done || !finishes && c.running && status.Ready; !c.Ready {
		c.readySince = time.Time{}
	} else if c.readySince.IsZero() {
		c.readySince = now
	}
	if !stopped {
		c.served = c.Ready
	}
}

// Containers returns copies of those that match, in the order in which they were first seen.
func (w *Watch) Containers(match func(Container) bool) (found []Container) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, c := range w.containers {
		if match(*c) {
			found = append(found, *c)
		}
	}
	return found
}

// Suspects returns the containers that may have held a workload up. They are those that crashed and did not recover, or else
// those that did not finish, or else the sidecars that were not ready.
func (w *Watch) Suspects(workload string) []Container {
	for _, suspect := range []func(Container) bool{
		func(c Container) bool { return c.Crashes > 0 },
		Container.Unfinished,
		Container.Ran,
	} {
		found := w.Containers(func(c Container) bool { return c.Workload == workload && c.amiss() && suspect(c) })
		if found != nil {
			return Distinct(found)
		}
	}
	return nil
}

func (c Container) amiss() bool {
	if c.Sidecar {
		return !c.Ready && !c.served
	}
	return !c.Ready || c.cutShort
}

// Distinct keeps the last of the containers that have one name in one workload.
func Distinct(containers []Container) (kept []Container) {
	seen := map[[2]string]bool{}
	for _, c := range slices.Backward(containers) {
		if key := [2]string{c.Workload, c.Name}; !seen[key] {
			seen[key], kept = true, append(kept, c)
		}
	}
	return kept
}

// Ran reports whether the container was ever seen to have started.
func (c Container) Ran() bool { return c.ran }

// Unfinished reports whether the container has started, and neither become ready nor done its work.
func (c Container) Unfinished() bool { return c.ran && !c.Sidecar && (!c.Ready || c.cutShort) }

// Awaited reports whether the container has yet to become ready, and nothing stands before it.
func (c Container) Awaited() bool { return c.awaited && !c.Gone && !c.Ready }

// Serves reports whether the container is one that is meant to go on running, and does.
func (c Container) Serves() bool { return c.running && !c.Once && !c.Gone }
