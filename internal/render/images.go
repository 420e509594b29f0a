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

func (r *run) imageUses() []*imageUse {
	var uses []*imageUse
	for _, it := range r.workloads() {
		for _, used := range manifest.Images(it.Template()) {
			uses = append(uses, &imageUse{Image: used, workload: it, repository: image.Repository(used.Field.String()), entry: -1})
		}
	}
	return uses
}

// pinImages applies the image entries, and refuses whatever is left without a digest.
func pinImages(r *run) {
	uses := r.imageUses()
	for i := range r.spec.Images {
		r.matchImageEntry(i, uses)
	}
	for i := range r.spec.Images {
		r.refuseMixedRepositories(i, uses)
	}
	for _, use := range uses {
		if use.entry >= 0 {
			use.workload.track(use.Field).SetString(r.spec.Images[use.entry].Image)
		} else if err := image.CheckPinned(use.Field.String()); err != nil {
			r.report(finding.ImageUnpinned, use.Field, fmt.Sprintf("%s: %v", use.Owner, err), unpinnedFix(use))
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
func (r *run) imageRank(entry v1alpha1.ImageEntry) int {
	rank := 0
	if entry.Container != "" {
		rank++
	}
	if entry.Workload != "" {
		rank += 2
	}
	if entry.Workload == "" && slices.Contains(r.PreferredImages, entry.Name) {
		rank += 4
	}
	return rank
}

func (r *run) matchImageEntry(i int, uses []*imageUse) {
	entry, field := r.spec.Images[i], r.configField("spec.images[%d]", i)
	workloads := setOf(r.narrowed(entry.Workload, field))
	repository, matched := image.Repository(entry.Name), false
	candidates := filter(uses, func(use *imageUse) bool { return workloads[use.workload] })
	for _, use := range candidates {
		if entry.Container != "" && entry.Container == use.Owner && !use.isVolume() || entry.Name != "" && repository == use.repository {
			if matched = true; use.entry < 0 || r.imageRank(entry) > r.imageRank(r.spec.Images[use.entry]) {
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
		r.unmatched(field.Get("container"), "container", entry.Container, containers)
	} else {
		r.unmatched(field.Get("name"), "image of the repository", entry.Name, repositories)
	}
}

// refuseMixedRepositories catches a common container name, such as server, that
// would give several programs one image.
func (r *run) refuseMixedRepositories(i int, uses []*imageUse) {
	var repositories []string
	for _, use := range uses {
		if use.entry == i && use.repository != "" {
			repositories = addSorted(repositories, use.repository)
		}
	}
	if len(repositories) > 1 {
		r.report(finding.EntryAmbiguous, r.configField("spec.images[%d].container", i),
			fmt.Sprintf("containers named %s run %d repositories: %s", r.spec.Images[i].Container, len(repositories), text.List(repositories)),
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
