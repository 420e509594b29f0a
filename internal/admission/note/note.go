// Package note holds what a verdict rests on besides the numbers: refusals, assumptions, and the catalogue of doubts.
package note

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/krm-harness/krm-harness/internal/manifest"
)

// Effect is what a note means for a verdict.
type Effect int

// The effects.
const (
	// Refused means that the pods will not run.
	Refused Effect = iota
	// MayFail can overturn any verdict but does-not-fit.
	MayFail
	// MayDiffer can overturn does-not-fit too.
	MayDiffer
	// MayEase can overturn every verdict but fits.
	MayEase
	// Assumed is taken to be true.
	Assumed
)

// Problem is one reason for a verdict, with what would remove it.
type Problem struct {
	// Object is nil for an assumption, and for a problem of all the workloads.
	Object       *manifest.Object
	Message, Fix string
}

func (p Problem) String() string {
	if p.Object == nil {
		return p.Message
	}
	return p.Object.String() + ": " + p.Message
}

// Note is a problem and its effect.
type Note struct {
	Effect Effect
	Problem
	// Doubt is nil for a plain refusal or assumption.
	Doubt *Doubt
	// Routine marks an assumption that is made of most proofs, or says only that nothing applies.
	Routine bool
	// TakesRoom marks a refusal by the kubelet, whose pods get a node and never start.
	TakesRoom bool
	// Namespace, if set, holds a note that has no object to the workloads there.
	Namespace string
}

// List gathers notes.
type List []Note

// Refuse notes that some pods cannot run, whatever the nodes are like.
func (l *List) Refuse(o *manifest.Object, message, fix string) {
	*l = append(*l, Note{Effect: Refused, Problem: Problem{o, message, fix}})
}

// Stall notes that some pods get a node, and never start.
func (l *List) Stall(o *manifest.Object, message, fix string) {
	*l = append(*l, Note{Effect: Refused, Problem: Problem{o, "its pods never start: " + message, fix}, TakesRoom: true})
}

// Assume notes what is taken to be true.
func (l *List) Assume(format string, args ...any) {
	*l = append(*l, Note{Effect: Assumed, Problem: Problem{Message: fmt.Sprintf(format, args...)}})
}

// AssumeRoutine is Assume for what a short report leaves out.
func (l *List) AssumeRoutine(format string, args ...any) {
	l.Assume(format, args...)
	(*l)[len(*l)-1].Routine = true
}

// Doubt notes a doubt with its usual effect. The values are for its blanks, in the order in which each first appears.
func (l *List) Doubt(d *Doubt, o *manifest.Object, values ...any) {
	l.DoubtAs(d.Effect, d, o, values...)
}

// DoubtAs is Doubt where more is known of what the doubt can do.
func (l *List) DoubtAs(effect Effect, d *Doubt, o *manifest.Object, values ...any) {
	n := *d.About(o, values...)
	if n.Effect = effect; len(*l) == 0 || (*l)[len(*l)-1] != n {
		*l = append(*l, n)
	}
}

// About returns the note that Doubt would add.
func (d *Doubt) About(o *manifest.Object, values ...any) *Note {
	var pairs []string
	for i, name := range d.Blanks() {
		pairs = append(pairs, name, fmt.Sprint(values[i]))
	}
	fill := strings.NewReplacer(pairs...).Replace
	return &Note{Effect: d.Effect, Problem: Problem{o, fill(d.Message), fill(d.Fix)}, Doubt: d}
}

// With returns the notes that have one of some effects, each once.
func (l List) With(effects ...Effect) (notes List) {
	seen := map[Note]bool{}
	for _, n := range l {
		if slices.Contains(effects, n.Effect) && !seen[n] {
			seen[n], notes = true, append(notes, n)
		}
	}
	return notes
}

// Doubt is one thing that the proof does not model or cannot see. Its message and its fix have blanks, such as {node}.
type Doubt struct {
	ID           string
	Effect       Effect
	Message, Fix string
}

var blank = regexp.MustCompile(`\{[a-z]+\}`)

// Blanks returns the names of its blanks, each once.
func (d *Doubt) Blanks() (names []string) {
	for _, name := range blank.FindAllString(d.Message+d.Fix, -1) {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// Catalogue has every doubt.
var Catalogue []*Doubt

func define(effect Effect, id, message, fix string) *Doubt {
	Catalogue = append(Catalogue, &Doubt{id, effect, message, fix})
	return Catalogue[len(Catalogue)-1]
}
