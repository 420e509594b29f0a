// Package redact keeps Secret values and the passwords in URLs out of exports and reports.
package redact

import (
	"regexp"
	"strings"
)

const hidden = "***"

var (
	// A user name may hold an @, and people leave @ and / unescaped in passwords.
	userInfo = regexp.MustCompile(`^([^\s"/:]*:)([^\s"]*)@`)
	// In registry:5000/app@sha256 and host:80/?mail=a@b, what follows the colon is a port.
	portThenPath  = regexp.MustCompile(`^[0-9]{1,5}\\?[/,]`)
	schemeEnd     = regexp.MustCompile(`:\\?/\\?/`)
	passwordParam = regexp.MustCompile(`(?i)([?&;](?:ssl)?(?:password|passwd|pwd)=)[^\s"&;]+`)
	// Git hosts take a token in place of the user's name. No person's name is that long.
	tokenAsUser = regexp.MustCompile(`^[\w-]{20,}((?::|:x-oauth-basic)?@)`)
)

// otherForms are connection strings with no ://. The password is between the two groups.
var otherForms = []struct {
	sign    string
	pattern *regexp.Regexp
}{
	{"@tcp(", regexp.MustCompile(`((?:^|[\s"'=])[\w.-]+:)[^\s"/][^\s"]*(@tcp\()`)},
	{"@unix(", regexp.MustCompile(`((?:^|[\s"'=])[\w.-]+:)[^\s"/][^\s"]*(@unix\()`)},
	{"jdbc:oracle:", regexp.MustCompile(`(jdbc:oracle:\w+:[^\s"/@]+/)[^\s@]+(@)`)},
	{"%40", regexp.MustCompile(`(?i)(%3A%2F%2F[\w.-]*%3A)[^\s"&]+(%40)`)},
}

// URLs hides the password of every URL in text, whether it stands before the
// host or in the query. It leaves the rest as it is, because an export is
// compared with manifests afterwards.
func URLs(text string) string {
	for _, form := range otherForms {
		if strings.Contains(text, form.sign) {
			text = form.pattern.ReplaceAllString(text, "${1}"+hidden+"${2}")
		}
	}
	if !strings.Contains(text, "/") {
		return text
	}
	starts := schemeEnd.FindAllStringIndex(text, -1)
	if starts == nil {
		return text
	}
	var out strings.Builder
	out.WriteString(text[:starts[0][1]])
	for i, start := range starts {
		end := len(text)
		if i+1 < len(starts) {
			end = starts[i+1][1]
		}
		rest := text[start[1]:end]
		if scheme := text[:start[0]]; strings.HasSuffix(scheme, "https") || strings.HasSuffix(scheme, "http") {
			rest = tokenAsUser.ReplaceAllString(rest, hidden+"${1}")
		}
		out.WriteString(afterScheme(rest))
	}
	return out.String()
}

func afterScheme(rest string) string {
	if match := userInfo.FindStringSubmatch(rest); match != nil && match[2] != "" && !portThenPath.MatchString(match[2]) &&
		!strings.HasPrefix(rest, "[") {
		rest = match[1] + hidden + "@" + rest[len(match[0]):]
	}
	return passwordParam.ReplaceAllString(rest, "${1}"+hidden)
}
