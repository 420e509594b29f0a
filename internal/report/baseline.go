package report

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/text"
)

// workloads counts each workload once, in however many scenarios it changed.
func workloads(changes []v1alpha1.Change, what string) string {
	if len(changes) == 0 {
		return ""
	}
	names := map[string]bool{}
	for _, change := range changes {
		names[change.Workload] = true
	}
	return fmt.Sprint(len(names), " ", what)
}

// splitSame tells the old faults from what is unknown on both sides, where a change can hide.
func splitSame(b *v1alpha1.Comparison) (failing, unproved []v1alpha1.Change) {
	return split(b.Same, func(c v1alpha1.Change) bool { return c.After == v1alpha1.FitUnknown })
}

func changeCells(c v1alpha1.Change) (workload, before string) {
	return cmp.Or(c.Workload, "all workloads"), cmp.Or(string(c.Before), "none")
}

func changesSection(title string, changes []v1alpha1.Change) section {
	s := table(title, "Workload", "Scenario", "Before", "After")
	for _, c := range changes {
		workload, before := changeCells(c)
		s.row(workload, c.Scenario, before, string(c.After))
	}
	return s
}

func writeComparisonText(out *bytes.Buffer, b *v1alpha1.Comparison, o Options) {
	write := func(word string, changes []v1alpha1.Change) {
		for _, c := range changes {
			workload, before := changeCells(c)
			fmt.Fprintf(out, "%s: %s: %s: %s -> %s\n", word, text.Printable(workload), c.Scenario, before,
				o.paint(fitColors[c.After], string(c.After)))
		}
	}
	write("worse", b.Worse)
	write("better", b.Better)
	failing, unproved := splitSame(b)
	if o.Explain {
		write("same", failing)
	}
	var names []string
	for _, c := range unproved {
		names = append(names, c.Workload)
	}
	if names != nil {
		fmt.Fprintf(out, "still not proved: %s; --explain says why\n", text.Printable(text.List(slices.Compact(names))))
	}
}
