package filter

import (
	"slices"

	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/prove/model"
)

// PortsClash reports whether two pods want the same host port.
func PortsClash(a, b []inventory.HostPort) bool {
	for _, p := range a {
		for _, q := range b {
			if p.Port == q.Port && p.Protocol == q.Protocol && (p.IP == q.IP || p.IP == "" || q.IP == "") {
				return true
			}
		}
	}
	return false
}

func (s *Set) preparePorts(rules *Rules, bar bar) {
	m, ports := s.model, rules.Revision.Ports
	if len(ports) == 0 {
		return
	}
	for _, other := range m.Revisions {
		if PortsClash(ports, other.Ports) && other.Workload.HasPods() {
			rules.avoid(m.Topology(model.EachNode), other, PortTaken)
		}
	}
	bar(PortTaken, func(n int32) bool {
		return slices.ContainsFunc(m.Inventory.Nodes[n].Pods, func(p *inventory.Pod) bool { return PortsClash(ports, p.HostPorts) && m.Stays(p) })
	})
}

func explainPorts() explanation { return because("didn't have the host port free", "") }
