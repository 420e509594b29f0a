package model

import (
	"fmt"

	"github.com/krm-harness/krm-harness/internal/admission"
	"github.com/krm-harness/krm-harness/internal/manifest"
)

// Problem is one reason for a verdict, with what would remove it.
type Problem struct {
	// Object is nil for a problem of the whole run.
	Object       *manifest.Object
	Message, Fix string
}

func (p Problem) String() string {
	if p.Object == nil {
		return p.Message
	}
	return p.Object.String() + ": " + p.Message
}

// Notes are what a verdict rests on besides the numbers: refusals, assumptions, and what is not modelled.
type Notes []admission.Note

func (n *Notes) add(effect admission.Effect, o *manifest.Object, message, fix string) {
	note := admission.Note{Effect: effect, Object: o, Message: message, Fix: fix}
	if len(*n) == 0 || (*n)[len(*n)-1] != note {
		*n = append(*n, note)
	}
}

// Refuse notes that some pods cannot run, whatever the nodes are like.
func (n *Notes) Refuse(o *manifest.Object, message, fix string) {
	n.add(admission.Refused, o, message, fix)
}

// MayFail notes something that is not modelled, and can overturn any verdict but does-not-fit.
func (n *Notes) MayFail(o *manifest.Object, message, fix string) {
	n.add(admission.MayFail, o, message, fix)
}

// MayDiffer notes something that is not modelled, and can overturn does-not-fit too.
func (n *Notes) MayDiffer(o *manifest.Object, message, fix string) {
	n.add(admission.MayDiffer, o, message, fix)
}

// Assume notes what is taken to be true.
func (n *Notes) Assume(format string, args ...any) {
	n.add(admission.Assumed, nil, fmt.Sprintf(format, args...), "")
}
