package health

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/internal/check/graph"
	"github.com/krm-harness/krm-harness/internal/finding"
)

// fault is why a pod will not become ready by itself.
type fault struct {
	rule    *finding.Rule
	message string
}

// waitingFaults are the kubelet's reasons that more time does not mend.
var waitingFaults = map[string]*finding.Rule{
	"CrashLoopBackOff":           finding.CrashLoop,
	"ErrImagePull":               finding.ImagePullFailed,
	"ErrImageNeverPull":          finding.ImagePullFailed,
	"ImageInspectError":          finding.ImagePullFailed,
	"ImagePullBackOff":           finding.ImagePullFailed,
	"InvalidImageName":           finding.ImagePullFailed,
	"RegistryUnavailable":        finding.ImagePullFailed,
	"SignatureValidationFailed":  finding.ImagePullFailed,
	"CreateContainerConfigError": finding.ContainerStartFailed,
	"CreateContainerError":       finding.ContainerStartFailed,
	"PostStartHookError":         finding.ContainerStartFailed,
	"PreCreateHookError":         finding.ContainerStartFailed,
	"PreStartHookError":          finding.ContainerStartFailed,
	"RunContainerError":          finding.ContainerStartFailed,
}

func (t *trial) lonePod(pod *graph.Pod) {
	switch fault := faultOf(pod); {
	case pod.Status.Phase == corev1.PodSucceeded:
	case pod.Status.Phase == corev1.PodFailed:
		t.fail(finding.PodFailed, "%s", ending(pod))
	case fault != nil:
		t.fail(fault.rule, "%s", fault.message)
	case !pod.Ready():
		t.progressing("%s", awaited(pod))
	}
}

// faultOf returns what keeps an unfinished pod from running, or nil.
func faultOf(pod *graph.Pod) *fault {
	if c := unscheduled(pod); c != nil && c.Reason == corev1.PodReasonUnschedulable {
		// The scheduler has made room for a nominated pod, and a provisioner is making a volume.
		if pod.Status.NominatedNodeName != "" || strings.Contains(c.Message, "unbound immediate PersistentVolumeClaims") {
			return nil
		}
		return &fault{finding.PodUnschedulable, fmt.Sprintf("pod %s is Unschedulable: %s", pod.Name, c.Message)}
	}
	for _, container := range pod.Containers() {
		if rule, what := containerFault(pod, container); rule != nil {
			return &fault{rule, fmt.Sprintf("pod %s, container %s: %s", pod.Name, container.Name, what)}
		}
	}
	return nil
}

func containerFault(pod *graph.Pod, c corev1.ContainerStatus) (*finding.Rule, string) {
	// A crash loop passes through running and terminated between its back-offs.
	const looping = 3
	last := c.LastTerminationState.Terminated
	restarts := fmt.Sprintf(" (restart count %d)", c.RestartCount)
	switch waiting, ended := c.State.Waiting, c.State.Terminated; {
	case waiting != nil && waitingFaults[waiting.Reason] == finding.CrashLoop && last != nil:
		return finding.CrashLoop, waiting.Reason + " after " + exit(last) + restarts
	case waiting != nil:
		return waitingFaults[waiting.Reason], withDetail(waiting.Reason, waiting.Message)
	case ended != nil && ended.ExitCode != 0 && pod.Spec.RestartPolicy == corev1.RestartPolicyNever:
		return finding.PodFailed, exit(ended)
	case ended != nil && ended.ExitCode != 0:
		return finding.CrashLoop, exit(ended) + restarts
	case c.State.Running != nil && !c.Ready && c.RestartCount >= looping && last != nil && last.ExitCode != 0:
		return finding.CrashLoop, "not ready after " + exit(last) + restarts
	}
	return nil, ""
}

// exit describes how a container ended. The message is shown only when the
// runtime wrote it: otherwise it is the program's output, which may hold anything.
func exit(ended *corev1.ContainerStateTerminated) string {
	text := fmt.Sprintf("%s, exit code %d", cmp.Or(ended.Reason, "Error"), ended.ExitCode)
	if ended.Reason == "ContainerCannotRun" || ended.Reason == "StartError" {
		return withDetail(text, ended.Message)
	}
	return text
}

func withDetail(reason, message string) string {
	if reason == "" || message == "" {
		return reason + message
	}
	return reason + ": " + message
}

// ending says why a pod failed.
func ending(pod *graph.Pod) string {
	for _, c := range pod.Containers() {
		if ended := c.State.Terminated; pod.Status.Reason == "" && ended != nil && ended.ExitCode != 0 {
			return fmt.Sprintf("pod %s failed in container %s: %s", pod.Name, c.Name, exit(ended))
		}
	}
	return withDetail("pod "+pod.Name+" failed", withDetail(pod.Status.Reason, pod.Status.Message))
}

func unscheduled(pod *graph.Pod) *corev1.PodCondition {
	i := slices.IndexFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse
	})
	if i < 0 {
		return nil
	}
	return &pod.Status.Conditions[i]
}

const seeEvents = " (if that lasts, the pod's events name the volume, network or image)"

// awaited says what a pod that is not ready is doing.
func awaited(pod *graph.Pod) string {
	if c := unscheduled(pod); c != nil {
		return withDetail("pod "+pod.Name+" is not scheduled", withDetail(c.Reason, c.Message))
	}
	for _, c := range pod.Containers() {
		switch {
		case c.State.Waiting != nil && c.State.Waiting.Reason == "ContainerCreating":
			return fmt.Sprintf("pod %s, container %s: ContainerCreating%s", pod.Name, c.Name, seeEvents)
		case c.State.Waiting != nil:
			return fmt.Sprintf("pod %s, container %s: %s", pod.Name, c.Name, withDetail(c.State.Waiting.Reason, c.State.Waiting.Message))
		case c.State.Running != nil && !c.Ready:
			return fmt.Sprintf("pod %s, container %s: running and not ready", pod.Name, c.Name)
		}
	}
	return fmt.Sprintf("pod %s is %s and not ready", pod.Name, cmp.Or(string(pod.Status.Phase), "Pending"))
}
