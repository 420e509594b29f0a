package main

import (
	"strings"
	"testing"
	"time"
)

func TestJudgingProgress(t *testing.T) {
	for _, c := range []struct {
		name     string
		terminal bool
		step     time.Duration
		want     string
	}{
		{"a quick proof shows nothing", true, time.Millisecond, ""},
		{"a terminal gets one line, which is erased", true, 600 * time.Millisecond, eraseLine + "judged 2 of 3 nodes and zones" + eraseLine},
		{"a log gets a line now and then", false, 3 * time.Second, "judged 2 of 3 nodes and zones\n"},
	} {
		var out strings.Builder
		now := time.Time{}
		progress := judgingProgress(&out, c.terminal, func() time.Time { return now })
		for done := 1; done <= 3; done++ {
			now = now.Add(c.step)
			progress(done, 3)
		}
		if out.String() != c.want {
			t.Errorf("%s: got %q, want %q", c.name, out.String(), c.want)
		}
	}
}
