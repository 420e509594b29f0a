package fn

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/image"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/scaffold"
)

// InitOptions are the inputs of Init.
type InitOptions struct {
	// Base holds the manifests.
	Base []Source
	// Inventory holds exports or Inventory objects, and may be empty.
	Inventory []Source
	// Kinds hold KindCatalogs, besides those among the manifests.
	Kinds []Source
	// Set are the overrides, each as PATH=VALUE, that the render will be given.
	// Of them it writes the run id, namespace, commit, keep, omit, replicas and tolerate.
	Set []string
	// Resolve, if set, maps image references to pinned ones, which Init writes in place of placeholders.
	Resolve func(ctx context.Context, refs []string) (map[string]string, error)
	// Prune is that of the render to come.
	Prune bool
	// NoImages leaves spec.images out, for a render that resolves digests itself.
	NoImages bool
}

// InitResult is what Init makes.
type InitResult struct {
	// Config is a commented Qualification, with REPLACE_ME for what Init cannot
	// know. It is nil when the base is empty or invalid.
	Config []byte
	// Report is OK when there is a Config. Its warnings then say what a render
	// will refuse until the base is changed.
	Report *v1alpha1.Report
}

// Init writes a first Qualification for a base.
func Init(ctx context.Context, options InitOptions) (*InitResult, error) {
	q, err := readQualification(ctx, blankConfig(), options.Set, nil)
	if err != nil {
		return nil, err
	}
	if q.onlyOverrides(); options.NoImages {
		q.allowTags()
	}
	if len(q.problems) > 0 {
		return &InitResult{Report: finding.NewReport(q.grade(nil))}, nil
	}
	items, notes, err := loadManifests(ctx, loadSources(options.Base), loadSources(options.Inventory))
	if err != nil {
		return nil, err
	}
	inv, findings, err := RenderOptions{Inventory: options.Inventory, Kinds: options.Kinds, Prune: options.Prune}.cluster(ctx, q, items)
	if err != nil {
		return nil, err
	}
	survey := scaffold.NewSurvey(q.input(items, inv))
	findings = slices.Concat(notes, findings, forLater(survey.Findings))
	if options.NoImages {
		survey.Images = nil
	} else if options.Resolve != nil && !finding.HasError(findings) {
		resolve := func(refs []string) (map[string]string, error) { return options.Resolve(ctx, refs) }
		findings = append(findings, resolveEntries(survey.Images, resolve)...)
	}
	result := &InitResult{Report: finding.NewReport(findings)}
	if !result.Report.OK {
		return result, ctx.Err()
	}
	var files []string
	for _, source := range options.Inventory {
		if source.Reader == nil {
			files = append(files, filepath.ToSlash(source.Path))
		}
	}
	if result.Config, err = scaffold.Write(survey, files); err != nil {
		return nil, err
	}
	return result, ctx.Err()
}

func blankConfig() Source {
	blank := "{apiVersion: " + v1alpha1.APIVersion + ", kind: " + v1alpha1.KindQualification + "}"
	return Source{Path: overrides, Reader: strings.NewReader(blank)}
}

// onlyOverrides takes a blank config's gaps for no problem, since a survey fills them in, unless they are in a required field.
func (q *qualification) onlyOverrides(required ...string) {
	q.problems = slices.DeleteFunc(q.problems, func(f finding.Finding) bool {
		return !slices.ContainsFunc(append(required, q.overridden...), func(path string) bool { return manifest.Within(f.Field, path) })
	})
	if q.Spec.Namespace == "" && q.Metadata.Name != "" {
		q.Spec.Namespace = v1alpha1.NamespaceOf(q.Metadata.Name)
	}
}

// forLater turns a render's errors into warnings, since the user can settle them in the config or the base.
func forLater(findings []finding.Finding) []finding.Finding {
	later := finding.Overrides{finding.QuotaUnbounded.ID: v1alpha1.SeverityIgnore}
	for _, f := range findings {
		if f.Severity == v1alpha1.SeverityError {
			later[f.Rule] = v1alpha1.SeverityWarning
		}
	}
	return later.Apply(findings)
}

// resolveEntries pins the entries in place. One for a placeholder in the base stays a placeholder.
func resolveEntries(entries []v1alpha1.ImageEntry, resolve image.Resolver) (failures []finding.Finding) {
	var refs []string
	for _, entry := range entries {
		refs = append(refs, entry.Image)
	}
	pin := resolve.Pin(refs)
	for i, ref := range refs {
		var err error
		if entries[i].Image, err = pin(ref); err != nil && image.IsValid(ref) && slices.Index(refs, ref) == i {
			failures = append(failures, finding.ImageUnresolved.At(finding.Place{}, err.Error(), ""))
		}
	}
	return failures
}
