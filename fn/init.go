package fn

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/render"
	"github.com/krm-harness/krm-harness/internal/render/scaffold"
)

// InitOptions are the inputs of Init.
type InitOptions struct {
	// Base holds the manifests.
	Base []Source
	// Inventory holds exports or Inventory objects, and may be empty.
	Inventory []Source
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
	items, notes, err := loadManifests(ctx, loadSources(options.Base), loadSources(options.Inventory))
	if err != nil {
		return nil, err
	}
	inv, inventoryFindings, err := loadInventory(ctx, loadSources(options.Inventory), items)
	if err != nil {
		return nil, err
	}
	survey := render.NewSurvey(items, inv)
	later := finding.Overrides{finding.QuotaUnbounded.ID: v1alpha1.SeverityIgnore}
	for _, f := range survey.Findings {
		if f.Severity == v1alpha1.SeverityError {
			later[f.Rule] = v1alpha1.SeverityWarning
		}
	}
	result := &InitResult{Report: finding.NewReport(slices.Concat(notes, inventoryFindings, later.Apply(survey.Findings)))}
	if !result.Report.OK {
		return result, nil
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
	return result, nil
}
