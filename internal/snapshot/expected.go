package snapshot

import (
	"context"

	"github.com/krm-harness/krm-harness/internal/config"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/kinds"
	"github.com/krm-harness/krm-harness/internal/load"
	"github.com/krm-harness/krm-harness/internal/manifest"
)

// ExpectedFiles names what a state is held to. Any may be empty.
type ExpectedFiles struct {
	Manifests []load.Source
	// Model is a StatusModel.
	Model *load.Source
	// Catalogs hold KindCatalogs.
	Catalogs []load.Source
}

// Expected is the content of ExpectedFiles.
type Expected struct {
	Objects []*manifest.Object
	// Path names the manifests, and is empty if there are none.
	Path  string
	Model *manifest.Object
	// Kinds knows what the catalogs, and the CRDs among the objects, say.
	Kinds *kinds.Table
	// Notes are findings from reading.
	Notes []finding.Finding
}

// Read reads the files once, for any number of states.
func (f ExpectedFiles) Read(ctx context.Context) (e Expected, err error) {
	if len(f.Manifests) > 0 {
		e.Path = f.Manifests[0].Path
		e.Objects, e.Notes, err = load.Manifests(ctx, f.Manifests)
	}
	if err == nil && f.Model != nil {
		e.Model, err = load.Config(ctx, *f.Model)
	}
	var catalogs []*manifest.Object
	if err == nil && len(f.Catalogs) > 0 {
		catalogs, err = config.ReadKinds(ctx, f.Catalogs)
	}
	var problems []finding.Finding
	e.Kinds, problems = manifest.LearnKinds(nil, e.Objects, catalogs)
	e.Notes = append(e.Notes, problems...)
	return e, err
}
