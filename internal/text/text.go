// Package text holds the small helpers that messages are made with.
package text

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

// Suggest returns " (did you mean X?)" for the candidate nearest to word, or
// nothing when none is near. The first of equally near candidates wins.
func Suggest(word string, candidates []string) string {
	if nearest := Nearest(word, candidates); nearest != "" {
		return fmt.Sprintf(" (did you mean %q?)", nearest)
	}
	return ""
}

// Nearest returns the candidate that word is most likely a misspelling of, or "".
func Nearest(word string, candidates []string) string {
	const longest = 256
	if len(word) > longest {
		return ""
	}
	best, bestDistance := "", max(2, len(word)/3)+1
	for _, candidate := range candidates {
		a, b := strings.ToLower(word), strings.ToLower(candidate)
		d := Distance(a, b)
		if min(len(a), len(b)) > 2 && (strings.HasPrefix(a, b) || strings.HasPrefix(b, a)) {
			d = min(d, 2)
		}
		if d < bestDistance && d < len(b) {
			best, bestDistance = candidate, d
		}
	}
	return best
}

// Distance counts the slips between two words: a letter added, dropped or changed, or two neighbours swapped.
func Distance(a, b string) int {
	older, last, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		older, last, row = last, row, older
		row[0] = i + 1
		for j := range len(b) {
			changed := last[j]
			if a[i] != b[j] {
				changed++
			}
			row[j+1] = min(changed, row[j]+1, last[j+1]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}

// Count returns "1 pod" or "2 pods", for a noun with a regular plural.
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return strconv.Itoa(n) + " " + noun + "s"
}

// List joins the first few items and says how many more there are.
func List(items []string) string {
	const shown = 8
	if len(items) <= shown {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:shown], ", "), len(items)-shown)
}

// LogCommand matches what GitHub Actions, Azure Pipelines and TeamCity obey anywhere in a line of a log.
var LogCommand = regexp.MustCompile(`##([\w.]*\[)`)

// Printable escapes line breaks, terminal controls, direction marks and the commands
// of CI logs, so that text from an input cannot forge or hide a line of output.
func Printable(s string) string {
	var out strings.Builder
	for _, r := range s {
		if unicode.IsGraphic(r) {
			out.WriteRune(r)
			continue
		}
		quoted := strconv.QuoteRune(r)
		out.WriteString(quoted[1 : len(quoted)-1])
	}
	escaped := LogCommand.ReplaceAllString(out.String(), `#\#$1`)
	// GitHub Actions also obeys a line whose first word starts with two colons.
	if strings.HasPrefix(strings.TrimSpace(escaped), "::") {
		return strings.Replace(escaped, "::", `\::`, 1)
	}
	return escaped
}
