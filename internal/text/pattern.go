package text

import (
	"regexp"
	"sync"
)

// Pattern is regexp.MustCompile, put off until the first use. It is for a large
// expression that few commands need, which would slow the start of them all.
func Pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}
