package load

import (
	"context"
	"errors"
	"fmt"

	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/manifest"
)

// A read has two stages. One goroutine reads the sources, checks their syntax and cuts
// them into objects. The caller's takes those in batches, and drops the duplicates.

// purpose is what the input is read for.
type purpose int

const (
	forExports purpose = iota
	forManifests
	forConfig
	forFunction
)

// needsIdentity reports whether objects must have a kind and a name, and count once.
func (p purpose) needsIdentity() bool { return p == forExports || p == forManifests }

const batchBytes, waitingBatches = 256 << 10, 4

// entry is an object or, in its place, a problem.
type entry struct {
	raw     Raw
	problem *problem
}

// batch is a run of entries.
type batch struct {
	entries []entry
	text    []byte
	weight  int
}

// run feeds use with what read has the reader find.
func run(ctx context.Context, r *reader, read func(), use func(*Raw) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	found := make(chan []entry, waitingBatches)
	r.ctx, r.found = ctx, found
	// Nothing waits for this goroutine, which may be stuck in a read of a pipe.
	go func() {
		defer close(found)
		read()
		r.flush()
	}()
	c := collector{admission: admission{purpose: r.purpose, seen: map[uint64]sighting{}}, use: use}
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case b, more := <-found:
			if !more || !c.takeAll(b) {
				return errors.Join(append(c.problems, ctx.Err())...)
			}
		}
	}
}

type collector struct {
	admission
	use      func(*Raw) error
	problems []error
}

// takeAll reports whether to read on.
func (c *collector) takeAll(entries []entry) bool {
	for i := range entries {
		readOn, err := c.take(&entries[i])
		if err != nil {
			c.problems = append(c.problems, err)
		}
		if readOn && len(c.problems) == maxProblems {
			c.problems, readOn = append(c.problems, fmt.Errorf("stopped reading after %d problems", maxProblems)), false
		}
		if !readOn {
			return false
		}
	}
	return true
}

func (c *collector) take(e *entry) (readOn bool, _ error) {
	p, isNew := e.problem, false
	if p == nil {
		isNew, p = c.admit(&e.raw)
	}
	if p != nil {
		return !p.Final, p
	} else if !isNew {
		return true, nil
	}
	return true, c.use(&e.raw)
}

// admission holds the objects of a read to the limits, and to one for each identity.
type admission struct {
	purpose purpose
	seen    map[uint64]sighting
	files   []string
	census  census
}

func (a *admission) admit(raw *Raw) (isNew bool, _ *problem) {
	if nestsTooDeep(raw.text) {
		return false, manifest.TooDeep(raw.Line).In(raw.File)
	}
	if !a.purpose.needsIdentity() || raw.Name == "" {
		return true, a.census.add(a.purpose, raw)
	}
	if len(a.files) == 0 || a.files[len(a.files)-1] != raw.File {
		a.files = append(a.files, raw.File)
	}
	identity, this := raw.identity(), raw.sighting(len(a.files)-1)
	first, seen := a.seen[identity]
	switch other := (finding.Place{File: a.files[first.file], Line: int(first.line)}); {
	case !seen:
		a.seen[identity] = this
		return true, a.census.add(a.purpose, raw)
	// Two versions of one object. Without its UID they could be of two clusters, except in a dump.
	case a.purpose == forExports && (raw.dumped || this.uid != 0 && this.uid == first.uid && this.version != first.version):
		if raw.Newer = this.version > first.version; raw.Newer {
			a.seen[identity] = this
		}
		return raw.Newer, nil
	case first.equals(raw, other.File):
		return false, nil
	default:
		message := fmt.Sprintf("%s is a duplicate of the one at %s, with different content", raw, other.Position())
		return false, problemAt(raw.Line, message, "keep only one of them").In(raw.File)
	}
}
