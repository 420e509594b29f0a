package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/krm-harness/krm-harness/internal/load"
	"github.com/krm-harness/krm-harness/internal/text"
)

const (
	progressAfter = time.Second
	progressEvery = 100 * time.Millisecond
	eraseLine     = "\r\x1b[K"
)

// progressOn returns what shows a long read on stderr, or nil if that is no terminal.
func progressOn(stderr io.Writer) load.Progress {
	if !isTerminal(stderr) || os.Getenv("TERM") == "dumb" {
		return nil
	}
	return &progress{terminal: stderr, now: time.Now}
}

// progress keeps one line on a terminal that says how far a long read is.
type progress struct {
	terminal io.Writer
	now      func() time.Time

	mu    sync.Mutex
	next  time.Time
	shown bool
}

func (p *progress) Read(file string, bytes int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if now := p.now(); p.next.IsZero() {
		p.next = now.Add(progressAfter)
	} else if now.After(p.next) {
		p.next, p.shown = now.Add(progressEvery), true
		// A line that wraps could not be erased.
		fmt.Fprintf(p.terminal, "%sreading %.40s: %d MB", eraseLine, text.Printable(filepath.Base(file)), bytes/1e6)
	}
}

func (p *progress) Done() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.shown {
		fmt.Fprint(p.terminal, eraseLine)
	}
	p.next, p.shown = time.Time{}, false
}
