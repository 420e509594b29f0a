package live

import (
	"context"
	"slices"
	"sync"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/snapshot"
	"github.com/krm-harness/krm-harness/internal/workload"
)

// restore puts back each awaited Job that was cleaned up between two looks, with the end that its pods showed.
// A Job with a short TTL goes as soon as it has ended, whichever way, and a check would pass without it.
func (a *awaitedJobs) restore(ctx context.Context, state *snapshot.State) {
	if a.remember(state); len(a.fleeting) == 0 {
		return
	}
	for _, o := range state.Of(snapshot.Pod, "") {
		a.done.note(&state.TypedPod(o).Pod)
	}
	for _, last := range a.fleeting {
		namespace, name := last.Namespace(), last.Name()
		p := a.namespaces[namespace]
		if p == nil || !p.awaited["Job/"+name] || state.Find(snapshot.Job, namespace, name) != nil || !state.Listed(snapshot.Job, namespace) {
			continue
		}
		p.refresh(ctx)
		job := last.Copy()
		job.Get("metadata", "deletionTimestamp").Delete()
		condition := job.Get("status", "conditions").Append()
		condition.Get("status").SetString(string(corev1.ConditionTrue))
		if a.done.suffices(job) {
			condition.Get("type").SetString(string(batchv1.JobComplete))
		} else {
			condition.Get("type").SetString(string(batchv1.JobFailed))
			condition.Get("message").SetString("it was cleaned up, and had not been seen to succeed")
		}
		state.Add(job)
	}
}

// remember keeps the Jobs that are going to be cleaned up, and stops following the others once they have completed.
func (a *awaitedJobs) remember(state *snapshot.State) {
	for _, job := range state.Of(snapshot.Job, "") {
		id, p := [2]string{job.Namespace(), job.Name()}, a.namespaces[job.Namespace()]
		if delete(a.fleeting, id); workload.CleansUp(job) {
			a.fleeting[id] = job
		} else if p != nil && job.Get("status", "completionTime").Exists() {
			p.mu.Lock()
			delete(p.awaited, "Job/"+job.Name())
			p.mu.Unlock()
		}
	}
}

// donePods has the pods that have done their work, by the UID of their Job. It is safe for concurrent use.
type donePods struct {
	mu    sync.Mutex
	byJob map[types.UID]sets.Set[types.UID]
}

// note goes by the containers, since the pod's phase may follow only just before its deletion. One that is stopped may exit with 0.
func (d *donePods) note(pod *corev1.Pod) {
	job, statuses := metav1.GetControllerOfNoCopy(pod), pod.Status.ContainerStatuses
	unfinished := func(c corev1.ContainerStatus) bool {
		return c.State.Terminated == nil || c.State.Terminated.ExitCode != 0
	}
	if job != nil && pod.DeletionTimestamp == nil && len(statuses) > 0 && !slices.ContainsFunc(statuses, unfinished) {
		d.mu.Lock()
		defer d.mu.Unlock()
		if d.byJob[job.UID] == nil {
			d.byJob[job.UID] = sets.New[types.UID]()
		}
		d.byJob[job.UID].Insert(pod.UID)
	}
}

func (d *donePods) suffices(job *manifest.Object) bool {
	succeeded, _ := job.Get("status", "succeeded").Int()
	completions, set := job.Get("spec", "completions").Int()
	if !set {
		completions = 1
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	seen := d.byJob[types.UID(job.Get("metadata", "uid").String())]
	return max(int64(len(seen)), succeeded) >= completions || job.Get("status", "completionTime").Exists()
}
