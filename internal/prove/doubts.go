package prove

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"

	"github.com/krm-harness/krm-harness/internal/admission/note"
	"github.com/krm-harness/krm-harness/internal/prove/filter"
	"github.com/krm-harness/krm-harness/internal/prove/model"
)

// noteDoubts finds the pods that may be turned away for good, where the model has them wait or run.
func (s *stage) noteDoubts(platforms func(string) []string) {
	// Only a Job's pod makes room during an install, so only then can waiting help.
	jobs := slices.ContainsFunc(s.Workloads, func(w *model.Workload) bool { return w.Finishes() && w.Size > 0 })
	for _, w := range s.Workloads {
		if rules := s.Rules.Of(w.Current); w.Size > 0 {
			s.doubtOS(w, rules)
			s.doubtPlatforms(w, platforms)
			s.doubtTolerations(w, rules)
			s.doubtTaints(w, rules)
			s.doubtRetry(w)
			if jobs {
				s.doubtNodeName(w, rules)
			}
		}
	}
}

func (s *stage) doubtNodeName(w *model.Workload, rules *filter.Rules) {
	if w.Pod.Spec.NodeName == "" || !w.IsBare() && !w.Finishes() {
		return
	}
	clash := slices.ContainsFunc(rules.Related(), func(other *model.Revision) bool { return other.Workload != w || w.Size > 1 })
	if clash || slices.ContainsFunc(rules.Nodes.List, func(n int32) bool { return slices.Contains(s.Scarce[n], true) }) {
		s.Notes.Doubt(note.NodeNameFails, w.Object)
	}
}

// doubtOS covers spec.os, which the kubelet enforces and the scheduler ignores.
func (s *stage) doubtOS(w *model.Workload, rules *filter.Rules) {
	if w.Pod.Spec.OS == nil {
		return
	}
	want := string(w.Pod.Spec.OS.Name)
	for _, n := range rules.Nodes.List {
		if has, known := s.Inventory.Nodes[n].Labels[corev1.LabelOSStable]; known && has != want {
			s.Notes.Doubt(note.WrongOS, w.Object, want, s.NodeName(n), has)
			return
		}
	}
}

// doubtTolerations covers the taints that a pod may tolerate and still not run under.
func (s *stage) doubtTolerations(w *model.Workload, rules *filter.Rules) {
	critical := strings.HasPrefix(w.Pod.Spec.PriorityClassName, "system-")
	for _, n := range rules.Nodes.List {
		for _, taint := range s.Inventory.Nodes[n].Taints {
			brief := func(t corev1.Toleration) bool {
				return t.TolerationSeconds != nil && t.ToleratesTaint(klog.Logger{}, &taint, true)
			}
			var doubt *note.Doubt
			switch {
			case !critical && (taint.Key == corev1.TaintNodeDiskPressure || taint.Key == corev1.TaintNodePIDPressure):
				doubt = note.NodePressure
			case taint.Key == corev1.TaintNodeNotReady || taint.Key == corev1.TaintNodeUnreachable:
				doubt = note.NodeNotReady
			case taint.Effect == corev1.TaintEffectNoExecute && slices.ContainsFunc(w.Pod.Spec.Tolerations, brief):
				doubt = note.TolerationEnds
			default:
				continue
			}
			s.Notes.Doubt(doubt, w.Object, s.NodeName(n), taint.Key)
			return
		}
	}
}

// doubtTaints keeps does-not-fit from resting on a taint that need not bind: the kubelet
// enforces only NoExecute, and what lifts a scheduling gate may add a toleration first.
func (s *stage) doubtTaints(w *model.Workload, rules *filter.Rules) {
	if len(w.Pod.Spec.SchedulingGates) == 0 && !model.HasOtherScheduler(w.Pod) {
		return
	}
	for n, reason := range rules.Selection.Reasons {
		if reason == filter.Tainted && model.Covers(s.Free[n], w.Current.Request) {
			s.Notes.Doubt(note.TaintsLifted, w.Object, s.NodeName(int32(n)))
			return
		}
	}
}

// doubtRetry covers a bare Pod that a quota refuses for a while. No controller creates it again.
func (s *stage) doubtRetry(w *model.Workload) {
	passes := func(other *model.Workload) bool {
		return other.Tracked && other.Namespace == w.Namespace && (other.Finishes() || slices.ContainsFunc(other.Revisions, s.apply.Replaces))
	}
	if w.IsBare() && w.Tracked && slices.ContainsFunc(s.Workloads, passes) {
		s.Notes.Doubt(note.PodNotRetried, w.Object)
	}
}
