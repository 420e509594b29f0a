package load

import (
	"bytes"
	"compress/gzip"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const byteOrderMark = "\ufeff"

func hasPrefix(text []byte, prefix string) bool {
	return len(text) >= len(prefix) && string(text[:len(prefix)]) == prefix
}

// decode makes a fresh input yield UTF-8 with line feeds, however it was saved.
func (in *input) decode() {
	const sample = 4 << 10
	if hasPrefix(in.fill(sample), "\x1f\x8b") {
		in.filter(func(r io.Reader) io.Reader {
			unzipped, err := gzip.NewReader(r)
			in.ended, in.err = err != nil, err
			return unzipped
		})
	}
	// ASCII is no byte order mark, and text that is left as it is can be read again by offset.
	if start := in.fill(sample); len(start) > 0 && start[0] >= utf8.RuneSelf {
		in.filter(func(r io.Reader) io.Reader { return transform.NewReader(r, unicode.BOMOverride(transform.Nop)) })
	}
	start := in.fill(sample)
	start = start[:min(len(start), sample)]
	if bytes.IndexByte(start, '\n') < 0 && bytes.IndexByte(start[:max(0, len(start)-1)], '\r') >= 0 {
		in.filter(func(r io.Reader) io.Reader { return carriageReturns{r} })
	}
}

// filter starts the text again, as read through wrap.
func (in *input) filter(wrap func(io.Reader) io.Reader) {
	if in.err != nil {
		return
	}
	var whole io.Reader = bytes.NewReader(bytes.Clone(in.rest()))
	if !in.ended {
		whole = io.MultiReader(whole, in.source)
	}
	in.buf, in.file, in.ended = in.buf[:0], nil, false
	in.source = wrap(whole)
}

// carriageReturns reads text whose lines end in a carriage return alone.
type carriageReturns struct{ io.Reader }

func (c carriageReturns) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	for i, b := range p[:n] {
		if b == '\r' {
			p[i] = '\n'
		}
	}
	return n, err
}
