package load

import (
	"bytes"
	"context"
	"io"
	"os"

	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/kustomize"
	"github.com/krm-harness/krm-harness/internal/manifest"
)

// readKustomization builds a directory. optional says that it was met while recursing.
func (r *reader) readKustomization(dir string, optional bool) {
	b := kustomize.Inspect(r.ctx, dir, kustomizationFiles{r})
	if optional && b.IsComponent() {
		r.skipFile(dir, "it is a kustomize Component, which only a kustomization can use")
		return
	}
	built, problems := b.Run()
	for _, p := range problems {
		r.fail(p)
	}
	for _, o := range built {
		r.file = fileState{name: o.File}
		raw := Raw{node: o.Node.YNode(), formerNames: o.FormerNames, formerNamespace: o.FormerNamespace}
		r.object(raw, headOf(raw.node), nil, batchBytes/64)
	}
}

// kustomizationFiles lets a build read its files as all other input is read.
type kustomizationFiles struct{ *reader }

func (k kustomizationFiles) Objects(ctx context.Context, path string) ([]*manifest.Object, error) {
	r := &reader{purpose: forManifests}
	all, notes, err := r.objects(ctx, func() { r.readFile(path, false) })
	k.notes = append(k.notes, notes...)
	return all, err
}

func (kustomizationFiles) Text(ctx context.Context, path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, finding.Unreadable(err)
	}
	defer file.Close()
	in := &input{ctx: ctx, source: file}
	in.decode()
	text, err := io.ReadAll(io.LimitReader(in, maxObjectBytes+1))
	if len(text) > maxObjectBytes {
		return nil, tooLarge(0)
	}
	return bytes.TrimPrefix(text, []byte(byteOrderMark)), err
}
