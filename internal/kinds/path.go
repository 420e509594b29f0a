package kinds

import (
	"regexp"
	"strings"
	"sync"
)

// Step is one part of a path in an entry.
type Step struct {
	// Key is a mapping's key, in which * stands for any text. With Items, it is the key that an item must have Value at.
	Key, Value string
	// Items is set for the items of a list.
	Items bool
}

var stepPattern = regexp.MustCompile(`\[[^\[\]]*\]|[^.\[\]]+`)

var parsedPaths sync.Map

// Steps returns the parts of a path.
func Steps(path string) []Step {
	if steps, ok := parsedPaths.Load(path); ok {
		return steps.([]Step)
	}
	var steps []Step
	for _, part := range stepPattern.FindAllString(path, -1) {
		key, value, filtered := strings.Cut(strings.Trim(part, "[]"), "=")
		steps = append(steps, Step{Key: key, Value: value, Items: filtered || key == ""})
	}
	parsedPaths.Store(path, steps)
	return steps
}

// Takes reports whether the step takes a mapping's key.
func (s Step) Takes(key string) bool {
	parts := strings.Split(s.Key, "*")
	rest, ok := strings.CutPrefix(key, parts[0])
	if len(parts) == 1 {
		return ok && rest == ""
	}
	for _, part := range parts[1 : len(parts)-1] {
		_, after, found := strings.Cut(rest, part)
		rest, ok = after, ok && found
	}
	return ok && strings.HasSuffix(rest, parts[len(parts)-1])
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
