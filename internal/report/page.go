package report

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/text"
)

// page is what a report says, apart from how Markdown or HTML shows it. Its text is raw: each format escapes it.
type page struct {
	Title, Verdict, Tally string
	Facts                 []fact
	Sections              []section
}

// fact is one of the first things that a reader wants to know.
type fact struct{ Name, Value string }

// section is a table or some cards, and listings below them.
type section struct {
	Title    string
	Header   []string
	Rows     [][]string
	Listings []listing
	// Charts draw the rows. A format that can show them leaves the table out.
	Charts []chart
	// Boards draw the rows too.
	Boards []board
	Cards  []cause
	// Folded sections are closed until the reader opens them.
	Folded bool
}

// board is some tiles with a caption, such as the nodes of a zone.
type board struct {
	Caption, Verdict, Note string
	Tiles                  []tile
}

type tile struct {
	Label, Verdict string
	Notes          []string
}

// listing is text whose lines are kept, such as a log or a patch.
type listing struct{ Caption, Text string }

// chart is some bars with a caption.
type chart struct {
	Caption string
	Notes   []string
	Bars    []chartBar
}

// chartBar is two lengths end to end, in percent: what came before, and the run's own.
type chartBar struct {
	Label, Note string
	Before, Own float64
	// Style is load, passed or failed.
	Style string
}

func (p *page) fact(name, value string) {
	if value != "" {
		p.Facts = append(p.Facts, fact{name, value})
	}
}

// add leaves out the sections that have nothing to say.
func (p *page) add(sections ...section) {
	for _, s := range sections {
		if len(s.Rows)+len(s.Listings)+len(s.Cards) > 0 {
			p.Sections = append(p.Sections, s)
		}
	}
}

func (p *page) addFolded(sections ...section) {
	for _, s := range sections {
		s.Folded = true
		p.add(s)
	}
}

func table(title string, header ...string) section { return section{Title: title, Header: header} }

func (s *section) row(cells ...string) { s.Rows = append(s.Rows, cells) }

// listOf is a table of one column.
func listOf(title, header string, lines []string) section {
	s := table(title, header)
	for _, line := range lines {
		s.row(line)
	}
	return s
}

func pageOf(r *v1alpha1.Report, o Options) *page {
	verdict, _ := outcome(r)
	p := &page{Title: o.Title, Verdict: verdict, Tally: subtitle(r)}
	findings, old := splitOld(r.Findings)
	problems, notes := splitNotes(findings)
	// With no baseline these lists are empty, and so left out.
	changes := cmp.Or(r.Baseline, &v1alpha1.Comparison{})
	failing, unproved := splitSame(changes)
	p.add(changesSection("Got worse", changes.Worse), changesSection("Got better", changes.Better), cards("Findings", problems, r.Proof))
	p.addFolded(changesSection("Still not proved", unproved), changesSection("Did not fit before either", failing),
		cards("Findings of the baseline too", old, r.Proof), cards("Notes", notes, nil))
	if r.Proof != nil {
		for name, scenario := range r.Scenarios.All() {
			if r.Baseline == nil {
				p.fact(strings.ToUpper(name[:1])+name[1:], string(scenario.Verdict))
			}
		}
		p.add(clusterSection(r.Cluster))
		p.addFolded(proofSections(r.Proof)...)
	}
	if r.CheckResult != nil {
		p.fact("Status", r.Status)
		p.add(workloadsSection(r.Summary.Workloads))
	}
	return p
}

func cards(title string, findings []v1alpha1.Finding, proof *v1alpha1.Proof) section {
	return section{Title: title, Cards: causesOf(findings, proof)}
}

func workloadsSection(workloads []v1alpha1.WorkloadSummary) section {
	s := table("Workloads", "Workload", "Health", "Ready", "Restarts", "Images")
	for _, w := range workloads {
		s.row(w.String(), string(w.Health), fmt.Sprintf("%d/%d", w.Ready, w.Desired), fmt.Sprint(w.Restarts), strings.Join(w.Images, ", "))
	}
	return s
}

func proofSections(p *v1alpha1.Proof) []section {
	forecasts, order := table("Forecast", "Scenario", "Outcome"), table("An order that gets stuck", "Step", "What happens")
	for name, scenario := range p.Scenarios.All() {
		if scenario.Forecast != nil {
			forecasts.row(name, forecastSummary(scenario.Forecast))
		}
		if order.Rows == nil {
			for i, step := range scenario.FailingOrder {
				order.row(strconv.Itoa(i+1), step)
			}
		}
	}
	return []section{forecasts, remediesSection(p), nodesSection(p), order, listOf("Assumptions", "Assumed", p.Assumptions)}
}

func remediesSection(p *v1alpha1.Proof) section {
	s := section{Title: "Remedies for a whole scenario"}
	for _, c := range cures(p) {
		scenarios := strings.Join(c.scenarios, " and ")
		if len(c.remedies) == 0 {
			s.Listings = append(s.Listings, listing{Caption: "None was found for " + scenarios})
		}
		for _, remedy := range c.remedies {
			s.Listings = append(s.Listings, listing{"For " + scenarios + ": " + remedy.Summary, patchesYAML(remedy.Patches)})
		}
	}
	return s
}

func nodesSection(p *v1alpha1.Proof) section {
	s := table("Placement", "Node", "Pods after the install", "Left at the peak", "If it is lost")
	pods, losses := map[string][]string{}, map[string]string{}
	for _, placed := range p.Scenarios.Install.Placement {
		pods[placed.Node] = append(pods[placed.Node], placed.Pod)
	}
	for _, loss := range p.NodeLoss {
		losses[loss.Node] = lossSummary(loss)
	}
	for _, usage := range p.NodeUsage {
		var left []string
		drawn := chart{Caption: usage.Node}
		for _, r := range usage.Resources {
			free := amount(r.Name, max(0, r.Allocatable-r.Taken-r.Peak))
			left = append(left, r.Name+" "+free)
			drawn.Bars = append(drawn.Bars, chartBar{
				Label: r.Name, Style: "load", Before: percent(r.Taken, r.Allocatable), Own: percent(r.Peak, r.Allocatable),
				Note: fmt.Sprintf("%s taken + %s run, %s left", amount(r.Name, r.Taken), amount(r.Name, r.Peak), free),
			})
		}
		if names := pods[usage.Node]; names != nil {
			drawn.Notes = append(drawn.Notes, "After the install: "+text.List(names))
		}
		if loss := losses[usage.Node]; loss != "" {
			drawn.Notes = append(drawn.Notes, "If it is lost: "+loss)
		}
		s.row(usage.Node, text.List(pods[usage.Node]), strings.Join(left, ", "), losses[usage.Node])
		s.Charts = append(s.Charts, drawn)
	}
	return s
}

func percent[T ~int64](part, whole T) float64 {
	return min(100, 100*float64(part)/float64(max(whole, 1)))
}
