package fn

import (
	"context"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/config"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/kinds"
	"github.com/krm-harness/krm-harness/internal/manifest"
)

// learnKinds gives the objects a table of kinds with what they and the catalogs declare, and what an inventory says is served.
func learnKinds(ctx context.Context, catalogs []Source, objects []*manifest.Object, served ...v1alpha1.ServedKind) ([]finding.Finding,
	error) {
	declared, err := config.ReadKinds(ctx, loadSources(catalogs))
	if err != nil {
		return nil, err
	}
	_, findings := manifest.LearnKinds(new(kinds.Table).With(nil, served), objects, declared)
	return findings, nil
}
