package report

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/text"
)

func runPage(r *v1alpha1.RunReport) *page {
	p := &page{Title: strings.TrimSpace("run " + r.ID), Verdict: string(r.Verdict), Tally: tally(r.Findings)}
	p.fact("Why", r.Reason)
	if r.Network != nil {
		p.fact("Network", r.Network.String())
	}
	p.fact("Context", r.Context)
	p.fact("Namespace", r.Namespace)
	p.fact("Acceptance", r.ExecutionAcceptance)
	p.fact("In the cluster", remains(r))
	// Omitted and kept objects have a table of their own.
	problems, notes := splitNotes(slices.DeleteFunc(slices.Clone(r.Findings), func(f v1alpha1.Finding) bool {
		return f.Severity == v1alpha1.SeverityInfo && (f.Rule == finding.ObjectOmitted.ID || f.Rule == finding.ObjectKept.ID)
	}))
	warnings, causes := split(problems, func(f v1alpha1.Finding) bool { return f.Severity != v1alpha1.SeverityWarning })
	p.add(cards("Causes", causes, r.Proof), acceptanceSection(r.Acceptance), cards("Warnings", warnings, r.Proof), healthSection(r),
		exceptionsSection(r), timelineSection(r.Timeline))
	p.addFolded(cards("Notes", notes, nil))
	if r.Proof != nil {
		verdicts := table("Proof", "Scenario", "Verdict")
		for name, scenario := range r.Scenarios.All() {
			verdicts.row(name, string(scenario.Verdict))
		}
		p.addFolded(verdicts)
		p.addFolded(proofSections(r.Proof)...)
	}
	tried := table("What was tried", "Source", "Digest")
	if r.SourceSha != "" {
		tried.row("commit", r.SourceSha)
	}
	for _, pinned := range r.Images {
		repository, digest, _ := strings.Cut(pinned.Image, "@")
		tried.row(repository, digest)
	}
	p.addFolded(listOf("Limitations", "Not shown", r.Limitations))
	p.add(tried)
	return p
}

// remains says what the run has left behind.
func remains(r *v1alpha1.RunReport) string {
	switch {
	case r.CleanedUp && slices.ContainsFunc(r.Findings, func(f v1alpha1.Finding) bool { return f.Rule == finding.KeptStays.ID }):
		return "only what spec.keep made outside the run is left"
	case r.CleanedUp:
		return "nothing is left"
	case !r.Applied:
		return "nothing was applied"
	case r.Expires.IsZero():
		return "the run is being deleted"
	}
	return "the run is still there, and expires at " + r.Expires.UTC().Format(time.RFC3339)
}

func exceptionsSection(r *v1alpha1.RunReport) section {
	s := table("Omitted and kept", "Object", "Was")
	add := func(refs []v1alpha1.ResourceRef, what string) {
		for _, ref := range refs {
			s.row(ref.String(), what)
		}
	}
	add(r.Omitted, "omitted")
	add(r.Kept, "kept, whatever it does outside the run")
	add(r.Replaced, "replaced, since it changed after the earlier push")
	add(r.Pruned, "pruned, since the base no longer has it")
	return s
}

// healthSection puts each workload's events in its row, and those of other objects in rows of their own.
func healthSection(r *v1alpha1.RunReport) section {
	events := map[string][]string{}
	var owners []string
	for _, e := range r.Events {
		owner := cmp.Or(e.Workload, e.Resource.Kind+"/"+e.Resource.Name)
		if events[owner] == nil {
			owners = append(owners, owner)
		}
		if line := e.Reason + ": " + e.Message; !slices.Contains(events[owner], line) {
			events[owner] = append(events[owner], line)
		}
	}
	latest := func(owner string) string {
		const shown = 3
		lines := events[owner]
		delete(events, owner)
		return strings.Join(lines[max(0, len(lines)-shown):], "; ")
	}
	s := table("Workloads", "Workload", "Health", "Ready", "Restarts", "Latest warning events")
	if r.Check != nil && r.Check.CheckResult != nil {
		for _, w := range r.Check.Summary.Workloads {
			name := w.Kind + "/" + w.Name
			s.row(name, string(w.Health), fmt.Sprintf("%d/%d", w.Ready, w.Desired), fmt.Sprint(w.Restarts), latest(name))
		}
	}
	for _, owner := range owners {
		if events[owner] != nil {
			s.row(owner, "", "", "", latest(owner))
		}
	}
	return s
}

func acceptanceSection(results []v1alpha1.AcceptanceResult) section {
	s := table("Acceptance", "Test", "Result", "Took", "Why")
	for _, a := range results {
		name := a.Kind + "/" + a.Name
		s.row(name, a.Result, duration(a.Seconds).String(), a.Message)
		if a.Log != "" {
			s.Listings = append(s.Listings, listing{"The end of the log of " + name, a.Log})
		}
	}
	return s
}

func timelineSection(phases []v1alpha1.RunPhase) section {
	s := table("Timeline", "Phase", "Result", "Began at", "Took", "Detail")
	if len(phases) == 0 {
		return s
	}
	start, last := phases[0].Start, phases[len(phases)-1]
	whole := last.Start.Sub(start) + duration(last.Seconds)
	drawn := chart{Caption: fmt.Sprintf("%s from %s", whole.Round(tenth), start.UTC().Format(time.RFC3339))}
	for _, phase := range phases {
		result, began, took := "passed", phase.Start.Sub(start), duration(phase.Seconds)
		if !phase.OK {
			result = "failed"
		}
		s.row(phase.Name, result, began.Round(tenth).String(), took.String(), phase.Detail)
		drawn.Bars = append(drawn.Bars, chartBar{
			Label: phase.Name, Style: result, Before: percent(began, whole), Own: percent(took, whole),
			Note: strings.TrimSuffix(fmt.Sprintf("%s, %s: %s", took, result, phase.Detail), ": "),
		})
	}
	s.Charts = []chart{drawn}
	return s
}

const tenth = 100 * time.Millisecond

func duration(seconds float64) time.Duration {
	return time.Duration(seconds * float64(time.Second)).Round(tenth)
}

func writeRunText(out *bytes.Buffer, r *v1alpha1.RunReport) {
	p := runPage(r)
	fmt.Fprintf(out, "%s: %s%s\n", text.Printable(p.Title), p.Verdict, p.Tally)
	for _, f := range p.Facts {
		fmt.Fprintf(out, "%s: %s\n", strings.ToLower(f.Name), text.Printable(f.Value))
	}
	paragraph(out, func(out *bytes.Buffer) {
		for _, a := range r.Acceptance {
			fmt.Fprintf(out, "%s\n", text.Printable(joinSet(": ", a.Result+" "+a.Kind+"/"+a.Name, a.Message)))
			writeLog(out, a.Log)
		}
	})
	paragraph(out, func(out *bytes.Buffer) { writeCauses(out, causesOf(r.Findings, r.Proof), Options{}) })
}

func printableLines(s string) []string {
	var lines []string
	for line := range strings.Lines(s) {
		lines = append(lines, text.Printable(strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "    ")))
	}
	return lines
}
