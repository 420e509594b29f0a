package render

import (
	"fmt"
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

// pinImages applies the image entries, resolves tags if it can, and refuses whatever is left without a digest.
func pinImages(cfg config, preferred []string, b *base, resolve image.Resolver, out *findings) []*imageUse {
	uses := imageUses(b)
	matchImageEntries(cfg, preferred, b, uses, out)
	refuseMixedRepositories(cfg, uses, out)
	var tagged []*manifest.Field
	var refs []string
	for _, use := range uses {
		if use.entry >= 0 {
			use.workload.track(use.Field).SetString(cfg.Spec.Images[use.entry].Image)
		}
		switch err := image.CheckPinned(use.Field.String()); {
		case err == nil:
		case resolve != nil && image.IsValid(use.Field.String()):
			tagged, refs = append(tagged, use.Field), append(refs, use.Field.String())
		case use.entry >= 0: // the config's own finding says so
		case use.workload.Template() == nil:
			out.add(finding.ImageByTag, use.Field, err.Error(), unpinnedFix(use))
		default:
			out.add(finding.ImageUnpinned, use.Field, fmt.Sprintf("%s: %v", use.Owner, err), unpinnedFix(use))
		}
	}
	if len(tagged) == 0 {
		return uses
	}
	pin := resolve.Pin(refs)
	for _, f := range tagged {
		// The edit is not recorded, so that verify and a later render need no registry.
		if pinned, err := pin(f.String()); err != nil {
			out.add(finding.ImageUnresolved, f, err.Error(), "")
		} else {
			f.SetString(pinned)
		}
	}
	return uses
}

func unpinnedFix(use *imageUse) string {
	if !image.IsValid(use.Field.String()) {
		return fmt.Sprintf("add {container: %s, image: REPOSITORY@sha256:DIGEST} to spec.images", use.Owner)
	}
	repository, _, _ := image.Split(use.Field.String())
	return fmt.Sprintf("add {name: %[1]s, image: %[1]s@sha256:DIGEST} to spec.images", repository)
}

var taggedImage = text.Pattern(`[\w./:@-]*:[\w./:@-]+`)

// warnOfTags reports the variables, flags and settings that name by tag a repository which the run pins.
func warnOfTags(texts []written, uses []*imageUse, out *findings) {
	pinned := sets.New[string]()
	for _, use := range uses {
		pinned.Insert(use.repository, image.Repository(use.Field.String()))
	}
	for _, t := range filter(texts, func(t written) bool { return t.isPlain() && strings.Contains(t.Value, ":") }) {
		for _, at := range taggedImage().FindAllStringIndex(t.Value, -1) {
			ref := t.Value[at[0]:at[1]]
			repository, tag, digest := image.Split(ref)
			// redis:6379 is more often a host and a port.
			before := strings.ToLower(labelOf(t.Field) + t.Value[max(0, at[0]-40):at[0]])
			isImage := strings.Contains(repository, "/") || strings.Contains(before, "image")
			if isImage && tag != "" && digest == "" && !strings.Contains(ref, "://") && pinned.Has(image.Repository(ref)) && image.IsValid(ref) {
				out.add(finding.ImageByTag, t.Field,
					fmt.Sprintf("it names %s by tag, so a pod that is started from it may not run the digest that the run pins", ref), "")
			}
		}
	}
}

// pinnedImages lists each image of the run once.
func pinnedImages(uses []*imageUse, witness *item) []v1alpha1.PinnedImage {
	refs := sets.New[string]()
	if witness != nil {
		refs.Insert(witness.images()[0].Field.String())
	}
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
