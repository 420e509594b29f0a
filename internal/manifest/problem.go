package manifest

import (
	"fmt"

	"github.com/krm-harness/krm-harness/internal/finding"
)

// The limits on one object.
const (
	MaxObjectBytes = 16 << 20
	MaxDepth       = 200
	maxAliasGrowth = 100
)

// TooDeep is the problem of passing MaxDepth.
func TooDeep(line int) *finding.Problem {
	return finding.LimitPassed(line, fmt.Sprintf("nesting is deeper than the limit of %d levels", MaxDepth), "flatten the value")
}

// DuplicateKey does not name a key that may be in a Secret, where a slip can turn a value into one.
func DuplicateKey(line int, key string, inSecret bool, firstLine int) *finding.Problem {
	message, fix := fmt.Sprintf("duplicate key %.100q", key), "keep one of them"
	if key == "apiVersion" || key == "kind" {
		fix += ", or put a line with --- between YAML objects"
	} else if inSecret {
		message = "duplicate key"
	}
	if firstLine > 0 {
		message += fmt.Sprintf(", first on line %d", firstLine)
	}
	return finding.ProblemAt(line, message, fix)
}

// MaySecret reports whether a top-level field of an object may be a Secret's. The kind may not be known yet.
func MaySecret(kind, field string) bool {
	return kind == "Secret" || kind == "" && (field == "data" || field == "stringData")
}

// NotUTF8 is the problem of text in another encoding.
func NotUTF8(line int) *finding.Problem {
	return finding.ProblemAt(line, "has bytes that are not valid UTF-8", "save the file as UTF-8")
}
