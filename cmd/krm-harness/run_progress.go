package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/text"
)

// runProgress prints a line for each phase of a run. Below them a terminal has one live line, and a log gets a line now and then.
type runProgress struct {
	out io.Writer
	// width is 0 unless out is a terminal.
	width func() int
	stop  func()

	mu                    sync.Mutex
	phase, status, logged string
	began, lastLine       time.Time
}

func newRunProgress(out io.Writer) *runProgress {
	p := &runProgress{out: out, width: func() int { return 0 }}
	if file, ok := out.(*os.File); ok && isTerminal(out) && os.Getenv("TERM") != "dumb" {
		p.width = func() int {
			width, _, _ := term.GetSize(int(file.Fd()))
			return max(width, 40)
		}
	}
	done := make(chan struct{})
	var ticking sync.WaitGroup
	ticking.Go(func() {
		for ticks := time.Tick(progressEvery); ; {
			select {
			case now := <-ticks:
				p.tick(now)
			case <-done:
				return
			}
		}
	})
	p.stop = func() {
		close(done)
		ticking.Wait()
	}
	return p
}

func (p *runProgress) Note(line string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.print(line, time.Now())
}

func (p *runProgress) Status(phase, line string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if phase != p.phase {
		p.phase, p.began = phase, time.Now()
	}
	p.status = line
}

func (p *runProgress) Ended(phase v1alpha1.RunPhase) {
	p.mu.Lock()
	defer p.mu.Unlock()
	outcome := "ok"
	if !phase.OK {
		outcome = "failed"
	}
	p.phase, p.logged = "", ""
	p.print(phaseLine(phase.Name, outcome, phase.Seconds, phase.Detail), time.Now())
}

// aside lets write use the terminal, with the live line out of its way.
func (p *runProgress) aside(write func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.width() > 0 {
		fmt.Fprint(p.out, eraseLine)
	}
	write()
}

func phaseLine(phase, outcome string, seconds float64, detail string) string {
	return strings.TrimSpace(fmt.Sprintf("%-10s %-6s %6.1fs  %s", phase, outcome, seconds, detail))
}

func (p *runProgress) print(line string, now time.Time) {
	if p.width() > 0 {
		fmt.Fprint(p.out, eraseLine)
	}
	fmt.Fprintln(p.out, text.Printable(line))
	p.lastLine = now
}

func (p *runProgress) tick(now time.Time) {
	// Some CI systems end a job that is silent for long.
	const shortestGap, longestGap = 2 * time.Second, time.Minute
	p.mu.Lock()
	defer p.mu.Unlock()
	line, silence := phaseLine(p.phase, "...", now.Sub(p.began).Seconds(), p.status), now.Sub(p.lastLine)
	switch width := p.width(); {
	case p.phase == "":
	case width > 0:
		// A line that wraps could not be erased.
		fmt.Fprintf(p.out, "%s%.*s", eraseLine, width-1, text.Printable(line))
	case silence > longestGap || silence > shortestGap && p.status != p.logged:
		p.logged = p.status
		p.print(line, now)
	}
}
