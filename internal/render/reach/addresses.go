package reach

import (
	"cmp"
	"net"
	"net/netip"
	"net/url"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/krm-harness/krm-harness/internal/text"
)

// Address is the part of a URL or of a HOST:PORT that says where a call goes. It holds no user, password, path or query.
type Address struct {
	Name
	// Scheme or Port may be empty.
	Scheme, Port string
	// IP is valid if the host is one.
	IP netip.Addr
}

// String returns the address as it was written.
func (a Address) String() string {
	host := strings.TrimSuffix(net.JoinHostPort(a.Text, a.Port), ":")
	if a.Scheme == "" {
		return host
	}
	return a.Scheme + "://" + host
}

// userInfo takes all up to the last @, since people leave any separator unescaped in a password.
var userInfo = text.Pattern(`://[^\s"]*@`)

// Addresses returns the URLs and the words of the form HOST:PORT in a text.
func Addresses(text string) (addresses []Address) {
	if !strings.Contains(text, ":") {
		return nil
	}
	text = userInfo().ReplaceAllString(strings.NewReplacer(`\/`, "/", `\n`, " ").Replace(withoutComments(text)), "://")
	text = strings.ReplaceAll(text, ":-", " ") // a shell's default value
	isSeparator := func(c rune) bool { return unicode.IsSpace(c) || strings.ContainsRune("\"'`,;=<>()|\\", c) }
	for word := range strings.FieldsFuncSeq(text, isSeparator) {
		if a, ok := parseAddress(word); ok && (a.Scheme != "" || a.Namespace != "" || a.IP.IsValid() || word == strings.TrimSpace(text)) {
			addresses = append(addresses, a)
		}
	}
	return addresses
}

func parseAddress(word string) (Address, bool) {
	if !strings.Contains(word, ":") {
		return Address{}, false
	}
	scheme, rest, isURL := strings.Cut(word, "://")
	if !isURL {
		scheme, rest = "", word
	}
	// The scheme of jdbc:mysql:// is mysql, and brackets are a list's unless they hold an IPv6 address.
	scheme = strings.TrimLeft(scheme[strings.LastIndexByte(scheme, ':')+1:], "[{")
	if rest, _, _ = strings.Cut(rest, "/"); !strings.Contains(rest, "]:") && !strings.Contains(rest, "::") {
		rest = strings.Trim(rest, "[]{}")
	}
	u, err := url.Parse("//" + rest[strings.LastIndexByte(rest, '@')+1:])
	if err != nil || !isURL && u.Port() == "" {
		return Address{}, false
	}
	a := Address{Name: newName(strings.TrimSuffix(strings.ToLower(u.Hostname()), "."), 0), Scheme: scheme, Port: u.Port()}
	a.IP, _ = netip.ParseAddr(a.Text)
	// A time or a version ends in a number, and no name does.
	isName := validation.IsDNS1123Subdomain(a.Text) == nil && strings.ContainsFunc(cmp.Or(a.Namespace, a.Text), unicode.IsLetter)
	return a, a.IP.IsValid() || isName
}

// Leaves reports whether a call to an address would leave the run.
func (r *Run) Leaves(a Address) bool {
	if a.Namespace == "" && !a.IP.IsValid() {
		return a.Text != "localhost" && !r.hasService(a.Text)
	}
	return !a.IP.IsLoopback() && !a.IP.IsUnspecified() && (a.IP.IsValid() || r.isOutsideHost(a.Name))
}
