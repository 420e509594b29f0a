package render

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/image"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/text"
)

// imageRank orders the entries that match one image: the highest sets it.
func imageRank(preferred []string, entry v1alpha1.ImageEntry) int {
	rank := 0
	if entry.Container != "" {
		rank++
	}
	if entry.Workload != "" {
		rank += 2
	}
	if entry.Workload == "" && slices.Contains(preferred, entry.Name) {
		rank += 4
	}
	return rank
}

// matchImageEntries gives each use the entry that sets it.
func matchImageEntries(cfg config, preferred []string, b *base, uses []*imageUse, out *findings) {
	type key struct {
		// workload is nil for the uses in any.
		workload                   *item
		container, repository, ref string
	}
	index := map[key][]*imageUse{}
	for _, use := range uses {
		for _, it := range []*item{nil, use.workload} {
			keys := []key{{workload: it}, {workload: it, ref: use.Field.String()}, {workload: it, repository: use.repository}}
			if !use.isVolume() {
				keys = append(keys, key{workload: it, container: use.Owner})
			}
			for _, k := range keys {
				index[k] = append(index[k], use)
			}
		}
	}
	workloads := b.index(filter(b.moved, func(it *item) bool { return it.Template() != nil || index[key{workload: it}] != nil }))
	for i, entry := range cfg.Spec.Images {
		field, repository, scopes := cfg.field("spec.images[%d]", i), image.Repository(entry.Name), []*item{nil}
		if entry.Workload != "" {
			scopes = workloads.narrowed(entry.Workload, field, out)
		}
		matched := len(scopes) == 0 || b.absent.Has(cmp.Or(entry.Container, repository))
		for _, it := range scopes {
			for _, use := range index[key{workload: it, container: entry.Container, repository: repository}] {
				if matched = true; use.entry < 0 || imageRank(preferred, entry) > imageRank(preferred, cfg.Spec.Images[use.entry]) {
					use.entry = i
				}
			}
			// The entry's effect holds already.
			matched = matched || entry.Name != "" && index[key{workload: it, ref: entry.Image}] != nil
		}
		if !matched {
			reportUnmatchedImage(entry, field, index[key{workload: scopes[0]}], out)
		}
	}
}

func reportUnmatchedImage(entry v1alpha1.ImageEntry, field *manifest.Field, uses []*imageUse, out *findings) {
	var containers, repositories []string
	for _, use := range uses[:min(len(uses), suggestions)] {
		if !use.isVolume() {
			containers = addSorted(containers, use.Owner)
		}
		if image.IsValid(use.Field.String()) {
			repositories = addSorted(repositories, use.repository)
		}
	}
	if entry.Container != "" {
		out.unmatched(field.Get("container"), "container", entry.Container, containers)
	} else {
		out.unmatched(field.Get("name"), "image of the repository", entry.Name, repositories)
	}
}

// refuseMixedRepositories catches a common container name, such as server, that
// would give several programs one image.
func refuseMixedRepositories(cfg config, uses []*imageUse, out *findings) {
	byEntry := make([][]string, len(cfg.Spec.Images))
	for _, use := range uses {
		if use.entry >= 0 && use.repository != "" {
			byEntry[use.entry] = addSorted(byEntry[use.entry], use.repository)
		}
	}
	for i, repositories := range byEntry {
		if name := cfg.Spec.Images[i].Container; len(repositories) > 1 && name != "" {
			out.add(finding.EntryAmbiguous, cfg.field("spec.images[%d].container", i),
				fmt.Sprintf("containers named %s run %d repositories: %s", name, len(repositories), text.List(repositories)),
				"narrow the entry with workload, or match by name")
		}
	}
}
