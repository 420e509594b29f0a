package render

import (
	"fmt"
	"iter"
	"regexp"
	"strings"

	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/manifest"
)

// host is a dotted name in a text that may be SERVICE.NAMESPACE.
type host struct {
	origin
	// start and end bound the whole name, and at is where its namespace starts.
	start, at, end int
	// certain is set when .svc follows the namespace.
	certain bool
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
			if !yield(h) {
				return
			}
		}
	}
}

func startsWithPort(s string) bool { return len(s) > 1 && s[0] == ':' && '0' <= s[1] && s[1] <= '9' }

// textsOf returns the values of a ConfigMap, or the variables, commands and arguments of an item's containers.
func textsOf(it *item) (texts []*manifest.Field) {
	if it.Is("ConfigMap") {
		return it.Get("data").Entries()
	}
	var containers []*manifest.Field
	if template := it.Template(); template != nil {
		containers = manifest.Containers(template)
	} else if it.SignOfPods() != nil {
		containers, texts = it.Get().Select("spec.**.*ontainers[]"), it.Get().Select("spec.env[].value")
	}
	for _, container := range containers {
		texts = append(texts, container.Select("env[].value")...)
		// Probes and lifecycle hooks have commands too.
		container.Walk(func(f *manifest.Field) {
			if f.Key() == "command" || f.Key() == "args" {
				texts = append(texts, f.Items()...)
			}
		})
	}
	return texts
}

// moveHostnames points the names of moved Services in a text at the run's namespace, where they stand as hosts.
func moveHostnames(f *manifest.Field, services map[origin]string, to string, out *findings) {
	var moved strings.Builder
	s, copied := f.String(), 0
	for h := range hosts(s) {
		if services[h.origin] != "" && h.namespace != to && h.standingIn(s, f) >= asValue {
			out.add(finding.ReferenceRewritten, f, fmt.Sprintf("%[1]s.%[2]s is now %[1]s.%[3]s", h.name, h.namespace, to), "")
			moved.WriteString(s[copied:h.at] + to)
			copied = h.at + len(h.namespace)
		}
	}
	if copied > 0 {
		f.SetString(moved.String() + s[copied:])
	}
}
