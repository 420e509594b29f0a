package load

import (
	"context"

	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/manifest"
)

// Follower is Manifests, with each Flux or Argo CD object replaced by what it deploys.
type Follower func(context.Context, []Source, ...Skip) ([]*manifest.Object, []finding.Finding, error)

type followerKey struct{}

// WithFollower lends Declared a Follower. Only the command line does so, since following may run helm.
func WithFollower(ctx context.Context, follower Follower) context.Context {
	return context.WithValue(ctx, followerKey{}, follower)
}

// Declared reads manifests with the context's Follower, or as they are if it has none.
func Declared(ctx context.Context, sources []Source, skip ...Skip) ([]*manifest.Object, []finding.Finding, error) {
	if follow, ok := ctx.Value(followerKey{}).(Follower); ok {
		return follow(ctx, sources, skip...)
	}
	return Manifests(ctx, sources, skip...)
}
