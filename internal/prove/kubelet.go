package prove

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"

	"github.com/krm-harness/krm-harness/internal/workload"
)

// doubtKubelets finds the pods that a kubelet may turn away for good, where the model has them wait or run.
func (m *model) doubtKubelets() {
	// Only a Job's pod makes room during an install, so only then can waiting help.
	var scarce [][]bool
	if slices.ContainsFunc(m.units, func(u *unit) bool { return u.Finishes() && u.size > 0 }) {
		scarce = m.contended()
	}
	for _, u := range m.units {
		m.doubtOS(u)
		m.doubtTolerations(u)
		if scarce == nil || u.pod.Spec.NodeName == "" || u.Kind != workload.Pod && !u.Finishes() {
			continue
		}
		clash := slices.ContainsFunc(u.current.related(), func(other *class) bool { return other.unit != u || u.size > 1 })
		if clash || slices.ContainsFunc(u.current.nodes.list, func(n int32) bool { return slices.Contains(scarce[n], true) }) {
			m.doubt(u, "with a nodeName its pod does not wait for a Job's pod to leave, but fails", "select the node with node affinity instead", false)
		}
	}
}

// doubtOS covers spec.os, which the kubelet enforces and the scheduler ignores.
func (m *model) doubtOS(u *unit) {
	if u.pod.Spec.OS == nil {
		return
	}
	want := string(u.pod.Spec.OS.Name)
	for _, n := range u.current.nodes.list {
		if has, known := m.inv.Nodes[n].Labels[corev1.LabelOSStable]; known && has != want {
			m.doubt(u, fmt.Sprintf("its os is %s, and it may be scheduled on %s, whose %s kubelet rejects it", want, m.inv.Nodes[n].Name, has),
				fmt.Sprintf("add the nodeSelector %s: %s", corev1.LabelOSStable, want), false)
			return
		}
	}
}

// doubtTolerations covers the taints that a pod may tolerate and still not run under.
func (m *model) doubtTolerations(u *unit) {
	critical := strings.HasPrefix(u.pod.Spec.PriorityClassName, "system-")
	for _, n := range u.current.nodes.list {
		node := m.inv.Nodes[n]
		for _, taint := range node.Taints {
			brief := func(t corev1.Toleration) bool {
				return t.TolerationSeconds != nil && t.ToleratesTaint(klog.Logger{}, &taint, true)
			}
			switch {
			case !critical && (taint.Key == corev1.TaintNodeDiskPressure || taint.Key == corev1.TaintNodePIDPressure):
				m.doubt(u, fmt.Sprintf("it may be scheduled on %s, whose kubelet rejects pods while it has %s", node.Name, taint.Key), "relieve the node, or keep the pod off it", false)
				return
			case taint.Effect == corev1.TaintEffectNoExecute && slices.ContainsFunc(u.pod.Spec.Tolerations, brief):
				m.doubt(u, fmt.Sprintf("it may be scheduled on %s, and is evicted there when its toleration of %s runs out", node.Name, taint.Key), "remove tolerationSeconds, or keep the pod off the node", false)
				return
			}
		}
	}
}
