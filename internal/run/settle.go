package run

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/live"
	"github.com/krm-harness/krm-harness/internal/text"
	"github.com/krm-harness/krm-harness/internal/watch"
)

// settle waits until all is ready, and has stayed so without a restart for long enough.
func (t *trial) settle(ctx context.Context) (string, error) {
	deadline := time.Now().Add(t.Wait)
	for calm, crashes := false, 0; ; {
		if err := t.failOf(t.await(ctx, goal{whole: true, limit: time.Until(deadline)})); err != nil {
			return "", err
		}
		if calm && t.crashes() == crashes || t.Settle == 0 || len(t.ownContainers(lasts)) == 0 {
			break
		}
		if crashed := t.pods.Containers(hasRestarted); time.Now().After(deadline) && len(crashed) > 0 {
			return "", t.fail(t.crashFindings(ctx, finding.CrashLoop, crashed, func(watch.Container) string {
				return "has not settled within " + t.Wait.String()
			})...)
		}
		if time.Now().After(deadline) {
			return "", t.fail(about(finding.WaitTimeout, nil, "its pods did not stay ready for "+t.Settle.String()+" within "+t.Wait.String()))
		}
		var err error
		crashes = t.crashes()
		if calm, err = t.stayCalm(ctx, crashes); err != nil {
			return "", err
		}
	}
	restarted := t.pods.Containers(hasRestarted)
	t.settled = map[string]int{}
	for _, c := range restarted {
		t.settled[c.Pod+"/"+c.Name] = c.Crashes
	}
	t.findings = append(t.findings, t.crashFindings(ctx, finding.RestartedEarly, restarted, func(c watch.Container) string {
		return "had " + text.Count(c.Crashes, "restart") + " before it settled"
	})...)
	return t.healthy()
}

// lasts reports whether a container belongs to a pod that is meant to go on running.
func lasts(c watch.Container) bool { return !c.Once && !c.Gone }

func isDown(c watch.Container) bool { return lasts(c) && c.Awaited() }

func hasRestarted(c watch.Container) bool { return c.Crashes > 0 && !c.Once }

func (t *trial) crashes() (sum int) {
	for _, c := range t.pods.Containers(hasRestarted) {
		sum += c.Crashes
	}
	return sum
}

// ownContainers leaves out those of the fence.
func (t *trial) ownContainers(match func(watch.Container) bool) []watch.Container {
	return t.pods.Containers(func(c watch.Container) bool {
		own := t.plan.byKey[c.Workload]
		return match(c) && c.Name != v1alpha1.GateName && (own == nil || own.role == "")
	})
}

// stayCalm reports whether the settling time passes with all ready, and no more crashes.
func (t *trial) stayCalm(ctx context.Context, crashes int) (bool, error) {
	start := time.Now()
	limit := max(t.Settle, min(time.Until(t.pods.Proven()), t.Wait))
	t.status("settling until " + start.Add(limit).Format(time.TimeOnly))
	isDisturbed := func() (bool, error) { return t.crashes() != crashes || len(t.pods.Containers(isDown)) > 0, nil }
	disturbed, err := live.Poll(ctx, limit, isDisturbed)
	if disturbed || err != nil {
		return false, err
	}
	// A container that its probe has had killed still runs for its grace period.
	kills := t.probeKills(ctx)
	dying := t.pods.Containers(func(c watch.Container) bool {
		kill, killed := kills[[2]string{c.Pod, c.Name}]
		return killed && c.Serves() && kill.at.After(c.RunsSince)
	})
	if len(dying) == 0 {
		return true, nil
	}
	disturbed, err = live.Poll(ctx, t.Wait, isDisturbed)
	return !disturbed, err
}

// restartsSinceSettling returns an error for each container that has restarted since.
func (t *trial) restartsSinceSettling(ctx context.Context) []finding.Finding {
	since := func(c watch.Container) int { return c.Crashes - t.settled[c.Pod+"/"+c.Name] }
	rule, when := finding.ContainerRestarted, " after the run had settled"
	if t.current == "soak" {
		rule, when = finding.SoakRestart, " during the soak"
	}
	return t.crashFindings(ctx, rule, t.pods.Containers(func(c watch.Container) bool { return !c.Once && since(c) > 0 }),
		func(c watch.Container) string { return "had " + text.Count(since(c), "restart") + when })
}

// healthy follows a check that has passed. That passes a paused or suspended workload too, since its owner means it.
func (t *trial) healthy() (string, error) {
	var idle []finding.Finding
	workloads := 0
	for _, w := range t.report.Check.Summary.Workloads {
		own := t.plan.byKey[w.Kind+"/"+w.Name]
		if own == nil || own.role != "" {
			continue
		}
		if workloads++; w.Health == v1alpha1.HealthSuspended && !own.Is("CronJob") && w.Desired > 0 {
			idle = append(idle, about(finding.WorkloadIdle, own.ref(), "it is paused or suspended, so none of its pods is known to run this build"))
		}
	}
	if len(idle) > 0 {
		return "", t.fail(idle...)
	}
	return text.Count(workloads, "workload") + " healthy", nil
}

// soak goes on checking.
func (t *trial) soak(ctx context.Context) (string, error) {
	const every = 5 * time.Second
	plan, err := t.newCheck()
	if err != nil {
		return "", err
	}
	served, steady := t.ownContainers(watch.Container.Serves), true
	for end := time.Now().Add(t.Soak); time.Now().Before(end); {
		t.status("until " + end.Format(time.TimeOnly))
		if err := sleep(ctx, min(every, t.Soak/4, time.Until(end))); err != nil {
			return "", err
		}
		obstacles, err := t.look(ctx, plan, goal{whole: true})
		if err == nil && len(obstacles) == 0 && len(t.restartsSinceSettling(ctx)) == 0 {
			continue
		}
		if err := t.failOf(t.await(ctx, goal{whole: true, limit: t.Wait})); err != nil {
			return "", err
		}
		if steady && len(obstacles) > 0 {
			steady, t.findings = false, append(t.findings, about(finding.SoakUnsteady, nil, "during the soak, "+describe(obstacles[0])))
		}
	}
	for _, c := range t.pods.Containers(func(c watch.Container) bool { return c.Gone }) {
		if slices.ContainsFunc(served, func(before watch.Container) bool { return before.Pod == c.Pod }) {
			t.findings = append(t.findings, about(finding.SoakUnsteady, t.refOf("Pod/"+c.Pod), "it was deleted during the soak"))
		}
	}
	return fmt.Sprintf("no restart in %s", t.Soak), nil
}

// lastCheck ends a run that has not failed. It passes only if a workload or a test has run.
func (t *trial) lastCheck(ctx context.Context) (string, error) {
	if err := t.failOf(t.await(ctx, goal{whole: true, limit: t.Wait})); err != nil {
		return "", err
	}
	sidecars := t.ownContainers(func(c watch.Container) bool { return c.Once && c.Sidecar && c.Crashes > 0 })
	t.findings = append(t.findings, t.crashFindings(ctx, finding.RestartedEarly, sidecars, func(c watch.Container) string {
		return "had " + text.Count(c.Crashes, "restart") + " beside its Job"
	})...)
	ran, tried := map[string]bool{}, false
	ordinary := only(t.plan.pool, func(g *target) bool { return g.role == "" && !g.Anew && g.Template() != nil })
	for _, c := range t.ownContainers(watch.Container.Ran) {
		// A hook prepares for the workloads, and does not stand in for them.
		isHook := slices.ContainsFunc(t.plan.pool, func(g *target) bool { return g.Anew && g.key() == c.Workload })
		ran[c.Workload], tried = true, tried || !c.OfCronJob() && (!isHook || len(ordinary) == 0)
	}
	if !tried {
		return "", t.fail(finding.WorkloadIdle.At(finding.Place{}, "no workload or test of the base has run, so the build was not tried",
			"give a workload a count in spec.replicas, or add a test Job that runs the build"))
	}
	for _, g := range only(ordinary, func(g *target) bool { return !ran[g.key()] && g.Info().Builtin }) {
		t.findings = append(t.findings, about(finding.NeverRan, g.ref(), "no pod of it has run, so the verdict says nothing of it"))
	}
	return t.healthy()
}
