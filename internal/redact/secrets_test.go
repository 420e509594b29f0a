package redact_test

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"html"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/krm-harness/krm-harness/internal/redact"
	"github.com/krm-harness/krm-harness/internal/testutil"
)

func jsonString(value string) string {
	written, _ := json.Marshal(value) // a string always marshals
	return string(written)
}

func inBase64(value string) string { return base64.StdEncoding.EncodeToString([]byte(value)) }

func inURL(password string) string {
	return (&url.URL{Scheme: "postgres", User: url.UserPassword("app", password), Host: "db:5432", Path: "/app"}).String()
}

func singleQuoted(value string) string { return "'" + strings.ReplaceAll(value, "'", "''") + "'" }

// holders are the ways in which a Secret holds a password.
var holders = map[string]func(string) string{
	"alone":            func(p string) string { return p },
	"with a newline":   func(p string) string { return p + "\n" },
	"a URL":            inURL,
	"a query":          func(p string) string { return "https://db/app?user=a&x=" + url.QueryEscape(p) + "&tls=on" },
	"JSON":             func(p string) string { return `{"db": {"list": [1, ` + jsonString(p) + `]}}` },
	"YAML":             func(p string) string { return "a: 1\n---\ndb:\n  x: " + singleQuoted(p) + " # ours\n" },
	"a YAML block":     func(p string) string { return "x: |\n  " + p + "\ny: 1\n" },
	"a URL in YAML":    func(p string) string { return "dsn: " + jsonString(inURL(p)) + "\n" },
	"JSON in JSON":     func(p string) string { return `{"a":` + jsonString(`{"b":`+jsonString(p)+`}`) + `}` },
	"KEY=VALUE":        func(p string) string { return "A=1\r\nX=" + p + "\r\nB=2\r\n" },
	"a quoted setting": func(p string) string { return "[db]\nx = " + strconv.Quote(p) + " # ours\n" },
	"libpq's pairs":    func(p string) string { return "host=db x=" + singleQuoted(p) + " port=5432" },
	"XML":              func(p string) string { return "<server><x>" + html.EscapeString(p) + "</x></server>" },
	"base64 in JSON":   func(p string) string { return `{"auths":{"r":{"auth":"` + inBase64("x="+p) + `"}}}` },
}

// printers are the ways in which a program prints it.
var printers = map[string]func(string) string{
	"as it is":        func(p string) string { return p },
	"JSON":            jsonString,
	"JSON twice":      func(p string) string { return jsonString(jsonString(p)) },
	"PHP's JSON":      func(p string) string { return strings.ReplaceAll(jsonString(p), "/", `\/`) },
	"quoted in ASCII": strconv.QuoteToASCII,
	"a query":         url.QueryEscape,
	"a path":          url.PathEscape,
	"a query in JSON": func(p string) string { return jsonString(url.PathEscape(p)) },
	"HTML":            html.EscapeString,
	"a shell's trace": func(p string) string { return "'" + strings.ReplaceAll(p, "'", `'\''`) + "'" },
	"SQL":             singleQuoted,
	"base64":          inBase64,
	"a Basic header":  func(p string) string { return inBase64("user:" + p) },
	"hex":             func(p string) string { return hex.EncodeToString([]byte(p)) },
}

const first, last = "Zq7kXw3", "Vj9mTr5"

func plant(t *rapid.T) string {
	return first + rapid.StringOfN(rapid.RuneFrom([]rune(`a1 "'\/@:%&<>+=#;,?é😀`)), 0, 6, -1).Draw(t, "middle") + last
}

// leaks reports whether a text holds either end of a planted secret.
func leaks(text string) bool {
	return testutil.Leaks(text, first) || testutil.Leaks(text, last) || strings.Contains(text, hex.EncodeToString([]byte(last)))
}

func TestASecretIsHiddenHoweverItIsHeldAndPrinted(t *testing.T) {
	testutil.Property(t, func(t *rapid.T) {
		planted := plant(t)
		for _, holder := range slices.Sorted(maps.Keys(holders)) {
			s := &redact.Secrets{}
			s.AddSecret(map[string]any{"data": map[string]any{"config": inBase64(holders[holder](planted))}})
			s.SetWhole(true)
			for printer, write := range printers {
				line := "cannot log in with " + write(planted) + " today"
				for _, got := range []string{s.Hide(line), s.Quote(line)} {
					if leaks(got) || !strings.HasPrefix(got, "cannot log in with ") || !strings.HasSuffix(got, " today") {
						t.Fatalf("held in %s and printed in %s, %q gives %q", holder, printer, planted, got)
					}
				}
			}
		}
	})
}

func TestWhatIsHiddenWhere(t *testing.T) {
	s := &redact.Secrets{}
	for key, value := range map[string]string{
		"port": "5432", "password": "hunter2", "url": "redis://:abc12@cache", "user": "postgres", "header": "Bearer t0ken-of-ours",
		"alerts.yaml": "group_by: [container]\nlevel: info\ndb_pass: s3cr\n", "a": "overlap-1234", "b": "1234-overlap", "word": "redacted",
		"keys": "k3y-number1,k3y-number2", "userlist": `"app" "some quoted words"`, "php": "define('DB_PASSWORD', 'ph!p-s3cret');",
		"hook": "https://hooks.example/services/T0/inThePath0", "sentry": "https://asTheUser0@o1.example/42",
		"pgpass": "db:5432:app:app:fr0m-pgpass\n", "ado": "Server=db;Pwd=two words;Encrypt=true", "go": "app:my5ql@tcp(db)/app",
	} {
		s.AddEntry(key, value)
	}
	s.Public("postgres-0")
	if got := s.Quote("a log"); got != redact.Withheld {
		t.Errorf("before the namespace's Secrets are known, a log gives %q", got)
	}
	s.SetWhole(true)
	for _, test := range []struct{ text, message, output string }{
		{"port 5432 or 54321", "port 5432 or 54321", "port * or 54321"},
		{"hunter2 abc12 s3cr my5ql", "* * * *", "* * * *"},
		{"container at level info is true", "container at level info is true", "* at level info is true"},
		{"pod postgres-0 as postgres", "pod postgres-0 as *", "pod *-0 as *"},
		{"t0ken-of-ours fr0m-pgpass two words", "* * *", "* * *"},
		{"k3y-number1 k3y-number2 ph!p-s3cret inThePath0 asTheUser0", "* * * * *", "* * * * *"},
		{"some quoted words of services", "some quoted words of services", "* of services"},
		{"overlap-1234-overlap", "*", "*"},
	} {
		for _, pair := range [][2]string{{s.Hide(s.Hide(test.text)), test.message}, {s.Quote(test.text), test.output}} {
			if want := strings.ReplaceAll(pair[1], "*", redact.Marker); pair[0] != want {
				t.Errorf("%q gives %q, want %q", test.text, pair[0], want)
			}
		}
	}
}

func BenchmarkAdd(b *testing.B) {
	var settings strings.Builder
	for i := 0; settings.Len() < 1<<20; i++ {
		fmt.Fprintf(&settings, "- job: job-number-%d\n  url: https://host-%[1]d.example/path?a=b&c=d\n  query: up{job=\"a\"} == 0\n", i)
	}
	for b.Loop() {
		new(redact.Secrets).AddEntry("config", settings.String())
	}
}
