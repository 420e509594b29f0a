package report

import (
	"bytes"
	"cmp"
	"fmt"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/text"
)

// workloads counts each workload once, in however many scenarios it changed.
func workloads(changes []v1alpha1.Change) int {
	names := map[string]bool{}
	for _, change := range changes {
		names[change.Workload] = true
	}
	return len(names)
}

func changeCells(c v1alpha1.Change) (workload, before string) {
	return cmp.Or(c.Workload, "all workloads"), cmp.Or(string(c.Before), "new")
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
	if o.Explain {
		write("same", b.Same)
	}
}
