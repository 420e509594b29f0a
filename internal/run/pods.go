package run

import (
	"cmp"
	"context"
	"io"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/krm-harness/krm-harness/internal/live"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/redact"
	"github.com/krm-harness/krm-harness/internal/run/apply"
	"github.com/krm-harness/krm-harness/internal/watch"
)

// pods shows a Watch the pods of this push, and none that an earlier one left or that someone made by hand.
type pods struct {
	watch.Watch
	objects *live.Objects
	in      live.Collection
	plan    *plan

	// listing keeps an older list from being seen after a newer one.
	listing sync.Mutex
	listed  []*object
	// earlier has the pods that were there before the first write.
	earlier map[types.UID]bool

	mu sync.Mutex
	// sent has what this push has applied and not deleted, and remade the workloads whose earlier pods are on their way out.
	sent   map[*target]bool
	remade map[string]bool
}

// watchPods follows the namespace's pods until the context ends.
func (t *trial) watchPods(ctx context.Context) (*pods, error) {
	p := &pods{objects: t.objects, in: live.Core("pods", t.namespace), plan: t.plan, sent: map[*target]bool{}, remade: map[string]bool{}}
	p.Calls = newCalls(t.plan)
	p.Logs = func(pod string, options corev1.PodLogOptions) (io.ReadCloser, error) {
		return t.objects.Log(ctx, t.namespace, pod, options)
	}
	if err := p.refresh(ctx); err != nil {
		return nil, err
	}
	go func() {
		for {
			// A Job may delete its pod a moment after that has failed.
			pause, start := time.Second, time.Now()
			if len(p.Containers(func(c watch.Container) bool { return c.Once && c.Awaited() })) > 0 {
				pause /= 4
			}
			_ = p.refresh(ctx) // each look lists them too, and reports a failure
			if sleep(ctx, max(pause, time.Since(start))) != nil {
				return
			}
		}
	}()
	return p, nil
}

func (p *pods) applied(g *target, remade bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sent[g], p.remade[g.key()] = true, p.remade[g.key()] || remade
}

func (p *pods) deleted(targets []*target) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, g := range targets {
		delete(p.sent, g)
	}
}

func (p *pods) isSent(g *target) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.sent[g]
}

// remakesPods reports whether a write makes a workload replace its pods.
func remakesPods(change apply.Change) bool {
	template := func(o *object) any {
		found, _, _ := unstructured.NestedFieldNoCopy(o.Object, "spec", "template")
		return found
	}
	return change.Before == nil || change.Replaced() || !reflect.DeepEqual(template(change.Before), template(change.After))
}

func (p *pods) refresh(ctx context.Context) error {
	p.listing.Lock()
	defer p.listing.Unlock()
	listed, err := p.objects.List(ctx, p.in, metav1.ListOptions{})
	if err != nil {
		return err
	}
	if p.listed = listed; p.earlier == nil {
		p.earlier = map[types.UID]bool{}
		for _, o := range listed {
			p.earlier[o.GetUID()] = true
		}
	}
	var current []watch.Pod
	p.mu.Lock()
	for _, o := range listed {
		workload, earlier := p.workloadOf(o), p.earlier[o.GetUID()]
		g := p.plan.byKey[workload]
		if g == nil && workload != "Pod/"+o.GetName() || g != nil && (!earlier || p.sent[g] && !p.remade[workload]) {
			current = append(current, watch.Pod{Pod: live.As[corev1.Pod](o), Workload: workload, Earlier: earlier})
		}
	}
	p.mu.Unlock()
	p.See(time.Now(), current)
	return nil
}

// retire deletes the pods of an earlier push that these workloads would not replace. The kubelet may not try a broken one again
// for five minutes, a StatefulSet's rollout waits for ever for one that is not ready, and OnDelete leaves them all.
func (t *trial) retire(ctx context.Context, workloads []*target) error {
	for _, g := range only(workloads, func(g *target) bool { return g.Is("Deployment", "StatefulSet", "DaemonSet") }) {
		earlier, remade := t.pods.earlierOf(g)
		onDelete := g.Get("spec", "updateStrategy", "type").String() == "OnDelete"
		earlier = slices.DeleteFunc(earlier, func(pod *corev1.Pod) bool {
			if !remade {
				return !isBackingOff(pod)
			}
			return !onDelete && (!g.Is("StatefulSet") || isReady(pod))
		})
		if len(earlier) == 0 {
			continue
		}
		// A controller that has not seen the push would make the earlier pod again.
		_, err := live.Poll(ctx, t.Wait, func() (bool, error) {
			now, err := t.objects.Get(ctx, g.In, g.Name())
			if now == nil {
				return err == nil, err
			}
			observed, _, _ := unstructured.NestedInt64(now.Object, "status", "observedGeneration")
			return observed >= now.GetGeneration(), nil
		})
		for _, pod := range earlier {
			err = cmp.Or(err, t.applier.Guard(ctx))
			if err == nil {
				err = t.objects.Delete(ctx, t.pods.in, pod, metav1.DeletePropagationBackground)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// earlierOf returns the pods that a workload had before this push, and whether the push has changed their template.
func (p *pods) earlierOf(g *target) (earlier []*corev1.Pod, remade bool) {
	p.listing.Lock()
	defer p.listing.Unlock()
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, o := range p.listed {
		if p.earlier[o.GetUID()] && p.workloadOf(o) == g.key() {
			earlier = append(earlier, live.As[corev1.Pod](o))
		}
	}
	return earlier, p.remade[g.key()]
}

func isReady(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

func isBackingOff(pod *corev1.Pod) bool {
	return slices.ContainsFunc(slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses),
		func(c corev1.ContainerStatus) bool {
			waits := c.State.Waiting != nil && !slices.Contains([]string{"ContainerCreating", "PodInitializing"}, c.State.Waiting.Reason)
			return waits || !c.Ready && c.RestartCount > 0
		})
}

// workloadOf returns the Kind/name of what made a pod. A Deployment and a CronJob name what stands between after themselves.
func (p *pods) workloadOf(pod *object) string {
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil {
		return "Pod/" + pod.GetName()
	}
	own, stem := owner.Kind+"/"+owner.Name, owner.Name[:max(0, strings.LastIndexByte(owner.Name, '-'))]
	switch {
	case p.plan.byKey[own] != nil:
	case owner.Kind == "ReplicaSet" && pod.GetLabels()["rollouts-pod-template-hash"] != "":
		return "Rollout/" + stem
	case owner.Kind == "ReplicaSet" && pod.GetLabels()["pod-template-hash"] != "":
		return "Deployment/" + stem
	case owner.Kind == "Job" && p.plan.byKey["CronJob/"+stem] != nil:
		return "CronJob/" + stem
	}
	return own
}

var hostLabel = regexp.MustCompile(`[a-z0-9]([-a-z0-9]*[a-z0-9])?`)

// newCalls returns whether one workload's commands, variables or settings name a Service of another. That only decides how long
// a crashing container is waited for.
func newCalls(p *plan) func(from, to string) bool {
	services := only(p.pool, func(g *target) bool { return g.Is("Service") && len(g.Get("spec", "selector").Keys()) > 0 })
	words := map[string]map[string]bool{}
	return func(from, to string) bool {
		caller, callee := p.byKey[from], p.byKey[to]
		if caller == nil || callee == nil || caller.Template() == nil || callee.Template() == nil {
			return false
		}
		if words[from] == nil {
			words[from] = map[string]bool{}
			for _, word := range hostLabel.FindAllString(p.settingsOf(caller), -1) {
				words[from][word] = true
			}
		}
		return slices.ContainsFunc(services, func(service *target) bool {
			return words[from][service.Name()] && labels.SelectorFromSet(service.Get("spec", "selector").StringMap()).Matches(
				labels.Set(callee.Template().Get("metadata", "labels").StringMap()))
		})
	}
}

func (p *plan) settingsOf(workload *target) string {
	var texts []string
	spec := workload.Template().Get("spec")
	for _, container := range slices.Concat(spec.Get("initContainers").Items(), spec.Get("containers").Items()) {
		for _, word := range slices.Concat(container.Get("command").Items(), container.Get("args").Items()) {
			texts = append(texts, word.String())
		}
		for _, variable := range container.Get("env").Items() {
			texts = append(texts, variable.Get("value").String())
		}
	}
	for _, input := range manifest.Inputs(workload.Template()) {
		source := p.byKey[input.Kind+"/"+input.Name]
		if source == nil {
			continue
		}
		for _, entry := range slices.Concat(source.Get("data").Entries(), source.Get("stringData").Entries()) {
			if len(input.Keys) > 0 && !slices.Contains(input.Keys, entry.Key()) {
				continue
			}
			if texts = append(texts, entry.String()); input.Kind == "Secret" {
				texts = append(texts, redact.Decode(entry.String()))
			}
		}
	}
	return strings.Join(texts, " ")
}
