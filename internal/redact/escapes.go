package redact

import (
	"encoding/json"
	"html"
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

// An escaping is one way in which programs write special characters. Each library chooses for itself which
// characters to escape, so the text is unescaped, and no value is escaped.
type escaping struct {
	pattern *regexp.Regexp
	undo    func(escape string) string
}

var escapings = []escaping{
	{regexp.MustCompile(`(?:\\u[[:xdigit:]]{4})+|\\U[[:xdigit:]]{8}|\\x[[:xdigit:]]{2}|\\[0-3][0-7]{2}|\\.`), unbackslash},
	{regexp.MustCompile(`%[[:xdigit:]]{2}`), unpercent},
	{regexp.MustCompile(`%[[:xdigit:]]{2}|\+`), unpercent},
	{regexp.MustCompile(`&#?\w+;`), html.UnescapeString},
	// A quote inside quotes, as a shell, YAML, SQL or CSV writes it.
	{regexp.MustCompile(`'\\''|'"'"'|''`), func(string) string { return "'" }},
	{regexp.MustCompile(`""`), func(string) string { return `"` }},
}

func unbackslash(escape string) (plain string) {
	if json.Unmarshal([]byte(`"`+escape+`"`), &plain) == nil {
		return plain
	} else if plain, err := strconv.Unquote(`"` + escape + `"`); err == nil {
		return plain
	}
	return escape[1:]
}

func unpercent(escape string) string {
	plain, _ := url.QueryUnescape(escape) // the pattern matches only what is valid
	return plain
}

// inEveryForm returns what find finds in a text as it is, and with up to two escapings undone, as for a URL in JSON.
func inEveryForm(text string, depth int, find func(string) []span) []span {
	found := find(text)
	if depth == 2 {
		return found
	}
	for _, e := range escapings {
		if plain, origins := e.unescape(text); origins != nil {
			for _, at := range inEveryForm(plain, depth+1, find) {
				found = append(found, span{origins[at.start].start, origins[at.end-1].end})
			}
		}
	}
	return found
}

// unescape also returns where in the text each byte of the result came from. That is nil if the text has no escape.
func (e escaping) unescape(text string) (_ string, origins []span) {
	escapes := e.pattern.FindAllStringIndex(text, -1)
	if escapes == nil {
		return text, nil
	}
	var plain strings.Builder
	done := 0
	copyUpTo := func(end int) {
		for plain.WriteString(text[done:end]); done < end; done++ {
			origins = append(origins, span{done, done + 1})
		}
	}
	for _, at := range escapes {
		copyUpTo(at[0])
		for plain.WriteString(e.undo(text[at[0]:at[1]])); len(origins) < plain.Len(); {
			origins = append(origins, span{at[0], at[1]})
		}
		done = at[1]
	}
	copyUpTo(len(text))
	return plain.String(), origins
}
