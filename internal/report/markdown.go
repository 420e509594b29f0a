package report

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/text"
)

// mostTableBytes keeps a report of four tables inside the 65,536 characters of a pull request comment.
const mostTableBytes = 14_000

func writeMarkdown(out *bytes.Buffer, r *v1alpha1.Report, o Options) error {
	verdict, _ := outcome(r)
	fmt.Fprintf(out, "## krm-harness %s: %s%s\n", o.Title, verdict, tally(r.Findings))
	if r.Proof != nil {
		fmt.Fprintf(out, "\nInstall: **%s**. Rollout: **%s**.\n", r.Scenarios.Install.Verdict, r.Scenarios.Rollout.Verdict)
	}
	if r.CheckResult != nil && r.Status != "" {
		fmt.Fprintf(out, "\nStatus: %s\n", escapeMarkdown(r.Status))
	}
	var findings [][]string
	for _, g := range grouped(r.Findings) {
		f := g[0]
		object, where := subject(f), location(f)
		if len(g) > 1 {
			object, where = fmt.Sprintf("%d times", len(g)), strings.Join(g.places(), "; ")
		}
		findings = append(findings, []string{string(f.Severity), f.Rule, object, f.Message, where, f.Fix})
	}
	writeTable(out, "Findings", []string{"Severity", "Rule", "Object", "Message", "Where", "Fix"}, findings)
	if r.Proof != nil {
		writeProofMarkdown(out, r.Proof)
	}
	if r.CheckResult != nil {
		var rows [][]string
		for _, w := range r.Summary.Workloads {
			rows = append(rows, []string{w.String(), string(w.Health), fmt.Sprintf("%d/%d", w.Ready, w.Desired), fmt.Sprint(w.Restarts),
				strings.Join(w.Images, ", ")})
		}
		writeTable(out, "Workloads", []string{"Workload", "Health", "Ready", "Restarts", "Images"}, rows)
	}
	return nil
}

func writeProofMarkdown(out *bytes.Buffer, p *v1alpha1.Proof) {
	var steps, nodes, assumptions [][]string
	order := p.Scenarios.Install.FailingOrder
	if len(order) == 0 {
		order = p.Scenarios.Rollout.FailingOrder
	}
	for i, step := range order {
		steps = append(steps, []string{strconv.Itoa(i + 1), step})
	}
	writeTable(out, "An order that gets stuck", []string{"Step", "What happens"}, steps)
	pods := map[string][]string{}
	for _, placed := range p.Scenarios.Install.Placement {
		pods[placed.Node] = append(pods[placed.Node], placed.Pod)
	}
	for _, usage := range p.NodeUsage {
		var left []string
		for _, r := range usage.Resources {
			left = append(left, r.Name+" "+amount(r.Name, max(0, r.Allocatable-r.Taken-r.Peak)))
		}
		loss := ""
		if i := slices.IndexFunc(p.NodeLoss, func(l v1alpha1.NodeLoss) bool { return l.Node == usage.Node }); i >= 0 {
			loss = lossSummary(p.NodeLoss[i])
		}
		nodes = append(nodes, []string{usage.Node, text.List(pods[usage.Node]), strings.Join(left, ", "), loss})
	}
	writeTable(out, "Placement", []string{"Node", "Pods after the install", "Left at the peak", "If it is lost"}, nodes)
	for _, assumption := range p.Assumptions {
		assumptions = append(assumptions, []string{assumption})
	}
	writeTable(out, "Assumptions", []string{"Assumed"}, assumptions)
}

func writeTable(out *bytes.Buffer, title string, header []string, rows [][]string) {
	if len(rows) == 0 {
		return
	}
	fmt.Fprintf(out, "\n### %s\n\n| %s |\n|%s\n", title, strings.Join(header, " | "), strings.Repeat("---|", len(header)))
	start := out.Len()
	for i, row := range rows {
		if out.Len()-start > mostTableBytes {
			fmt.Fprintf(out, "\n%s: see `--format json`.\n", text.Count(len(rows)-i, "more row"))
			return
		}
		for _, cell := range row {
			out.WriteString("| " + escapeMarkdown(cell) + " ")
		}
		out.WriteString("|\n")
	}
}

var (
	markdownEscaper = strings.NewReplacer(
		"&", "&amp;", "<", "&lt;", ">", "&gt;", `\`, `\\`, "`", "\\`", "*", `\*`, "_", `\_`, "[", `\[`, "]", `\]`,
		"|", `\|`, "~", `\~`, "$", `\$`, "://", `\://`, "www.", `www\.`,
	)
	// Forges turn @name and #1 into notifications and links, even when escaped.
	reference = regexp.MustCompile(`(^|\W)(@)|(#)`)
)

// escapeMarkdown makes text show as itself in a table cell.
func escapeMarkdown(s string) string {
	return reference.ReplaceAllString(markdownEscaper.Replace(text.Printable(s)), "$1$2$3&#8203;")
}
