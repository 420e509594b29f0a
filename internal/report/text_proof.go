package report

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/text"
)

// The text format is for a person. The JSON has every node and every step.
const (
	mostNodesDrawn = 20
	barWidth       = 30
)

var fitColors = map[v1alpha1.Fit]color{
	v1alpha1.Fits: green, v1alpha1.DoesNotFit: red, v1alpha1.AtRisk: yellow, v1alpha1.FitUnknown: yellow,
}

func writeVerdicts(out *bytes.Buffer, p *v1alpha1.Proof, o Options) {
	for name, s := range p.Scenarios.All() {
		fmt.Fprintf(out, "%s: %s%s\n", name, o.paint(fitColors[s.Verdict], string(s.Verdict)), siteTally(s))
		if s.Forecast != nil && o.Explain {
			fmt.Fprintf(out, "  forecast: %s\n", text.Printable(forecastSummary(s.Forecast)))
		}
	}
}

// writeProofDetail prints what follows the findings.
func writeProofDetail(out *bytes.Buffer, r *v1alpha1.Report, o Options) {
	assumptions := r.Assumptions
	if o.Explain {
		for _, c := range cures(r.Proof) {
			writeRemedies(out, c)
		}
		writeNodeUsage(out, r.NodeUsage, o)
		// The losses are of a placement that finished, which is not the stuck one that the chart then shows.
		if install := r.Scenarios.Install.Verdict; install == v1alpha1.Fits || install == "" {
			writeNodeLoss(out, r.NodeLoss)
		}
	} else {
		assumptions = slices.DeleteFunc(slices.Clone(assumptions), func(a string) bool { return slices.Contains(r.Routine, a) })
	}
	if len(assumptions) > 0 {
		out.WriteString("\nAssumed:\n")
	}
	for _, assumption := range assumptions {
		fmt.Fprintf(out, "  %s\n", o.paint(dim, text.Printable(assumption)))
	}
}

func forecastSummary(f *v1alpha1.Forecast) string {
	summary := fmt.Sprintf("%d of %s finish", f.Finished, text.Count(f.Runs, "simulated run"))
	if f.SticksMost != nil {
		summary += fmt.Sprintf("; %s is left waiting in %d", f.SticksMost.Workload, f.SticksMost.Runs)
	}
	if f.Accepted {
		summary += "; this risk is accepted"
	}
	return summary
}

func writeNodeUsage(out *bytes.Buffer, nodes []v1alpha1.NodeUsage, o Options) {
	if len(nodes) == 0 {
		return
	}
	fmt.Fprintf(out, "\nNodes (%s taken, %s the run at its peak, %s left):\n", takenMark, o.paint(cyan, peakMark), o.paint(dim, leftMark))
	drawn := nodes[:min(len(nodes), mostNodesDrawn)]
	width := 0
	for _, node := range drawn {
		for _, r := range node.Resources {
			width = max(width, len(text.Printable(r.Name)))
		}
	}
	for _, node := range drawn {
		fmt.Fprintf(out, "  %s\n", text.Printable(node.Node))
		for _, r := range node.Resources {
			fmt.Fprintf(out, "    %-*s %s %s taken + %s run, %s left of %s\n", width, text.Printable(r.Name), bar(r, o),
				amount(r.Name, r.Taken), amount(r.Name, r.Peak), amount(r.Name, max(0, r.Allocatable-r.Taken-r.Peak)), amount(r.Name, r.Allocatable))
		}
	}
	writeRest(out, len(nodes)-len(drawn))
}

func writeRest(out *bytes.Buffer, nodes int) {
	if nodes > 0 {
		fmt.Fprintf(out, "  (%s: see --format json)\n", text.Count(nodes, "more node"))
	}
}

const takenMark, peakMark, leftMark = "█", "▒", "·"

// bar gives the run at least one cell, so that a small pod on a large node still shows.
func bar(r v1alpha1.ResourceUsage, o Options) string {
	cells := func(amount int64) int {
		return int(math.Round(min(1, float64(amount)/float64(max(r.Allocatable, 1))) * barWidth))
	}
	end := cells(r.Taken + r.Peak)
	peak := end - cells(r.Taken)
	if r.Peak > 0 {
		peak = max(peak, 1)
	}
	taken := max(0, end-peak)
	return strings.Repeat(takenMark, taken) + o.paint(cyan, strings.Repeat(peakMark, peak)) +
		o.paint(dim, strings.Repeat(leftMark, barWidth-taken-peak))
}

// amount rounds bytes to what a person can take in.
func amount(resource string, n int64) string {
	switch {
	case resource == "cpu" && n%1000 != 0:
		return strconv.FormatInt(n, 10) + "m"
	case resource == "cpu":
		return strconv.FormatInt(n/1000, 10)
	case resource == "memory" || resource == "ephemeral-storage" || strings.HasPrefix(resource, "hugepages-"):
		for i, unit := range []string{"Ti", "Gi", "Mi", "Ki"} {
			if size := int64(1) << (40 - 10*i); n >= size {
				return strings.TrimSuffix(strconv.FormatFloat(float64(n)/float64(size), 'f', 1, 64), ".0") + unit
			}
		}
	}
	return strconv.FormatInt(n, 10)
}

func writeNodeLoss(out *bytes.Buffer, losses []v1alpha1.NodeLoss) {
	if len(losses) == 0 {
		return
	}
	out.WriteString("\nIf a node is lost:\n")
	shown := losses[:min(len(losses), mostNodesDrawn)]
	for _, loss := range shown {
		fmt.Fprintf(out, "  %s: %s\n", text.Printable(loss.Node), text.Printable(lossSummary(loss)))
		for _, reason := range loss.Reasons {
			fmt.Fprintf(out, "    %s\n", text.Printable(reason))
		}
	}
	writeRest(out, len(losses)-len(shown))
}

func lossSummary(loss v1alpha1.NodeLoss) string {
	var down []string
	for _, w := range loss.Workloads {
		if w.Surviving == 0 {
			down = append(down, w.Workload[strings.LastIndex(w.Workload, "/")+1:])
		}
	}
	parts := []string{"every workload keeps a replica", "its pods can move", "a drain is allowed"}
	if len(down) > 0 {
		parts[0] = "no replica is left of " + text.List(down)
	}
	if !loss.CanMove {
		parts[1] = "not all its pods can move"
	}
	if !loss.DrainAllowed {
		parts[2] = "a drain is blocked"
	}
	return strings.Join(parts, "; ")
}
