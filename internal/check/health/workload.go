package health

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/check/graph"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/snapshot"
	"github.com/krm-harness/krm-harness/internal/text"
)

// replicated judges a workload that keeps pods running.
func (t *trial) replicated(w *graph.Workload) {
	t.podFaults(w)
	// Conditions from before the latest change say nothing about it.
	if !t.stale() {
		t.controllerFaults(w)
	}
	t.finishedPods(w)
	if w.Suspended() {
		t.suspend("it is paused, so a change to its template does not roll out")
		t.pausedShortfall(w)
	} else {
		t.rollout(w)
		t.scale(w)
	}
	t.podsAgree(w)
}

// pausedShortfall reports a paused Deployment whose pods do not serve. Pausing
// holds back a new template, and excuses nothing else.
func (t *trial) pausedShortfall(w *graph.Workload) {
	if c := countsOf(w); !t.troubled() && c.ready < min(c.desired, c.existing) {
		t.report(finding.Progressing, fmt.Sprintf("%d of %s are ready%s", c.ready, text.Count(int(c.desired), "pod"), firstAwaited(w)), "")
	}
}

// podFaults reports the workload's broken pods, and records the health of each.
func (t *trial) podFaults(w *graph.Workload) {
	t.result.Pods = map[*graph.Pod]v1alpha1.Health{}
	roomComes := makingRoom(w)
	for _, pod := range w.Pods {
		if pod.Finished() {
			continue
		}
		t.result.Pods[pod] = v1alpha1.HealthProgressing
		switch faults := faultsOf(pod); {
		case pod.Terminating():
		case faults == nil && pod.Ready():
			t.result.Pods[pod] = v1alpha1.HealthHealthy
		case faults == nil, faults[0].rule == finding.PodFailed && w.Batch(): // a Job decides itself whether to retry
		case faults[0].rule == finding.CrashLoop && w.Is("Job"):
			if !t.troubled() {
				t.progressing("it has retries left: %s", faults[0].message)
				t.cite(faults[0])
			}
		case faults[0].rule == finding.PodUnschedulable && roomComes, w.Is("Deployment") && !w.Suspended() && outdated(w, pod):
			t.progressing("the rollout goes on, although %s", faults[0].message)
		default:
			t.result.Pods[pod] = v1alpha1.HealthFailed
			t.blame(faults...)
		}
	}
}

// makingRoom reports whether one of the workload's pods is about to give up its
// node and its share of the quota: it is terminating, or its successor is starting.
func makingRoom(w *graph.Workload) bool {
	replacing := w.Is("Deployment") && !w.Suspended() && w.Count("updatedReplicas") < w.Count("replicas")
	return slices.ContainsFunc(w.Pods, func(pod *graph.Pod) bool {
		starting := pod.Active() && pod.Spec.NodeName != "" && !pod.Ready() && faultsOf(pod) == nil
		return pod.Terminating() || replacing && starting
	})
}

// outdated reports whether a pod is known to be of an earlier revision than its workload.
func outdated(w *graph.Workload, pod *graph.Pod) bool {
	const annotation = "deployment.kubernetes.io/revision"
	current, own := w.Annotation(annotation), pod.Owner.Annotation(annotation)
	if w.Is("StatefulSet") {
		current, own = w.Get("status", "updateRevision").String(), pod.Labels["controller-revision-hash"]
	}
	return current != "" && own != "" && current != own
}

// controllerFaults reports what the controller says stops it. A rollout that the
// quota blocks keeps Available and Progressing true, and only ReplicaFailure tells.
func (t *trial) controllerFaults(w *graph.Workload) {
	conditions := conditionsOf(w.Get("status"))
	if c := conditions.find("Progressing", "False"); c != nil && c.Reason == "ProgressDeadlineExceeded" {
		t.fail(finding.DeadlineExceeded, "%s", c)
	}
	refusal := conditions.find("ReplicaFailure", "True")
	shown := "ReplicaFailure, "
	if refusal != nil {
		shown += refusal.String()
	} else if refusal = t.refusalEvent(w); refusal != nil {
		shown = withDetail("it has no pod, after "+refusal.Reason, t.quote(refusal.Message, nil))
	} else {
		return
	}
	if quota := parseQuotaRefusal(refusal.Message); quota != nil {
		// A pod that the status does not count yet was created after the refusal.
		if makingRoom(w) || t.hasRoom(quota) || len(w.ActivePods()) > int(w.Count("replicas")) {
			t.progressing("the controller will retry a pod that the quota refused: %s", shown)
			return
		}
	}
	// The server refuses a pod until its account or its class exists.
	t.fail(finding.ReplicaFailure, "%s", shown)
	if strings.Contains(refusal.Message, "not found") || strings.Contains(refusal.Message, "was found") {
		t.last().Outlook = v1alpha1.OutlookArriving
	}
}

// refusalEvent returns the latest refusal of a workload that has no pod. Only an event shows it for these kinds.
func (t *trial) refusalEvent(w *graph.Workload) *condition {
	desired, _ := w.Replicas()
	if !w.Is("Job", "StatefulSet", "DaemonSet") || desired == 0 || len(w.Pods) > 0 || !t.Listed(snapshot.Pod, w.Namespace()) {
		return nil
	}
	if latest := t.latestWarning([]*manifest.Object{w.Object}); latest != nil && latest.Reason == "FailedCreate" {
		return &condition{Reason: latest.Reason, Message: latest.Message}
	}
	return nil
}

// finishedPods reports pods that ended. An evicted pod lingers long after its
// replacement runs, and matters only while it has none.
func (t *trial) finishedPods(w *graph.Workload) {
	desired, _ := w.Replicas()
	short := len(w.ActivePods()) < int(desired) && !makingRoom(w)
	var leftovers []string
	for _, pod := range w.Pods {
		switch {
		case !pod.Finished() || pod.Terminating():
		case short && pod.Status.Phase == corev1.PodFailed && !outdated(w, pod):
			t.blame(endings(pod)...)
		default:
			leftovers = append(leftovers, pod.Name)
		}
	}
	if len(leftovers) > 0 {
		t.note("finished pods are left over: %s", text.List(leftovers))
	}
}

// counts is a controller's status in one vocabulary.
type counts struct {
	desired, existing, updated, ready, available int32
	// toUpdate is how many pods the controller brings to the latest template.
	toUpdate int32
}

func countsOf(w *graph.Workload) counts {
	c := counts{existing: w.Count("replicas"), updated: w.Count("updatedReplicas"), available: w.Count("availableReplicas")}
	c.desired, c.ready = w.Replicas()
	c.toUpdate = c.desired
	switch w.Kind() {
	case "DaemonSet":
		c.existing = w.Count("currentNumberScheduled") + w.Count("numberMisscheduled")
		c.updated, c.available = w.Count("updatedNumberScheduled"), w.Count("numberAvailable")
	case "StatefulSet":
		c.toUpdate = max(0, c.desired-w.Partition())
		// Old servers write neither count.
		if current := w.Get("status", "currentRevision").String(); !w.Get("status", "updatedReplicas").Exists() &&
			current == w.Get("status", "updateRevision").String() {
			c.updated = c.existing
		}
		if !w.Get("status", "availableReplicas").Exists() && !w.Get("spec", "minReadySeconds").Exists() {
			c.available = c.ready
		}
	case "ReplicaSet", "ReplicationController":
		c.updated = c.existing
	}
	if w.OnDelete() {
		c.toUpdate = 0
	}
	return c
}

func (t *trial) rollout(w *graph.Workload) {
	switch c := countsOf(w); {
	case c.updated < c.toUpdate:
		t.progressing("%d of %s have the latest template%s", c.updated, text.Count(int(c.toUpdate), "pod"), firstAwaited(w))
	case c.existing > c.desired:
		t.progressing("%s exist, and it wants %d%s", text.Count(int(c.existing), "pod"), c.desired, firstAwaited(w))
	case c.ready < c.desired:
		t.progressing("%d of %s are ready%s", c.ready, text.Count(int(c.desired), "pod"), firstAwaited(w))
	case c.available < c.desired:
		t.progressing("%d of %s have been ready for long enough", c.available, text.Count(int(c.desired), "pod"))
	case c.updated < c.desired:
		t.note("%d of %s have the latest template, and its update strategy leaves the others as they are", c.updated,
			text.Count(int(c.desired), "pod"))
	case c.desired == 0 && w.Is("DaemonSet"):
		t.note("no node matches it, so it runs no pod")
	}
	if unavailable := conditionsOf(w.Get("status")).find("Available", "False"); unavailable != nil {
		t.progressing("%s", unavailable)
	}
}

func firstAwaited(w *graph.Workload) string {
	for _, pod := range w.ActivePods() {
		if !pod.Ready() {
			return "; " + awaited(pod)
		}
	}
	return ""
}

// podsAgree holds a status that looks done to the pods themselves, which it may
// lag behind.
func (t *trial) podsAgree(w *graph.Workload) {
	active := w.ActivePods()
	desired, ready := w.Replicas()
	if len(active) < int(max(ready, countsOf(w).existing)) {
		if !t.Listed(snapshot.Pod, w.Namespace()) {
			t.need(snapshot.Pod, "its pods")
			return
		}
		if len(w.Pods) == 0 && !t.troubled() {
			t.report(finding.StateConflict, fmt.Sprintf("its status counts %s, and the list of pods has none of them",
				text.Count(int(ready), "ready pod")), "")
			t.result.Health = v1alpha1.HealthUnknown
			return
		}
	}
	if w.Suspended() {
		return
	}
	for _, pod := range w.Pods {
		if pod.Terminating() && !pod.Finished() {
			t.progressing("pod %s is terminating", pod.Name)
		} else if pod.Active() && !pod.Ready() {
			t.progressing("%s", awaited(pod))
		}
	}
	if len(active) != int(desired) {
		t.progressing("it has %s, and wants %d", text.Count(len(active), "running pod"), desired)
	}
}
