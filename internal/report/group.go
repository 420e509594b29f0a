package report

import (
	"fmt"
	"strings"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
)

// group is findings of one rule and cause, which differ only in where they are.
type group []v1alpha1.Finding

// grouped keeps the findings' order, by the first of each group.
func grouped(findings []v1alpha1.Finding) []group {
	var groups []group
	index := map[v1alpha1.Finding]int{}
	for _, f := range findings {
		cause := v1alpha1.Finding{Rule: f.Rule, Severity: f.Severity, Message: f.Message, Fix: f.Fix, Log: f.Log}
		i, seen := index[cause]
		if !seen {
			i, index[cause], groups = len(groups), len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], f)
	}
	return groups
}

// places names the first few. An error gets more room, since each must be mended.
func (g group) places() []string {
	most := 4
	if g[0].Severity == v1alpha1.SeverityError {
		most = 20
	}
	var places []string
	for i, f := range g {
		if i == most && len(g) > most+1 {
			return append(places, fmt.Sprintf("%d more, which the JSON report lists", len(g)-i))
		}
		places = append(places, strings.Trim(subject(f)+", "+location(f), ", "))
	}
	return places
}
