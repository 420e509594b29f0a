//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/krm-harness/krm-harness/fn"
	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/prove/casegen"
	"github.com/krm-harness/krm-harness/test/e2e/harness"
)

const (
	differentialAtOnce = 30
	// A run counts as stuck once its pods have been at rest for longer than the scheduler's longest
	// backoff. One that should fit also gets the time of a controller's backoff after a quota's refusal.
	differentialRest     = 12 * time.Second
	differentialLongRest = 90 * time.Second
)

// differentialOutcome is a verdict and what the control plane did.
type differentialOutcome struct {
	scenario string
	verdict  v1alpha1.Fit
	finished bool
}

// TestDifferential applies generated cases to a real control plane. KRM_HARNESS_CASES
// says how many, and KRM_HARNESS_SEED the first one's seed.
func TestDifferential(t *testing.T) {
	cases, seed := differentialSetting(t, "KRM_HARNESS_CASES", 20), differentialSetting(t, "KRM_HARNESS_SEED", 1)
	cluster := harness.Start(t)
	var (
		mu    sync.Mutex
		tally = map[differentialOutcome]int{}
		group errgroup.Group
	)
	group.SetLimit(differentialAtOnce)
	for i := range cases {
		c := casegen.New(uint64(seed+i), casegen.Options{Nodes: 4, Workloads: 3, Replicas: 4})
		group.Go(func() error {
			t.Run(c.Name, func(t *testing.T) {
				outcomes := differentialRun(t, cluster.For(t), c)
				t.Log(outcomes)
				mu.Lock()
				defer mu.Unlock()
				for _, outcome := range outcomes {
					tally[outcome]++
				}
			})
			return nil
		})
	}
	_ = group.Wait()
	differentialSummary(t, tally, cases)
}

func differentialSetting(t *testing.T, name string, fallback int) int {
	if os.Getenv(name) == "" {
		return fallback
	}
	value, err := strconv.Atoi(os.Getenv(name))
	if err != nil || value < 1 {
		t.Fatalf("%s must be a positive number", name)
	}
	return value
}

func differentialSummary(t *testing.T, tally map[differentialOutcome]int, cases int) {
	share := map[v1alpha1.Fit]int{}
	for _, scenario := range []string{"install", "rollout"} {
		for _, verdict := range []v1alpha1.Fit{v1alpha1.Fits, v1alpha1.DoesNotFit, v1alpha1.AtRisk, v1alpha1.FitUnknown} {
			finished, stuck := tally[differentialOutcome{scenario, verdict, true}], tally[differentialOutcome{scenario, verdict, false}]
			t.Logf("%s %-12s %4d finished %4d stuck", scenario, verdict, finished, stuck)
			share[verdict] = 100 * (finished + stuck) / cases
		}
		// The shares of a few cases are chance.
		if cases >= 300 && (share[v1alpha1.Fits] < 25 || share[v1alpha1.DoesNotFit] < 25 || share[v1alpha1.FitUnknown] > 5) {
			t.Errorf("%s: the verdicts' shares are %v percent: want a quarter each of fits and does-not-fit, and at most 5 unknown", scenario, share)
		}
	}
}

func differentialRun(t *testing.T, cluster *harness.Cluster, c casegen.Case) []differentialOutcome {
	report, err := fn.Prove(t.Context(), fn.ProveOptions{
		Inventory: []fn.Source{{Path: "inventory.json", Reader: strings.NewReader(c.Inventory)}},
		Manifests: []fn.Source{{Path: "manifests.json", Reader: strings.NewReader(c.Manifests())}},
	})
	if err != nil {
		t.Fatal(err)
	}
	install, rollout := report.Scenarios.Install, report.Scenarios.Rollout
	run := differentialStart(t, cluster, c)
	installed := run.settle(install.Verdict)
	rolled := false
	if installed {
		run.retemplate()
		rolled = run.settle(rollout.Verdict)
	}
	outcomes := []differentialOutcome{{"install", install.Verdict, installed}, {"rollout", rollout.Verdict, rolled}}
	for _, o := range outcomes {
		if o.verdict == v1alpha1.Fits && !o.finished || o.verdict == v1alpha1.DoesNotFit && o.finished {
			t.Errorf("%s: the verdict is %s %v, but finished is %t\npods:\n%s\ninventory:\n%s\nmanifests:\n%s",
				o.scenario, o.verdict, rollout.Reasons, o.finished, run.pods(), c.Inventory, c.Manifests())
			break
		}
	}
	// What is stuck would keep the scheduler and the controllers retrying.
	for _, w := range run.workloads {
		if !rolled && run.unfinished(w) {
			cluster.Delete(w)
		}
	}
	return outcomes
}

// differentialLive is a case on the control plane.
type differentialLive struct {
	t         *testing.T
	cluster   *harness.Cluster
	namespace string
	workloads []*harness.Object
	// refused is set if the API server would not take a workload, as it does not take a bare Pod that admission refuses.
	refused bool
}

func differentialStart(t *testing.T, cluster *harness.Cluster, c casegen.Case) *differentialLive {
	cluster.Create(c.Inventory)
	for _, policy := range cluster.Create(c.Policies) {
		if policy.GetKind() == "ResourceQuota" {
			harness.Eventually(t, "the quota's status", func() error {
				if len(harness.As[corev1.ResourceQuota](t, cluster.Get("v1", "ResourceQuota", c.Name, policy.GetName())).Status.Used) == 0 {
					return errors.New("no usage yet")
				}
				return nil
			})
		}
	}
	// Admission and the scheduler read from caches, which show no condition to wait for.
	time.Sleep(2 * time.Second)
	run := &differentialLive{t: t, cluster: cluster, namespace: c.Name}
	for i, w := range harness.Parse(t, c.Workloads) {
		_, err := cluster.Resource(w.GetAPIVersion(), w.GetKind(), c.Name).Create(t.Context(), w, metav1.CreateOptions{})
		switch {
		case err == nil:
			run.workloads = append(run.workloads, w)
		case w.GetKind() == "Pod" && (apierrors.IsForbidden(err) || apierrors.IsInvalid(err)):
			run.refused = true
		default:
			t.Fatal(err)
		}
		// Some workloads get a head start, and others race.
		if (len(c.Workloads)+i)%2 == 0 {
			time.Sleep(500 * time.Millisecond)
		}
	}
	return run
}

func (r *differentialLive) retemplate() {
	for _, w := range r.workloads {
		if slices.Contains([]string{"Deployment", "StatefulSet", "DaemonSet"}, w.GetKind()) {
			r.cluster.Patch(w, "{spec: {template: {metadata: {annotations: {revision: next}}}}}")
		}
	}
}

// settle waits until all workloads are done, or their pods are at rest, and reports
// which. It watches the pods, since polling so many cases would starve the control plane.
func (r *differentialLive) settle(verdict v1alpha1.Fit) bool {
	rest := differentialRest
	if verdict == v1alpha1.Fits {
		rest = differentialLongRest
	}
	watcher, err := r.cluster.Resource("v1", "Pod", r.namespace).Watch(r.t.Context(), metav1.ListOptions{})
	if err != nil {
		r.t.Fatal(err)
	}
	defer watcher.Stop()
	for changed, pause := time.Now(), time.Second; !r.refused; {
		select {
		case _, open := <-watcher.ResultChan():
			if !open {
				return r.settle(verdict)
			}
			changed, pause = time.Now(), time.Second
		case <-time.After(pause):
			if !slices.ContainsFunc(r.workloads, r.unfinished) {
				return true
			}
			if time.Since(changed) > rest && !strings.Contains(r.pods(), differentialBusy) {
				return false
			}
			pause = min(2*pause, differentialRest/2)
		}
	}
	return false
}

func (r *differentialLive) unfinished(w *harness.Object) bool {
	switch w.GetKind() {
	case "Pod":
		return harness.As[corev1.Pod](r.t, r.cluster.Get("v1", "Pod", r.namespace, w.GetName())).Spec.NodeName == ""
	case "StatefulSet":
		set := harness.As[appsv1.StatefulSet](r.t, r.cluster.Get("apps/v1", "StatefulSet", r.namespace, w.GetName()))
		updates := *set.Spec.Replicas
		if strategy := set.Spec.UpdateStrategy; strategy.Type == appsv1.OnDeleteStatefulSetStrategyType {
			updates = 0
		} else if strategy.RollingUpdate != nil && strategy.RollingUpdate.Partition != nil {
			updates -= *strategy.RollingUpdate.Partition
		}
		return set.Status.ObservedGeneration != set.Generation || set.Status.ReadyReplicas != *set.Spec.Replicas || set.Status.UpdatedReplicas < updates
	}
	return r.cluster.RolledOut(w) != nil
}

// differentialBusy marks a pod that the scheduler or the kubelet has yet to deal with.
const differentialBusy = "(busy)"

func (r *differentialLive) pods() string {
	var out strings.Builder
	for _, object := range r.cluster.List("v1", "Pod", r.namespace) {
		pod := harness.As[corev1.Pod](r.t, object)
		i := slices.IndexFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Reason == corev1.PodReasonUnschedulable })
		fmt.Fprintf(&out, "%s on %q %s", pod.Name, pod.Spec.NodeName, pod.Status.Phase)
		if pod.DeletionTimestamp != nil || pod.Status.Phase == corev1.PodPending && i < 0 {
			out.WriteString(" " + differentialBusy)
		}
		out.WriteByte('\n')
	}
	return out.String()
}
