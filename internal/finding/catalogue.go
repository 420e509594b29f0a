package finding

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/text"
)

// Area is the part of the product that reports a rule.
type Area string

// The areas, in the order that the catalogue lists them.
const (
	AreaInput  Area = "input"
	AreaRender Area = "render"
	AreaVerify Area = "verify"
	AreaProve  Area = "prove"
	AreaCheck  Area = "check"
	AreaRun    Area = "run"
)

var areaOrder = []Area{AreaInput, AreaRender, AreaVerify, AreaProve, AreaCheck, AreaRun}

// Rule is one kind of finding.
type Rule struct {
	ID       string            `json:"id"`
	Area     Area              `json:"area"`
	Severity v1alpha1.Severity `json:"severity"`
	Summary  string            `json:"summary"`
	Fix      string            `json:"fix"`
	// Fixed rules keep their severity: no result can be trusted past them.
	Fixed bool `json:"fixed"`
	// outlook is the one that its findings start with.
	outlook v1alpha1.Outlook
}

// waits gives a rule's findings an outlook. Whoever knows a finding's cause may set another.
func (r *Rule) waits(outlook v1alpha1.Outlook) *Rule {
	r.outlook = outlook
	return r
}

var catalogue = map[string]*Rule{}

// define enters a rule in the catalogue, so that none can be reported unlisted.
func define(area Area, severity v1alpha1.Severity, id, summary, fix string) *Rule {
	catalogue[id] = &Rule{ID: id, Area: area, Severity: severity, Summary: summary, Fix: fix}
	return catalogue[id]
}

// defineFixed enters an error whose severity cannot be overridden.
func defineFixed(area Area, id, summary, fix string) *Rule {
	rule := define(area, v1alpha1.SeverityError, id, summary, fix)
	rule.Fixed = true
	return rule
}

// Rules returns the catalogue, by area and id.
func Rules() []*Rule {
	return slices.SortedFunc(maps.Values(catalogue), func(a, b *Rule) int {
		return cmp.Or(cmp.Compare(slices.Index(areaOrder, a.Area), slices.Index(areaOrder, b.Area)), cmp.Compare(a.ID, b.ID))
	})
}

// Overrides maps rule ids to the severities that the user wants for them.
type Overrides map[string]v1alpha1.Severity

var overridable = []v1alpha1.Severity{v1alpha1.SeverityError, v1alpha1.SeverityWarning, v1alpha1.SeverityIgnore}

// Problems returns what is wrong with the overrides, which stand at field in a config.
func (o Overrides) Problems(field string) []v1alpha1.Problem {
	var problems []v1alpha1.Problem
	for _, id := range slices.Sorted(maps.Keys(o)) {
		add := func(message, fix string) {
			problems = append(problems, v1alpha1.Problem{Field: field + "." + id, Message: message, Fix: fix})
		}
		switch rule, severity := catalogue[id], o[id]; {
		case rule == nil:
			add(fmt.Sprintf("there is no rule %q%s", id, text.Suggest(id, slices.Sorted(maps.Keys(catalogue)))),
				"use an id that `krm-harness rules` lists")
		case rule.Fixed:
			add(fmt.Sprintf("the severity of %s cannot be changed", id), "remove the override and correct what the rule reports")
		case !slices.Contains(overridable, severity):
			add(fmt.Sprintf("%q is not a severity for %s", severity, id), "use error, warning or ignore")
		}
	}
	return problems
}

// Apply returns the findings with their severities overridden, less the ignored ones.
func (o Overrides) Apply(findings []Finding) []Finding {
	var kept []Finding
	for _, f := range findings {
		if severity := o[f.Rule]; slices.Contains(overridable, severity) && catalogue[f.Rule] != nil && !catalogue[f.Rule].Fixed {
			f.Severity = severity
		}
		if f.Severity != v1alpha1.SeverityIgnore {
			kept = append(kept, f)
		}
	}
	return kept
}
