package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
)

// cause is the findings of one rule and message, which differ only in their place or scenario.
type cause struct {
	Severity v1alpha1.Severity
	// Subject is the object, or how many there are.
	Rule, Subject, Message, Log, Fix string
	Scenarios, Places                []string
	// Patches make the fix, where it is a proved remedy. Others are the further remedies.
	Patches []v1alpha1.Patch
	Others  []string
}

// causesOf keeps the findings' order, by the first of each cause, but for the warnings that decide a scenario: those come
// before the other warnings. The proof, if there is one, lends its remedies.
func causesOf(findings []v1alpha1.Finding, proof *v1alpha1.Proof) []cause {
	var groups [][]v1alpha1.Finding
	index := map[v1alpha1.Finding]int{}
	for _, f := range findings {
		key := v1alpha1.Finding{Rule: f.Rule, Severity: f.Severity, Message: f.Message, Fix: f.Fix, Log: f.Log}
		i, seen := index[key]
		if !seen {
			i, index[key], groups = len(groups), len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], f)
	}
	slices.SortStableFunc(groups, func(a, b []v1alpha1.Finding) int { return urgency(a[0]) - urgency(b[0]) })
	causes, offered := make([]cause, len(groups)), map[string]bool{}
	for i, group := range groups {
		causes[i] = causeOf(group)
		causes[i].offer(remediesOf(group[0], proof), offered)
	}
	return causes
}

func urgency(f v1alpha1.Finding) int {
	switch {
	case f.Severity == v1alpha1.SeverityInfo:
		return 2
	case f.Severity == v1alpha1.SeverityWarning && f.Scenario == "":
		return 1
	}
	return 0
}

func causeOf(group []v1alpha1.Finding) cause {
	f := group[0]
	c := cause{Severity: f.Severity, Rule: f.Rule, Subject: subject(f), Message: f.Message, Log: f.Log, Fix: f.Fix}
	seen := map[string]bool{}
	for _, f := range group {
		if f.Scenario != "" && !slices.Contains(c.Scenarios, f.Scenario) {
			c.Scenarios = append(c.Scenarios, f.Scenario)
		}
		if place := joinSet(", ", subject(f), location(f)); !seen[place] {
			seen[place], c.Places = true, append(c.Places, place)
		}
	}
	// An error gets more room, since each must be mended.
	most := 4
	if f.Severity == v1alpha1.SeverityError {
		most = 20
	}
	switch n := len(c.Places); {
	case n == 1:
		c.Places = slices.DeleteFunc([]string{location(f)}, func(s string) bool { return s == "" })
	case n > most+1:
		c.Places = append(c.Places[:most], fmt.Sprintf("%d more, which the JSON report lists", n-most))
		fallthrough
	default:
		c.Subject = fmt.Sprintf("%d times", n)
	}
	return c
}

// offer adds the remedies that no earlier cause has shown.
func (c *cause) offer(remedies []v1alpha1.Remedy, offered map[string]bool) {
	for _, remedy := range remedies {
		switch {
		case offered[remedy.Summary]:
		case remedy.Summary == c.Fix:
			c.Patches = remedy.Patches
		default:
			c.Others = append(c.Others, remedy.Summary)
		}
		offered[remedy.Summary] = true
	}
}

func location(f v1alpha1.Finding) string {
	application := ""
	if f.Application != "" && f.Application != subject(f) {
		application = "in " + f.Application
	}
	return joinSet(", ", finding.Place{File: f.File, Line: f.Line}.Position(), f.Field, application)
}

// joinSet joins the parts that are not empty.
func joinSet(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(parts), func(s string) bool { return s == "" }), separator)
}

// split returns the elements of which is says false, and those of which it says true.
func split[T any](all []T, is func(T) bool) (others, those []T) {
	for _, f := range all {
		if is(f) {
			those = append(those, f)
		} else {
			others = append(others, f)
		}
	}
	return others, those
}

func splitOld(findings []v1alpha1.Finding) (fresh, old []v1alpha1.Finding) {
	return split(findings, func(f v1alpha1.Finding) bool { return f.Preexisting })
}

func splitNotes(findings []v1alpha1.Finding) (problems, notes []v1alpha1.Finding) {
	return split(findings, func(f v1alpha1.Finding) bool { return f.Severity == v1alpha1.SeverityInfo })
}
