package load

import (
	"context"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/manifest"
)

type problem = finding.Problem

var problemAt = finding.ProblemAt

const fixExportAgain = "export or copy the file again"

// reader is the first stage of a read. It turns sources into entries.
type reader struct {
	ctx           context.Context
	purpose       purpose
	readsKptfiles bool
	options       Options
	found         chan<- []entry
	// batches are used in turn: those that wait in found, the one being taken, and the one being filled.
	batches [waitingBatches + 2]batch
	filling int

	file fileState
	// window and decoder are kept from file to file only to be reused.
	window  []byte
	decoder jsontext.Decoder
	// progress is that of the source being read.
	progress Progress
	// validType is the last apiVersion and kind found to be well spelt.
	validType [2]string

	// dump is the one being read, and gathered is set if any was a must-gather.
	dump     *dump
	gathered bool

	lists []List
	blank []string
	notes []finding.Finding
	// envelope is the function's ResourceList without its items.
	envelope *manifest.Object
}

// fileState is what is known of the file being read.
type fileState struct {
	name string
	// optional is set while a file met in a directory may yet prove not to be for us.
	optional bool
	// foreign has the problems of such a file, which count only if it is for us.
	foreign []*problem
	// used is set once it has given an object, a list or a problem.
	used bool
	// implied is the type that a dump gives the file's objects by its path.
	implied head
}

func (r *reader) add(e entry, weight int) {
	b := &r.batches[r.filling]
	if b.text == nil && e.raw.text != nil {
		b.text = make([]byte, 0, 2*batchBytes)
	}
	// The window moves on.
	b.text = append(b.text, e.raw.text...)
	e.raw.text = b.text[len(b.text)-len(e.raw.text):]
	if b.entries, b.weight = append(b.entries, e), b.weight+weight; b.weight >= batchBytes {
		r.flush()
	}
}

func (r *reader) flush() {
	select {
	case r.found <- r.batches[r.filling].entries:
		r.filling = (r.filling + 1) % len(r.batches)
	case <-r.ctx.Done():
	}
	next := &r.batches[r.filling]
	*next = batch{entries: next.entries[:0], text: next.text[:0]}
}

// fail reports a problem, at once, since it may end the read.
func (r *reader) fail(p *problem) {
	r.add(entry{problem: p}, batchBytes)
}

// failHere reports a problem of the current file.
func (r *reader) failHere(p *problem) {
	r.claimFile()
	r.fail(p.In(r.file.name))
}

// claimFile records that the current file is for us.
func (r *reader) claimFile() {
	for _, p := range r.file.foreign {
		r.fail(p.In(r.file.name))
	}
	r.file.optional, r.file.foreign, r.file.used = false, nil, true
}

func (r *reader) skipFile(name, why string) {
	if r.dump != nil {
		r.dump.skipped++
	} else {
		r.notes = append(r.notes, finding.FileSkipped.At(finding.Place{File: name}, "skipped "+name+": "+why, ""))
	}
}

// object passes on a value that is no list. Its weight is about the memory it takes.
func (r *reader) object(raw Raw, h head, parent *list, weight int) {
	if parent != nil && h.isMapping && (h.kind == "" || h.apiVersion == "") {
		raw.inherits = parent.lendType(&h)
	}
	if implied := r.file.implied; h.kind == "" && h.name != "" && implied.kind != "" {
		h.apiVersion, h.kind, raw.inherits = implied.apiVersion, implied.kind, true
	}
	p := h.flaw(r.purpose, raw.Line)
	if objectType := [...]string{h.apiVersion, h.kind}; p == nil && r.purpose.needsIdentity() && objectType != r.validType {
		if p = h.misspelling(raw.Line); p == nil {
			r.validType = objectType
		}
	}
	switch {
	case p != nil && r.file.optional && (h.isForeign() || r.dump != nil && h.name == "" && strings.HasPrefix(h.kind, "API")):
		if len(r.file.foreign) < maxProblems {
			r.file.foreign = append(r.file.foreign, p)
		}
	case p != nil && h.kind == "" && h.isMapping && parent.takesBlame():
	case p != nil:
		r.failHere(p)
	case r.isResourceList(parent):
		r.bareDocument(raw)
	default:
		r.claimFile()
		parent.hold(h)
		raw.APIVersion, raw.Kind, raw.Namespace, raw.Name, raw.File = h.apiVersion, h.kind, h.namespace, h.name, r.file.name
		raw.uid, raw.version, raw.dumped = h.uid, h.version, r.dump != nil
		r.add(entry{raw: raw}, weight)
	}
}
