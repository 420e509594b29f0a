package redact

import "strings"

// Shows reports whether text may have had a password taken out of it.
func Shows(text string) bool { return strings.Contains(text, hidden) }
