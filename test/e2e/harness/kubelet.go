package harness

import (
	"context"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Kubelet stands in for the kubelet of every Node, and runs no container. It
// makes bound pods Ready, completes those of Jobs, and finishes deletions. A pod
// whose containers already have a status is left as the test set it.
type Kubelet struct {
	mirror       *mirror
	awaitsAttach bool

	// mu is held for reading during each write to a pod.
	mu     sync.RWMutex
	paused bool
	fate   func(*corev1.Pod) Fate
}

func startKubelet(t testing.TB, m *mirror, awaitsAttach bool) *Kubelet {
	k := &Kubelet{mirror: m, awaitsAttach: awaitsAttach}
	reconcile(t, m.pods, k.advance)
	return k
}

func (k *Kubelet) set(change func()) {
	k.mu.Lock()
	defer k.mu.Unlock()
	change()
}

// Pause returns once the kubelet has stopped changing pods.
func (k *Kubelet) Pause() { k.set(func() { k.paused = true }) }

// Resume catches up with what happened during a pause, and goes on.
func (k *Kubelet) Resume() { k.set(func() { k.paused = false }) }

// Decide lets a test choose the fate of each pod that starts from now on. The function must not change the pod.
func (k *Kubelet) Decide(fate func(*corev1.Pod) Fate) { k.set(func() { k.fate = fate }) }

func (k *Kubelet) advance(ctx context.Context, pod *corev1.Pod) error {
	starting := pod.Status.Phase == corev1.PodPending && len(pod.Status.ContainerStatuses) == 0
	if pod.Spec.NodeName == "" || pod.DeletionTimestamp == nil && !starting {
		return nil
	}
	k.mu.RLock()
	defer k.mu.RUnlock()
	switch {
	case k.paused:
		return errNotYet
	case pod.DeletionTimestamp != nil:
		now := &metav1.DeleteOptions{GracePeriodSeconds: new(int64), Preconditions: &metav1.Preconditions{UID: &pod.UID}}
		return k.mirror.pods.at(k.mirror.core.Delete(), pod).Body(now).Do(ctx).Error()
	case k.awaitsAttach && !k.mirror.canMount(pod):
		return errNotYet
	}
	pod = pod.DeepCopy()
	setStatus(pod, k.fateOf(pod))
	return k.mirror.pods.updateStatus(ctx, pod)
}

func (k *Kubelet) fateOf(pod *corev1.Pod) Fate {
	if k.fate != nil {
		if fate := k.fate(pod); fate != AsUsual {
			return fate
		}
	}
	if ownerKind(pod) == "Job" {
		return Succeeds
	}
	return Runs
}

func ownerKind(pod *corev1.Pod) string {
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
		return owner.Kind
	}
	return ""
}
