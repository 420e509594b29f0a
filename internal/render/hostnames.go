package render

import (
	"iter"
	"regexp"
	"strings"

	"github.com/krm-harness/krm-harness/internal/manifest"
)

// host is a dotted name in a text that may be SERVICE.NAMESPACE.
type host struct {
	origin
	// start and end bound the whole name, and at is where its namespace starts.
	start, at, end int
	// certain is set when .svc follows the namespace.
	certain bool
	// inPath is set when the name is a step of a path, as in /etc/web.shop/conf.
	inPath bool
}

// escapeInText matches what separates words in a quoted string or a URL, and ends in a letter or a digit.
var escapeInText = regexp.MustCompile(`\\[nrt]|\\u00[0-9a-fA-F]{2}|%[23][0-9a-fA-F]|%40`)

// blankEscapes keeps the text's length, so that positions in it stay valid.
func blankEscapes(s string) string {
	if !strings.ContainsAny(s, `\%`) {
		return s
	}
	return escapeInText.ReplaceAllStringFunc(s, func(escape string) string { return strings.Repeat(" ", len(escape)) })
}

func isHostByte(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '-' || c == '_' || c == '.'
}

// hosts finds the dotted names in a text whose namespace would be their last
// label or the one before svc. web.shop.example.com is no name of web in shop.
func hosts(s string) iter.Seq[host] {
	s = blankEscapes(s)
	return func(yield func(host) bool) {
		for start, end := 0, 0; start < len(s); start = end + 1 {
			for end = start; end < len(s) && isHostByte(s[end]); {
				end++
			}
			// The hyphen in ${HOST:-web.shop} is no part of the name.
			name := strings.TrimLeft(s[start:end], "-")
			h := host{start: end - len(name)}
			name = strings.TrimRight(name, ".")
			h.end = h.start + len(name)
			if i := strings.LastIndex(name+".", ".svc."); i >= 0 {
				name, h.certain = name[:i], true
			}
			dot := strings.LastIndexByte(name, '.')
			if dot < 0 {
				continue
			}
			h.name, h.namespace, h.at = name[strings.LastIndexByte(name[:dot], '.')+1:dot], name[dot+1:], h.start+dot+1
			before := s[:h.start]
			h.inPath = !h.certain && strings.HasSuffix(before, "/") && !strings.HasSuffix(before, "//") && !strings.HasSuffix(before, `\/\/`) &&
				!startsWithPort(s[h.end:])
			if !yield(h) {
				return
			}
		}
	}
}

func startsWithPort(s string) bool { return len(s) > 1 && s[0] == ':' && '0' <= s[1] && s[1] <= '9' }

// moveHostnames points the names of moved Services in a text at the run's
// namespace. A file's name stays, since the key or mount that gives it does.
func moveHostnames(cfg config, f *manifest.Field, services map[origin]string) {
	var out strings.Builder
	s, copied := f.String(), 0
	for h := range hosts(s) {
		if services[h.origin] != "" && !h.inPath {
			out.WriteString(s[copied:h.at] + cfg.Spec.Namespace)
			copied = h.at + len(h.namespace)
		}
	}
	if copied > 0 {
		f.SetString(out.String() + s[copied:])
	}
}
