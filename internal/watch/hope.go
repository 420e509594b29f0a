package watch

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

const (
	// crashLoop is how many crashes make a loop. The kubelet's back-off puts the third start ten seconds after the first.
	crashLoop = 3
	// spreading is how long it may take until a ready pod can be reached through its Service.
	spreading = 8 * time.Second
	// slowStart is how long a running container is waited for when nothing shows that anyone needs it.
	slowStart = 2 * time.Minute
)

// Hopeless returns the containers that keep crashing, once nothing that they could be waiting for is on its way.
// Until since, something other than a container was on its way.
//
// A crash is excused if its container started before the last thing became ready. A container that recovers from excused
// crashes is such a thing in its turn, so the crashes are taken in the order of their starts.
func (w *Watch) Hopeless(now, since time.Time) (hopeless []Container) {
	quiet := since
	var crashed []Container
	for _, c := range w.Containers(func(c Container) bool { return !c.Gone && !c.OfCronJob() }) {
		switch {
		case !c.Once && c.awaited && c.ends > 0 && (c.Crashes > 0 || !c.Ready):
			crashed = append(crashed, c)
		case c.Ready && c.readySince.After(quiet):
			quiet = c.readySince
		}
	}
	slices.SortStableFunc(crashed, func(a, b Container) int { return a.failedStart.Compare(b.failedStart) })
	var excused []Container
	for _, c := range crashed {
		switch {
		case c.ends >= crashLoop && c.failedStart.After(quiet.Add(spreading)):
			hopeless = append(hopeless, c)
		case !c.Ready:
			excused = append(excused, c)
		case c.readySince.After(quiet):
			quiet = c.readySince
		}
	}
	var workloads []string
	for _, c := range hopeless {
		workloads = append(workloads, c.Workload)
	}
	// One that is down may come up at its next start, and be what the others need.
	mayMend := func(c Container) bool {
		needed, dependant := w.relation(c.Workload, workloads)
		return (needed || !dependant) && !slices.Contains(workloads, c.Workload)
	}
	if len(hopeless) == 0 || slices.ContainsFunc(excused, mayMend) || w.OnItsWay(now, workloads) {
		return nil
	}
	return hopeless
}

// OfCronJob reports whether a schedule started the container.
func (c Container) OfCronJob() bool { return strings.HasPrefix(c.Workload, "CronJob/") }

// OnItsWay reports whether a container that one of the troubled workloads could be waiting for is starting, or at work.
func (w *Watch) OnItsWay(now time.Time, troubled []string) bool {
	starting := w.Containers(func(c Container) bool {
		return c.Awaited() && (c.ends == 0 || c.Once) && !c.OfCronJob()
	})
	return slices.ContainsFunc(starting, func(c Container) bool {
		needed, dependant := w.relation(c.Workload, troubled)
		switch {
		case slices.Contains(troubled, c.Workload) && !c.running, dependant && !needed:
			return false
		case !c.running, needed && !dependant, c.Once:
			return true
		}
		return now.Sub(c.started) < max(slowStart, failsAfter(c.spec.StartupProbe)+failsAfter(c.spec.ReadinessProbe))
	})
}

// relation says whether any of the troubled workloads calls a workload, and whether it calls any of them.
func (w *Watch) relation(workload string, troubled []string) (needed, dependant bool) {
	for _, other := range slices.Compact(slices.Sorted(slices.Values(troubled))) {
		if other != workload {
			needed, dependant = needed || w.Calls(other, workload), dependant || w.Calls(workload, other)
		}
	}
	return needed, dependant
}

// failsAfter returns how long after its container's start a probe that never succeeds has failed. The server has given it its defaults.
func failsAfter(probe *corev1.Probe) time.Duration {
	if probe == nil {
		return 0
	}
	return time.Duration(probe.InitialDelaySeconds+probe.FailureThreshold*max(probe.PeriodSeconds, probe.TimeoutSeconds)+
		probe.TimeoutSeconds) * time.Second
}

// Proven returns when each liveness probe that has failed from the start will have had its container killed, and each container
// that has crashed will have outlived its last instance.
func (w *Watch) Proven() (at time.Time) {
	const reporting = 3 * time.Second
	for _, c := range w.Containers(Container.Serves) {
		// A startup probe holds the liveness probe back until the container is about to be ready.
		from, needs := c.started, failsAfter(c.spec.LivenessProbe)
		if c.spec.StartupProbe != nil {
			from = cmp.Or(c.readySince, from)
		}
		if c.Crashes > 0 {
			needs = max(needs, c.lived)
		}
		if end := from.Add(needs + reporting); needs > 0 && end.After(at) {
			at = end
		}
	}
	return at
}
