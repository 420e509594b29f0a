package outage

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/text"
)

// advise returns the findings that change no verdict.
func (j *judge) advise(outcomes []*outcome) (findings []finding.Finding) {
	add := func(rule *finding.Rule, scenario string, s *service, message string) {
		f := rule.At(finding.Place{}, message, "")
		if s != nil {
			f = rule.At(s.place(), message, "")
			f.Workload = s.String()
		}
		f.Scenario = scenario
		findings = append(findings, f)
	}
	var emptied []string
	pods, severalZones := 0, len(Zones(j.Inventory)) > 1
	for _, c := range j.Controllers {
		s := j.services[c]
		nodes := s.nodes(func(*group) bool { return true })
		if !j.judges(s) || s.Stationary() || len(nodes) == 0 {
			continue
		}
		if count := len(s.nodes(func(g *group) bool { return g.Source != nil && g.Source.EmptyDir })); count > 0 {
			pods, emptied = pods+count, append(emptied, s.String())
		}
		zone := j.Inventory.Nodes[nodes[0]].Zone()
		switch together := all(nodes, func(n int32) bool { return j.Inventory.Nodes[n].Zone() == zone }); {
		case s.Bare() && s.Own == nil:
			scenario := v1alpha1.ScenarioZone
			if j.Drain {
				scenario = v1alpha1.ScenarioDrain
			}
			add(finding.BarePod, scenario, s, "it has no controller: a drain of its node needs --force, and nothing replaces it")
		case j.Zone && severalZones && together && zone != "" && len(nodes) > 1 && !s.Finishes() &&
			all(s.groups, func(g *group) bool { return g.Unborn == 0 }):
			add(finding.OneZone, v1alpha1.ScenarioZone, s, fmt.Sprintf("all its %d replicas are in zone %s, and go down together", len(nodes), zone))
		}
		if j.Drain && !s.Bare() && !s.Finishes() && slices.ContainsFunc(s.groups, (*group).returns) {
			add(finding.PodReturns, v1alpha1.ScenarioDrain, s,
				"a cordon does not keep its pods away, so an evicted one may return to the drained node")
		}
	}
	if j.Drain && pods > 0 {
		add(finding.EmptyDirLost, v1alpha1.ScenarioDrain, nil,
			fmt.Sprintf("a drain deletes the emptyDir data of %s in all, of %s", text.Count(pods, "pod"), some(emptied)))
	}
	for _, o := range outcomes {
		if message := o.roomInWords(); message != "" {
			add(finding.ZoneRoom, v1alpha1.ScenarioZone, nil, message)
			if !slices.ContainsFunc(o.room, func(r v1alpha1.ZoneRoom) bool { return r.Needs > r.Free && r.Unplaced > 0 }) {
				findings[len(findings)-1].Fix = ""
			}
		}
	}
	return findings
}

// nodes returns the node of each running pod of some of its groups.
func (s *service) nodes(counts func(*group) bool) (nodes []int32) {
	for _, g := range s.groups {
		for _, pod := range g.revision().Running {
			if counts(g) {
				nodes = append(nodes, pod.Node)
			}
		}
	}
	return nodes
}

func (o *outcome) roomInWords() string {
	var needs, free, unplaced []string
	var pods v1alpha1.ZoneRoom
	for _, r := range o.room {
		name := corev1.ResourceName(r.Name)
		if name == corev1.ResourcePods {
			pods = r
			continue
		}
		words := func(amount int64) string {
			const mebibyte, gibibyte, core = 1 << 20, 1 << 30, 1000
			units := []int64{mebibyte, gibibyte}
			if name == corev1.ResourceCPU {
				units = []int64{core}
			}
			// Two digits are enough.
			for _, unit := range units {
				if amount >= 10*unit {
					amount = (amount + unit/2) / unit * unit
				}
			}
			return inventory.Format(name, amount) + " " + r.Name
		}
		if needs, free = append(needs, words(r.Needs)), append(free, words(r.Free)); r.Unplaced > 0 {
			unplaced = append(unplaced, words(r.Unplaced))
		}
	}
	if len(needs) == 0 {
		return ""
	}
	message := fmt.Sprintf("the loss of zone %s moves %s, with %s; the nodes that are left have %s free",
		o.name, text.Count(int(pods.Needs), "pod"), text.List(needs), text.List(free))
	if pods.Unplaced > 0 {
		message += fmt.Sprintf("; %d of them may find no node", pods.Unplaced)
	}
	if len(unplaced) > 0 {
		message += ", with " + text.List(unplaced) + " in all"
	}
	return message
}
