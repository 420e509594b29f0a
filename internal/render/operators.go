package render

import (
	"strings"

	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/workload"
)

// operatorFields returns the fields that govern an operator's pods, and none for an object with a whole template.
func operatorFields(it *item) []workload.Fields {
	if it.Template() != nil {
		return nil
	}
	return workload.FieldsOf(it.Object)
}

// placeOperators pins operators' pods, and gives them the run's priority and label, where their kinds have fields for it.
func placeOperators(cfg config, b *base, out *findings) {
	for _, it := range b.moved {
		// Groups may share a field, and a field that one creates is seen only by a new reading.
		for i := range operatorFields(it) {
			p := operatorFields(it)[i]
			var lacks []string
			if p.NodeAffinity == nil {
				lacks = append(lacks, "may run on any node")
			} else if len(b.memory.Nodes) > 0 {
				pinTerms(it.track(requiredTerms(p.NodeAffinity)), b.memory.Nodes)
			}
			if p.Priority == nil {
				lacks = append(lacks, "do not get the run's priority")
			} else {
				it.track(p.Priority).SetString(cfg.id)
			}
			if p.Labels != nil {
				it.track(p.Labels.Get(cfg.RunLabel())).SetString(cfg.id)
			}
			if lacks != nil && it.allowed {
				out.add(finding.OperatorUnplaced, it.Get("kind"), "some of its pods "+strings.Join(lacks, ", and "), "")
			}
		}
	}
}

func verifyOperators(cfg config, b *base, out *findings) {
	class := cfg.id
	for _, it := range b.generatedOf("PriorityClass") {
		class = it.Name()
	}
	for _, it := range b.moved {
		for _, p := range operatorFields(it) {
			if p.NodeAffinity != nil {
				verifyPins(requiredTerms(p.NodeAffinity), b.earlier.Nodes, out)
			}
			if p.Priority != nil {
				out.altered(p.Priority, class)
			}
		}
	}
}
