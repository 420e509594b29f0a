package health

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/check/graph"
	"github.com/krm-harness/krm-harness/internal/check/podenv"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/text"
)

// fault is why a pod will not become ready by itself.
type fault struct {
	rule    *finding.Rule
	message string
	// mayPass is set for a cause that the kubelet or the registry may yet get over.
	mayPass bool
	pod     *graph.Pod
	// ran is the container whose log tells more, if there is one.
	ran *corev1.ContainerStatus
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

// passing matches the kubelet's messages about a Secret, a ConfigMap or a key that it goes on looking for, and a busy registry.
var passing = map[*finding.Rule]func() *regexp.Regexp{
	finding.ContainerStartFailed: text.Pattern(`^CreateContainerConfigError.*(not found|couldn't find key|failed to sync)`),
	finding.ImagePullFailed: text.Pattern(
		`(?i)i/o timeout|handshake timeout|too ?many ?requests|QPS exceeded|connection reset|Service Unavailable|RegistryUnavailable`),
}

func (t *trial) lonePod(pod *graph.Pod) {
	switch faults := faultsOf(pod); {
	case pod.Status.Phase == corev1.PodSucceeded:
	case pod.Status.Phase == corev1.PodFailed:
		t.blame(endings(pod)...)
	case len(faults) > 0:
		t.blame(faults...)
	case !pod.Ready():
		t.progressing("%s", awaited(pod))
	}
}

// blame fails the object for faults of its pods.
func (t *trial) blame(faults ...fault) {
	for _, fault := range faults {
		t.fail(fault.rule, "%s", fault.message)
		if t.cite(fault); fault.mayPass {
			t.last().Outlook = v1alpha1.OutlookArriving
		}
	}
}

// cite ties the last finding to a fault's pod, and gives it the container's log.
func (t *trial) cite(fault fault) {
	pod := fault.pod
	if t.blamed[len(t.result.Findings)-1] = pod; fault.ran != nil && t.Log != nil {
		t.addLog(&pod.Pod, fault.ran.Name, func() string { return t.Log(pod.Namespace, pod.Name, *fault.ran) })
	}
}

// addLog gives the last finding a container's log. Replicas fail alike, so one log does for all.
func (t *trial) addLog(pod *corev1.Pod, container string, read func() string) {
	if slices.Contains(t.logged, container) {
		return
	}
	f, log := t.last(), t.Withheld(pod.Namespace, pod)
	if log == "" {
		if log = Tail(t.secrets.HideInLog(read())); log != "" && f.Severity == v1alpha1.SeverityError {
			f.Fix = "correct what its log shows"
		}
	}
	if f.Log = log; log != "" {
		t.logged = append(t.logged, container)
	}
}

// Tail returns as much of the end of a log as a report holds. Hide the secrets first, since it may cut one.
func Tail(log string) string {
	const longest = 16 << 10
	if log = strings.TrimRight(log, "\n"); len(log) > longest {
		log = "(cut to its last 16 KiB) " + log[len(log)-longest:]
	}
	return strings.ToValidUTF8(log, "\uFFFD")
}

// faultsOf returns what keeps an unfinished pod from running.
func faultsOf(pod *graph.Pod) (faults []fault) {
	if c := unscheduled(pod); c != nil && c.Reason == corev1.PodReasonUnschedulable {
		// The scheduler has made room for a nominated pod, and a provisioner is making a volume.
		if pod.Status.NominatedNodeName != "" || strings.Contains(c.Message, "unbound immediate PersistentVolumeClaims") {
			return nil
		}
		return []fault{{rule: finding.PodUnschedulable, message: fmt.Sprintf("pod %s is Unschedulable: %s", pod.Name, c.Message), pod: pod}}
	}
	for _, container := range Answerable(&pod.Pod) {
		if rule, what := containerFault(pod, container); rule != nil {
			f := fault{rule: rule, message: fmt.Sprintf("pod %s, container %s: %s", pod.Name, container.Name, what), pod: pod}
			if f.mayPass = passing[rule] != nil && passing[rule]().MatchString(what); rule == finding.CrashLoop || rule == finding.PodFailed {
				f.ran = &container
			}
			faults = append(faults, f)
		}
	}
	return faults
}

// Answerable returns the statuses of a pod's init and ordinary containers, without those of sidecars that
// were told to stop. The kubelet stops them once the pod's outcome is decided, and their exit code means nothing.
func Answerable(pod *corev1.Pod) []corev1.ContainerStatus {
	all := slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
	own := slices.DeleteFunc(slices.Clone(all), func(c corev1.ContainerStatus) bool { return isSidecar(pod, c.Name) })
	policy, ordinary := pod.Spec.RestartPolicy, pod.Status.ContainerStatuses
	goesOn := func(c corev1.ContainerStatus) bool {
		return c.State.Terminated == nil || policy != corev1.RestartPolicyNever && (policy != corev1.RestartPolicyOnFailure || failed(c))
	}
	initFailed := policy == corev1.RestartPolicyNever && slices.ContainsFunc(own[:max(0, len(own)-len(ordinary))], failed)
	if pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed || pod.DeletionTimestamp != nil ||
		initFailed || len(ordinary) > 0 && !slices.ContainsFunc(ordinary, goesOn) {
		return own
	}
	return all
}

func failed(c corev1.ContainerStatus) bool {
	return c.State.Terminated != nil && c.State.Terminated.ExitCode != 0
}

func isSidecar(pod *corev1.Pod, name string) bool {
	return slices.ContainsFunc(pod.Spec.InitContainers, func(c corev1.Container) bool {
		return c.Name == name && c.RestartPolicy != nil && *c.RestartPolicy == corev1.ContainerRestartPolicyAlways
	})
}

func containerFault(pod *graph.Pod, c corev1.ContainerStatus) (*finding.Rule, string) {
	// A crash loop passes through running and terminated between its back-offs.
	const looping = 3
	last, spec := c.LastTerminationState.Terminated, podenv.Container(&pod.Pod, c.Name)
	restarts := fmt.Sprintf(" (restart count %d)", c.RestartCount)
	switch waiting, ended := c.State.Waiting, c.State.Terminated; {
	case waiting != nil && waitingFaults[waiting.Reason] == finding.CrashLoop && last != nil:
		return finding.CrashLoop, waiting.Reason + " after " + Exit(spec, last) + restarts
	case waiting != nil:
		return waitingFaults[waiting.Reason], withDetail(waiting.Reason, waiting.Message)
	case failed(c) && pod.Spec.RestartPolicy == corev1.RestartPolicyNever && !isSidecar(&pod.Pod, c.Name):
		return finding.PodFailed, Exit(spec, ended)
	case failed(c):
		return finding.CrashLoop, Exit(spec, ended) + restarts
	case c.State.Running != nil && !c.Ready && c.RestartCount >= looping && last != nil && last.ExitCode != 0:
		return finding.CrashLoop, "not ready after " + Exit(spec, last) + restarts
	}
	return nil, ""
}

// Exit describes how a container ended. The container may be nil. The message is shown only when the
// runtime wrote it: otherwise it is the program's output, which may hold anything.
func Exit(c *corev1.Container, ended *corev1.ContainerStateTerminated) string {
	text := fmt.Sprintf("%s, exit code %d", cmp.Or(ended.Reason, "Error"), ended.ExitCode)
	switch {
	case ended.Reason == "ContainerCannotRun" || ended.Reason == "StartError":
		return withDetail(text, ended.Message)
	case ended.Reason != "OOMKilled" || c == nil:
		return text
	case c.Resources.Limits.Memory().IsZero():
		return text + ", with no memory limit of its own"
	}
	return text + ", at its memory limit of " + c.Resources.Limits.Memory().String()
}

func withDetail(reason, message string) string {
	if reason == "" || message == "" {
		return reason + message
	}
	return reason + ": " + message
}

// endings says why a pod failed: for each container that did, unless the kubelet ended the whole pod.
func endings(pod *graph.Pod) (faults []fault) {
	whole := fault{rule: finding.PodFailed, pod: pod,
		message: withDetail("pod "+pod.Name+" failed", withDetail(pod.Status.Reason, pod.Status.Message))}
	for _, c := range crashed(pod) {
		if whole.ran = &c; pod.Status.Reason != "" {
			break
		}
		how := Exit(podenv.Container(&pod.Pod, c.Name), lastEnd(c))
		faults = append(faults, fault{whole.rule, failedIn(pod.Name, c.Name, how), false, pod, &c})
	}
	if faults == nil {
		return []fault{whole}
	}
	return faults
}

func failedIn(pod, container, how string) string {
	return fmt.Sprintf("pod %s failed in container %s: %s", pod, container, how)
}

// crashed returns the containers whose last end was a failure.
func crashed(pod *graph.Pod) []corev1.ContainerStatus {
	return slices.DeleteFunc(Answerable(&pod.Pod), func(c corev1.ContainerStatus) bool {
		return lastEnd(c) == nil || lastEnd(c).ExitCode == 0
	})
}

func lastEnd(c corev1.ContainerStatus) *corev1.ContainerStateTerminated {
	return cmp.Or(c.State.Terminated, c.LastTerminationState.Terminated)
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
