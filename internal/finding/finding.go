// Package finding holds the catalogue of rules, and builds, orders and grades
// the findings that cite them.
package finding

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/redact"
)

// Finding is the public type, under a shorter name.
type Finding = v1alpha1.Finding

// Place is where a finding points. Any part may be empty.
type Place struct {
	Resource *v1alpha1.ResourceRef
	Field    string
	File     string
	Line     int
}

// Position returns file:line, or as much of it as is known.
func (p Place) Position() string {
	if p.File == "" || p.Line == 0 {
		return p.File
	}
	return p.File + ":" + strconv.Itoa(p.Line)
}

// At returns a finding of this rule. An empty fix means the rule's own.
func (r *Rule) At(place Place, message, fix string) Finding {
	return Finding{
		Rule:     r.ID,
		Severity: r.Severity,
		Message:  redact.URLs(message),
		Fix:      redact.URLs(cmp.Or(fix, r.Fix)),
		Resource: place.Resource,
		Field:    place.Field,
		File:     place.File,
		Line:     place.Line,
		Outlook:  r.outlook,
	}
}

// Has reports whether any finding has one of the severities.
func Has(findings []Finding, severities ...v1alpha1.Severity) bool {
	return slices.ContainsFunc(findings, func(f Finding) bool { return slices.Contains(severities, f.Severity) })
}

// HasError reports whether any finding is an error.
func HasError(findings []Finding) bool { return Has(findings, v1alpha1.SeverityError) }

var severityOrder = []v1alpha1.Severity{
	v1alpha1.SeverityError, v1alpha1.SeverityUnknown, v1alpha1.SeverityProgressing,
	v1alpha1.SeverityWarning, v1alpha1.SeverityInfo,
}

func compare(a, b Finding) int {
	resource := func(f Finding) string {
		if f.Resource == nil {
			return ""
		}
		return f.Resource.String()
	}
	return cmp.Or(
		cmp.Compare(slices.Index(severityOrder, a.Severity), slices.Index(severityOrder, b.Severity)),
		cmp.Compare(resource(a), resource(b)),
		cmp.Compare(a.Rule, b.Rule),
		cmp.Compare(a.Field, b.Field),
		cmp.Compare(a.Scenario, b.Scenario),
		cmp.Compare(a.Message, b.Message),
		cmp.Compare(a.File, b.File),
		cmp.Compare(a.Line, b.Line),
		cmp.Compare(a.Application, b.Application),
	)
}

// Sorted returns the findings in their stable order, worst first, without repeats.
func Sorted(findings []Finding) []Finding {
	sorted := append([]Finding{}, findings...)
	slices.SortStableFunc(sorted, compare)
	return slices.CompactFunc(sorted, func(a, b Finding) bool { return compare(a, b) == 0 })
}

// NewReport returns a report of the findings, which is OK unless one of them
// fails it or leaves it undecided.
func NewReport(findings []Finding) *v1alpha1.Report {
	return &v1alpha1.Report{
		TypeMeta: v1alpha1.TypeMeta{APIVersion: v1alpha1.APIVersion, Kind: v1alpha1.KindReport},
		OK:       !Has(findings, v1alpha1.SeverityError, v1alpha1.SeverityUnknown, v1alpha1.SeverityProgressing),
		Findings: Sorted(findings),
	}
}
