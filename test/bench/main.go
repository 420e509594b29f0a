//go:build unix

// Command bench measures whole processes beside their peers, and prints the
// table of docs/measurements.md. make bench builds what it runs, and puts that on
// PATH. It links nothing large, since a child's peak memory starts at its parent's.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"regexp"
)

func main() {
	log.SetFlags(0)
	only := flag.String("run", "", "measure only the groups whose name matches")
	baseline := flag.String("baseline", os.Getenv("BASELINE"), "another build of krm-harness, for the group baseline")
	flag.Parse()
	if err := measureAll(*only, *baseline); err != nil {
		log.Fatal(err)
	}
}

func measureAll(only, baseline string) error {
	chosen, err := regexp.Compile(only)
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "krm-harness-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	b, err := newBench(scratch)
	if err != nil {
		return err
	}
	fmt.Println("| Work | Measured | Beside | Measured | Result |\n|---|---|---|---|---|")
	for _, group := range []struct {
		name    string
		measure func() error
	}{
		{"exports", b.exports},
		{"live-small", func() error { return b.live(500, "500 nodes") }}, {"live-large", func() error { return b.live(5000, "5,000 nodes") }},
		{"render", b.render}, {"kustomize", b.kustomize}, {"function", b.function}, {"yaml", b.yaml}, {"outage", b.outage},
		{"gate", b.gate}, {"baseline", func() error { return b.beside(baseline) }},
	} {
		if !chosen.MatchString(group.name) {
			continue
		}
		if err := group.measure(); err != nil {
			return err
		}
	}
	return nil
}

// comparison is one row of the table.
type comparison struct {
	work, peer   string
	ours, theirs cost
}

func (c comparison) print(result string) {
	fmt.Printf("| %s | %s | %s | %s | %s |\n", c.work, c.ours, c.peer, c.theirs, result)
}

func (c comparison) speed() { c.print(fmt.Sprintf("%.1fx as fast", c.ours.speedOver(c.theirs))) }

func (c comparison) time() { c.print(fmt.Sprintf("%.2fx the time", c.theirs.speedOver(c.ours))) }

func (c comparison) cpu() {
	ours, theirs := c.ours.cpu.Seconds(), c.theirs.cpu.Seconds()
	c.print(fmt.Sprintf("%.2fx the CPU: %.3g s and %.3g s", ours/theirs, ours, theirs))
}
