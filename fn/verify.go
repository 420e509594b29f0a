package fn

import (
	"context"
	"slices"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/load"
	"github.com/krm-harness/krm-harness/internal/verify"
)

// VerifyOptions are the inputs of Verify.
type VerifyOptions struct {
	// Config holds one Qualification.
	Config Source
	// Manifests are what a pipeline is about to apply.
	Manifests []Source
	// Set and Images are those that the render had.
	Set, Images []string
	// Kinds hold the KindCatalogs that the render had.
	Kinds []Source
	// Rules maps rule ids to error, warning or ignore, and wins over the config's rules.
	Rules map[string]v1alpha1.Severity
}

// Verify holds a pipeline's final manifests to a Qualification. It catches a
// function that was skipped, and a later step that undid a pin.
func Verify(ctx context.Context, options VerifyOptions) (*v1alpha1.Report, error) {
	q, err := readQualification(ctx, options.Config, options.Set, options.Images)
	if err != nil {
		return nil, err
	}
	if err := q.overrideRules(options.Rules); err != nil {
		return nil, err
	}
	items, notes, err := load.Package(ctx, loadSources(options.Manifests))
	if err != nil {
		return nil, err
	}
	kindFindings, err := learnKinds(ctx, options.Kinds, items)
	if err != nil {
		return nil, err
	}
	if len(q.problems) > 0 {
		return finding.NewReport(q.grade(nil)), nil
	}
	findings := verify.Verify(q.input(items, nil))
	return finding.NewReport(q.grade(slices.Concat(notes, kindFindings, findings))), nil
}
