package harness

import (
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Cordon does what kubectl and the node controller would, and returns a function that takes it back.
func (c *Cluster) Cordon(name string) (undo func()) {
	c.t.Helper()
	node := c.Get("v1", "Node", "", name)
	spec := As[corev1.Node](c.t, node).Spec
	if spec.Unschedulable {
		return func() {}
	}
	set := func(unschedulable bool, taints []corev1.Taint) {
		list, err := json.Marshal(taints)
		must(c.t, err)
		c.Patch(node, fmt.Sprintf("{spec: {unschedulable: %t, taints: %s}}", unschedulable, list))
	}
	set(true, append(slices.Clone(spec.Taints), corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}))
	return func() { set(false, spec.Taints) }
}

// Evictable returns the pods of a namespace that a drain of a node would evict, and that a controller would replace.
func (c *Cluster) Evictable(namespace, node string) []*corev1.Pod {
	return slices.DeleteFunc(c.Pods(namespace), func(pod *corev1.Pod) bool {
		return pod.Spec.NodeName != node || ended(pod) || ownerKind(pod) == "" || ownerKind(pod) == "DaemonSet"
	})
}

// Evict asks once for the eviction of each Evictable pod, and reports whether there was none left.
func (c *Cluster) Evict(namespace, node string) (empty bool) {
	c.t.Helper()
	pods := c.Evictable(namespace, node)
	for _, pod := range pods {
		eviction := &policyv1.Eviction{
			TypeMeta:      metav1.TypeMeta{APIVersion: "policy/v1", Kind: "Eviction"},
			ObjectMeta:    metav1.ObjectMeta{Name: pod.Name, Namespace: namespace},
			DeleteOptions: &metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &pod.UID}},
		}
		err := c.mirror.pods.at(c.mirror.core.Post(), pod).SubResource("eviction").Body(eviction).MaxRetries(0).Do(c.t.Context()).Error()
		// A budget refuses with 429, and two budgets with 500.
		if !apierrors.IsTooManyRequests(err) && !apierrors.IsInternalError(err) && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
			must(c.t, err)
		}
	}
	return len(pods) == 0
}

// MoveBack undoes a drain: the pods that are not among those from before it are made again, on
// the node. Every node must be cordoned, so that the scheduler does not place them first.
func (c *Cluster) MoveBack(namespace, node string, before []*corev1.Pod, whole func() bool) {
	c.t.Helper()
	moved := c.Settle(namespace, func() bool {
		pods := slices.DeleteFunc(c.Pods(namespace), func(pod *corev1.Pod) bool {
			return pod.Spec.NodeName == node || slices.ContainsFunc(before, func(old *corev1.Pod) bool { return old.UID == pod.UID })
		})
		for _, pod := range pods {
			request := c.mirror.pods.at(c.mirror.core.Delete(), pod)
			if pod.Spec.NodeName == "" {
				binding := &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: pod.Name}, Target: corev1.ObjectReference{Name: node}}
				request = c.mirror.pods.at(c.mirror.core.Post(), pod).SubResource("binding").Body(binding)
			}
			if err := request.Do(c.t.Context()).Error(); !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
				must(c.t, err)
			}
		}
		return len(pods) == 0 && whole()
	})
	if !moved {
		c.t.Fatalf("the pods did not move back to %s:\n%s", node, c.Describe(namespace))
	}
}
