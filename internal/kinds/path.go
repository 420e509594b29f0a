package kinds

import (
	"regexp"
	"strings"
	"sync"
)

// Step is one part of a path. The table of kinds, findings and --set all write keys with dots between, and brackets.
type Step struct {
	// Key is a mapping's key, in which * stands for any text, or a list's index. With Items, it is the key that an item must have Value at.
	Key, Value string
	// Items is set for the items of a list, and Bracketed for any step in brackets.
	Items, Bracketed bool
}

// CutStep returns the first step of a path, and the rest. A malformed step has no Key.
func CutStep(path string) (step Step, rest string) {
	path = strings.TrimPrefix(path, ".")
	if inside, ok := strings.CutPrefix(path, "["); ok {
		if inside, rest, ok = strings.Cut(inside, "]"); !ok {
			return Step{}, ""
		}
		key, value, filtered := strings.Cut(inside, "=")
		return Step{Key: key, Value: value, Items: filtered || key == "", Bracketed: true}, rest
	}
	if end := strings.IndexAny(path, ".["); end >= 0 {
		path, rest = path[:end], path[end:]
	}
	return Step{Key: path}, rest
}

// Glob reports whether a key matches a pattern in which * stands for any text.
func Glob(pattern, key string) bool {
	part, pattern, wild := strings.Cut(pattern, "*")
	key, ok := strings.CutPrefix(key, part)
	if !wild {
		return ok && key == ""
	}
	for ok {
		if part, pattern, wild = strings.Cut(pattern, "*"); !wild {
			return strings.HasSuffix(key, part)
		}
		_, key, ok = strings.Cut(key, part)
	}
	return false
}

var compiled sync.Map

// Regexp returns an entry's regular expression, which has been validated.
func Regexp(expression string) *regexp.Regexp {
	re, ok := compiled.Load(expression)
	if !ok {
		re, _ = compiled.LoadOrStore(expression, regexp.MustCompile(expression))
	}
	return re.(*regexp.Regexp)
}
