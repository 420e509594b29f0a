package run

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/live"
	"github.com/krm-harness/krm-harness/internal/watch"
)

// await waits until nothing stands between the run and a goal, or until waiting is hopeless. It then returns the causes, each
// with its evidence, and not what follows from them.
func (t *trial) await(ctx context.Context, g goal) (causes []finding.Finding, _ error) {
	if g.whole {
		g.objects = only(t.plan.pool, t.pods.isSent)
	} else if len(g.objects) == 0 {
		return nil, nil
	}
	plan, err := t.newCheck()
	if err != nil {
		return nil, err
	}
	var obstacles []finding.Finding
	hopeful := time.Now()
	ended, err := live.Poll(ctx, g.limit, func() (_ bool, err error) {
		obstacles, err = t.look(ctx, plan, g)
		if err = t.unlessLost(err); err != nil {
			return false, err
		}
		if slices.ContainsFunc(obstacles, t.isArriving) {
			t.arriving = time.Now()
		}
		if causes = t.brokenContainers(ctx, g); len(causes) > 0 || len(obstacles) == 0 {
			return true, nil
		}
		t.status(describe(obstacles[0]))
		causes = t.givenUp(obstacles, &hopeful)
		return len(causes) > 0, nil
	})
	if err != nil {
		return nil, err
	}
	if !ended {
		if causes = stalled(obstacles); len(causes) == 0 {
			causes = roots(obstacles)
		}
		causes = append(causes, about(finding.WaitTimeout, nil, fmt.Sprintf("the wait ran out after %s", t.Wait)))
	}
	return t.withEvidence(ctx, causes), nil
}

func stalled(obstacles []finding.Finding) []finding.Finding {
	return slices.DeleteFunc(slices.Clone(obstacles), func(f finding.Finding) bool { return f.Severity == v1alpha1.SeverityProgressing })
}

// roots returns one finding of each object, and leaves out those that only follow a workload, if there are others.
func roots(obstacles []finding.Finding) []finding.Finding {
	if own := slices.DeleteFunc(slices.Clone(obstacles), follows); len(own) > 0 {
		obstacles = own
	}
	// The check's finding says more than that a Job has not finished, and sorts after it.
	slices.Reverse(obstacles)
	return slices.CompactFunc(obstacles, func(a, b finding.Finding) bool { return subjectOf(a) == subjectOf(b) })
}

func follows(f finding.Finding) bool {
	return f.Resource != nil &&
		slices.Contains([]string{"Service", "Ingress", "HorizontalPodAutoscaler", "PodDisruptionBudget"}, f.Resource.Kind)
}

// isArriving reports whether an obstacle is a custom object that its controller is at work on.
func (t *trial) isArriving(f finding.Finding) bool {
	own := t.plan.byKey[subjectOf(f)]
	return f.Severity == v1alpha1.SeverityProgressing && own != nil && !own.Info().Builtin && own.Template() == nil
}

// givenUp returns the obstacles that waiting cannot clear, and those that have lasted although nothing is on its way.
func (t *trial) givenUp(obstacles []finding.Finding, hopeful *time.Time) []finding.Finding {
	stuck := stalled(obstacles)
	if final := slices.DeleteFunc(slices.Clone(stuck), func(f finding.Finding) bool { return f.Outlook != "" }); len(final) > 0 {
		return final
	}
	var troubled []string
	patience := t.Wait
	for _, f := range stuck {
		// What follows a workload is judged once that has come to rest.
		if !follows(f) || len(stuck) == len(obstacles) {
			troubled, patience = append(troubled, subjectOf(f)), min(patience, t.patienceFor(f))
		}
	}
	now := time.Now()
	if len(troubled) == 0 || slices.ContainsFunc(obstacles, t.isArriving) || t.pods.OnItsWay(now, troubled) {
		*hopeful = now
	}
	if now.Sub(*hopeful) < patience {
		return nil
	}
	return roots(stuck)
}

// patienceFor is how long an obstacle may last while nothing in the run is on its way.
func (t *trial) patienceFor(f finding.Finding) time.Duration {
	switch f.Rule {
	case finding.PodUnschedulable.ID:
		return t.Wait // an autoscaler may add a node
	case finding.SecretMissing.ID, finding.ConfigMapMissing.ID, finding.ContainerStartFailed.ID:
		if t.plan.awaitsController {
			return t.Wait
		}
	case finding.ImagePullFailed.ID, finding.AutoscalerInactive.ID, finding.NotJudged.ID, finding.ConditionFailed.ID:
		return 2 * time.Minute // a registry, metrics or an operator may be slow
	}
	return 25 * time.Second
}

// brokenContainers returns a finding for each container that ends the run: a gate that stays shut, any restart once the run has
// settled, and else one that keeps crashing.
func (t *trial) brokenContainers(ctx context.Context, g goal) []finding.Finding {
	shut := t.pods.Containers(func(c watch.Container) bool {
		return c.Name == v1alpha1.GateName && c.Crashes > 0 && c.ExitCode == v1alpha1.GateExitIgnored
	})
	if len(shut) > 0 {
		return []finding.Finding{about(finding.FenceIgnored, nil, "the cluster does not enforce NetworkPolicy, so no container of the base "+
			"was started: have its network plugin enforce it, or set spec.network.open: true to run with no fence")}
	}
	if t.settled != nil {
		return t.restartsSinceSettling(ctx)
	}
	hopeless := slices.DeleteFunc(t.pods.Hopeless(time.Now(), t.arriving), func(c watch.Container) bool {
		return !g.whole && t.plan.byKey[c.Workload] == nil
	})
	return t.crashFindings(ctx, finding.CrashLoop, hopeless, func(watch.Container) string { return "keeps crashing" })
}

func describe(f finding.Finding) string {
	if f.Resource == nil {
		return f.Message
	}
	return f.Resource.String() + ": " + f.Message
}

// refOf returns the reference of a workload, given as Kind/name.
func (t *trial) refOf(workload string) *v1alpha1.ResourceRef {
	if own := t.plan.byKey[workload]; own != nil {
		return own.ref()
	}
	kind, name, _ := strings.Cut(workload, "/")
	return &v1alpha1.ResourceRef{Kind: kind, Namespace: t.namespace, Name: name}
}
