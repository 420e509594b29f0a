package render

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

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
	for _, it := range b.moved {
		for _, used := range it.images() {
			uses = append(uses, &imageUse{Image: used, workload: it, repository: image.Repository(used.Field.String()), entry: -1})
		}
	}
	return uses
}

// Resolver maps references to REPOSITORY@DIGEST. Its error has a line for each one that the map lacks.
type Resolver func(refs []string) (map[string]string, error)

// pinImages applies the image entries, resolves tags if it can, and refuses whatever is left without a digest.
func pinImages(cfg config, b *base, resolve Resolver, out *findings) []*imageUse {
	uses := imageUses(b)
	matchImageEntries(cfg, b, uses, out)
	refuseMixedRepositories(cfg, uses, out)
	var tagged []*imageUse
	for _, use := range uses {
		if use.entry >= 0 {
			use.workload.track(use.Field).SetString(cfg.Spec.Images[use.entry].Image)
		}
		switch err := image.CheckPinned(use.Field.String()); {
		case err == nil:
		case resolve != nil && image.IsValid(use.Field.String()):
			tagged = append(tagged, use)
		case use.entry >= 0: // the config's own finding says so
		case use.workload.Template() == nil:
			out.add(finding.ImageByTag, use.Field, err.Error(), unpinnedFix(use))
		default:
			out.add(finding.ImageUnpinned, use.Field, fmt.Sprintf("%s: %v", use.Owner, err), unpinnedFix(use))
		}
	}
	if len(tagged) > 0 {
		resolveTags(tagged, resolve, out)
	}
	return uses
}

// resolveTags records no edit, so that verify and a later render need no registry.
func resolveTags(uses []*imageUse, resolve Resolver, out *findings) {
	refs := sets.New[string]()
	for _, use := range uses {
		refs.Insert(use.Field.String())
	}
	pinned, err := resolve(sets.List(refs))
	reasons := map[string]string{}
	for line := range strings.Lines(fmt.Sprint(err)) {
		subject, _, _ := strings.Cut(line, ": ")
		reasons[strings.TrimPrefix(subject, "image ")] = strings.TrimSpace(line)
	}
	for _, use := range uses {
		switch ref := use.Field.String(); {
		case image.CheckPinned(pinned[ref]) != nil:
			out.add(finding.ImageUnresolved, use.Field, cmp.Or(reasons[ref], fmt.Sprintf("image %s got no digest: %v", ref, err)), "")
		case use.workload.Template() == nil:
			// Operators read their program's version from the tag.
			_, _, digest := image.Split(pinned[ref])
			use.Field.SetString(ref + "@" + digest)
		default:
			use.Field.SetString(pinned[ref])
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

// matchImageEntries gives each use the entry that sets it.
func matchImageEntries(cfg config, b *base, uses []*imageUse, out *findings) {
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
	workloads := indexNames(b, filter(b.moved, func(it *item) bool { return it.Template() != nil || index[key{workload: it}] != nil }))
	for i, entry := range cfg.Spec.Images {
		field, repository, scopes := cfg.field("spec.images[%d]", i), image.Repository(entry.Name), []*item{nil}
		if entry.Workload != "" {
			scopes = workloads.narrowed(entry.Workload, field, out)
		}
		matched := len(scopes) == 0 || b.absent.Has(cmp.Or(entry.Container, repository))
		for _, it := range scopes {
			for _, use := range index[key{workload: it, container: entry.Container, repository: repository}] {
				if matched = true; use.entry < 0 || imageRank(cfg, entry) > imageRank(cfg, cfg.Spec.Images[use.entry]) {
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

var taggedImage = regexp.MustCompile(`[\w./:@-]*:[\w./:@-]+`)

// warnOfTags reports the variables, flags and settings that name by tag a repository which the run pins.
func warnOfTags(items []*item, uses []*imageUse, out *findings) {
	pinned := sets.New[string]()
	for _, use := range uses {
		pinned.Insert(use.repository, image.Repository(use.Field.String()))
	}
	for _, it := range items {
		for _, f := range textsOf(it) {
			s := f.String()
			for _, at := range taggedImage.FindAllStringIndex(s, -1) {
				ref := s[at[0]:at[1]]
				repository, tag, digest := image.Split(ref)
				if tag == "" || digest != "" || !pinned.Has(image.Repository(ref)) || !image.IsValid(ref) {
					continue
				}
				// redis:6379 is more often a host and a port.
				if strings.Contains(repository, "/") || strings.Contains(strings.ToLower(labelOf(f)+s[max(0, at[0]-40):at[0]]), "image") {
					out.add(finding.ImageByTag, f, fmt.Sprintf("it names %s by tag, and the run pins that repository", ref), "")
				}
			}
		}
	}
}

// pinnedImages lists each image of the run once.
func pinnedImages(uses []*imageUse) []v1alpha1.PinnedImage {
	refs := sets.New[string]()
	for _, use := range uses {
		refs.Insert(use.Field.String())
	}
	images := []v1alpha1.PinnedImage{}
	for _, ref := range sets.List(refs) {
		repository, _, digest := image.Split(ref)
		images = append(images, v1alpha1.PinnedImage{Name: repository, Image: ref, Digest: digest})
	}
	return images
}
