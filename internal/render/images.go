package render

import (
	"fmt"
	"slices"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/image"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/text"
)

// imageUse is one place where the base names an image.
type imageUse struct {
	manifest.Image
	workload   *item
	repository string
	// entry is the index of the entry that sets the image, or -1.
	entry int
}

func (u *imageUse) isVolume() bool { return u.Field.Key() == "reference" }

func imageUses(b *base) []*imageUse {
	var uses []*imageUse
	for _, it := range b.workloads {
		for _, used := range manifest.Images(it.Template()) {
			uses = append(uses, &imageUse{Image: used, workload: it, repository: image.Repository(used.Field.String()), entry: -1})
		}
	}
	return uses
}

// pinImages applies the image entries, and refuses whatever is left without a digest.
func pinImages(cfg config, b *base, out *findings) {
	uses := imageUses(b)
	for i := range cfg.Spec.Images {
		matchImageEntry(cfg, b, i, uses, out)
	}
	for i := range cfg.Spec.Images {
		refuseMixedRepositories(cfg, i, uses, out)
	}
	for _, use := range uses {
		if use.entry >= 0 {
			use.workload.track(use.Field).SetString(cfg.Spec.Images[use.entry].Image)
		} else if err := image.CheckPinned(use.Field.String()); err != nil {
			out.add(finding.ImageUnpinned, use.Field, fmt.Sprintf("%s: %v", use.Owner, err), unpinnedFix(use))
		}
	}
}

func unpinnedFix(use *imageUse) string {
	if !image.IsValid(use.Field.String()) {
		return fmt.Sprintf("add {container: %s, image: REPOSITORY@sha256:DIGEST} to spec.images", use.Owner)
	}
	repository, _, _ := image.Split(use.Field.String())
	return fmt.Sprintf("add {name: %[1]s, image: %[1]s@sha256:DIGEST} to spec.images", repository)
}

// imageRank orders the entries that match one image: the highest sets it.
func imageRank(cfg config, entry v1alpha1.ImageEntry) int {
	rank := 0
	if entry.Container != "" {
		rank++
	}
	if entry.Workload != "" {
		rank += 2
	}
	if entry.Workload == "" && slices.Contains(cfg.preferredImages, entry.Name) {
		rank += 4
	}
	return rank
}

func matchImageEntry(cfg config, b *base, i int, uses []*imageUse, out *findings) {
	entry, field := cfg.Spec.Images[i], cfg.field("spec.images[%d]", i)
	workloads := setOf(narrowed(b, entry.Workload, field, out))
	repository, matched := image.Repository(entry.Name), false
	candidates := filter(uses, func(use *imageUse) bool { return workloads[use.workload] })
	for _, use := range candidates {
		if entry.Container != "" && entry.Container == use.Owner && !use.isVolume() || entry.Name != "" && repository == use.repository {
			if matched = true; use.entry < 0 || imageRank(cfg, entry) > imageRank(cfg, cfg.Spec.Images[use.entry]) {
				use.entry = i
			}
		}
		// The entry's effect holds already.
		matched = matched || entry.Name != "" && use.Field.String() == entry.Image
	}
	if matched || entry.Workload != "" && len(workloads) == 0 {
		return
	}
	var containers, repositories []string
	for _, use := range candidates {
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
func refuseMixedRepositories(cfg config, i int, uses []*imageUse, out *findings) {
	var repositories []string
	for _, use := range uses {
		if use.entry == i && use.repository != "" {
			repositories = addSorted(repositories, use.repository)
		}
	}
	if len(repositories) > 1 {
		out.add(finding.EntryAmbiguous, cfg.field("spec.images[%d].container", i),
			fmt.Sprintf("containers named %s run %d repositories: %s", cfg.Spec.Images[i].Container, len(repositories), text.List(repositories)),
			"narrow the entry with workload, or match by name")
	}
}

func setOf(items []*item) map[*item]bool {
	set := make(map[*item]bool, len(items))
	for _, it := range items {
		set[it] = true
	}
	return set
}
