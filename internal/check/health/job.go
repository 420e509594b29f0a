package health

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/internal/check/graph"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/snapshot"
	"github.com/krm-harness/krm-harness/internal/text"
)

func (t *trial) job(w *graph.Workload) {
	switch failure, finished := outcome(w); {
	case failure != "":
		t.fail(finding.JobFailed, "%s", failure)
	case finished:
	case w.Suspended():
		t.suspend("it is suspended")
	default:
		t.podFaults(w)
		desired, succeeded := w.Replicas()
		t.progressing("it is running, with %d of %s%s", succeeded, text.Count(int(desired), "completion"), firstAwaited(w))
	}
}

// outcome says whether a Job has finished, and why it failed if it did.
func outcome(job *graph.Workload) (failure string, finished bool) {
	conditions := conditionsOf(job.Get("status"))
	failed := cmp.Or(conditions.find("Failed", "True"), conditions.find("FailureTarget", "True"))
	if failed == nil {
		return "", conditions.find("Complete", "True") != nil
	}
	failure = cmp.Or(failed.String(), "Failed")
	if i := slices.IndexFunc(job.Pods, func(p *graph.Pod) bool { return p.Status.Phase == corev1.PodFailed }); i >= 0 {
		failure += "; " + ending(job.Pods[i])
	}
	return failure, true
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
		if failure, _ := outcome(last); failure != "" {
			t.fail(finding.JobFailed, "its last finished Job, %s, failed: %s", last.Name(), failure)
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
		if _, finished := outcome(job); finished && (last == nil || created(job) >= created(last)) {
			last = job
		}
	}
	return last
}
