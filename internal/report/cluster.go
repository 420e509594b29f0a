package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/text"
)

// clusterSection draws each zone with its nodes. Its table has the zones, and only the nodes that something is wrong with.
func clusterSection(cluster *v1alpha1.ClusterMap) section {
	s := table("Cluster", "Zone", "Node", "Verdict", "Why")
	if cluster == nil {
		return s
	}
	for _, zone := range cluster.Zones {
		name := cmp.Or(zone.Name, "no zone")
		drawn := board{Caption: name, Verdict: string(zone.Verdict), Note: zoneNote(zone)}
		s.row(name, text.Count(len(zone.Nodes), "node"), string(zone.Verdict), drawn.Note)
		for _, node := range zone.Nodes {
			t := tile{Label: node.Name, Verdict: string(node.Verdict), Notes: nodeNotes(node)}
			if len(node.Down) > 0 && node.Verdict == v1alpha1.Fits {
				// The drain ends, and takes a workload down.
				t.Verdict = string(v1alpha1.SeverityWarning)
			}
			if drawn.Tiles = append(drawn.Tiles, t); t.Verdict != "" && t.Verdict != string(v1alpha1.Fits) {
				s.row(name, node.Name, string(node.Verdict), strings.Join(t.Notes, "; "))
			}
		}
		s.Boards = append(s.Boards, drawn)
	}
	return s
}

// shortNames lists the first few of some objects, each as namespace/name.
func shortNames(refs []string) string {
	const few = 5
	var names []string
	for _, ref := range refs[:min(len(refs), few)] {
		_, name, _ := strings.Cut(ref, "/")
		names = append(names, name)
	}
	if len(refs) > few {
		names = append(names, fmt.Sprintf("%d more", len(refs)-few))
	}
	return text.List(names)
}

func zoneNote(zone v1alpha1.Zone) string {
	var parts []string
	if len(zone.Down) > 0 {
		parts = append(parts, "its loss can take down "+shortNames(zone.Down))
	}
	for _, r := range zone.Room {
		if r.Name != "pods" {
			parts = append(parts, fmt.Sprintf("needs %s %s, with %s free elsewhere", amount(r.Name, r.Needs), r.Name, amount(r.Name, r.Free)))
		}
	}
	return strings.Join(parts, "; ")
}

func nodeNotes(node v1alpha1.ZoneNode) (notes []string) {
	if node.Verdict == "" {
		return nil
	}
	if len(node.HeldBy) > 0 && node.Verdict == v1alpha1.DoesNotFit {
		notes = append(notes, "held by the budget "+shortNames(node.HeldBy))
	} else if len(node.HeldBy) > 0 {
		notes = append(notes, "may be held by the budget "+shortNames(node.HeldBy))
	}
	if len(node.Down) > 0 {
		notes = append(notes, "its drain can take down "+shortNames(node.Down))
	}
	pods := text.Count(node.Pods, "pod") + " to evict"
	if node.EmptyDirPods > 0 {
		pods += fmt.Sprintf(", %d with an emptyDir", node.EmptyDirPods)
	}
	return append(notes, pods)
}

// siteTally says how many of a scenario's nodes can be emptied, or of its zones can be lost. It is empty for other scenarios.
func siteTally(s *v1alpha1.Scenario) string {
	sites, words := s.Nodes, "%d of %s can be emptied"
	noun := "node"
	if len(s.Zones) > 0 {
		sites, words, noun = s.Zones, "%d of %s can be lost", "zone"
	}
	if len(sites) == 0 {
		return ""
	}
	verdicts := slices.Collect(maps.Values(sites))
	fitting := slices.DeleteFunc(verdicts, func(fit v1alpha1.Fit) bool { return fit != v1alpha1.Fits })
	tally := fmt.Sprintf(words, len(fitting), text.Count(len(sites), noun))
	failing := slices.DeleteFunc(slices.Collect(maps.Values(s.Workloads)), func(fit v1alpha1.Fit) bool { return fit != s.Verdict })
	if len(failing) > 0 && s.Verdict != v1alpha1.Fits {
		tally = text.Count(len(failing), "workload") + "; " + tally
	}
	return " (" + tally + ")"
}
