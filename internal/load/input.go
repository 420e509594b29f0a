package load

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"math"
)

// readSize is small enough for what was read to be still in the processor's
// cache when it is scanned.
const readSize = 256 << 10

var newline = []byte{'\n'}

// input is a window that slides over UTF-8 text.
type input struct {
	ctx    context.Context
	source io.Reader
	// file is set when source's bytes can be read again by offset.
	file io.ReaderAt

	buf []byte
	// pos is the next byte of buf, which stands at offset in the text, on line.
	pos    int
	offset int64
	line   int
	// ended is set once nothing more can be read. err says why, unless the text just ended.
	ended bool
	err   error

	spools []*spool
	// progress, if set, is told the offset reached.
	progress func(offset int64)
}

// rest returns what has been read and not skipped. It is valid until the next fill.
func (in *input) rest() []byte { return in.buf[in.pos:] }

// fill returns rest, with at least n bytes unless the text ends first.
func (in *input) fill(n int) []byte {
	if len(in.rest()) >= n || in.ended {
		return in.rest()
	}
	kept := in.rest()
	if n > cap(in.buf) {
		in.buf = make([]byte, 0, n)
	}
	in.buf, in.pos = append(in.buf[:0], kept...), 0
	for len(in.buf) < n && !in.ended {
		read, err := 0, in.ctx.Err()
		if err == nil {
			read, err = in.source.Read(in.buf[len(in.buf):min(cap(in.buf), max(n, readSize))])
		}
		in.buf, in.ended = in.buf[:len(in.buf)+read], err != nil
		if !errors.Is(err, io.EOF) {
			in.err = err
		}
	}
	if in.progress != nil && in.ctx.Err() == nil {
		in.progress(in.offset + int64(len(in.buf)))
	}
	return in.buf
}

// grow reads on, in steps large enough to keep rescanning a long value cheap,
// and reports whether there was more. It holds no more than the largest object.
func (in *input) grow() bool {
	had := len(in.rest())
	want := min(2*had, maxCarrierBytes)
	if had <= maxObjectBytes {
		// One step ends just past the limit, where most oversized objects are refused.
		want = min(4*had+1, maxObjectBytes+readSize)
	}
	return len(in.fill(want)) > had
}

func (in *input) skip(n int) {
	in.pos, in.offset, in.line = in.pos+n, in.offset+int64(n), in.line+bytes.Count(in.rest()[:n], newline)
}

func (in *input) Read(p []byte) (int, error) {
	n := copy(p, in.fill(1))
	if in.skip(n); n == 0 {
		return 0, cmp.Or(in.err, io.EOF)
	}
	return n, nil
}

// indentOf returns the length of the white space that a line starts with.
func indentOf(line []byte) int { return len(line) - len(bytes.TrimLeft(line, " \t\r\n")) }

// skipPast skips through the next marker, holding little in memory, and reports whether there was one.
func (in *input) skipPast(marker []byte) bool {
	for {
		rest := in.fill(len(marker))
		if i := bytes.Index(rest, marker); i >= 0 {
			in.skip(i + len(marker))
			return true
		}
		if in.ended {
			in.skip(len(rest))
			return false
		}
		in.skip(len(rest) - len(marker) + 1)
	}
}

// lineAt returns the line that starts at an index of rest, with its line feed.
// It is empty at the end, and cut short once rest is longer than the limit.
func (in *input) lineAt(start, limit int) []byte {
	for {
		if i := bytes.IndexByte(in.rest()[start:], '\n'); i >= 0 {
			return in.rest()[start : start+i+1]
		}
		if len(in.rest()) > limit || !in.grow() {
			return in.rest()[start:]
		}
	}
}

// lineStart returns the next line without its end, or as much as it takes to tell what it is.
func (in *input) lineStart() []byte {
	const enough = 1024
	rest := in.fill(enough)
	line, _, _ := bytes.Cut(rest[:min(len(rest), enough)], newline)
	return bytes.TrimSuffix(line, []byte{'\r'})
}

// lookAhead lets look read on from here, and leaves in where it was.
func (in *input) lookAhead(look func(ahead *input)) {
	const window = 16 << 10
	ahead := &input{ctx: in.ctx, buf: make([]byte, 0, window), line: in.line}
	var more io.Reader
	switch kept := new(spool); {
	case in.ended:
		more = bytes.NewReader(nil)
	case in.file != nil:
		from := in.offset + int64(len(in.rest()))
		more = io.NewSectionReader(in.file, from, math.MaxInt64-from)
	default:
		more = io.TeeReader(in.source, kept)
		defer func() {
			if kept.size > 0 {
				in.source, in.spools = io.MultiReader(kept, in.source), append(in.spools, kept)
			}
		}()
	}
	ahead.source = io.MultiReader(bytes.NewReader(in.rest()), more)
	look(ahead)
	if ahead.err != nil {
		in.ended, in.err = true, ahead.err
	}
}

func (in *input) close() {
	for _, s := range in.spools {
		s.close()
	}
}
