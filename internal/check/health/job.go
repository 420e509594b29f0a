package health

import (
	"cmp"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/internal/check/graph"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/snapshot"
	"github.com/krm-harness/krm-harness/internal/text"
)

func (t *trial) job(w *graph.Workload) {
	switch finished, failure := outcome(w); {
	case failure != "":
		t.failJob(w, failure)
	case finished:
	case w.Suspended():
		t.suspend("it is suspended")
	default:
		t.podFaults(w)
		t.controllerFaults(w)
		desired, succeeded := w.Replicas()
		t.progressing("it is running, with %d of %s%s", succeeded, text.Count(int(desired), "completion"), firstAwaited(w))
	}
}

// JobOutcome says whether a Job has finished, and why it failed if it did.
func JobOutcome(status *batchv1.JobStatus) (finished bool, failure string) {
	for _, c := range status.Conditions {
		if c.Status == corev1.ConditionTrue && (c.Type == batchv1.JobFailed || c.Type == batchv1.JobFailureTarget) {
			return true, cmp.Or(withDetail(c.Reason, c.Message), "Failed")
		}
		finished = finished || c.Status == corev1.ConditionTrue && c.Type == batchv1.JobComplete
	}
	return finished, ""
}

func outcome(job *graph.Workload) (finished bool, failure string) {
	var status batchv1.JobStatus
	for _, c := range conditionsOf(job.Get("status")) {
		status.Conditions = append(status.Conditions, batchv1.JobCondition{
			Type: batchv1.JobConditionType(c.Type), Status: corev1.ConditionStatus(c.Status), Reason: c.Reason, Message: c.Message,
		})
	}
	return JobOutcome(&status)
}

// failJob reports a Job's failure with that of its newest pod to fail. A Job that fails deletes the pods that have not ended.
func (t *trial) failJob(job *graph.Workload, failure string) {
	var newest *graph.Pod
	for _, pod := range job.Pods {
		failed := pod.Status.Phase == corev1.PodFailed || pod.Terminating() && len(crashed(pod)) > 0
		if failed && (newest == nil || newest.CreationTimestamp.Before(&pod.CreationTimestamp)) {
			newest = pod
		}
	}
	var attempts []snapshot.Attempt
	if t.Attempts != nil && (newest == nil || newest.Terminating()) {
		attempts = t.Attempts(job.Object)
	}
	switch {
	case attempts != nil:
		for _, a := range attempts {
			if a.Crash != "" {
				t.fail(finding.JobFailed, "%s; %s", failure, failedIn(a.Pod.Name, a.Container, a.Crash))
			} else {
				t.fail(finding.JobFailed, "%s; container %s of pod %s had not finished", failure, a.Container, a.Pod.Name)
			}
			t.addLog(a.Pod, a.Container, a.Log)
		}
	case newest != nil:
		for _, fault := range endings(newest) {
			fault.rule, fault.message = finding.JobFailed, failure+"; "+fault.message
			t.blame(fault)
		}
	default:
		t.fail(finding.JobFailed, "%s", failure)
	}
}

// cronJob judges by the last run that finished. A run in progress is routine,
// and counts only if its pods cannot start.
func (t *trial) cronJob(w *graph.Workload) {
	if w.Suspended() {
		t.suspend("it is suspended")
		return
	}
	t.podFaults(w)
	status := w.Get("status")
	scheduled, succeeded := status.Get("lastScheduleTime").String(), status.Get("lastSuccessfulTime").String()
	running := len(status.Get("active").Items()) > 0
	// The server writes times in one form, in UTC, so their text sorts as they do.
	switch last := lastFinished(w); {
	case last != nil && created(last) >= succeeded:
		if _, failure := outcome(last); failure != "" {
			t.failJob(last, "its last finished Job, "+last.Name()+", failed: "+failure)
		}
	case !running && scheduled > succeeded &&
		!slices.ContainsFunc(w.Children, func(job *graph.Workload) bool { return created(job) >= scheduled }):
		t.fail(finding.JobFailed, "the run that was scheduled for %s ended without success", scheduled)
	case running && !t.Listed(snapshot.Job, w.Namespace()):
		t.need(snapshot.Job, "how its last run ended")
	}
	if running && len(w.ActivePods()) == 0 && !t.Listed(snapshot.Pod, w.Namespace()) {
		t.need(snapshot.Pod, "the pods of its running Job")
	}
}

func created(w *graph.Workload) string { return w.Get("metadata", "creationTimestamp").String() }

func lastFinished(cronJob *graph.Workload) *graph.Workload {
	var last *graph.Workload
	for _, job := range cronJob.Children {
		if finished, _ := outcome(job); finished && (last == nil || created(job) >= created(last)) {
			last = job
		}
	}
	return last
}
