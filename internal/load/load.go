// Package load turns bytes into objects, for every command.
package load

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/manifest"
)

// Source is a file, a directory or a stream.
type Source struct {
	// Path names the file or directory. With a Reader, it only labels messages.
	Path     string
	Reader   io.Reader
	Progress Progress
}

// Instead stands among the public API's sources as a Reader, and adds nothing to them. Once it holds sources, those replace them all.
type Instead struct{ atomic.Pointer[[]Source] }

func (*Instead) Read([]byte) (int, error) { return 0, errors.ErrUnsupported }

// Progress is told how much of the current file has been read, and when a read is over.
type Progress = interface {
	Read(file string, bytes int64)
	Done()
}

// Skip picks files to leave out, unopened and with no note. It gets paths as Raw.File has them.
type Skip func(path string) bool

// Options say how to scan.
type Options struct {
	Skip []Skip
	// Slim returns a new value of the type that objects of a kind will be decoded into, or nil.
	// JSON is then decoded as it is read. It is called concurrently.
	Slim func(kind string) Slim
}

// Summary is what a scan saw besides objects.
type Summary struct {
	// Lists has every list, empty and nested ones too, in the order that they start.
	Lists []List
	// Blank names the files and streams that were read as exports, and held no object or list.
	Blank []string
	// Gathered is set if an OpenShift must-gather was read. That has only some namespaces, and no Secret's value.
	Gathered bool
	// Findings are notes on what was skipped.
	Findings []finding.Finding
}

// List describes a whole list in an export. The items of a nested list count
// for the lists around it as well.
type List struct {
	File, APIVersion string
	// ItemKind is set for a typed list: Node for a NodeList.
	ItemKind string
	// Kinds and Namespaces are those of the items held, sorted. Having no namespace adds none.
	// An empty list in a dump has the namespace that it was taken from.
	Kinds, Namespaces []string
	Count             int
}

// Scan streams exports of any size. It calls take in input order, and once for identical duplicates. The error
// lists every problem found, one to a line; what was taken by then is incomplete and must not be used.
func Scan(ctx context.Context, from []Source, o Options, take func(*Raw) error) (*Summary, error) {
	r := &reader{purpose: forExports, options: o}
	err := run(ctx, r, func() { r.readSources(from) }, take)
	if err != nil {
		return nil, err
	}
	return &Summary{Lists: r.lists, Blank: r.blank, Gathered: r.gathered, Findings: r.notes}, nil
}

// Manifests reads objects to render, prove or expect, with aliases expanded and
// comments and key order kept. A directory with a kustomization is built. The
// findings are notes; an error lists every problem found, one to a line.
func Manifests(ctx context.Context, sources []Source, skip ...Skip) ([]*manifest.Object, []finding.Finding, error) {
	r := &reader{purpose: forManifests, options: Options{Skip: skip}}
	return r.objects(ctx, func() { r.readSources(sources) })
}

// Package is Manifests, with the Kptfiles that its directories hold.
func Package(ctx context.Context, sources []Source) ([]*manifest.Object, []finding.Finding, error) {
	r := &reader{purpose: forManifests, readsKptfiles: true}
	return r.objects(ctx, func() { r.readSources(sources) })
}

// Config reads a file with exactly one document, which needs no kind or name.
func Config(ctx context.Context, source Source) (*manifest.Object, error) {
	r := &reader{purpose: forConfig}
	documents, _, err := r.objects(ctx, func() { r.readSources([]Source{source}) })
	switch {
	case err != nil:
		return nil, err
	case len(documents) == 0:
		return nil, problemAt(0, "is empty", "write the config in it").In(source.Path)
	case len(documents) > 1:
		return nil, problemAt(documents[1].Node.YNode().Line,
			fmt.Sprintf("has %d documents, and a config is exactly one", len(documents)), "give the config a file of its own").In(source.Path)
	}
	return documents[0], nil
}

func (r *reader) objects(ctx context.Context, read func()) ([]*manifest.Object, []finding.Finding, error) {
	var all []*manifest.Object
	err := run(ctx, r, read, func(raw *Raw) error {
		o, err := raw.Object()
		all = append(all, o)
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	return all, r.notes, nil
}
