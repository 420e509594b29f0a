package model

import "slices"

// noteAssumptions says what is taken for granted of the inventory's pods and nodes.
func (m *Model) noteAssumptions() {
	assume := func(holds bool, format string, args ...any) {
		if holds {
			m.Notes.Assume(format, args...)
		}
	}
	m.noteRoutine()
	var own, terminating, elsewhere int
	for _, pod := range m.Inventory.Pods {
		switch {
		case m.own[pod]:
			own += pod.Count()
		case pod.Deleting:
			terminating += pod.Count()
		default:
			elsewhere += pod.Elsewhere
		}
	}
	assume(!m.Inventory.Exported("Pod"), "the nodes are empty: the inventory has no pods")
	assume(own > 0 && m.Start == Empty, "install and rollout start without the workloads' running pods, of which the inventory has %d", own)
	assume(own == 0 && m.Start != Empty, "nothing of the manifests is running yet: the inventory has none of their pods")
	assume(terminating > 0, "terminating pods leave: the inventory has %d", terminating)
	assume(elsewhere > 0, "pods that are pending, or on a node that was not exported, stay out of the way: the inventory has %d", elsewhere)
	assume(m.Inventory.Selector != "", "only the nodes that match %s are known", m.Inventory.Selector)
}

// noteRoutine lists what no inventory can show, as far as it bears on these workloads.
func (m *Model) noteRoutine() {
	ifAny := func(test func(*Workload) bool, assumption string) {
		if slices.ContainsFunc(m.Workloads, func(w *Workload) bool { return w.Size > 0 && test(w) }) {
			m.Notes.AssumeRoutine("%s", assumption)
		}
	}
	unbound := func(c *Claim) bool { return c.Volume == nil || c.ephemeral }
	ifAny((*Workload).HasPods, "nothing else changes: no other pod arrives, no node is lost, and the scheduler has its default profile")
	ifAny((*Workload).HasPods, "a pod that gets a node pulls its images and becomes Ready, and one that is deleted leaves")
	ifAny(func(w *Workload) bool { return w.Finishes() }, "a Job's pods finish, and a CronJob runs one Job at a time")
	ifAny(func(w *Workload) bool { return w.Autoscaled && m.Start != AsRunning }, "an autoscaled workload stands at its maximum")
	ifAny(func(w *Workload) bool { return w.Next != nil }, "in a rollout, the next template requests what this one does")
	ifAny(func(w *Workload) bool { return len(w.After) > 0 }, "each stage of hooks and waves is waited for, as by Argo CD or `helm --wait`")
	ifAny(func(w *Workload) bool { return slices.ContainsFunc(w.Current.ClaimsOf(int32(w.Size-1)), unbound) },
		"a provisioner makes every volume that it is asked for")
}
