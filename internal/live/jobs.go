package live

import (
	"context"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	backoff "k8s.io/apimachinery/pkg/util/wait"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/snapshot"
	"github.com/krm-harness/krm-harness/internal/watch"
)

const (
	// A pod may be gone a second after the crash that fails its Job, which is sooner than the next look.
	jobPause = 250 * time.Millisecond
	// mostFollowed bounds the pods of one Job that are followed before they have crashed. Each takes a connection.
	mostFollowed = 10
)

// awaitedJobs follows the pods of the Jobs that a check waits for, since a Job that fails may delete them.
type awaitedJobs struct {
	// objects is the client of the last look.
	objects    *Objects
	namespaces map[string]*jobPods
	// fleeting has, by namespace and name, the Jobs that are deleted once they finish, as they were last seen.
	fleeting map[[2]string]*manifest.Object
	done     donePods
}

func newAwaitedJobs() *awaitedJobs {
	return &awaitedJobs{
		namespaces: map[string]*jobPods{}, fleeting: map[[2]string]*manifest.Object{},
		done: donePods{byJob: map[types.UID]sets.Set[types.UID]{}},
	}
}

// jobPods are those of one namespace. The watch knows each Job by its UID.
type jobPods struct {
	watch.Watch
	objects *Objects
	in      Collection
	done    *donePods

	mu sync.Mutex
	// awaited has the Kind/name of Jobs and CronJobs, and followed the pods by name.
	awaited  map[string]bool
	followed map[string]*corev1.Pod
}

// follow starts on the Jobs that a report waits for. It goes on until they have completed, or the context ends.
func (a *awaitedJobs) follow(ctx context.Context, report *v1alpha1.Report) {
	for _, f := range report.Findings {
		r := f.Resource
		if r == nil || r.Kind != "Job" && r.Kind != "CronJob" || f.Severity == v1alpha1.SeverityInfo || f.Severity == v1alpha1.SeverityWarning {
			continue
		}
		p := a.namespaces[r.Namespace]
		if p == nil {
			p = &jobPods{
				objects: a.objects, in: Core("pods", r.Namespace), done: &a.done, awaited: map[string]bool{}, followed: map[string]*corev1.Pod{},
			}
			p.Logs = func(pod string, options corev1.PodLogOptions) (io.ReadCloser, error) {
				return p.objects.Log(ctx, r.Namespace, pod, options)
			}
			a.namespaces[r.Namespace] = p
			go backoff.UntilWithContext(ctx, p.refresh, jobPause)
		}
		p.mu.Lock()
		p.awaited[r.Kind+"/"+r.Name] = true
		p.mu.Unlock()
	}
}

func (p *jobPods) refresh(ctx context.Context) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.awaited) == 0 {
		return
	}
	// With this version the server answers from its cache.
	listed, err := p.objects.List(ctx, p.in, metav1.ListOptions{FieldSelector: "spec.restartPolicy!=Always", ResourceVersion: "0"})
	if err != nil {
		return
	}
	var pods []watch.Pod
	atWork := map[string]int{}
	for _, o := range listed {
		job := metav1.GetControllerOfNoCopy(o)
		if job == nil || job.Kind != "Job" {
			continue
		}
		cronJob := job.Name[:max(0, strings.LastIndexByte(job.Name, '-'))]
		if !p.awaited["Job/"+job.Name] && !p.awaited["CronJob/"+cronJob] {
			continue
		}
		pod := watch.Pod{Pod: As[corev1.Pod](o), Workload: string(job.UID)}
		p.done.note(pod.Pod)
		ended := pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
		if !ended {
			atWork[pod.Workload]++
		}
		if p.followed[pod.Name] != nil || !ended && (atWork[pod.Workload] <= mostFollowed || hasCrashed(pod.Pod)) {
			p.followed[pod.Name], pods = pod.Pod, append(pods, pod)
		}
	}
	p.See(time.Now(), pods)
}

func hasCrashed(pod *corev1.Pod) bool {
	return slices.ContainsFunc(slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses),
		func(c corev1.ContainerStatus) bool {
			return c.RestartCount > 0 || c.State.Terminated != nil && c.State.Terminated.ExitCode != 0
		})
}

// attempts returns what kept a Job from finishing, if its pods were followed.
func (a *awaitedJobs) attempts(ctx context.Context, job *manifest.Object) (attempts []snapshot.Attempt) {
	p := a.namespaces[job.Namespace()]
	if p == nil {
		return nil
	}
	p.refresh(ctx)
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range p.Suspects(job.Get("metadata", "uid").String()) {
		attempts = append(attempts, snapshot.Attempt{Pod: p.followed[c.Pod], Container: c.Name, Crash: c.Failure, Log: func() string {
			log, _ := p.Log(c)
			return log
		}})
	}
	return attempts
}
