package report

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/text"
)

// shortTable is the most workloads whose table leaves the verdict on the screen.
const shortTable = 20

// writeCheckText prints the tables below a check's findings.
func writeCheckText(out *bytes.Buffer, r *v1alpha1.CheckResult, o Options) {
	if len(r.Modes) > 0 {
		line := "mode: " + strings.Join(r.Modes, ", ")
		if r.Status != "" {
			line += "; status: " + r.Status
		}
		fmt.Fprintf(out, "\n%s\n", text.Printable(line))
	}
	if workloads := r.Summary.Workloads; len(workloads) <= shortTable || o.Explain {
		writeCheckTable(out, workloadRows(workloads))
	} else {
		fmt.Fprintf(out, "\n%d workloads were checked; --explain lists them\n", len(workloads))
	}
	writeCheckTable(out, podRows(r.Summary.Pods))
}

func workloadRows(workloads []v1alpha1.WorkloadSummary) [][]string {
	rows := [][]string{{"NAMESPACE", "WORKLOAD", "HEALTH", "READY", "RESTARTS"}}
	for _, w := range workloads {
		ready := fmt.Sprintf("%d/%d", w.Ready, w.Desired)
		if w.Kind == "CronJob" {
			ready = ""
		}
		rows = append(rows, []string{w.Namespace, w.Kind + "/" + w.Name, string(w.Health), ready, fmt.Sprint(w.Restarts)})
	}
	return rows
}

// podRows lists pods only for a model that asks for their fields.
func podRows(pods []v1alpha1.PodSummary) [][]string {
	var names []string
	for _, pod := range pods {
		names = slices.AppendSeq(names, maps.Keys(pod.Fields))
	}
	if len(names) == 0 {
		return nil
	}
	slices.Sort(names)
	names = slices.Compact(names)
	rows := [][]string{{"POD", "PHASE", "NODE"}}
	for _, name := range names {
		rows[0] = append(rows[0], strings.ToUpper(name))
	}
	for _, pod := range pods {
		row := []string{pod.Name, pod.Phase, pod.Node}
		for _, name := range names {
			row = append(row, fieldCell(pod.Fields[name]))
		}
		rows = append(rows, row)
	}
	return rows
}

// fieldCell writes a pod field on one line, and a list without its brackets.
func fieldCell(value any) string {
	switch value := value.(type) {
	case nil:
		return ""
	case string:
		return value
	case []any:
		cells := make([]string, len(value))
		for i, element := range value {
			cells[i] = fieldCell(element)
		}
		return strings.Join(cells, ",")
	}
	// The value was read from JSON, so it can be written as JSON.
	encoded, _ := json.Marshal(value)
	return string(encoded)
}

// writeCheckTable prints nothing for a table that has only its heading.
func writeCheckTable(out *bytes.Buffer, rows [][]string) {
	if len(rows) < 2 {
		return
	}
	out.WriteByte('\n')
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i, cell := range row {
			row[i] = cmp.Or(text.Printable(cell), "-")
		}
		fmt.Fprintln(table, strings.Join(row, "\t"))
	}
	// Writing to a buffer cannot fail.
	_ = table.Flush()
}
