package workload

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corehelper "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"

	"github.com/krm-harness/krm-harness/internal/inventory"
)

// NodeFilter holds a pod's demands on a node that no other pod can change. It
// parses them once, for use on many nodes.
type NodeFilter struct {
	pod      *corev1.Pod
	affinity nodeaffinity.RequiredNodeAffinity
	// probe is reused so that a match allocates nothing.
	probe corev1.Node
}

// NewNodeFilter returns the filter of a pod as admission returns it.
func NewNodeFilter(pod *corev1.Pod) *NodeFilter {
	return &NodeFilter{pod: pod, affinity: nodeaffinity.GetRequiredNodeAffinity(pod)}
}

// Selects reports whether the node meets nodeSelector and required node affinity.
func (f *NodeFilter) Selects(node *inventory.Node) bool {
	f.probe.ObjectMeta = metav1.ObjectMeta{Name: node.Name, Labels: node.Labels}
	matches, err := f.affinity.Match(&f.probe)
	return matches && err == nil
}

// Untolerated returns a taint that keeps the pod off the node, or nil.
func (f *NodeFilter) Untolerated(node *inventory.Node) *corev1.Taint {
	for i := range node.Taints {
		taint := &node.Taints[i]
		// PreferNoSchedule only affects scoring. A pod with a nodeName never meets
		// the scheduler, and the kubelet heeds only NoExecute.
		binding := taint.Effect == corev1.TaintEffectNoExecute || taint.Effect == corev1.TaintEffectNoSchedule && f.pod.Spec.NodeName == ""
		if binding && !corehelper.TolerationsTolerateTaint(klog.Logger{}, f.pod.Spec.Tolerations, taint, true) {
			return taint
		}
	}
	return nil
}

// CanUse reports whether the node meets nodeName, nodeSelector, required node affinity and tolerations.
func (f *NodeFilter) CanUse(node *inventory.Node) bool {
	return (f.pod.Spec.NodeName == "" || f.pod.Spec.NodeName == node.Name) && f.Selects(node) && f.Untolerated(node) == nil
}

// AffinityTerms returns the required terms of pod affinity and of pod anti-affinity.
func AffinityTerms(a *corev1.Affinity) (attract, repel []corev1.PodAffinityTerm) {
	if a != nil && a.PodAffinity != nil {
		attract = a.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	}
	if a != nil && a.PodAntiAffinity != nil {
		repel = a.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	}
	return attract, repel
}

// NodeTerms returns the terms of a pod's required node affinity. Without one, that is a single term that asks for nothing.
func NodeTerms(pod *corev1.Pod) []corev1.NodeSelectorTerm {
	if a := pod.Spec.Affinity; a != nil && a.NodeAffinity != nil && a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution != nil {
		return a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms
	}
	return []corev1.NodeSelectorTerm{{}}
}
