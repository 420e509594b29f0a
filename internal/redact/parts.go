package redact

import (
	"net/url"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// The keys under which eachPart visits what has no key: a URL's password, and a token that reads like words.
const password, words = "password", " "

var (
	passwordKey = regexp.MustCompile(`(?i)(pass(word|wd|phrase)?|pwd?|secret|token|.key|credentials?|pin)$`)
	// plainWord is a part of a file of settings that is as likely to be a word of a message.
	plainWord = regexp.MustCompile(`^[A-Z]?[a-z]{1,11}$`)

	// tokens find what any format may take for one value: a run of letters, a field, and a quoted string.
	tokens = []*regexp.Regexp{
		regexp.MustCompile(`([\w-]{8,})([=:]?)`),
		regexp.MustCompile(`([^\s"',;|<>(){}\[\]]{8,})()`),
		regexp.MustCompile(`"((?:[^"\\]|\\.)*)"(\s*[=:]?)`), regexp.MustCompile(`'((?:[^'\\]|\\.)*)'(\s*[=:]?)`),
	}
	wordy = regexp.MustCompile(`^(([A-Z]?[a-z]+|[A-Z]{3,})[-_./:= ]*)+$`)

	// settings find the keys and values of a line.
	settings = []*regexp.Regexp{
		// A .env, properties, INI or TOML file.
		regexp.MustCompile(`^(?:export )?([\w.-]+)\s*(?:=|: )\s*(.+)$`),
		// Pairs side by side, in a connection string, a command line, a query or XML.
		regexp.MustCompile(`([\w.-]+) *= *("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.|'')*'|\S+)`),
		regexp.MustCompile(`([\w.-]+)=([^;]+)`),
		regexp.MustCompile(`([\w.-]+)=([^&,\s]+)`),
		regexp.MustCompile(`<([\w.-]+)>([^<]+)</`),
		// The last field, as of Bearer TOKEN, requirepass PASSWORD or USER:PASSWORD.
		regexp.MustCompile(`^(?:[^#]*[ :])?([\w.-]+)[ :]([^\s:/]\S*)$`),
	}
)

func namesPassword(key string) bool { return passwordKey.MatchString(key) }

// eachPart visits what a program may take from a value, with the key under which it stands. Nothing says
// which format a value is in, so it is read in each. A part may hold others, as a URL in YAML does.
func eachPart(value string, depth int, visit func(key, part string)) {
	const deepest = 3
	seen := map[[2]string]bool{}
	add := func(key, part string) {
		part = strings.TrimSpace(part)
		if len(part) < shortest || part == value || part == "true" || part == "false" || part == "null" || seen[[2]string{key, part}] {
			return
		}
		seen[[2]string{key, part}] = true
		if visit(key, part); depth < deepest && len(part) >= distinct {
			eachPart(part, depth+1, visit)
		}
	}
	// A program takes the quotes and escapes off what it reads.
	addWritten := func(key, part string) {
		add(key, part)
		if part = strings.TrimSpace(part); len(part) > 2 && part[0] == part[len(part)-1] && (part[0] == '"' || part[0] == '\'') {
			part = part[1 : len(part)-1]
			add(key, part)
		}
		for _, e := range escapings {
			if plain, origins := e.unescape(part); origins != nil {
				add(key, plain)
			}
		}
	}
	if !utf8.ValidString(value) {
		return
	}
	if plain := Decode(value); plain != value && utf8.ValidString(plain) {
		add("", plain)
	}
	if eachJSONValue(value, add) {
		return
	}
	if strings.Contains(value, ": ") || strings.Contains(value, ":\n") || strings.HasPrefix(value, "- ") {
		eachYAMLValue(value, add)
	}
	for line := range strings.Lines(value) {
		// Most lines of most Secrets are base64.
		if line = strings.TrimSpace(line); !strings.ContainsFunc(strings.TrimRight(line, "="), notBase64) {
			continue
		}
		if parsed, err := url.Parse(line); err == nil {
			part, _ := parsed.User.Password()
			add(password, part)
		}
		for _, part := range passwordsOfURLs(line) {
			addWritten(password, part)
		}
		for _, pattern := range settings {
			for _, match := range pattern.FindAllStringSubmatch(line, -1) {
				addWritten(match[1], match[2])
			}
		}
		for _, pattern := range tokens {
			for _, match := range pattern.FindAllStringSubmatch(line, -1) {
				// A word is the format's own, as is a key.
				if token, isKey := match[1], strings.TrimSpace(match[2]) != ""; !wordy.MatchString(token) {
					addWritten("", token)
				} else if !isKey && (!plainWord.MatchString(token) || token != strings.TrimRight(match[0], "=:")) {
					add(words, token)
				}
			}
		}
	}
}

func notBase64(r rune) bool {
	return r >= utf8.RuneSelf || !isAlphanumeric(byte(r)) && r != '+' && r != '/'
}

// passwordsOfURLs returns what URLs hides in each word of a text.
func passwordsOfURLs(text string) (passwords []string) {
	for word := range strings.FieldsSeq(text) {
		kept := strings.Split(URLs(word), hidden)
		rest := strings.TrimPrefix(word, kept[0])
		for i, next := range kept[1:] {
			var part string
			if i == len(kept)-2 {
				part = strings.TrimSuffix(rest, next)
			} else {
				part, rest, _ = strings.Cut(rest, next)
			}
			passwords = append(passwords, part)
		}
	}
	return passwords
}

// eachJSONValue reports whether the text is JSON, not all of which a YAML parser takes.
func eachJSONValue(text string, visit func(key, value string)) bool {
	if !jsontext.Value(text).IsValid(jsontext.AllowDuplicateNames(true)) {
		return false
	}
	decoder, key := jsontext.NewDecoder(strings.NewReader(text), jsontext.AllowDuplicateNames(true)), ""
	for {
		token, err := decoder.ReadToken()
		if err != nil {
			return true
		}
		if within, count := decoder.StackIndex(decoder.StackDepth()); within == '{' && count%2 == 1 {
			key = token.String()
		} else if token.Kind() == '"' || token.Kind() == '0' {
			visit(key, token.String())
		}
	}
}

// eachYAMLValue follows no alias, so that its work is bounded by the text.
func eachYAMLValue(text string, visit func(key, value string)) {
	var walk func(key string, node *yaml.Node)
	walk = func(key string, node *yaml.Node) {
		if node.Kind == yaml.ScalarNode {
			visit(key, node.Value)
		}
		for i, child := range node.Content {
			if node.Kind == yaml.MappingNode && i%2 == 0 {
				key = child.Value
			} else {
				walk(key, child)
			}
		}
	}
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for document := new(yaml.Node); decoder.Decode(document) == nil; document = new(yaml.Node) {
		walk("", document)
	}
}
