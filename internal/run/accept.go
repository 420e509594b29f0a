package run

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
)

// accept runs the acceptance Jobs and Pods one at a time, as Helm does, and all of them, so that one run shows every failure.
func (t *trial) accept(ctx context.Context) (string, error) {
	if err := t.applyAll(ctx, slices.DeleteFunc(slices.Clone(t.plan.acceptance), (*target).finishes)); err != nil {
		return "", err
	}
	results, failed := t.report.Acceptance, 0
	for _, g := range t.plan.acceptance {
		// Anything else may be there to serve a Job.
		if g.Is("CronJob") || len(results) == 0 {
			t.note(finding.AcceptanceNotRun, g.ref(), "it is marked as a test, and is no Job or Pod")
		}
	}
	tests := slices.DeleteFunc(slices.Clone(t.plan.acceptance), func(g *target) bool { return !g.finishes() })
	for i, g := range tests {
		start := time.Now()
		if err := t.applyAll(ctx, []*target{g}); err != nil {
			return "", err
		}
		failure, err := t.await(ctx, g)
		if err != nil {
			return "", err
		}
		results[i].Result, results[i].Seconds = v1alpha1.AcceptancePassed, secondsSince(start)
		if failure != "" {
			failed, t.report.ExecutionAcceptance = failed+1, v1alpha1.AcceptanceFailed
			results[i].Result, results[i].Log = v1alpha1.AcceptanceFailed, t.logTail(ctx, g)
			results[i].Message = t.secrets.hide(failure)
			t.note(finding.AcceptanceFailed, g.ref(), failure)
		}
	}
	if failed > 0 {
		return "", errFailed
	}
	if len(tests) == 0 {
		return "there is no Job or Pod to run", nil
	}
	t.report.ExecutionAcceptance = v1alpha1.AcceptancePassed
	return fmt.Sprintf("%d of %d passed", len(tests), len(tests)), nil
}

// await waits for a Job or a Pod to finish, or for anything else that makes pods to be healthy. It returns why that did not happen.
func (t *trial) await(ctx context.Context, g *target) (failure string, _ error) {
	look := t.lookAtHealth
	if g.finishes() {
		look = t.lookAtEnd
	} else if makesPods(g) == 0 {
		return "", nil
	}
	t.status(g.String())
	ended, err := until(ctx, time.Now().Add(t.Wait), func() (ended bool, err error) {
		ended, failure, err = look(ctx, g)
		return ended, err
	})
	if err != nil || ended && failure == "" {
		return "", err
	}
	if !ended {
		failure = fmt.Sprintf("it did not finish within %s", t.Wait)
		if g.Get("spec", "suspend").Bool() {
			failure += ", and has spec.suspend set"
		}
	}
	if pod := t.tellingPod(ctx, g); pod != nil {
		if _, trouble := troubleOf(pod); trouble != "" {
			failure += "; " + trouble
		}
	}
	return failure, nil
}

func (t *trial) lookAtEnd(ctx context.Context, g *target) (ended bool, failure string, _ error) {
	now, err := t.objects.Get(ctx, g.in, g.Name())
	if err != nil {
		return false, "", err
	}
	if now == nil || now.GetUID() != g.existing.GetUID() {
		return true, "something deleted it before it finished", nil
	}
	ended, failure = outcome(now)
	return ended, failure, nil
}

// as returns the typed form of an object that the API server has validated.
func as[T any](o *object) *T {
	typed := new(T)
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, typed)
	return typed
}

// outcome says whether a Job or a Pod has ended. Health cannot: a test's Pod is healthy while it runs.
func outcome(o *object) (ended bool, failure string) {
	if o.GetKind() == "Pod" {
		status := as[corev1.Pod](o).Status
		if status.Phase == corev1.PodFailed {
			return true, strings.TrimSuffix("it failed: "+cmp.Or(status.Message, status.Reason), ": ")
		}
		return status.Phase == corev1.PodSucceeded, ""
	}
	status := as[batchv1.Job](o).Status
	for _, c := range status.Conditions {
		if c.Status == corev1.ConditionTrue && (c.Type == batchv1.JobFailed || c.Type == batchv1.JobFailureTarget) {
			return true, "it failed: " + cmp.Or(c.Message, c.Reason)
		}
		ended = ended || c.Status == corev1.ConditionTrue && c.Type == batchv1.JobComplete
	}
	if ended && status.Succeeded == 0 {
		return true, "it is complete, and no pod of it has succeeded"
	}
	return ended, ""
}

func hasFailed(o *object) bool {
	_, failure := outcome(o)
	return failure != ""
}

// tellingPod returns the newest pod of a target that has not succeeded, if one can be read.
func (t *trial) tellingPod(ctx context.Context, g *target) (telling *corev1.Pod) {
	options := metav1.ListOptions{FieldSelector: "metadata.name=" + g.Name()}
	if !g.Is("Pod") {
		type selecting struct {
			Spec struct {
				Selector *metav1.LabelSelector `json:"selector"`
			} `json:"spec"`
		}
		selector := as[selecting](g.existing).Spec.Selector
		if selector == nil || g.Template() == nil {
			return nil
		}
		options = metav1.ListOptions{LabelSelector: metav1.FormatLabelSelector(selector)}
	}
	pods, _ := t.objects.List(ctx, core("pods", g.in.Namespace), options)
	for _, o := range pods {
		pod := as[corev1.Pod](o)
		if pod.Status.Phase != corev1.PodSucceeded && (telling == nil || telling.CreationTimestamp.Before(&pod.CreationTimestamp)) {
			telling = pod
		}
	}
	return telling
}

// troubleOf returns the container whose log to read, and what is wrong with the pod, if its status says.
func troubleOf(pod *corev1.Pod) (container, trouble string) {
	for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if end := cmp.Or(c.State.Terminated, c.LastTerminationState.Terminated); end != nil && end.ExitCode != 0 {
			return c.Name, fmt.Sprintf("container %s exited with %d (%s)", c.Name, end.ExitCode, cmp.Or(end.Reason, "Error"))
		}
		if wait := c.State.Waiting; wait != nil && wait.Reason != "PodInitializing" {
			return c.Name, strings.TrimSuffix(fmt.Sprintf("container %s waits in %s: %s", c.Name, wait.Reason, wait.Message), ": ")
		}
	}
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse {
			trouble = "its pod is not scheduled: " + c.Message
		}
	}
	return pod.Spec.Containers[0].Name, trouble
}

// logTail returns the end of a target's log, or why it cannot.
func (t *trial) logTail(ctx context.Context, g *target) string {
	const lines, longest = 50, 16 << 10
	pod := t.tellingPod(ctx, g)
	if pod == nil {
		return ""
	}
	if err := t.learnSecrets(ctx); err != nil {
		return "(The log is withheld: the namespace's Secrets cannot be listed, so their values cannot be hidden.)"
	}
	container, _ := troubleOf(pod)
	log, err := t.objects.LogTail(ctx, pod.Namespace, pod.Name, container, lines)
	if err != nil {
		log = "(The log cannot be read: " + err.Error() + ")"
	}
	log = strings.TrimRight(t.secrets.hideInLog(log), "\n")
	return strings.ToValidUTF8(log[max(0, len(log)-longest):], "\uFFFD")
}
