package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/kinds"
)

const kindsIntroduction = `<!-- Generated from internal/kinds/data by "make generate". Do not edit. -->
# Known kinds

What a render does with each kind and field that it knows. [isolation.md](isolation.md) explains the outcomes, and
[kinds.md](kinds.md) how to add your own. A row that names a kind replaces the row for its whole group.
A kind whose rows say nothing more stays inside the run.

| Group | Kinds | Field | In a run |
|---|---|---|---|
`

func kindsPage() []byte {
	entries := kinds.Entries()
	slices.SortStableFunc(entries, func(a, b *v1alpha1.KindEntry) int {
		return cmp.Compare(strings.TrimLeft(a.Group, "*."), strings.TrimLeft(b.Group, "*."))
	})
	var rows []string
	for _, e := range entries {
		row := func(field, outcome string) {
			names := cmp.Or(strings.Join(kinds.Names(e), ", "), "all")
			rows = append(rows, fmt.Sprintf("| `%s` | %s | %s | %s |\n", cmp.Or(e.Group, `""`), names, field, cell(outcome)))
		}
		if facts := factsOf(e); len(facts) > 0 || len(e.Effects) == 0 {
			row("", cmp.Or(strings.Join(facts, "; "), "nothing more"))
		}
		for _, effect := range e.Effects {
			row(describeEffect(effect))
		}
	}
	// Effects that differ only in their patterns read the same.
	return []byte(kindsIntroduction + strings.Join(slices.Compact(rows), ""))
}

func factsOf(e *v1alpha1.KindEntry) (facts []string) {
	add := func(holds bool, fact string) {
		if holds {
			facts = append(facts, fact)
		}
	}
	add(e.Scope != "", "scope: "+e.Scope)
	add(e.Complete, "a workload, like a Deployment")
	add(!e.Complete && (e.Pods != nil || e.OtherPods != nil), "makes at least the pods that it declares")
	add(e.MakesPods != nil && *e.MakesPods, "makes pods")
	add(e.Installs, "installs other objects")
	add(e.Scales != nil, "an autoscaler")
	add(e.Route, "a route")
	if e.RouteIf != nil {
		add(true, "a route, depending on `"+e.RouteIf.At+"`")
	}
	if e.Unless != nil {
		add(true, fmt.Sprintf("error unless its %s is in the run: %s", e.Unless.Names, e.Reaches))
	}
	add(e.Reaches != "" && e.Unless == nil, "error: "+e.Reaches)
	add(e.HarmlessAnnotations != nil, "harmless annotations: `"+strings.Join(e.HarmlessAnnotations, "`, `")+"`")
	add(e.Warns != "", "warning: "+e.Warns)
	return facts
}

func describeEffect(effect v1alpha1.KindEffect) (field, outcome string) {
	field = "`" + effect.At + "`"
	if effect.Missing {
		field = "no " + field
	} else if effect.Matches+effect.Except+effect.Outside != "" || effect.If != nil {
		field += ", in some cases"
	}
	switch {
	case effect.Reaches != "":
		return field, "error: " + effect.Reaches
	case effect.Warns != "":
		return field, "warning: " + effect.Warns
	case effect.Removes != "":
		return field, "removed: " + effect.Removes
	}
	return field, "confined: " + effect.Confines
}
