package gitops

import (
	"cmp"
	"context"

	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/load"
	"github.com/krm-harness/krm-harness/internal/manifest"
)

// Follow is Applications as one list: the objects of all, each of which names its application.
func (b *Builder) Follow(ctx context.Context, sources []load.Source, skip ...load.Skip) (objects []*manifest.Object,
	findings []finding.Finding, err error) {
	applications, err := b.Applications(ctx, sources, skip...)
	for _, application := range applications {
		for _, o := range application.Objects {
			if application.Ref != nil {
				// Two applications may share what was built.
				o = new(*o)
				o.Application, o.Pruning = application.Ref.String(), cmp.Or(o.Pruning, application.Pruning)
			}
			objects = append(objects, o)
		}
		findings = append(findings, application.Findings...)
	}
	if len(objects) == 0 && len(applications) > 1 {
		empty := finding.NothingToProve.At(finding.Place{Resource: applications[1].Ref}, "neither it nor another application deploys anything",
			"")
		empty.Application = applications[1].Ref.String()
		findings = append(findings, empty)
	}
	return objects, findings, err
}
