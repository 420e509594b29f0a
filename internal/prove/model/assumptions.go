package model

// noteAssumptions says what is taken for granted of the inventory's pods and nodes.
func (m *Model) noteAssumptions() {
	assume := func(holds bool, format string, args ...any) {
		if holds {
			m.Notes.Assume(format, args...)
		}
	}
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
	assume(own > 0 && m.Start == Empty, "for install and rollout, the workloads' own pods are gone first: the inventory has %d", own)
	assume(own == 0 && m.Start != Empty, "nothing of the manifests is running yet: the inventory has none of their pods")
	assume(terminating > 0, "terminating pods leave: the inventory has %d", terminating)
	assume(elsewhere > 0, "pods that are pending, or on a node that was not exported, stay out of the way: the inventory has %d", elsewhere)
	assume(m.Inventory.Selector != "", "only the nodes that match %s are known", m.Inventory.Selector)
}
