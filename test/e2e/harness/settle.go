package harness

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// pulse numbers the rounds that Round has begun and ended.
type pulse struct {
	begun atomic.Int64
	mu    sync.Mutex
	ended int64
}

const pulseDeployment = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: pulse, namespace: kube-node-lease}
spec:
  strategy: {type: Recreate}
  revisionHistoryLimit: 0
  selector: {matchLabels: {app: pulse}}
  template:
    metadata: {labels: {app: pulse, round: "%d"}}
    spec: {nodeSelector: {no-such: node}, containers: [{name: app, image: app}]}
`

// Round returns once a new pod has passed through the controllers' and the scheduler's queues, behind
// all that was in them. So a round is as long as the machine is slow, and at least a Lean scheduler's backoff.
func (c *Cluster) Round() {
	c.t.Helper()
	p := c.pulse
	earlier := p.begun.Load()
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ended > earlier {
		return
	}
	round, backoff := p.begun.Add(1), time.After(time.Second)
	deployment := c.Apply(fmt.Sprintf(pulseDeployment, round))[0]
	Eventually(c.t, "a round of the control plane", func() error {
		if !slices.ContainsFunc(c.Pods(deployment.GetNamespace()), func(pod *corev1.Pod) bool {
			return pod.Labels["round"] == strconv.FormatInt(round, 10) && unschedulable(pod)
		}) {
			return errNotYet
		}
		return nil
	})
	<-backoff
	p.ended = round
}

// Pods returns a namespace's pods as last seen, without Scenery. They must not be changed.
func (c *Cluster) Pods(namespace string) []*corev1.Pod { return c.mirror.pods.in(namespace) }

func unschedulable(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Reason == corev1.PodReasonUnschedulable })
}

const (
	// busy marks what the scheduler or a stand-in has yet to deal with.
	busy = " (busy)"
	// Rounds without a change: after the first number the controllers are woken, and after the second nothing will move.
	wakeAfter, stuckAfter = 2, 5
	mostRounds            = 400
)

// Describe says where each pod and claim of a namespace stands.
func (c *Cluster) Describe(namespace string) string {
	var lines []string
	for _, pod := range c.Pods(namespace) {
		line := fmt.Sprintf("pod %s (%.8s) on %q is %s", pod.Name, pod.UID, pod.Spec.NodeName, pod.Status.Phase)
		if pod.DeletionTimestamp != nil || pod.Status.Phase == corev1.PodPending && !unschedulable(pod) && !c.mirror.lockedOut(pod) {
			line += busy
		}
		lines = append(lines, line)
	}
	for _, claim := range c.mirror.claims.in(namespace) {
		line := fmt.Sprintf("claim %s is %s", claim.Name, claim.Status.Phase)
		if awaitsDriver(claim) {
			line += busy
		}
		lines = append(lines, line)
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

// Settle waits until a namespace is at rest, and reports whether done is true then. It counts rounds and not
// seconds, so a slow machine does not look stuck. Done may act, as a drain does; it is called after each quiet round.
func (c *Cluster) Settle(namespace string, done func() bool) bool {
	c.t.Helper()
	last, quiet := c.Describe(namespace), 0
	for range mostRounds {
		c.Round()
		now := c.Describe(namespace)
		if quiet++; now != last || strings.Contains(now, busy) {
			last, quiet = now, 0
			continue
		}
		switch {
		case quiet == stuckAfter:
			return false
		case done():
			return true
		case quiet == wakeAfter:
			c.wake(namespace)
		}
	}
	c.t.Fatalf("the namespace %s never comes to rest:\n%s", namespace, c.Describe(namespace))
	return false
}

// wake cuts short the backoff of the controllers whose pods a quota refused, which grows without limit.
func (c *Cluster) wake(namespace string) {
	if len(c.List("v1", "ResourceQuota", namespace)) == 0 {
		return
	}
	patch := fmt.Appendf(nil, `{"metadata": {"annotations": {"woken": "%d"}}}`, c.pulse.begun.Load())
	for _, kind := range [][2]string{{"apps/v1", "ReplicaSet"}, {"apps/v1", "StatefulSet"}, {"apps/v1", "DaemonSet"}, {"batch/v1", "Job"}} {
		for _, object := range c.List(kind[0], kind[1], namespace) {
			_, err := c.resourceOf(object).Patch(c.t.Context(), object.GetName(), types.MergePatchType, patch, metav1.PatchOptions{})
			if !apierrors.IsNotFound(err) {
				must(c.t, err)
			}
		}
	}
}

// Recount has the controller count what a quota covers afresh, and returns the status. It does so by
// changing a limit that no test comes near.
func (c *Cluster) Recount(quota *Object) (status corev1.ResourceQuotaStatus) {
	c.t.Helper()
	get := func() *corev1.ResourceQuota {
		return As[corev1.ResourceQuota](c.t, c.Get("v1", "ResourceQuota", quota.GetNamespace(), quota.GetName()))
	}
	const line = "count/podtemplates"
	spec := get().Spec
	limit := max(1_000_000, spec.Hard.Name(line, "").Value()+1)
	c.Patch(quota, fmt.Sprintf(`{spec: {hard: {%s: "%d"}}}`, line, limit))
	Eventually(c.t, "the quota's status", func() error {
		if status = get().Status; status.Hard.Name(line, "").Value() != limit {
			return errNotYet
		}
		return nil
	})
	return status
}
