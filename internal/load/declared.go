package load

import (
	"context"

	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/kustomize"
	"github.com/krm-harness/krm-harness/internal/manifest"
)

// Tools are the ways of reading that run other programs. Only the command line has any: the function and the library run none.
type Tools struct {
	Helm kustomize.Helm
	// Follow is Manifests, with each Flux or Argo CD object replaced by what it deploys.
	Follow func(context.Context, []Source, ...Skip) ([]*manifest.Object, []finding.Finding, error)
}

type toolsKey struct{}

// WithTools lends tools to the reads under a context, which is all that the public API passes on.
func WithTools(ctx context.Context, tools Tools) context.Context {
	return context.WithValue(ctx, toolsKey{}, tools)
}

func toolsOf(ctx context.Context) Tools {
	tools, _ := ctx.Value(toolsKey{}).(Tools)
	return tools
}

// Declared reads manifests with the tools' Follow, or as they are if there is none.
func Declared(ctx context.Context, sources []Source, skip ...Skip) ([]*manifest.Object, []finding.Finding, error) {
	if follow := toolsOf(ctx).Follow; follow != nil {
		return follow(ctx, sources, skip...)
	}
	return Manifests(ctx, sources, skip...)
}
