package render

import (
	"slices"
	"strings"

	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/render/reach"
	"github.com/krm-harness/krm-harness/internal/text"
)

// standing is how far its surroundings make a dotted name a host's.
type standing int

const (
	// noHost is a key, a longer name, or an expression in a program.
	noHost standing = iota
	// maybeHost is a word in a text, a file's name, a mail address, or a name that may be public.
	maybeHost
	// asValue is a whole value, an element of a list, or a word of a command.
	asValue
	// asHost has .svc, a scheme or a port, or follows a word such as host.
	asHost
)

var (
	// hostWord matches the keys, flags and programs that take a host.
	hostWord = text.Pattern(`(?i)host|server|addr|url|uri\b|endpoint|upstream|backend|target|broker|peer|seed|proxy|_pass\b|` +
		`connect|dns|domain|service|svc|master|primary|replica|\b(nc|ping|curl|wget|dig|nslookup|telnet|ssh)\b|(^|\s)-h\b`)
	// podLabel is what may stand before the name of a headless Service: a pod's name, a variable, or an SRV record's port.
	podLabel = text.Pattern(`^(([a-z0-9-]+-\d+|_[a-z0-9-]+\._[a-z]+|\*)?\.)?$`)
	// authorityStart tells what stands before a URL's host from the start of a mail address.
	authorityStart = text.Pattern(`//(\S*@)?$`)
	keyEnd         = text.Pattern(`^(["']?\s*(=|:(\s|$))|["']:|[(\[])`)
	valueStart     = text.Pattern(`(^\s*(- )?|\S=|:-?\s*|[,\[]\s*|["')}])$`)
	valueEnd       = text.Pattern(`^\.?(\s*($|#)|["',}\]/:?]|\s+\d)`)
	statementEnd   = text.Pattern(`^\s*[;)]`)
)

func startsWithPort(s string) bool { return len(s) > 1 && s[0] == ':' && '0' <= s[1] && s[1] <= '9' }

// standingOf judges a name by the line that it is on, and by the field that holds the text.
func standingOf(n reach.Name, s string, f *manifest.Field) standing {
	const span = 80
	before, after := s[max(0, n.Start-span):n.Start], s[n.End:min(len(s), n.End+span)]
	before = reach.BlankEscapes(strings.NewReplacer(`\/`, "/", "%2F", "/", "%2f", "/", "%3A", ":", "%3a", ":", "%40", "@", `\n`,
		"\n").Replace(before))
	before = before[strings.LastIndexByte(before, '\n')+1:]
	after, _, _ = strings.Cut(strings.NewReplacer("%3A", ":", "%3a", ":", `\n`, "\n", `\"`, `"`).Replace(after), "\n")
	ownLabels := s[n.Start : n.NamespaceAt-len(n.Service)-1]
	inURL := authorityStart().MatchString(before) || startsWithPort(after) || strings.HasSuffix(before, "@") && strings.HasPrefix(after, "/")
	switch {
	case n.Certain || inURL && podLabel().MatchString(ownLabels):
		return asHost
	case inURL || strings.HasSuffix(before, "@"):
		return maybeHost
	case keyEnd().MatchString(after):
		return noHost
	case strings.HasSuffix(before, "/"):
		return maybeHost
	}
	isValue := valueStart().MatchString(before) && valueEnd().MatchString(after)
	named := hostWord().MatchString(before) || isValue && !strings.Contains(s, "\n") && hostWord().MatchString(labelOf(f))
	switch isCode := statementEnd().MatchString(after) && (strings.Contains(before, "= ") || strings.Contains(before, "(")); {
	case isCode && !isCommand(f):
		return noHost
	case named && podLabel().MatchString(ownLabels):
		return asHost
	case named:
		return maybeHost
	case !podLabel().MatchString(ownLabels):
		return noHost
	case isValue || isCommand(f) && !isCode && !strings.HasSuffix(before, "= "):
		return asValue
	}
	return maybeHost
}

func isCommand(f *manifest.Field) bool {
	return f.Parent().Key() == "command" || f.Parent().Key() == "args"
}

// labelOf returns what a field is called: its key, its variable's name, or the flag before it.
func labelOf(f *manifest.Field) string {
	switch parent := f.Parent(); {
	case f.Key() == "value":
		return parent.Get("name").String()
	case parent.IsList():
		if i := slices.Index(parent.Node().Content, f.Node()); i > 0 && strings.HasPrefix(parent.Index(i-1).String(), "-") {
			return parent.Index(i - 1).String()
		}
		return parent.Key()
	}
	return f.Key()
}
