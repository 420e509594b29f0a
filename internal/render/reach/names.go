package reach

import (
	"iter"
	"strings"

	"github.com/krm-harness/krm-harness/internal/text"
)

// Name is a word of a text that may be a host's name.
type Name struct {
	// Text is the name as it is written, from Start to End.
	Text       string
	Start, End int
	// Service and Namespace are what a cluster's DNS would make of it: the last two labels, or the two before svc.
	// web.shop.example.com is no name of web in shop. Both are empty if the name has no dot.
	Service, Namespace string
	// NamespaceAt is where Namespace starts in the text.
	NamespaceAt int
	// Certain is set when .svc follows the namespace.
	Certain bool
}

// escapeInText matches what separates words in a quoted string or a URL, and ends in a letter or a digit.
var escapeInText = text.Pattern(`\\[nrt]|\\u00[0-9a-fA-F]{2}|%[23][0-9a-fA-F]|%40`)

// BlankEscapes replaces escapes with spaces. It keeps the text's length, so that positions in it stay valid.
func BlankEscapes(s string) string {
	if !strings.ContainsAny(s, `\%`) {
		return s
	}
	return escapeInText().ReplaceAllStringFunc(s, func(escape string) string { return strings.Repeat(" ", len(escape)) })
}

func isHostByte(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '-' || c == '_' || c == '.'
}

// Names finds the names in a text. A * is a name, or a name's first label.
func Names(s string) iter.Seq[Name] {
	s = BlankEscapes(s)
	return func(yield func(Name) bool) {
		for start, end := 0, 0; start < len(s); start = end {
			end = start + 1
			if s[start] == '*' && end < len(s) && s[end] != '.' && isHostByte(s[end]) || s[start] != '*' && !isHostByte(s[start]) {
				continue
			}
			for end < len(s) && isHostByte(s[end]) {
				end++
			}
			// The hyphen in ${HOST:-web.shop} is no part of the name.
			word := strings.TrimLeft(s[start:end], "-")
			if text := strings.TrimRight(word, "."); text != "" && !yield(newName(text, end-len(word))) {
				return
			}
		}
	}
}

func newName(text string, start int) Name {
	n := Name{Text: text, Start: start, End: start + len(text)}
	if i := strings.LastIndex(text, ".svc."); strings.HasSuffix(text, ".svc") {
		text, n.Certain = strings.TrimSuffix(text, ".svc"), true
	} else if i >= 0 {
		text, n.Certain = text[:i], true
	}
	if dot := strings.LastIndexByte(text, '.'); dot >= 0 {
		n.Service, n.Namespace, n.NamespaceAt = text[strings.LastIndexByte(text[:dot], '.')+1:dot], text[dot+1:], start+dot+1
	}
	return n
}

// In returns the name with another namespace.
func (n Name) In(namespace string) string {
	at := n.NamespaceAt - n.Start
	return n.Text[:at] + namespace + n.Text[at+len(n.Namespace):]
}

// ReplaceNames returns a text with each name replaced by what a function makes of it.
func ReplaceNames(s string, replace func(Name) string) string {
	var out strings.Builder
	copied := 0
	for n := range Names(s) {
		if text := replace(n); text != n.Text {
			out.WriteString(s[copied:n.Start] + text)
			copied = n.End
		}
	}
	if copied == 0 {
		return s
	}
	return out.String() + s[copied:]
}
