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
	b := kustomize.Options{Helm: toolsOf(r.ctx).Helm}.Inspect(r.ctx, dir, Files{&r.notes})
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

// Files lets a build read its files as all other input is read. It adds what it skips to the notes.
type Files struct{ Notes *[]finding.Finding }

// Objects reads a file of manifests.
func (f Files) Objects(ctx context.Context, path string) ([]*manifest.Object, error) {
	r := &reader{purpose: forManifests}
	all, notes, err := r.objects(ctx, func() { r.readFile(path, false) })
	*f.Notes = append(*f.Notes, notes...)
	return all, err
}

// Text returns a file as UTF-8.
func (Files) Text(ctx context.Context, path string) ([]byte, error) {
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
