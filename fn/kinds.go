package fn

import (
	"context"

	"github.com/krm-harness/krm-harness/internal/config"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/manifest"
)

// learnKinds gives the objects a table of kinds with what they and the catalogs declare.
func learnKinds(ctx context.Context, catalogs []Source, objects []*manifest.Object) ([]finding.Finding, error) {
	declared, err := config.ReadKinds(ctx, loadSources(catalogs))
	if err != nil {
		return nil, err
	}
	_, findings := manifest.LearnKinds(nil, objects, declared)
	return findings, nil
}
