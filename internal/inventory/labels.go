package inventory

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// separators cannot occur in a valid label or in the name of a resource.
const separators = ",="

// Labels is a set of labels written as KEY=VALUE,KEY=VALUE. It takes a fraction
// of a map's memory, and selectors can match it as it is.
type Labels string

func joinLabels(set map[string]string) (string, error) {
	// This runs for every pod of an export, so it allocates once.
	keys, size := make([]string, 0, 32), 0
	for key, value := range set {
		keys, size = append(keys, key), size+len(key)+len(value)+len(separators)
	}
	slices.Sort(keys)
	var out strings.Builder
	out.Grow(size)
	for i, key := range keys {
		value := set[key]
		if key == "" || hasSeparator(key) || hasSeparator(value) {
			return "", fmt.Errorf("metadata.labels: the label %q is not valid: take the comma or the = out of its key and value", key)
		}
		if i > 0 {
			out.WriteByte(',')
		}
		out.WriteString(key)
		out.WriteByte('=')
		out.WriteString(value)
	}
	return out.String(), nil
}

func hasSeparator(s string) bool { return strings.Contains(s, ",") || strings.Contains(s, "=") }

func (l Labels) all(yield func(key, value string) bool) {
	for rest := string(l); rest != ""; {
		var pair string
		pair, rest, _ = strings.Cut(rest, ",")
		if key, value, _ := strings.Cut(pair, "="); !yield(key, value) {
			return
		}
	}
}

// check holds labels from an Inventory object, which somebody may have edited, to their form.
func (l Labels) check() error {
	for pair := range strings.SplitSeq(string(l), ",") {
		if l != "" && (strings.Count(pair, "=") != 1 || pair[0] == '=' || pair[0] == ' ') {
			return fmt.Errorf("labels: %q is not KEY=VALUE", pair)
		}
	}
	return nil
}

// Lookup returns a label's value, and whether it is set.
func (l Labels) Lookup(key string) (string, bool) {
	for k, value := range l.all {
		if k == key {
			return value, true
		}
	}
	return "", false
}

// Has reports whether a label is set.
func (l Labels) Has(key string) bool {
	_, ok := l.Lookup(key)
	return ok
}

// Get returns a label's value, or "".
func (l Labels) Get(key string) string {
	value, _ := l.Lookup(key)
	return value
}

// Map returns the labels as a new map.
func (l Labels) Map() map[string]string { return maps.Collect(l.all) }
