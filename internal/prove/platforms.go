package prove

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/internal/admission/note"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/prove/filter"
	"github.com/krm-harness/krm-harness/internal/prove/model"
	"github.com/krm-harness/krm-harness/internal/text"
	"github.com/krm-harness/krm-harness/internal/workload"
)

// doubtPlatforms covers an image that cannot run on a node that its pod may get. The scheduler does not look at images.
func (s *stage) doubtPlatforms(w *model.Workload, platforms func(string) []string) {
	sorts := s.platformsOf(s.Rules.Of(w.Current).Nodes)
	for _, n := range sorts {
		node := s.Inventory.Nodes[n]
		system, architecture := node.Labels[corev1.LabelOSStable], node.Labels[corev1.LabelArchStable]
		if system != string(corev1.Windows) && (len(sorts) == 1 || architecture == "") {
			continue
		}
		for _, c := range inventory.Containers(&w.Template.Spec) {
			platform := cmp.Or(system, string(corev1.Linux)) + "/" + architecture
			serves := func(built string) bool {
				return built == platform || strings.HasPrefix(built, strings.TrimSuffix(platform, "/")+"/")
			}
			switch built := platforms(c.Image); {
			case len(built) > 0 && !slices.ContainsFunc(built, serves):
				s.Notes.Doubt(note.WrongPlatform, w.Object, node.Name, platform, c.Image, text.List(built))
				return
			case len(built) == 0 && system == string(corev1.Windows) && !w.LowerBound && !choosesWindows(w, node):
				s.Notes.Doubt(note.Windows, w.Object, node.Name)
				return
			}
		}
	}
}

// choosesWindows reports whether a pod names its OS, has options for Windows, or selects a node by a label that speaks of Windows.
func choosesWindows(w *model.Workload, node *inventory.Node) bool {
	linux := *node
	linux.Labels = maps.Clone(node.Labels)
	for key, value := range node.Labels {
		if value == string(corev1.Windows) || key == corev1.LabelWindowsBuild {
			delete(linux.Labels, key)
		}
	}
	linux.Labels[corev1.LabelOSStable] = string(corev1.Linux)
	options := cmp.Or(w.Pod.Spec.SecurityContext, &corev1.PodSecurityContext{}).WindowsOptions
	return w.Pod.Spec.OS != nil || options != nil || !workload.NewNodeFilter(w.Pod).Selects(&linux)
}

// platformsOf returns the first of some nodes for each OS and architecture.
func (s *stage) platformsOf(set *filter.NodeSet) []int32 {
	if _, known := s.platforms[set]; !known {
		seen := map[[2]string]bool{}
		s.platforms[set] = model.Keep(set.List, func(n int32) bool {
			key := [2]string{s.Inventory.Nodes[n].Labels[corev1.LabelOSStable], s.Inventory.Nodes[n].Labels[corev1.LabelArchStable]}
			first := !seen[key]
			seen[key] = true
			return first
		})
	}
	return s.platforms[set]
}

func (s *stage) architecturesOf(nodes []int32) []string {
	found := map[string]bool{}
	for _, n := range nodes {
		found[s.Inventory.Nodes[n].Labels[corev1.LabelArchStable]] = true
	}
	delete(found, "")
	return slices.Sorted(maps.Keys(found))
}

// namesArchitectures reports whether a pod's affinity says which ones its images are for.
func namesArchitectures(pod *corev1.Pod) bool {
	return slices.ContainsFunc(workload.NodeTerms(pod), func(t corev1.NodeSelectorTerm) bool {
		return slices.ContainsFunc(t.MatchExpressions, func(e corev1.NodeSelectorRequirement) bool { return e.Key == corev1.LabelArchStable })
	})
}
