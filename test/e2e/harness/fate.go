package harness

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Fate is what becomes of a pod's containers.
type Fate int

// The fates.
const (
	// AsUsual is Succeeds for a Job's pod, and Runs for any other.
	AsUsual Fate = iota
	Runs
	Succeeds
	Fails
	// NeverReady runs, and fails its readiness probe.
	NeverReady
	CrashLoops
	CannotPull
)

var phases = map[Fate]corev1.PodPhase{
	Runs: corev1.PodRunning, Succeeds: corev1.PodSucceeded, Fails: corev1.PodFailed,
	NeverReady: corev1.PodRunning, CrashLoops: corev1.PodRunning, CannotPull: corev1.PodPending,
}

// setStatus gives a pod the status that a kubelet would report.
func setStatus(pod *corev1.Pod, fate Fate) {
	now, status := metav1.Now(), &pod.Status
	status.Phase, status.StartTime = phases[fate], &now
	// This range is reserved for documentation. EndpointSlices refuse loopback.
	status.PodIP = fmt.Sprintf("192.0.2.%d", 1+(int(pod.UID[0])*16+int(pod.UID[1]))%254)
	status.PodIPs = []corev1.PodIP{{IP: status.PodIP}}
	ready := corev1.PodCondition{Status: corev1.ConditionFalse, Reason: "ContainersNotReady"}
	sidecarFate := Runs
	switch fate {
	case Runs:
		ready = corev1.PodCondition{Status: corev1.ConditionTrue}
	case Succeeds:
		ready.Reason, sidecarFate = "PodCompleted", Succeeds
	case Fails:
		ready.Reason, sidecarFate = "PodFailed", Succeeds
	}
	set := func(condition corev1.PodCondition, types ...corev1.PodConditionType) {
		for _, condition.Type = range types {
			condition.LastTransitionTime = now
			status.Conditions = append(slices.DeleteFunc(status.Conditions,
				func(old corev1.PodCondition) bool { return old.Type == condition.Type }), condition)
		}
	}
	set(corev1.PodCondition{Status: corev1.ConditionTrue}, corev1.PodScheduled, corev1.PodInitialized)
	set(ready, corev1.PodReadyToStartContainers, corev1.ContainersReady, corev1.PodReady)

	status.InitContainerStatuses = nil
	for _, container := range pod.Spec.InitContainers {
		// An init container that succeeded counts as ready.
		initStatus := containerStatus(container, Succeeds, now)
		initStatus.Ready = true
		if container.RestartPolicy != nil && *container.RestartPolicy == corev1.ContainerRestartPolicyAlways {
			initStatus = containerStatus(container, sidecarFate, now)
		}
		status.InitContainerStatuses = append(status.InitContainerStatuses, initStatus)
	}
	for _, container := range pod.Spec.Containers {
		status.ContainerStatuses = append(status.ContainerStatuses, containerStatus(container, fate, now))
	}
}

func containerStatus(container corev1.Container, fate Fate, now metav1.Time) corev1.ContainerStatus {
	status := corev1.ContainerStatus{
		Name: container.Name, Image: container.Image, ImageID: container.Image,
		Ready: fate == Runs, Started: new(fate == Runs || fate == NeverReady),
	}
	failure := &corev1.ContainerStateTerminated{Reason: "Error", ExitCode: 1, StartedAt: now, FinishedAt: now}
	switch fate {
	case Succeeds:
		status.State.Terminated = &corev1.ContainerStateTerminated{Reason: "Completed", StartedAt: now, FinishedAt: now}
	case Fails:
		status.State.Terminated = failure
	case CrashLoops:
		status.RestartCount, status.LastTerminationState.Terminated = 5, failure
		status.State.Waiting = &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff", Message: "back-off restarting failed container"}
	case CannotPull:
		status.ImageID = ""
		status.State.Waiting = &corev1.ContainerStateWaiting{Reason: "ImagePullBackOff", Message: "Back-off pulling image " + container.Image}
	default:
		status.State.Running = &corev1.ContainerStateRunning{StartedAt: now}
	}
	return status
}
