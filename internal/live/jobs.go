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
	conn       *Connection
	objects    *Objects
	namespaces map[string]*jobPods
}

// jobPods are those of one namespace. The watch knows each Job by its UID.
type jobPods struct {
	watch.Watch
	objects *Objects
	in      Collection

	mu sync.Mutex
	// awaited has the Kind/name of Jobs and CronJobs, and followed the pods by name.
	awaited  map[string]bool
	followed map[string]*corev1.Pod
}

// follow goes on with the Jobs that a report has findings about, until the next report or the end of the context.
// What it sees only explains, so a failure to see it changes nothing.
func (a *awaitedJobs) follow(ctx context.Context, report *v1alpha1.Report) {
	if report.CheckResult == nil {
		return // the cluster could not be read
	}
	awaited := map[string]map[string]bool{}
	for _, f := range report.Findings {
		r := f.Resource
		if r == nil || r.Kind != "Job" && r.Kind != "CronJob" || f.Severity == v1alpha1.SeverityInfo || f.Severity == v1alpha1.SeverityWarning {
			continue
		}
		if awaited[r.Namespace] == nil {
			awaited[r.Namespace] = map[string]bool{}
			a.start(ctx, r.Namespace)
		}
		awaited[r.Namespace][r.Kind+"/"+r.Name] = true
	}
	for namespace, p := range a.namespaces {
		p.mu.Lock()
		p.awaited = awaited[namespace]
		p.mu.Unlock()
	}
}

func (a *awaitedJobs) start(ctx context.Context, namespace string) {
	if a.namespaces[namespace] != nil {
		return
	}
	if a.objects == nil {
		objects, err := a.conn.Objects(ctx)
		if err != nil {
			return
		}
		a.objects = objects
	}
	p := &jobPods{objects: a.objects, in: Core("pods", namespace), followed: map[string]*corev1.Pod{}}
	p.Logs = func(pod string, options corev1.PodLogOptions) (io.ReadCloser, error) {
		return p.objects.Log(ctx, namespace, pod, options)
	}
	a.namespaces[namespace] = p
	go backoff.UntilWithContext(ctx, p.refresh, jobPause)
}

func (p *jobPods) refresh(ctx context.Context) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.awaited == nil {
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
