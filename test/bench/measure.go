//go:build unix

package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

// command is a process to measure. Its stdout is discarded.
type command struct {
	args  []string
	stdin string
	// code is the exit code that it must have.
	code int
}

func run(args ...string) command { return command{args: args} }

func (c command) reading(path string) command {
	c.stdin = path
	return c
}

func (c command) exiting(code int) command {
	c.code = code
	return c
}

// cost is a whole process's wall and CPU time, and its peak resident memory in MB.
type cost struct {
	time, cpu time.Duration
	memory    float64
}

func (c cost) String() string {
	return fmt.Sprintf("%.3g s, %.0f MB", c.time.Seconds(), c.memory)
}

func (c cost) speedOver(other cost) float64 { return other.time.Seconds() / c.time.Seconds() }

// once fails unless the command has its exit code, since a quick refusal would pass for speed.
func (c command) once() (cost, error) {
	var stderr bytes.Buffer
	cmd := exec.Command(c.args[0], c.args[1:]...)
	cmd.Stderr = &stderr
	if c.stdin != "" {
		file, err := os.Open(c.stdin)
		if err != nil {
			return cost{}, err
		}
		defer file.Close()
		cmd.Stdin = file
	}
	start := time.Now()
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != c.code {
		return cost{}, fmt.Errorf("%s: %w\n%.2000s", strings.Join(c.args, " "), cmp.Or(err, errors.New("exit status 0")), &stderr)
	}
	elapsed := time.Since(start)
	usage, ok := cmd.ProcessState.SysUsage().(*syscall.Rusage)
	if !ok {
		return cost{}, errors.New("this system does not report a process's memory")
	}
	peak := float64(usage.Maxrss)
	if runtime.GOOS != "darwin" {
		peak *= 1024
	}
	return cost{elapsed, cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime(), peak / 1e6}, nil
}

// medians runs the commands in turn, so that a slow spell of the machine falls on them all.
func medians(rounds int, commands ...command) ([]cost, error) {
	runs := make([][]cost, len(commands))
	for range rounds {
		for i, c := range commands {
			measured, err := c.once()
			if err != nil {
				return nil, err
			}
			runs[i] = append(runs[i], measured)
		}
	}
	costs := make([]cost, len(commands))
	for i, all := range runs {
		costs[i] = cost{
			time:   median(all, func(c cost) time.Duration { return c.time }),
			cpu:    median(all, func(c cost) time.Duration { return c.cpu }),
			memory: median(all, func(c cost) float64 { return c.memory }),
		}
	}
	return costs, nil
}

func median[T cmp.Ordered](all []cost, of func(cost) T) T {
	slices.SortFunc(all, func(a, b cost) int { return cmp.Compare(of(a), of(b)) })
	return of(all[len(all)/2])
}
