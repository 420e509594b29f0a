package fn

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/config"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/image"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/load"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/render"
)

// overrides stands for the file of what was set from outside the config.
const overrides = "<overrides>"

// qualification is a decoded config, which may be invalid.
type qualification struct {
	v1alpha1.Qualification
	object *manifest.Object
	// dir is what inventoryFiles are relative to.
	dir string
	// preferredImages are the names that were set from outside the file.
	preferredImages []string
	// overridden are the paths that were set from outside the file.
	overridden []string
	problems   []finding.Finding
	// written is the text of a config that the user did not write.
	written []byte
}

// readQualification reads a config and applies PATH=VALUE and NAME=REF overrides to it.
func readQualification(ctx context.Context, source Source, sets, images []string) (*qualification, error) {
	object, err := load.Config(ctx, load.Source(source))
	if err != nil {
		return nil, err
	}
	var preferred, overridden []string
	for _, assignment := range sets {
		field, err := config.Set[v1alpha1.Qualification](object, assignment)
		if err != nil {
			return nil, fmt.Errorf("--set: %w", err)
		}
		overridden = append(overridden, field.Path())
	}
	for _, assignment := range images {
		name, ref, ok := strings.Cut(assignment, "=")
		if !ok || name == "" {
			return nil, errors.New("--image: write it as NAME=REF, such as redis=redis@sha256:DIGEST")
		}
		if entry := setImage(object.Get("spec", "images"), name, ref); entry != nil {
			overridden = append(overridden, entry.Path())
		}
		preferred = append(preferred, name)
	}
	q := decodeQualification(object)
	q.preferredImages, q.overridden = preferred, overridden
	if source.Reader == nil {
		q.dir = filepath.Dir(source.Path)
	}
	return q, nil
}

func setImage(entries *manifest.Field, name, ref string) *manifest.Field {
	if entries.Exists() && !entries.IsList() {
		return nil // decoding reports it
	}
	entry := entries.Index(slices.IndexFunc(entries.Items(), func(e *manifest.Field) bool {
		return image.Repository(e.Get("name").String()) == image.Repository(name) && !e.Get("workload").Exists()
	}))
	entry.Get("name").SetString(name)
	entry.Get("image").SetString(ref)
	return entry
}

func decodeQualification(object *manifest.Object) *qualification {
	q := &qualification{object: object}
	q.problems = config.Decode(object, v1alpha1.KindQualification, &q.Qualification)
	q.problems = append(q.problems, config.Findings(object, finding.Overrides(q.Spec.Rules).Problems("spec.rules"))...)
	q.Default()
	return q
}

func (q *qualification) input(items []*manifest.Object, inv *inventory.Inventory) render.Input {
	return render.Input{
		Config: &q.Qualification, ConfigInvalid: len(q.problems) > 0, ConfigObject: q.object, PreferredImages: q.preferredImages,
		Items: items, Inventory: inv,
	}
}

// decoded reports whether the config was a Qualification at all.
func (q *qualification) decoded() bool { return q.Kind == v1alpha1.KindQualification }

func (q *qualification) inventoryFiles() []load.Source {
	var sources []load.Source
	for _, path := range q.Spec.InventoryFiles {
		if path == "" {
			continue
		}
		if !filepath.IsAbs(path) {
			path = filepath.Join(q.dir, path)
		}
		sources = append(sources, load.Source{Path: path})
	}
	return sources
}

// confineTo refuses inventoryFiles that leave a directory, by their path or through a link.
func (q *qualification) confineTo(repository string) error {
	if repository == "" {
		return nil
	}
	root, err := os.OpenRoot(repository)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	for _, source := range q.inventoryFiles() {
		if err := checkInside(root, source.Path); err != nil {
			return fmt.Errorf("spec.inventoryFiles: %s is not a file or a directory inside the repository: "+
				"commit the inventory, and name it by a relative path", source.Path)
		}
	}
	return nil
}

// checkInside lets the root, which refuses any path that escapes it, look at each file.
func checkInside(root *os.Root, path string) error {
	top, topErr := filepath.Abs(root.Name())
	path, pathErr := filepath.Abs(path)
	path, err := filepath.Rel(top, path)
	if err = errors.Join(topErr, pathErr, err); err != nil {
		return err
	}
	return fs.WalkDir(root.FS(), filepath.ToSlash(path), func(name string, _ fs.DirEntry, err error) error {
		if err == nil {
			_, err = root.Stat(name)
		}
		return err
	})
}

// overrideRules lays severities over those of the config.
func (q *qualification) overrideRules(rules map[string]v1alpha1.Severity) error {
	var errs []error
	for _, p := range finding.Overrides(rules).Problems("") {
		errs = append(errs, fmt.Errorf("%s: %s", p.Message, p.Fix))
	}
	if q.Spec.Rules == nil {
		q.Spec.Rules = finding.Overrides{}
	}
	maps.Copy(q.Spec.Rules, rules)
	return errors.Join(errs...)
}

// allowTags takes back the complaints about image entries that a registry can complete.
func (q *qualification) allowTags() {
	tagged := map[string]bool{}
	for i, entry := range q.Spec.Images {
		tagged[fmt.Sprintf("spec.images[%d].image", i)] = image.IsValid(entry.Image)
	}
	q.problems = slices.DeleteFunc(q.problems, func(p finding.Finding) bool { return tagged[p.Field] })
}

// grade applies spec.rules and adds the config's problems. What follows from
// one of those, such as an invalid entry matching nothing, is left out.
func (q *qualification) grade(findings []finding.Finding) []finding.Finding {
	findings = slices.DeleteFunc(slices.Clone(findings), func(f finding.Finding) bool {
		return f.Resource != nil && *f.Resource == q.object.Ref() && slices.ContainsFunc(q.problems, func(p finding.Finding) bool {
			return p.Field != "" && manifest.Within(f.Field, p.Field)
		})
	})
	findings = append(finding.Overrides(q.Spec.Rules).Apply(findings), q.problems...)
	for i := range findings {
		q.blameOverride(&findings[i])
	}
	return findings
}

// blameOverride keeps a finding from pointing at a line whose value was not used.
func (q *qualification) blameOverride(f *finding.Finding) {
	within := func(path string) bool { return manifest.Within(f.Field, path) }
	if f.Resource != nil && *f.Resource == q.object.Ref() && slices.ContainsFunc(q.overridden, within) {
		f.File, f.Line = overrides, 0
	}
}
