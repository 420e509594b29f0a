package finding

import (
	"errors"
	"fmt"
	"io/fs"
	"syscall"

	"github.com/krm-harness/krm-harness/internal/text"
)

// Problem is one reason why input cannot be used at all. It never quotes a value,
// since any value may be a secret.
type Problem struct {
	File         string
	Line         int
	Message, Fix string
	// Final ends the whole read: a limit has been passed.
	Final bool
	cause error
}

// ProblemAt returns a problem on a line of a file that In has yet to name.
func ProblemAt(line int, message, fix string) *Problem {
	return &Problem{Line: line, Message: message, Fix: fix}
}

// LimitPassed returns a problem that ends the whole read.
func LimitPassed(line int, message, fix string) *Problem {
	return &Problem{Line: line, Message: message, Fix: fix, Final: true}
}

// In returns the problem with its file set.
func (p *Problem) In(file string) *Problem {
	p.File = file
	return p
}

func (p *Problem) Error() string {
	where := Place{File: p.File, Line: p.Line}.Position()
	if where == "" && p.Line > 0 {
		where = fmt.Sprintf("line %d", p.Line)
	}
	if where != "" {
		where += ": "
	}
	return text.Printable(where + p.Message + ": " + p.Fix)
}

func (p *Problem) Unwrap() error { return p.cause }

// Unreadable words an error of the file system.
func Unreadable(err error) *Problem {
	if p, ok := errors.AsType[*Problem](err); ok {
		return p
	}
	p := &Problem{Message: "cannot be read", Fix: "export or copy the file again", cause: err}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		p.Message, p.Fix = "no such file or directory", "check the path"
	case errors.Is(err, fs.ErrPermission):
		p.Message, p.Fix = "permission denied", "make it readable"
	case errors.Is(err, syscall.ELOOP):
		p.Message, p.Fix = "is a symbolic link that leads back to itself", "remove or correct the link"
	default:
		p.Message += " (" + err.Error() + ")"
	}
	return p
}
