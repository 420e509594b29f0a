package fn

import (
	"context"
	"errors"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/check"
	"github.com/krm-harness/krm-harness/internal/load"
	"github.com/krm-harness/krm-harness/internal/snapshot"
)

// CheckOptions says what Check judges, and against what.
type CheckOptions struct {
	// State is the export. A Source named NAME.rc or NAME.err is the exit code or
	// the standard error of the Source NAME.json, as in a directory.
	State []Source
	// Expect names manifests that the state must hold.
	Expect []Source
	// Model names a StatusModel, or is nil.
	Model *Source
	// Kinds hold KindCatalogs, besides those among the expected manifests.
	Kinds []Source
	// Modes overrides the model's mode.
	Modes []string
	// Namespace limits the check, and overrides the model's.
	Namespace string
	// Complete vouches that what State does not hold does not exist.
	Complete bool
	// Rules sets the severity of rules, by id, and wins over the model's.
	Rules map[string]v1alpha1.Severity
}

// Check judges an export's health, and holds it to the expected manifests and
// the model. A claim for which the export has no evidence never passes.
func Check(ctx context.Context, options CheckOptions) (*v1alpha1.Report, error) {
	if len(options.State) == 0 {
		return nil, errors.New("there is no state to check: name an export")
	}
	files := snapshot.ExpectedFiles{Manifests: loadSources(options.Expect), Model: (*load.Source)(options.Model)}
	files.Catalogs = loadSources(options.Kinds)
	expected, err := files.Read(ctx)
	if err != nil {
		return nil, err
	}
	request := check.Request{Namespace: options.Namespace, Modes: options.Modes, Complete: options.Complete, Rules: options.Rules}
	plan, invalid, err := check.NewPlan(expected, request)
	if plan == nil {
		return invalid, err
	}
	state, notes, err := snapshot.Read(ctx, loadSources(options.State), plan)
	if err != nil {
		return nil, err
	}
	return plan.Check(state, notes), nil
}
