package main

import (
	"strings"
	"testing"
	"time"

	"github.com/krm-harness/krm-harness/internal/load"
)

func TestProgressShowsOnlyForALongReadAndIsErased(t *testing.T) {
	for step, want := range map[time.Duration]bool{time.Microsecond: false, time.Second: true} {
		var terminal strings.Builder
		clock := time.Now()
		shown := &progress{terminal: &terminal, now: func() time.Time {
			clock = clock.Add(step)
			return clock
		}}
		padded := load.Source{Path: "exports/\x1bpods.json", Reader: strings.NewReader(strings.Repeat(" ", 3e6)), Progress: shown}
		if _, _, err := load.Manifests(t.Context(), []load.Source{padded}); err != nil {
			t.Fatal(err)
		}
		got := terminal.String()
		if strings.Contains(got, `reading \x1bpods.json: 2 MB`) != want || strings.HasSuffix(got, eraseLine) != want || (got == "") == want {
			t.Errorf("with %s to a read, the terminal got %q", step, got)
		}
	}
}
